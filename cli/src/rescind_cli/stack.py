"""`rescind up`: the ledger and the operator in this process, with the index and Ray Serve beneath it."""

import asyncio
import json
import logging
import os
import shutil
import signal
import socket
import sys
import tempfile
from contextlib import AsyncExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NoReturn

import httpx
import uvloop

from rescind import admission, anonymity, files, processes
from rescind.applications import GATEWAY, WORKER
from rescind.errors import Invalid, RescindError, Unavailable, describe
from rescind.fence import reap
from rescind.ledger import api_keys, remote, resources
from rescind.ledger.database import Database
from rescind.platform import Platform
from rescind.resources import Datastore, Model, Resource, conditions, parse
from rescind.settings import NO_TELEMETRY, LocalServer, Settings
from rescind_cli.output import progress, say
from rescind_operator.driver import LocalDriver
from rescind_serving import listening
from rescind_serving.local import LocalServe

LOOK_SECONDS = 0.25
LINGER_SECONDS = 15
KEPT_RAY_SESSIONS = 2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    manifests: list[Any]
    host: str
    port: int
    gateways: int
    without_journal: bool
    as_json: bool


def run(settings: Settings, options: Options) -> NoReturn:
    declared = [parse(document) for document in options.manifests]
    os.umask(0o077)
    os.environ.update(NO_TELEMETRY)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    processes.adopt_orphans()
    with files.own(settings.home), tempfile.TemporaryDirectory(prefix="rescind-", dir="/tmp") as sockets:
        # A socket's path must be short, so Ray reaches its folder under the home through a link in here.
        os.environ.update(RESCIND_HOME=str(settings.home), RESCIND_SOCKETS=sockets, TMPDIR=sockets)
        status = uvloop.new_event_loop().run_until_complete(
            _until_stopped(Settings.from_environment(), options, declared)
        )
    sys.stdout.flush()
    os._exit(status)  # Ray's exit handlers would wait for the processes that we have just ended


async def _until_stopped(settings: Settings, options: Options, declared: list[Resource]) -> int:
    running = asyncio.create_task(_serve(settings, options, declared))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, lambda: running.cancelling() or running.cancel())
    try:
        await running
    except asyncio.CancelledError:
        return 0
    except Exception as error:
        say(f"Error: {describe(error)}", aside=True)
        if not isinstance(error, RescindError):
            logger.exception("Rescind could not start.")
        return 1
    finally:
        settings.server_file.unlink(missing_ok=True)
        processes.end_descendants()  # every part is safe against a crash, so none needs longer
        _link_rays_logs(settings.home / "ray" / "session_latest")


async def _serve(settings: Settings, options: Options, declared: list[Resource]) -> NoReturn:
    async with AsyncExitStack() as parts:
        listener = parts.enter_context(await _listen(options.host, options.port, settings.server_file.exists()))
        parts.callback(asyncio.create_task(listening.share(listener, settings.socket("listener"))).cancel)
        if not settings.ledger_url and not settings.ledger_file.exists() and settings.index_folder.exists():
            raise Invalid(
                f"{settings.home} has an index but no ledger.db. Put the ledger back, or use an empty folder."
            )
        shutil.rmtree(settings.restore_folder, ignore_errors=True)  # an interrupted restore's copy of a backup
        ledger = await Database(settings).prepare()
        parts.push_async_callback(ledger.aclose)
        parts.callback((await remote.serve(ledger, settings.socket("ledger"))).close)
        platform = await Platform.connect(settings, ledger)
        await (platform.journal.start_again() if options.without_journal else platform.journal.compare())
        await _end_last_run(platform)
        await ledger.run(admission.install_shipped)
        await ledger.run(admission.apply, [anonymity.anonymous(resource, platform.digest_key) for resource in declared])
        _, key = await ledger.run(api_keys.create, None, api_keys.LOCAL)
        if not settings.qdrant_url:
            parts.callback(asyncio.create_task(_keep_index_running(settings)).cancel)

        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(options.host, options.host)
        url = str(httpx.URL(scheme="http", host=host, port=listener.getsockname()[1]))
        serving = LocalServe(options.gateways, settings.socket("listener"))
        server = LocalServer(url, key, str(settings.sockets))
        files.write_durably(settings.server_file, json.dumps(asdict(server)).encode())
        with progress() as report:
            report("Starting Ray Serve")
            await serving.start(_ray_folder(settings))
            parts.push_async_callback((await LocalDriver(platform, serving).start()).aclose)
            report("Starting the gateway")
            for application in (GATEWAY, WORKER):
                while (observed := await serving.observe(application)).phase != "running":
                    if observed.phase == "failed":
                        raise Unavailable(f"The {application} could not start: {observed.message}")
                    await asyncio.sleep(LOOK_SECONDS)
            while starting := await _not_ready(platform, starting=True):
                report(starting[0])
                await asyncio.sleep(LOOK_SECONDS)
        problems = await _not_ready(platform, starting=False)
        for problem in problems:
            say(problem, aside=True)
        async with httpx.AsyncClient(trust_env=False, timeout=None) as http:
            with suppress(httpx.TransportError):
                await http.get(f"{url}/readyz")  # the gateway loads its embedding models before it answers this
        ready = {"url": url, "home": str(settings.home), "problems": problems}
        say(
            json.dumps(ready)
            if options.as_json
            else f"Rescind is running at {url}, in {settings.home}. Ctrl-C stops it."
        )
        while await serving.is_alive():
            await asyncio.sleep(5)
        raise Unavailable(f"Ray has stopped. Its logs are in {settings.home / 'ray'}.")


async def _end_last_run(platform: Platform) -> None:
    """We hold the home's lock, so if its last run was in another boot or container, that run's processes are gone."""
    settings, record = platform.settings, platform.settings.home / "last-run"
    last = record.read_text() if record.exists() else None
    await reap(platform.ledger, lambda space: space == last or not settings.ledger_url)
    files.write_durably(record, processes.pid_space().encode())


async def _not_ready(platform: Platform, starting: bool) -> list[str]:
    lines = []
    for kind in (Datastore, Model):
        for resource in await platform.ledger.run(resources.listed, kind):
            ready = resource.status.condition(conditions.READY)
            if not (ready and ready.holds) and starting == (ready is None or ready.reason == conditions.STARTING):
                lines.append(f"{resource}: {ready.message if ready else 'Starting.'}")
    return lines


async def _keep_index_running(settings: Settings) -> NoReturn:
    command = [
        sys.executable,
        "-P",
        "-m",
        "rescind.index.edge_process",
        str(settings.index_folder),
        str(settings.socket("index")),
    ]
    while True:
        process = await asyncio.create_subprocess_exec(*command, preexec_fn=os.setpgrp)
        logger.warning("The index process ended with status %s, and is being started again.", await process.wait())
        await asyncio.sleep(LOOK_SECONDS)


def _ray_folder(settings: Settings) -> Path:
    folder, link = settings.home / "ray", settings.socket("ray").with_suffix("")
    folder.mkdir(exist_ok=True)
    for old in sorted(folder.glob("session_2*"))[:-KEPT_RAY_SESSIONS]:
        shutil.rmtree(old)
    link.symlink_to(folder)
    return link


def _link_rays_logs(latest: Path) -> None:
    """Ray's own link goes by way of the sockets' folder, which ends with us."""
    if latest.is_symlink():
        session = latest.readlink().name
        latest.unlink()
        latest.symlink_to(session)


async def _listen(host: str, port: int, was_killed: bool) -> socket.socket:
    """The gateways of a run that was killed keep the port until they have noticed."""
    for _ in range(int(LINGER_SECONDS / LOOK_SECONDS) if was_killed else 1):
        try:
            return listening.listen(host, port)
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
        await asyncio.sleep(LOOK_SECONDS)
    raise Invalid(f"Cannot listen on {host}:{port} ({cause}). Choose another --port or --host.")
