"""Models by name: a Hugging Face repository, or a folder."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError

from rescind.errors import Invalid, Unavailable

REFUSALS = (401, 403, 404)
WEIGHTS, EXTRAS = ("config.json", "*.json", "*.safetensors"), ("*.jinja", "*.model", "*.txt")
LANGUAGE_MODEL = (*WEIGHTS, *EXTRAS)


def fetch(model: str, needed: Sequence[str], optional: Sequence[str] = ()) -> Path:
    """The folder with the model's files. A complete earlier download is used without asking the Hub again."""
    if Path(model).is_absolute():
        if not Path(model).is_dir():
            raise Invalid(f'There is no folder "{model}".')
        return Path(model)
    wanted: dict[str, Any] = {
        "allow_patterns": [*needed, *optional],
        "ignore_patterns": ["original/*", "consolidated*"],
    }
    try:
        try:
            cached = Path(snapshot_download(model, **wanted, local_files_only=True))
            if all(any(cached.glob(pattern)) for pattern in needed):
                return cached
        except LocalEntryNotFoundError:
            pass
        return Path(snapshot_download(model, **wanted))
    except HFValidationError:
        raise Invalid(f'"{model}" is neither a Hugging Face repository nor an absolute path.') from None
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if response is not None and response.status_code in REFUSALS:
            raise Invalid(f'Hugging Face does not give out "{model}". Check the name, or set HF_TOKEN.') from None
        raise Unavailable(f'"{model}" cannot be downloaded from Hugging Face. Check the network.') from None


def language_model(base: str) -> Path:
    folder = fetch(base, WEIGHTS, EXTRAS)
    if not all(any(folder.glob(pattern)) for pattern in WEIGHTS):
        raise Invalid(f'"{base}" lacks config.json or safetensors weights. Choose another spec.base.')
    return folder


def fetch_first(model: str, choices: Sequence[str], needed: Sequence[str], optional: Sequence[str]) -> tuple[Path, str]:
    """The folder, and the first of these files that the model has. One that was downloaded earlier comes before all."""
    is_remote = not Path(model).is_absolute()
    try:
        cached = [file for file in choices if is_remote and isinstance(try_to_load_from_cache(model, file), str)]
    except HFValidationError:
        cached = []
    for file in cached or choices:
        folder = fetch(model, [*needed, file], optional)
        if all((folder / name).is_file() for name in (*needed, file)):
            return folder, file
    raise Invalid(f'"{model}" needs {" and ".join(needed)}, and {" or ".join(choices)}. Choose another model or file.')


def digests(folder: Path) -> list[str]:
    """Of a language model's files."""
    found = []
    for path in sorted({path for pattern in LANGUAGE_MODEL for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            found.append(hashlib.file_digest(file, "sha256").hexdigest())
    return found
