"""An administrator's search of the text itself, in every tenant's documents, for what nobody tagged."""

import re
from collections.abc import Sequence

from rescind.errors import Invalid
from rescind.fence import Fence, Hold, View
from rescind.ledger import Transaction, catalog
from rescind.ledger.catalog import Opened
from rescind.letters import loosely
from rescind.platform import Platform
from rescind.provenance import Selector
from rescind.reading import PAGE_CHUNKS, PAGE_VERSIONS, passages_of
from rescind.resources import Source
from rescind.retrieval.hits import Described, described
from rescind.values import Value

EXCERPT_MARGIN = 40


class Listed(Described):
    tenant: str | None
    chunks: int
    subjects: list[str]
    read_by: str
    excerpt: str | None = None


class Page(Value):
    documents: list[Listed]
    searched: int
    unreadable: int = 0
    """Documents whose text the index lacks, so that they could not be searched."""
    next: int | None


async def listing(platform: Platform, fence: Fence, hold: Hold, source: str | None, after: int) -> Page:
    opened, following = await platform.ledger.run(_page, after, Selector(sources=(source,)) if source else None, False)
    await fence.current(await platform.ledger.run(Transaction.epoch))  # so that it knows each one's Source
    shown = _releasable(fence, hold, opened)
    return Page(documents=[_listed(fence.view, one) for one in shown], searched=len(shown), next=following)


async def find(platform: Platform, fence: Fence, hold: Hold, phrases: Sequence[str], after: int) -> Page:
    """One page. Case, accents, emphasis marks and spacing are ignored, and pruned Sources are searched too."""
    needles = [loosely(phrase) for phrase in phrases]
    if not all(needles):
        raise Invalid("A phrase to find cannot be blank.")
    # Chunks are cut at spaces where there are any, and inside a word where there are none.
    pattern = re.compile("|".join("\0?".join("[ \0]" if c == " " else re.escape(c) for c in n) for n in needles))
    opened, following = await platform.ledger.run(_page, after, None, True)
    await fence.current(await platform.ledger.run(Transaction.epoch))
    searched = _releasable(fence, hold, opened)
    stored, found = await passages_of(platform, searched), []
    for one in searched:
        texts, details = [passage.text for passage in stored[one.version.id].passages], one.details
        text = "\0".join(
            map(loosely, [*texts, *map(str, details.fields.values()), details.filename, details.license or ""])
        )
        if match := pattern.search(text):
            excerpt = text[max(match.start() - EXCERPT_MARGIN, 0) : match.end() + EXCERPT_MARGIN]
            found.append(_listed(fence.view, one, excerpt.replace("\0", " ").strip()))
    unreadable = sum(len(stored[one.version.id].passages) < one.version.chunks for one in searched)
    with_text = sum(one.version.chunks > 0 for one in searched)  # a protected work has none
    return Page(documents=found, searched=with_text, unreadable=unreadable, next=following)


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


def _listed(view: View, opened: Opened, excerpt: str | None = None) -> Listed:
    version, details = opened.version, opened.details
    own = {"tenant": version.tenant, "chunks": version.chunks, "subjects": details.subjects, "read_by": details.read_by}
    source = view.find(Source, version.source, deleted_too=True)
    assert source, "a Source is never forgotten"
    return Listed(**described(view, source, opened), **own, excerpt=excerpt)
