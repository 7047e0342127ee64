"""Stated limits on input. The reference page repeats them."""

MIB = 1 << 20

REQUEST_BYTES = 1 * MIB
MANIFEST_BYTES = 4 * MIB
FILE_BYTES = 10 * MIB
UPLOAD_BYTES = 16 * MIB
UPLOAD_FILES = 256
SUBJECTS = 100
QUERY_CHARACTERS = 8192
HITS = 100
RECEIPT_BYTES = 64 * MIB

FILE_TOO_LARGE = f"it is larger than {FILE_BYTES // MIB} MiB. Split it"
