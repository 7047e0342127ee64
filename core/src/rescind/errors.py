"""Errors that users may see. Their messages name the object, the cause and the way out, and never quote content."""

import traceback
from pathlib import Path


class RescindError(Exception):
    status = 500
    code = "internal_error"

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class Invalid(RescindError):
    status, code = 400, "invalid_request"


class Unauthenticated(RescindError):
    status, code = 401, "invalid_api_key"


class Forbidden(RescindError):
    status, code = 403, "forbidden"


class NotFound(RescindError):
    status, code = 404, "not_found"


class Revoked(RescindError):
    status, code = 410, "content_revoked"


class TooLarge(RescindError):
    status, code = 413, "too_large"


class TooMany(RescindError):
    status, code = 429, "rate_limit_exceeded"

    def __init__(self, message: str, seconds: int = 1) -> None:
        super().__init__(message)
        self.seconds = seconds


class Unavailable(RescindError):
    """Trying again later may work."""

    status, code = 503, "unavailable"


def describe(error: BaseException) -> str:
    """Say what went wrong in words that are safe to log. Another library's message may quote a prompt."""
    if isinstance(error, RescindError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{type(error).__name__}: {error.strerror}"
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames[:-1] if "rescind" in frame.filename.rpartition("site-packages")[2]]
    places = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in (*ours[-3:], *frames[-1:])]
    return f"{type(error).__name__} at {' > '.join(places)}"


def presentable(error: Exception) -> RescindError:
    return error if isinstance(error, RescindError) else RescindError(f"Internal error: {describe(error)}.")
