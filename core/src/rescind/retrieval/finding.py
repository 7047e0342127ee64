"""An administrator's search of the text itself, in every tenant's documents, for what nobody tagged."""

import re
import unicodedata
from collections.abc import Sequence

from rescind import sealing
from rescind.errors import Invalid
from rescind.fence import Fence, Hold
from rescind.index import CollectionMissing, point_ids, version_of
from rescind.ledger import Transaction, catalog, collections
from rescind.ledger.catalog import Opened
from rescind.platform import Platform
from rescind.provenance import Selector, document_name
from rescind.values import Value

PAGE_VERSIONS = 200
PAGE_CHUNKS = 2000
EXCERPT_MARGIN = 40
PLAIN = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "‐": "-", "–": "-", "—": "-", "ı": "i", "ł": "l", "ø": "o"}
)
MARKS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060*_`]")


class Listed(Value):
    document: str
    source: str
    tenant: str | None
    filename: str
    chunks: int
    subjects: list[str]
    license: str
    tier: str
    excerpt: str | None = None


class Page(Value):
    documents: list[Listed]
    searched: int
    unreadable: int = 0
    """Documents whose text the index lacks, so that they could not be searched."""
    next: int | None


async def listing(platform: Platform, fence: Fence, hold: Hold, source: str | None, after: int) -> Page:
    opened, following = await platform.ledger.run(_page, after, Selector(sources=(source,)) if source else None, False)
    shown = _releasable(fence, hold, opened)
    return Page(documents=[_listed(one) for one in shown], searched=len(shown), next=following)


async def find(platform: Platform, fence: Fence, hold: Hold, phrases: Sequence[str], after: int) -> Page:
    """One page. Case, accents, emphasis marks and spacing are ignored, and pruned Sources are searched too."""
    needles = [_folded(phrase) for phrase in phrases]
    if not all(needles):
        raise Invalid("A phrase to find cannot be blank.")
    # Chunks are cut at spaces where there are any, and inside a word where there are none.
    pattern = re.compile("|".join("\0?".join("[ \0]" if c == " " else re.escape(c) for c in n) for n in needles))
    opened, following = await platform.ledger.run(_page, after, None, True)
    searched = _releasable(fence, hold, opened)
    try:
        texts = await _texts(platform, searched)
    except CollectionMissing:
        texts = await _texts(platform, searched)
    found = []
    for one in searched:
        text = "\0".join(map(_folded, [*texts.get(one.version.id, ()), one.details.filename]))
        if match := pattern.search(text):
            excerpt = text[max(match.start() - EXCERPT_MARGIN, 0) : match.end() + EXCERPT_MARGIN]
            found.append(_listed(one, excerpt.replace("\0", " ")))
    unreadable = sum(len(texts.get(one.version.id, ())) < one.version.chunks for one in searched)
    return Page(documents=found, searched=len(searched), unreadable=unreadable, next=following)


def _page(
    tx: Transaction, after: int, selector: Selector | None, replaced_too: bool
) -> tuple[list[Opened], int | None]:
    ids = catalog.live_page(tx, after, PAGE_VERSIONS, selector, replaced_too=replaced_too)
    page, chunks = [], 0
    for opened in sorted(catalog.open_versions(tx, ids), key=lambda one: one.version.id):
        page.append(opened)
        if (chunks := chunks + opened.version.chunks) >= PAGE_CHUNKS:
            return page, opened.version.id
    return page, ids[-1] if len(ids) == PAGE_VERSIONS else None


def _releasable(fence: Fence, hold: Hold, opened: list[Opened]) -> list[Opened]:
    free = [one for one in opened if not fence.view.blocking(one.provenance)]
    hold.depend(one.provenance for one in free)
    return free


async def _texts(platform: Platform, opened: list[Opened]) -> dict[int, list[str]]:
    keys, texts = {one.version.id: one.key for one in opened}, dict[int, list[str]]()
    for datastore in {one.version.datastore for one in opened}:
        active = await platform.ledger.run(collections.require, datastore)
        ids = point_ids([(one.version.id, one.version.chunks) for one in opened if one.version.datastore == datastore])
        for point in sorted(await platform.index.read(active.name, ids.tolist()), key=lambda point: point.id):
            version = version_of(point.id)
            texts.setdefault(version, []).append(sealing.unseal(keys[version], point.text, point.id).decode())
    return texts


def _folded(text: str) -> str:
    return " ".join(MARKS.sub("", unicodedata.normalize("NFKD", text).casefold().translate(PLAIN)).split())


def _listed(opened: Opened, excerpt: str | None = None) -> Listed:
    version = opened.version
    return Listed(
        document=document_name(version.document),
        source=version.source,
        tenant=version.tenant,
        chunks=version.chunks,
        excerpt=excerpt,
        **dict(opened.details),
    )
