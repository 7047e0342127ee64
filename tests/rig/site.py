"""A whole installation in one process, without Ray: the real ledger, index, operator, worker and gateway.

It runs on a thread of its own, so that a test can use ordinary clients and still reach inside.
"""

import asyncio
import threading
from contextlib import AsyncExitStack, aclosing

from qdrant_client import AsyncQdrantClient

from rescind import admission
from rescind.applications import Capacity, EngineArguments, Observed, engine_application
from rescind.index.edge import EdgeIndex
from rescind.index.server import ServerIndex
from rescind.ingestion import syncing
from rescind.ledger import api_keys, collections, leases
from rescind.ledger.database import Database
from rescind.platform import Platform
from rescind.retrieval import Retriever
from rescind.worker import Worker
from rescind_operator.driver import LocalDriver
from rescind_serving import listening
from rescind_serving.encoders import encoders
from rescind_serving.engine.fenced import FencedEngine
from rescind_serving.gateway import Gateway, Services
from rescind_serving.lora.making import maker
from tests.rig.api import PATIENCE, Api
from tests.rig.scripted import Echo

ENCODERS = encoders()


class Engines:
    """Stands where Ray Serve would, and runs a scripted engine for each Model."""

    capacity = Capacity()

    def __init__(self, platform):
        self.running, self._platform, self._applying = {}, platform, asyncio.Lock()

    async def apply(self, applications):
        async with self._applying:
            wanted = {one.name: EngineArguments.model_validate(one.args) for one in applications if "base" in one.args}
            for name, arguments in wanted.items():
                if name not in self.running:
                    self.running[name] = await FencedEngine.start(Echo(arguments), self._platform, arguments)
                self.running[name].arguments = self.running[name].backend.arguments = arguments
            for name in self.running.keys() - wanted.keys():
                fence = (engine := self.running.pop(name)).fence
                await engine.aclose()
                await self._platform.ledger.run(leases.end, fence.holder.id)

    async def observe(self, application):
        return Observed("running" if application in self.running else "starting")

    def of(self, model):
        return self.running[engine_application(model)]


class Site(Api):
    def __init__(self, settings):
        self.settings = settings
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._parts, self.maker = None, maker

    def call(self, work):
        return self.begin(work).result(PATIENCE)

    def begin(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, operation, *args):
        return self.call(self.platform.ledger.run(operation, *args))

    def start(self, without_journal=False):
        self.call(self._start(without_journal))
        return self

    def stop(self):
        if self._parts:
            self.call(self._parts.aclose())
            self._parts = None

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def restart(self):
        self.stop()
        self.start()

    def collection(self, datastore="library"):
        return self.run(collections.require, datastore).name

    def points(self, datastore="library"):
        index, name = self.platform.index, self.collection(datastore)
        return self.call(index.read(name, [id for id in self.call(index.ids(name)).tolist() if id]))

    async def take_shares(self, shares):
        for share in shares:
            await syncing.take(self.platform, self.worker.ingestor, share)

    async def make(self, kind, adapters):
        async with aclosing(await self.platform.join("trainer")) as fence:
            return await self.maker(self.platform, fence).work(kind, adapters)

    async def _ask_worker(self, method, *args):
        return await method(self.worker, *args)

    async def _connect(self, ledger, parts, without_journal):
        settings = self.settings
        await ledger.prepare()
        if settings.qdrant_url:
            client = AsyncQdrantClient(path=str(settings.home / "qdrant"), force_disable_check_same_thread=True)
        index = ServerIndex(client) if settings.qdrant_url else EdgeIndex(settings.index_folder)
        parts.push_async_callback(index.aclose)
        platform = await Platform.connect(settings, ledger, index)
        await (platform.journal.start_again() if without_journal else platform.journal.compare())
        await ledger.run(admission.install_shipped)
        for lease in await ledger.run(leases.listed):  # this process stands for all those of the last run
            await ledger.run(leases.end, lease.holder.id)
        return platform

    async def _operate(self, parts):
        self.driver = await LocalDriver(self.platform, self.engines).start()
        parts.push_async_callback(lambda: self.driver.aclose())

    async def _start(self, without_journal):
        settings = self.settings
        settings.home.mkdir(exist_ok=True)
        async with AsyncExitStack() as parts:
            ledger = Database(settings)
            parts.push_async_callback(ledger.aclose)
            self.platform = platform = await self._connect(ledger, parts, without_journal)
            _, key = await ledger.run(api_keys.create, None)

            self.engines = Engines(platform)
            parts.push_async_callback(self.engines.apply, [])
            self.worker = Worker(
                platform, await platform.join("worker"), ENCODERS, self.take_shares, self.make, self.engines.of
            ).start()
            parts.push_async_callback(lambda: self.worker.aclose())
            self.fence = await platform.join("gateway")
            parts.push_async_callback(self.fence.aclose)
            await self._operate(parts)

            retriever = Retriever(platform, self.fence, ENCODERS)
            self.services = Services(platform, self.fence, retriever, self.engines.of, self._ask_worker)
            gateway = Gateway(self.services)
            listener, server = listening.listen("127.0.0.1", 0), listening.server(gateway)
            serving = asyncio.create_task(server.serve([listener]))

            async def stop_serving():
                server.should_exit = True
                await serving

            parts.push_async_callback(stop_serving)
            super().__init__(f"http://127.0.0.1:{listener.getsockname()[1]}", key)
            self._parts = parts.pop_all()
