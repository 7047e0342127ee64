"""An export's files, as Hugging Face `datasets` reads them."""

import json
from collections.abc import Sequence
from typing import Any

from rescind.exports.manifest import ATTRIBUTION, MANIFEST, Manifest

Row = dict[str, str]


def row(about: dict[str, Any], text: str) -> Row:
    """No value is null, so that every shard has the same types."""
    licence = " AND ".join(dict.fromkeys(filter(None, [about["license"], about["document_license"]])))
    named = {name: about[name] or "" for name in ("document", "source", "tier", "title", "url", "attribution")}
    return {"text": text, **named, "license": licence}


def shard(rows: Sequence[Row], format: str) -> bytes:
    if format == "jsonl":
        return "".join(f"{json.dumps(one)}\n" for one in rows).encode()
    import pyarrow.parquet

    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), sink, compression="zstd", row_group_size=1000)
    return bytes(sink.getvalue())


def credits(rows: Sequence[Row]) -> bytes:
    """One line for each document."""
    fields = ("document", "title", "attribution", "license", "url")
    return "".join(
        " | ".join(" ".join(one[name].split()) for name in fields if one[name]) + "\n" for one in rows
    ).encode()


def card(manifest: Manifest) -> bytes:
    """Its header keeps `datasets` from taking the other files for data."""
    funnel = "\n".join(f"    {line}" for line in manifest.funnel_lines())
    return (
        "---\nconfigs:\n- config_name: default\n  data_files: data/*\n---\n"
        f"# {manifest.name}\n\nText of the tiers {', '.join(manifest.tiers)}, as plain text and with any repeated "
        f"paragraphs cut. {ATTRIBUTION} credits each document, and must go wherever the text does. "
        f"{MANIFEST} is signed, and names the documents in each shard.\n\n{funnel}\n"
    ).encode()
