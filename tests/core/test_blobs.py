import errno

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from rescind.blobs import Blobs


def test_a_taken_name_is_told_from_a_failed_write_whatever_the_store_calls_it(monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise OSError(errno.EINVAL, "A precondition did not hold")

    blobs = Blobs(f"memory://{tmp_path}")
    assert (blobs.create("a", b"first"), blobs.create("a", b"second")) == (True, False)
    monkeypatch.setattr(MemoryFileSystem, "pipe_file", refuse)
    assert (blobs.create("a", b"third"), blobs.read("a")) == (False, b"first")
    with pytest.raises(OSError, match="precondition"):
        blobs.create("b", b"first")
