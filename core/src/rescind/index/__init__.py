"""The index: vectors, keyed term ids, opaque ids and sealed text, in Qdrant.

Nothing is ever deleted from a collection, since Qdrant keeps deleted bytes on disk. Content leaves by a rebuild.
"""

from rescind.index.interface import (
    MOST_CHUNKS,
    SENTINEL,
    CollectionMissing,
    Health,
    Ids,
    Index,
    Layout,
    Point,
    Ranking,
    Search,
    Terms,
    Vector,
    point_ids,
    salted,
    version_of,
)

__all__ = [
    "MOST_CHUNKS",
    "SENTINEL",
    "CollectionMissing",
    "Health",
    "Ids",
    "Index",
    "Layout",
    "Point",
    "Ranking",
    "Search",
    "Terms",
    "Vector",
    "point_ids",
    "salted",
    "version_of",
]
