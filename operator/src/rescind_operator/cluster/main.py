"""`rescind operator`: start in order, waiting for what is not there yet, and answer the probes meanwhile."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace

from aiohttp import web

from rescind import admission
from rescind.errors import describe
from rescind.ledger.database import Database
from rescind.platform import Platform
from rescind.settings import Settings
from rescind_operator.cluster import installation, keys, watching
from rescind_operator.cluster.api import CONFIG_MAP, Kubernetes
from rescind_operator.cluster.driver import ClusterDriver
from rescind_operator.cluster.events import Events
from rescind_operator.cluster.installation import Installation

RETRY_SECONDS = 2

logger = logging.getLogger(__name__)


class Operator:
    def __init__(self, kubernetes: Kubernetes) -> None:
        self._kubernetes, self._events = kubernetes, Events(kubernetes)
        self._driver: ClusterDriver | None = None
        self._waiting = "Starting."
        self._about = {"apiVersion": CONFIG_MAP.api_version, "kind": CONFIG_MAP.name, "name": installation.NAME}

    async def run(self, host: str, port: int) -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with AsyncExitStack() as parts:
            await self._serve_probes(host, port, parts)
            parts.callback(asyncio.create_task(self._events.keep_sending()).cancel)
            while not (self._driver or stop.is_set()):
                try:
                    self._driver = await self._start(parts)
                except Exception as error:
                    self._say(describe(error))
                    with suppress(TimeoutError):
                        await asyncio.wait_for(stop.wait(), RETRY_SECONDS)
            if self._driver:
                logger.info("The operator is running in namespace %s.", self._kubernetes.namespace)
                await watching.watch(self._kubernetes, self._driver.objects, stop)

    async def _start(self, parts: AsyncExitStack) -> ClusterDriver:
        async with AsyncExitStack() as started:
            release = await installation.read(self._kubernetes)
            self._about["uid"] = release.uid
            platform = await _connect(self._kubernetes, release.installation, started)
            await platform.journal.compare()
            await platform.ledger.run(admission.install_shipped)
            driver = ClusterDriver(platform, self._kubernetes, release.installation, self._events)
            started.push_async_callback(driver.aclose)
            await driver.start()
            parts.push_async_exit(started.pop_all())
        return driver

    def _say(self, waiting: str) -> None:
        if waiting != self._waiting:
            self._waiting = waiting
            logger.warning("Waiting to start: %s", waiting)
            self._events.add(self._about, "WaitingToStart", waiting, is_warning=True)

    async def _serve_probes(self, host: str, port: int, parts: AsyncExitStack) -> None:
        async def alive(_: web.Request) -> web.Response:
            return web.Response(text="ok")

        async def ready(_: web.Request) -> web.Response:
            driver = self._driver
            trouble = driver.reconcilers.trouble or driver.serving.trouble if driver else self._waiting
            return web.Response(text=trouble or "ok", status=503 if trouble else 200)

        app = web.Application()
        app.add_routes([web.get("/healthz", alive), web.get("/readyz", ready)])
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        parts.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, host, port).start()


async def _connect(kubernetes: Kubernetes, given: Installation, parts: AsyncExitStack) -> Platform:
    """The ledger is created or migrated on the way."""
    await keys.load_environment(kubernetes, given)
    settings = Settings.from_environment()
    ledger = await parts.enter_async_context(aclosing(Database(settings)))
    await keys.load_master_key(kubernetes, given.master_key, ledger, settings)
    # Whatever needs the index is a job for the worker, which spares this process Qdrant's large client.
    return replace(
        await Platform.connect(replace(settings, qdrant_url=None), await ledger.prepare()), settings=settings
    )


async def run(namespace: str, host: str, port: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logger.setLevel(logging.INFO)
    async with aclosing(await Kubernetes.connect(namespace)) as kubernetes:
        await Operator(kubernetes).run(host, port)


async def start_journal_again(namespace: str) -> None:
    async with aclosing(await Kubernetes.connect(namespace)) as kubernetes, AsyncExitStack() as parts:
        platform = await _connect(kubernetes, (await installation.read(kubernetes)).installation, parts)
        await platform.journal.start_again()
