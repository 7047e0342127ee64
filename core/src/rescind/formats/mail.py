"""An e-mail and its attachments, as one document."""

import io
from collections.abc import Iterator
from email import message_from_bytes, policy
from typing import Any

from rescind.errors import RescindError
from rescind.formats import html, reading, records
from rescind.formats.file import File, Parsed

HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read(file: File) -> Iterator[Parsed]:
    message = message_from_bytes(file.data().removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    parts = list(_message(file, message))
    text = "\n\n".join(page for part in parts for page in part.pages)
    yield Parsed([text], title=message["Subject"] and str(message["Subject"]), about=records.terms_of(parts))


def _message(file: File, message: Any) -> Iterator[Parsed]:
    yield Parsed(["\n".join(f"{name}: {message[name]}" for name in HEADERS if message[name])])
    yield from _part(file, message)


def _part(file: File, part: Any) -> Iterator[Parsed]:
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        yield from _message(file, part.get_content())
    elif part.is_multipart():
        inner = [list(_part(file, one)) for one in part.iter_parts()]
        # Of two alternatives, one may be no more than a pointer to the other.
        for chosen in [max(inner, key=_words)] if kind == "multipart/alternative" and inner else inner:
            yield from chosen
    elif name and part.get_content_maintype() != "image":
        yield from _attachment(file, File(name, io.BytesIO(part.get_payload(decode=True))))
    elif part.get_content_maintype() in ("text", "multipart"):  # the second if its boundary is missing
        text = file.decoded(part.get_payload(decode=True), part.get_content_charset())
        yield html.parse(text) if kind == "text/html" else Parsed([text])


def _words(parts: list[Parsed]) -> int:
    return sum(len(page.split()) for part in parts for page in part.pages)


def _attachment(mail: File, file: File) -> Iterator[Parsed]:
    try:
        parsed = reading.read_whole(file)
    except RescindError as error:
        mail.notes.append(f'its attachment "{file.name[:100]}" was left out, because {error}')
    else:
        mail.settings += file.settings
        yield from (Parsed([f"## {' '.join(file.name.split())}"]), parsed)
