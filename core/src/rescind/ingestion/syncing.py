"""Keeping a Source in step with its address. Each share of the files is noted as it ends, so a sync can be taken up."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

from rescind import filenames, limits, sealing
from rescind.errors import RescindError, Unavailable
from rescind.ingestion.documents import Incoming, container
from rescind.ingestion.ingestor import Ingestor
from rescind.ingestion.origins import Entry, Origin
from rescind.ingestion.uploads import Ingested
from rescind.ledger import resources, syncs
from rescind.platform import Platform
from rescind.resources.content import Source, Synced
from rescind.values import now

SHARE_FILES = 256
SHARE_BYTES = 16 * limits.MIB
MOST_NAMED = 1000


@dataclass(frozen=True)
class Share:
    """Paths, and no content."""

    source: Source
    entries: Sequence[Entry]


Runner = Callable[[list[Share]], Awaitable[None]]
"""Has `take` called on each share, wherever there is room."""


async def sync(platform: Platform, name: str, run: Runner) -> None:
    ledger = platform.ledger
    source = await ledger.run(resources.find, Source, name)
    if source is None or source.spec.sync is None or await ledger.run(syncs.is_revoked, source):
        return
    entries, lone = await asyncio.to_thread(lambda: _origin(source).listing())
    listed, known = (
        {_container(platform, source, entry.name): entry for entry in entries},
        await ledger.run(syncs.seen, name),
    )
    done = {key: seen.stamp for key, seen in known.items() if seen.stamp and not seen.error}
    due = [entry for key, entry in listed.items() if key not in done or done[key] != _stamp(platform, source, entry)]
    await run([Share(source, some) for some in _shares(due)])

    known = await ledger.run(syncs.seen, name)
    failed = len(lone) + sum(bool(seen.error) for key, seen in known.items() if key in listed)
    finished = syncs.Finished(
        uri=source.spec.sync.uri, synced=Synced(finished_at=now(), files=len(listed), failed=failed)
    )
    await ledger.run(syncs.finish, name, [key for key in known if key not in listed], finished)


async def take(platform: Platform, ingestor: Ingestor, share: Share) -> None:
    source, errors = share.source, dict[str, list[str]]()
    current = await platform.ledger.run(resources.find, Source, source.name)
    if current is None or current.spec.sync != source.spec.sync:
        raise Unavailable("spec.sync has changed.")

    def report(result: Ingested) -> None:
        if result.error:
            # This is stored as it is, so the names of sheets and fields stay out.
            place, cause = (result.record or "").rpartition(", ")[2], result.error.partition(" not valid: ")
            errors.setdefault(result.filename, []).append(
                ": ".join(filter(None, [place, "".join(cause[:2]).rstrip(": ")]))
            )

    def files() -> Iterator[Incoming]:
        origin = _origin(source)
        for entry in share.entries:
            try:
                with origin.open(entry.path) as stream:
                    incoming = Incoming(entry.name, _place(entry.name), stream, encoding=_encoding(source))
                    if entry.sidecar:
                        with origin.open(entry.sidecar) as sidecar:
                            incoming.sidecar = sidecar.read(limits.SIDECAR_BYTES + 1)
                    yield incoming
            except Exception as error:
                cause = str(error) if isinstance(error, RescindError) else f"it cannot be read ({type(error).__name__})"
                errors[entry.name] = [cause]

    def seen(entry: Entry, stamp: str | None) -> syncs.Seen:
        first, *more = errors.get(entry.name, [None])
        error = f"{first}; and {len(more):,} more records failed" if more else first
        return syncs.Seen(_container(platform, source, entry.name), stamp, error)

    # Noted first, so that a file is known to be ours even if it goes away after a crash.
    await platform.ledger.run(syncs.note, source, [seen(entry, None) for entry in share.entries])
    await ingestor.take(source.name, files(), report)
    await platform.ledger.run(syncs.note, source, [seen(one, _stamp(platform, source, one)) for one in share.entries])


async def failures(platform: Platform, source: Source) -> list[Ingested]:
    """Their names are stored nowhere, so the address is listed again."""
    known = await platform.ledger.run(syncs.seen, source.name)
    entries, lone = await asyncio.to_thread(lambda: _origin(source).listing())
    errors = dict.fromkeys(lone, filenames.LONE_SIDECAR)
    for entry in entries:
        if (seen := known.get(_container(platform, source, entry.name))) and seen.error:
            errors[entry.name] = seen.error
    return [Ingested(filename=name, result="failed", error=error) for name, error in errors.items()][:MOST_NAMED]


def _shares(entries: list[Entry]) -> Iterator[list[Entry]]:
    share, size = list[Entry](), 0
    for entry in entries:
        share.append(entry)
        if (size := size + entry.size) >= SHARE_BYTES or len(share) == SHARE_FILES:
            yield share
            share, size = [], 0
    yield from filter(None, [share])


def _origin(source: Source) -> Origin:
    assert source.spec.sync
    return Origin(source.spec.sync.uri)


def _encoding(source: Source) -> str | None:
    return source.spec.sync.encoding if source.spec.sync else None


def _place(name: str) -> str:
    """Without the address, so that the files can move to another and stay the same documents."""
    return f"sync:{name}"


def _container(platform: Platform, source: Source, name: str) -> str:
    return container(platform.digest_key, source, _place(name))


def _stamp(platform: Platform, source: Source, entry: Entry) -> str | None:
    return entry.stamp and sealing.digest(platform.digest_key, "stamp", f"{entry.stamp} {_encoding(source)}")
