"""An e-mail and its attachments, as one document."""

import io
from collections.abc import Iterator
from email import message_from_bytes, policy
from typing import Any

from rescind.errors import RescindError
from rescind.formats import html, reading
from rescind.formats.file import File, Parsed

HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read(file: File) -> Iterator[Parsed]:
    message = message_from_bytes(file.data().removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    yield Parsed(["\n\n".join(_message(file, message))], title=message["Subject"] and str(message["Subject"]))


def _message(file: File, message: Any) -> Iterator[str]:
    yield "\n".join(f"{name}: {message[name]}" for name in HEADERS if message[name])
    yield from _part(file, message)


def _part(file: File, part: Any) -> Iterator[str]:
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        yield from _message(file, part.get_content())
    elif kind == "multipart/alternative":  # one of them may be no more than a pointer to the other
        yield max(
            ("\n\n".join(_part(file, one)) for one in part.iter_parts()), key=lambda t: len(t.split()), default=""
        )
    elif part.is_multipart():
        for one in part.iter_parts():
            yield from _part(file, one)
    elif name and part.get_content_maintype() != "image":
        yield from _attachment(file, File(name, io.BytesIO(part.get_payload(decode=True)), is_whole=True))
    elif part.get_content_maintype() == "text":
        data = part.get_payload(decode=True)
        text = part.get_content() if part.get_content_charset() else file.decoded(data)
        yield from html.parse(text).pages if kind == "text/html" else [text]


def _attachment(mail: File, file: File) -> Iterator[str]:
    try:
        pages = [page for parsed in reading.read(file) for page in parsed.pages]
    except RescindError as error:
        mail.notes.append(f'its attachment "{file.name[:100]}" was left out, because {error}')
    else:
        mail.settings += file.settings
        yield from [f"## {' '.join(file.name.split())}", *pages]
