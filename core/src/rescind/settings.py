"""Where an installation keeps its state, and how its processes find the shared parts. All from the environment."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from rescind.errors import Invalid

# These must be in the environment before the library that reads them is imported.
NO_TELEMETRY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # or a cluster reports that its reporting is off
    "VLLM_NO_USAGE_STATS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
}


@dataclass(frozen=True)
class LocalServer:
    url: str
    key: str
    sockets: str


@dataclass(frozen=True)
class Settings:
    home: Path
    sockets: Path | None = None
    ledger_url: str | None = None
    qdrant_url: str | None = None
    qdrant_key: str | None = None
    blobs_url: str | None = None
    lease_seconds: float = 10.0
    master_key: Path | None = None
    namespace: str | None = None
    """Set on Kubernetes, which then owns the resources' specs and the master key."""

    @classmethod
    def from_environment(cls) -> Settings:
        get = os.environ.get
        lease = get("RESCIND_LEASE_SECONDS", str(cls.lease_seconds))
        if not lease.replace(".", "", 1).isdecimal() or float(lease) < 1:
            raise Invalid(f'RESCIND_LEASE_SECONDS is "{lease}". Give a number of seconds, 1 or more.')
        return cls(
            home=Path(get("RESCIND_HOME") or "~/.rescind").expanduser().absolute(),
            sockets=Path(sockets) if (sockets := get("RESCIND_SOCKETS")) else None,
            ledger_url=get("RESCIND_LEDGER_URL") or None,
            qdrant_url=get("RESCIND_QDRANT_URL") or None,
            qdrant_key=get("RESCIND_QDRANT_API_KEY") or None,
            blobs_url=get("RESCIND_BLOBS_URL") or None,
            lease_seconds=float(lease),
            namespace=get("RESCIND_NAMESPACE") or None,
            master_key=Path(key) if (key := get("RESCIND_MASTER_KEY_FILE")) else None,
        )

    @property
    def master_key_file(self) -> Path:
        return self.master_key or self.home / "master.key"

    @property
    def ledger_file(self) -> Path:
        return self.home / "ledger.db"

    @property
    def index_folder(self) -> Path:
        return self.home / "index"

    @property
    def blobs(self) -> str:
        return self.blobs_url or str(self.home / "blobs")

    @property
    def restore_folder(self) -> Path:
        return self.home / "restoring"

    @property
    def server_file(self) -> Path:
        """Tells local commands where the running server listens, with a key that lasts for that run."""
        return self.home / "server.json"

    def socket(self, name: str) -> Path:
        return (self.sockets or self.home) / f"{name}.sock"

    def local_server(self) -> LocalServer | None:
        try:
            return LocalServer(**json.loads(self.server_file.read_text()))
        except FileNotFoundError:
            return None
