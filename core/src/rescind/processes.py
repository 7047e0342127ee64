"""Naming a process so that another can prove it gone, and tying a child's life to its parent's."""

import contextlib
import ctypes
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import psutil

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def pid_space() -> str:
    """Process ids mean the same to two processes only where this is the same."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + os.readlink("/proc/self/ns/pid")


def _own_pod() -> str | None:
    return os.environ.get("RESCIND_POD_UID")


def _started(pid: int) -> int | None:
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except FileNotFoundError, ProcessLookupError:
        return None
    return None if state in "ZX" else int(fields[18])


@dataclass(frozen=True)
class Processes:
    """The processes whose memory a lease answers for, each as its id and the tick at which it started."""

    space: str
    members: tuple[tuple[int, int | None], ...]
    pod: str | None = None
    """The UID of the Kubernetes pod that they run in."""

    @classmethod
    def of(cls, *helpers: int) -> Processes:
        return cls(pid_space(), tuple((pid, _started(pid)) for pid in (os.getpid(), *helpers)), _own_pod())

    def are_gone(self) -> bool:
        """True only with proof."""
        if self.space != pid_space():  # a pod's container is started again only after it has ended
            return self.pod is not None and self.pod == _own_pod()
        return all(tick is None or _started(pid) != tick for pid, tick in self.members)


def free_memory() -> int:
    """In a container, what its limit leaves."""
    free, group = psutil.virtual_memory().available, Path("/sys/fs/cgroup")
    with contextlib.suppress(OSError, ValueError):  # there is no limit
        used = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        free = min(free, int((group / "memory.max").read_text()) - int(used["anon"]))
    return int(free)


def end_with_parent(by: int = signal.SIGKILL) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, by)


def adopt_orphans() -> None:
    """Descendants whose parent dies become our children, so that `end_descendants` still finds them."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


def end_descendants() -> None:
    for _ in range(5):
        descendants = psutil.Process().children(recursive=True)
        for process in descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(descendants, timeout=2)
