"""Small files that commands are given: keys, signed envelopes and lists."""

from pathlib import Path

from rescind import limits, text
from rescind.errors import Invalid, TooLarge


def read_small(path: Path) -> str:
    if path.stat().st_size > limits.RECEIPT_BYTES:
        raise TooLarge(f"{path} is larger than the limit of {limits.RECEIPT_BYTES // limits.MIB} MiB.")
    try:
        return text.exactly(path.read_bytes())
    except Invalid as error:
        raise Invalid(f"{path}: {error}.") from None
