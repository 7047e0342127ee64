"""Small files of each format, made as the tests run."""

import io
import zipfile
from email.message import EmailMessage

import pptx
import pyarrow
import pyarrow.parquet
import pypdf
import xlsxwriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def pdf(*pages, title=None, password=None):
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(name): NameObject(value) for name, value in font.items()})
    for text in pages:
        page, content = writer.add_blank_page(2000, 200), ContentStream(None, None)
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content.set_data(f"BT /F 12 Tf 10 100 Td ({text}) Tj ET".encode() if text else b"0 0 50 50 re f")
        page.replace_contents(content)
    if title:
        writer.add_metadata({"/Title": title})
    if password:
        writer.encrypt(password)
    return _saved(writer.write)


def docx(body, footnote=None):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("word/document.xml", f'<w:document xmlns:w="{WORD}"><w:body>{body}</w:body></w:document>')
            note = f'<w:footnote w:id="1">{paragraph(footnote)}</w:footnote>' if footnote else ""
            archive.writestr("word/footnotes.xml", f'<w:footnotes xmlns:w="{WORD}">{note}</w:footnotes>')

    return _saved(write)


def paragraph(text, style=None, more=""):
    styled = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{styled}<w:r><w:t>{text}</w:t></w:r>{more}</w:p>"


def slides(*contents):
    deck = pptx.Presentation()
    for title, body, notes in contents:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, body
        slide.notes_slide.notes_text_frame.text = notes
    return _saved(deck.save)


def xlsx(**sheets):
    def write(file):
        with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy", "in_memory": True}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)

    return _saved(write)


def parquet(rows):
    return _saved(lambda file: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file))


def mail(subject, body, **attachments):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <sender@example.com>", subject
    message.set_content(body, charset="latin-1")
    for name, data in attachments.items():
        message.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return bytes(message)


def _saved(write):
    write(file := io.BytesIO())
    return file.getvalue()
