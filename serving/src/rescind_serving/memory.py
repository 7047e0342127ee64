"""Files that never touch a disk."""

import ctypes
import os

MFD_CLOEXEC = 1
_libc = ctypes.CDLL(None, use_errno=True)


def memory_file(name: str) -> int:
    """Its descriptor. Python as conda builds it has no `os.memfd_create`."""
    descriptor: int = _libc.memfd_create(name.encode(), MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
