"""Finding passages, and putting them before a model."""

from rescind.retrieval.hits import Hit
from rescind.retrieval.packing import pack
from rescind.retrieval.prompting import footnotes, shown, with_passages
from rescind.retrieval.retriever import Query, Retriever

__all__ = ["Hit", "Query", "Retriever", "footnotes", "pack", "shown", "with_passages"]
