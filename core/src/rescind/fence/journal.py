"""The journal: a hash chain in the blob store of all that a restored ledger must not forget.

The journal is the authority on order. An event goes into the ledger's outbox with the change that it describes,
and from there into the next free entry. An entry that the ledger does not know, because it was restored or failed
over, is replayed.
"""

import asyncio
import hashlib
import itertools

from pydantic import ValidationError

from rescind.batches import Batches
from rescind.blobs import Blobs
from rescind.errors import RescindError
from rescind.fence import replay
from rescind.ledger import Ledger, Transaction, outbox
from rescind.values import Value

FORMAT = 1
OVERRIDE = "To go on without it, and serve whatever it alone knew to be revoked, pass --without-journal."


class JournalBroken(RescindError):
    status, code = 503, "journal_broken"


class Entry(Value):
    format: int = FORMAT
    installation: str
    number: int
    previous: str
    events: list[outbox.Event]


class Journal:
    def __init__(self, ledger: Ledger, blobs: Blobs) -> None:
        self._ledger, self._blobs = ledger, blobs
        self._turns: Batches[bool, None] = Batches(self._turn)

    async def compare(self) -> None:
        """Check that the journal has all that the ledger wrote to it, and replay whatever it has beyond."""
        head = await self._ledger.run(outbox.head)
        if head.length:
            last = await asyncio.to_thread(self._blobs.read, _name(head.length))
            if last is None or _hash(last) != head.hash:
                raise self._broken(f"lacks entry {head.length}" if last is None else f"has another entry {head.length}")
        await self.settle()

    async def settle(self) -> None:
        """Return once every event committed before the call is in the journal, and the ledger knows all entries."""
        await self._turns(True)

    async def write(self) -> None:
        """The same, but the ledger may learn of the last entry only when someone next settles."""
        await self._turns(False)

    async def _turn(self, must_settle: list[bool]) -> list[None]:
        while True:
            head = await self._ledger.run(outbox.head)
            data, is_ours = await asyncio.to_thread(self._next, head)
            is_last = data is None or (is_ours and len(head.waiting) < outbox.ENTRY_EVENTS)
            if data and not (is_last and must_settle == [False]):
                await self._ledger.run(_absorb, self._checked(data, head), _hash(data))
            if is_last:
                return [None] * len(must_settle)

    async def start_again(self) -> None:
        """The override for a lost journal: take what is left of it, then write everything down anew, and say so."""
        await self._ledger.run(outbox.rewind)
        await self.settle()
        await self._ledger.run(replay.record_everything)
        await self.settle()

    @staticmethod
    def copy(source: Blobs, target: Blobs) -> None:
        for number in itertools.count(1):
            if (data := source.read(_name(number))) is None:
                if source.read(_name(number + 1)):
                    raise JournalBroken(f"The journal in {source.url} lacks entry {number}. Give a whole one.")
                return
            if not target.create(_name(number), data) and target.read(_name(number)) != data:
                raise JournalBroken(f"{target.url} holds another journal already. Move it away.")

    def _next(self, head: outbox.Head) -> tuple[bytes | None, bool]:
        name = _name(head.length + 1)
        if head.waiting:
            entry = Entry(
                installation=head.installation, number=head.length + 1, previous=head.hash, events=head.waiting
            )
            if self._blobs.create(name, data := entry.model_dump_json().encode()):
                return data, True
        found = self._blobs.read(name)
        if found is None and self._blobs.read(_name(head.length + 2)) and not self._blobs.read(name):
            raise self._broken(f"lacks entry {head.length + 1}", "Put it back, or move the whole journal away.")
        return found, False

    def _checked(self, data: bytes, head: outbox.Head) -> Entry:
        way_out = "Put the right journal back, or move this one away."
        try:
            entry = Entry.model_validate_json(data)
        except ValidationError:
            raise self._broken(f"has a damaged entry {head.length + 1}", way_out) from None
        if entry.installation != head.installation:
            raise self._broken("belongs to another ledger", "Restore that ledger, or move the journal away.")
        if (entry.format, entry.number, entry.previous) != (FORMAT, head.length + 1, head.hash):
            raise self._broken(f"has an entry {head.length + 1} that does not follow the one before", way_out)
        return entry

    def _broken(self, fault: str, way_out: str = f"Put the journal back. {OVERRIDE}") -> JournalBroken:
        return JournalBroken(f"The journal of revocations in {self._blobs.url} {fault}. {way_out}")


def _name(number: int) -> str:
    return f"journal/{number:012}.json"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _absorb(tx: Transaction, entry: Entry, hash: str) -> None:
    for event in outbox.take(tx, entry.events, entry.number, hash):
        replay.apply(tx, event)
