"""Manifest files, read into plain values. The server says whether those are valid resources."""

import json
import sys
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from rescind import limits, text
from rescind.errors import Invalid, TooLarge

SUFFIXES = (".yaml", ".yml", ".json")


class Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML would keep the last of two equal keys, and so drop a whole resource where a `---` is missing."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f'"{key.value}" is given twice. Between two resources, put a line of "---"'
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read(paths: Sequence[Path]) -> list[Any]:
    documents = [document for path in paths for file in _files(path) for document in _documents(file)]
    if paths and not documents:
        raise Invalid(f"There are no resources in {', '.join(map(str, paths))}.")
    return documents


def _files(path: Path) -> list[Path]:
    return sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES) if path.is_dir() else [path]


def _documents(path: Path) -> Iterator[Any]:
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        data = file.read(limits.MANIFEST_BYTES + 1)
    if len(data) > limits.MANIFEST_BYTES:
        raise _too_large(path)
    try:
        loaded = _plain(list(yaml.load_all(text.exactly(data), Loader)), path)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Invalid(f"{path}{line}: {error.problem}.") from None
    except (Invalid, yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise Invalid(f"{path}: {str(error).splitlines()[0]}.") from None
    for document in filter(None, loaded):
        is_list = isinstance(document, dict) and isinstance(document.get("items"), list)
        yield from document["items"] if is_list else [document]


def _plain(documents: list[Any], path: Path) -> Any:
    """Aliases can make a small file unfold without end, so the limit applies to the result too."""
    parts, size = [], 0
    for part in json.JSONEncoder(default=_timestamp).iterencode(documents):
        parts.append(part)
        if (size := size + len(part)) > limits.MANIFEST_BYTES:
            raise _too_large(path)
    return json.loads("".join(parts))


def _timestamp(value: object) -> str:
    if not isinstance(value, date):
        raise TypeError(f"a manifest cannot hold a value of type {type(value).__name__}")
    return value.isoformat()


def _too_large(path: Path) -> TooLarge:
    return TooLarge(f"{path} is larger than the limit of {limits.MANIFEST_BYTES // limits.MIB} MiB. Split it.")
