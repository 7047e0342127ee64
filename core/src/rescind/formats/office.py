"""Word, PowerPoint and Excel files."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from rescind import limits
from rescind.errors import Invalid, TooLarge
from rescind.formats import html, tables
from rescind.formats.file import File, Parsed

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
STYLES = "comment-reference => sup\np[style-name='Title'] => h1:fresh"


def docx(file: File) -> Iterator[Parsed]:
    """With its footnotes, comments and text boxes, and with tracked changes accepted."""
    import mammoth

    no_images = mammoth.images.img_element(lambda _: {})
    converted = mammoth.convert_to_html(
        _archive(file, limits.WORD_MARKUP_BYTES),
        style_map=STYLES,
        convert_image=no_images,
        include_embedded_style_map=False,
    )
    yield html.parse(converted.value)


def pptx(file: File) -> Iterator[Parsed]:
    from pptx import Presentation

    pages, titles = [], []
    for slide in Presentation(_archive(file)).slides:
        title = slide.shapes.title
        titles.append(tables.cell(title.text) if title is not None and title.has_text_frame else "")
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        body = _shapes(shape for shape in slide.shapes if shape != title)
        pages.append("\n\n".join(filter(None, [titles[-1] and f"## {titles[-1]}", *body, notes and notes.text])))
    yield Parsed(pages, is_paged=True, title=next(iter(titles), None))


def xlsx(file: File) -> Iterator[Parsed]:
    """Formulas give the values that were saved with them."""
    import openpyxl

    book = openpyxl.load_workbook(_archive(file), read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # what a file declares may be too little, or billions of empty cells
    yield from tables.read(file, {one.title: (map(_shown, row) for row in one.iter_rows()) for one in book.worksheets})


def _shown(cell: Any) -> object:
    """An id that is shown with leading zeros has them."""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            rows = [[tables.cell(cell.text) for cell in row.cells] for row in shape.table.rows]
            yield "\n".join(tables.lines(rows, shape.table.first_row))
        elif getattr(shape, "has_chart", False):
            yield shape.chart.chart_title.text_frame.text if shape.chart.has_title else ""
            for plot in shape.chart.plots:
                rows = [["", *plot.categories], *([series.name, *series.values] for series in plot.series)]
                yield "\n".join(tables.lines([[*map(tables.cell, row)] for row in rows], has_header=True))
        else:
            yield from _shapes(getattr(shape, "shapes", ()))


def _archive(file: File, most_markup: int = limits.UNPACKED_BYTES) -> io.BytesIO:
    data = file.data()
    if data.startswith(COMPOUND_FILE):
        raise Invalid("it is encrypted, or in the format of Office 2003. Save a copy in the new one, with no password")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
    markup = [entry for entry in entries if entry.filename.endswith(".xml")]
    for some, most, what in ((entries, limits.UNPACKED_BYTES, ""), (markup, most_markup, " of markup")):
        if sum(entry.file_size for entry in some) > most:
            raise TooLarge(f"it unpacks to more than {most // limits.MIB} MiB{what}. Split it")
    return io.BytesIO(data)
