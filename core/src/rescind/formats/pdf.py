"""PDF, page by page."""

import threading
from collections.abc import Iterator
from contextlib import closing

import pypdfium2

from rescind import limits
from rescind.errors import Invalid, TooLarge
from rescind.formats.file import File, Parsed

LIGATURES_AND_HYPHENS = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\ufffe": "", "\x02": ""}
)
SHOWN_PAGES = 10

_pdfium = threading.Lock()
"""It allows one thread at a time, even in different documents."""


def read(file: File) -> Iterator[Parsed]:
    data, pages, length = file.data(), [], 0
    try:
        with _pdfium, closing(pypdfium2.PdfDocument(data)) as document:
            title = document.get_metadata_value("Title")
            for page in document:
                with closing(page), closing(page.get_textpage()) as text:
                    pages.append(text.get_text_range().translate(LIGATURES_AND_HYPHENS))
                if (length := length + len(pages[-1])) > limits.DOCUMENT_CHARACTERS:
                    raise TooLarge(limits.TOO_MUCH_TEXT)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Invalid("it is encrypted. Save a copy without the password") from None
        raise
    blank = [str(number) for number, page in enumerate(pages, 1) if not page.strip()]
    if len(blank) == len(pages):
        raise Invalid("its pages have no text. If it is a scan, run OCR on it first")
    if blank:
        listed = ", ".join(blank[:SHOWN_PAGES]) + " and more" * (len(blank) > SHOWN_PAGES)
        file.notes.append(f"these pages have no text, and need OCR if they are scans: {listed}")
    yield Parsed(pages, is_paged=True, title=title)
