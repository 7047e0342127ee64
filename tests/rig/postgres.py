"""A real PostgreSQL server on loopback. `make test` installs one if the machine has none."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

PLACES = [
    *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
    Path(__file__).parents[2] / ".tools/postgres/bin",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return trial.getsockname()[1]


class Postgres:
    def __init__(self, folder, port, password):
        self.folder, self.port, self._password = folder, port, password
        self._numbers = itertools.count()

    def url(self, database="postgres", user="rescind"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, database="postgres"):
        with psycopg.connect(self.url(database), password=self._password, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = f"ledger{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return name


@contextmanager
def running(*settings, port=None, password=None):
    initdb = shutil.which("initdb", path=os.pathsep.join([*map(str, PLACES), os.environ["PATH"]]))
    assert initdb, "PostgreSQL is not installed: run `make postgres`"
    as_user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="postgres-", dir="/tmp") as folder:
        if as_user:
            shutil.chown(folder, "nobody")
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **as_user}
        Path(folder, "password").write_text(password or "unused")
        access = ["-U", "rescind", "-A", "scram-sha-256" if password else "trust", "--pwfile", "password"]
        subprocess.run([initdb, "-D", "data", *access, "-E", "UTF8", "--locale=C", "-N"], check=True, **options)
        server = Postgres(Path(folder, "data"), port or free_port(), password)
        command = [
            Path(initdb).with_name("postgres"),
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(server.port),
            "-k",
            "",
        ]
        command += [part for setting in ("max_connections=200", *settings) for part in ("-c", setting)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
            try:
                for _ in range(600):
                    try:
                        server.execute("SELECT 1")
                        break
                    except psycopg.OperationalError:
                        time.sleep(0.05)
                yield server
            finally:
                process.send_signal(signal.SIGINT)
