"""Choosing a file's reader, and putting its library's errors into words that quote nothing."""

import pkgutil
import re
from collections.abc import Iterator

from rescind import filenames, limits
from rescind.errors import Invalid, RescindError, TooLarge
from rescind.formats import records
from rescind.formats.file import File, Parsed, tool

READERS = {
    "Text": ("reading:plain", "charset-normalizer"),
    "Markdown": ("reading:markdown", "charset-normalizer"),
    "PDF": ("pdf:read", "pypdfium2"),
    "DOCX": ("office:docx", "mammoth"),
    "PPTX": ("office:pptx", "python-pptx"),
    "XLSX": ("office:xlsx", "openpyxl"),
    "HTML": ("html:read", "lxml"),
    "e-mail": ("mail:read",),
    "CSV": ("delimited:read",),
    "JSON Lines": ("records:json_lines",),
    "Parquet": ("records:parquet", "pyarrow"),
}


def read(file: File) -> Iterator[Parsed]:
    """Records come as they are read, so an error can follow some."""
    if (format := filenames.format_of(file.name)) is None:
        raise Invalid(filenames.UNKNOWN_FORMAT)
    name, *libraries = READERS[format]
    reader = pkgutil.resolve_name(f"{__package__}.{name}")
    file.settings.append(tool(*libraries))
    try:
        yield from reader(file)
    except RescindError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise Invalid(f"it cannot be read ({error.strerror})") from None
        raise Invalid(f"it is damaged, or is not {format}") from None


def read_whole(file: File) -> Parsed:
    """As one document, which is about all that any of its records is about, and under all their licences."""
    whole, length = list[Parsed](), 0
    for parsed in read(file):
        if parsed.error:
            raise Invalid(f"{parsed.place}: {parsed.error}")
        whole.append(parsed)
        if (length := length + sum(map(len, parsed.pages))) > limits.DOCUMENT_CHARACTERS:
            raise TooLarge(limits.TOO_MUCH_TEXT)
    if len(whole) == 1 and whole[0].place is None:
        return whole[0]
    return Parsed(["\n\n".join(map(records.spelled_out, whole))], about=records.terms_of(whole))


def plain(file: File) -> Iterator[Parsed]:
    yield Parsed([file.text()])


def markdown(file: File) -> Iterator[Parsed]:
    heading = re.match(r"\s*# +(.+)", text := file.text())
    yield Parsed([text], title=heading[1] if heading else None)
