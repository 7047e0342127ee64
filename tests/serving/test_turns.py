import asyncio

from rescind_serving.engine import turns


async def test_new_requests_wait_only_while_an_overdue_one_has_no_slot(monkeypatch):
    gate = turns.Turns(slots=1)

    async def request():
        async with gate.taken(1) as begin:
            begin()

    async with gate.taken(1) as running, gate.taken(2) as passed_over:
        running()
        await request()
        monkeypatch.setattr(turns, "PATIENCE_SECONDS", -1)
        later = asyncio.create_task(request())
        await asyncio.sleep(0)
        assert not later.done()
        passed_over()
        await later
