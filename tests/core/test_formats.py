"""From each format's bytes to text, titles and records."""

import csv
import io
import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescind import filenames, formats, limits
from rescind.errors import Invalid, TooLarge
from rescind.formats import records
from tests.rig import documents
from tests.rig.documents import paragraph

PEOPLE = [
    {"id": "7", "text": "Zoë’s café,\nby the “old” pier; costs €5.", "subjects": "zoe@example.com", "year": "2021"},
    {"id": "8", "text": "The quennel is green.", "subjects": "a-1; b-2", "year": "2022"},
]


def read(name, data, **options):
    file = formats.File(name, io.BytesIO(data if isinstance(data, bytes) else data.encode()), **options)
    return list(formats.read(file)), file


def text(name, data, **options):
    ((parsed,), _) = read(name, data, **options)
    return "\n".join(parsed.pages)


def as_csv(rows, delimiter=",", above=""):
    writer = csv.writer(written := io.StringIO(), delimiter=delimiter)
    writer.writerows(rows)
    return above + written.getvalue()


def table(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def test_a_pdf_keeps_its_pages_and_names_those_without_text():
    (parsed,), file = read("a.PDF", documents.pdf("First.", "", "Third.", title="Tides"))
    assert (parsed.pages, parsed.title, parsed.is_paged) == (["First.", "", "Third."], "Tides", True)
    assert file.notes[0].endswith("if they are scans: 2")
    assert file.settings[0].startswith("pypdfium2 ")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", lambda: documents.pdf("", ""), "run OCR"),
        ("a.pdf", lambda: documents.pdf("marker", password="x"), "encrypted"),
        ("a.pdf", lambda: b"", "damaged, or is not PDF"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0marker", "encrypted, or in the format of Office 2003"),
        ("a.docx", lambda: documents.docx("<marker"), "damaged, or is not DOCX"),
        ("a.xlsx", lambda: b"marker", "damaged, or is not XLSX"),
        ("a.parquet", lambda: b"marker", "damaged, or is not Parquet"),
        ("a.csv", lambda: b'id,text\n1,"marker\n2,b\n', "opens on line 2 is never closed"),
        ("a.tsv", lambda: b'id\ttext\n1\t"marker\n2\tsize 24" ok\n', "opens on line 2 is never closed"),
        ("a.exe", lambda: b"marker", "ends in none of"),
    ],
)
def test_a_file_that_cannot_be_read_fails_with_its_cause_and_quotes_nothing(name, data, cause):
    with pytest.raises(Invalid, match=cause) as raised:
        read(name, data())
    assert "marker" not in str(raised.value)


def test_an_archive_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    with pytest.raises(TooLarge, match="unpacks to more than 1 MiB"):
        read("a.docx", documents.docx(paragraph("a" * limits.MIB)))


def test_word_gives_headings_footnotes_and_insertions_but_not_deletions():
    changes = "<w:ins><w:r><w:t>new</w:t></w:r></w:ins><w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
    body = paragraph("Tides", "Heading1") + paragraph(
        "High:", more=changes + '<w:r><w:footnoteReference w:id="1"/></w:r>'
    )
    (parsed,), _ = read("a.docx", documents.docx(body, footnote="At noon."))
    assert (parsed.title, parsed.pages[0][:18]) == ("Tides", "# Tides\n\nHigh:new[")
    assert "At noon." in parsed.pages[0] and "old" not in parsed.pages[0]


def test_each_slide_is_a_page_with_its_notes():
    (parsed,), _ = read("a.pptx", documents.slides(("Tides", "High", "Say noon"), ("Winds", "West", "")))
    assert (parsed.title, parsed.pages) == ("Tides", ["## Tides\n\nHigh\n\nSay noon", "## Winds\n\nWest"])


def test_a_page_gives_what_its_reader_sees():
    page = """<title>Tides</title><nav>Home</nav><script>x()</script><h2>High <i>water</i></h2>
    <p>At <b>no</b>on.<br>Daily<!-- or not --> too.</p><ul><li>One<li>Two</ul><p hidden>Secret</p>
    <table><tr><th>Port<th>Depth<tr><td>Kiel<td>9 m</table><pre># code</pre>"""
    lines = ["## High water", "At noon.", "Daily too.", "- One", "- Two", "Port | Depth", "Port: Kiel | Depth: 9 m"]
    assert [line.strip() for line in text("a.html", page).splitlines() if line.strip()] == [
        *lines,
        "```",
        "# code",
        "```",
    ]


def test_an_email_takes_in_the_attachments_that_can_be_read_and_names_the_others():
    data = documents.mail("Tides", "Grüße", port_pdf=documents.pdf("Kiel is deep."), tool_exe=b"MZ")
    (parsed,), file = read("a.eml", data)
    assert all(part in parsed.pages[0] for part in ("From: Zoë", "Grüße", "## port.pdf", "Kiel is deep."))
    assert (parsed.title, '"tool.exe" was left out' in file.notes[0]) == ("Tides", True)


def test_a_table_reads_alike_from_a_sheet_and_from_csv():
    rows = [["Prices"], [], ["Port", "Fee", "From"], ["Kiel", 12, date(2027, 3, 31)], ["Oslo", 0.1 + 0.2, None]]
    expected = "Prices\nPort | Fee | From\nPort: Kiel | Fee: 12 | From: 2027-03-31\nPort: Oslo | Fee: 0.3"
    assert text("a.xlsx", documents.xlsx(Fees=rows)) == expected
    assert text("a.csv", "Prices\n\nPort;Fee;From\nKiel;12;2027-03-31\nOslo;0.3;\n") == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("delimiter", "above"),
    [(",", ""), (";", "Our people\r\n\r\n"), (",", "People, of, Acme, Inc.\r\n"), ("\t", ""), (";", "sep=;\r\n")],
)
def test_records_read_the_same_as_spreadsheets_save_them(encoding, delimiter, above):
    def said(name, data):
        return [(parsed.pages, parsed.about) for parsed in read(name, data)[0]]

    clean = said("a.jsonl", "\n".join(map(json.dumps, PEOPLE)))
    assert clean[1] == (
        ["The quennel is green."],
        {"id": "8", "subjects": ["a-1", "b-2"], "metadata": {"year": "2022"}},
    )
    assert said("a.csv", as_csv(table(PEOPLE), delimiter, above).encode(encoding)) == clean
    assert said("a.xlsx", documents.xlsx(People=table(PEOPLE))) == said("a.parquet", documents.parquet(PEOPLE)) == clean


@given(
    st.lists(st.text('ab ,;"\n\v\u2028', min_size=1).filter(str.strip), min_size=1, max_size=5), st.sampled_from(",;\t")
)
def test_no_text_moves_a_subject_to_another_record(texts, delimiter):
    rows = [{"text": text, "subjects": f"s-{number}"} for number, text in enumerate(texts)]
    found, _ = read("a.csv", as_csv(table(rows), delimiter))
    assert [(one.pages[0].split(), one.about["subjects"]) for one in found] == [
        (row["text"].split(), [row["subjects"]]) for row in rows
    ]


def test_a_bad_record_is_named_by_its_place_and_the_others_are_read():
    found, _ = read("a.jsonl", '{"text": "a"}\n\n{"text": \n[1]\n{"text": "b"}')
    assert [(one.place, bool(one.error)) for one in found] == [(f"line {n}", n in (3, 4)) for n in (1, 3, 4, 5)]
    found, _ = read("a.csv", "text,subjects\nHello, world,s-1\nFine,s-2\nAlso fine,s-3\n")
    assert [bool(one.error) for one in found] == [True, False, False]


def test_a_records_fields_are_taken_as_their_writer_meant_them():
    (found,), _ = read("a.jsonl", r'{"text": "a", "subjects": [17.0], "by": "Jo \ud83d", "n": NaN, "url": null}')
    assert found.about == {"subjects": ["17"], "metadata": {"by": "Jo \ufffd"}}
    assert all(
        "not plain ids" in read("a.jsonl", f'{{"subjects": {bad}}}')[0][0].error for bad in ('{"a": 1}', '[{"a": 1}]')
    )
    assert read("a.csv", "text,subjects\ra,17.0")[0][0].about["subjects"] == ["17"]
    assert len(read("a.jsonl", '{"text": "a"}\r{"text": "b"}')[0]) == 2
    assert "Make: Ford" in text("a.csv", "Make,Body\nFord,Hatchback")


def test_a_file_read_whole_is_about_everyone_in_its_records():
    data = documents.mail("Tides", "See the list.", people_csv=as_csv(table(PEOPLE)).encode())
    parsed = formats.read_whole(formats.File("a.eml", io.BytesIO(data)))
    assert parsed.about == {"subjects": ["zoe@example.com", "a-1", "b-2"]} and "year: 2022" in parsed.pages[0]


@pytest.mark.parametrize(
    ("label", "codec", "words"),
    [
        ("windows-1251", "cp1251", "Привет, как дела?"),
        ("us-ascii", "utf-8", "Müller"),
        ("iso-8859-1", "cp1252", "It’s €5"),
        ("iso-2022-jp", "iso2022_jp", "東京"),
    ],
)
def test_a_declared_charset_means_what_it_does_to_a_browser(label, codec, words):
    assert text("a.html", f'<meta charset="{label}"><p>{words}'.encode(codec)) == words
    assert text("a.eml", f"Content-Type: text/plain; charset={label}\n\n{words}".encode(codec)).strip() == words


def test_a_page_loses_no_text_to_odd_markup():
    page = "<p>10<sup>6</sup><table><tr><form><td>Cell</td></form></table><h2><button>Why?</button></h2></html>After"
    assert text("a.html", page).split() == ["10^6", "Cell", "##", "Why?", "After"]


def test_a_column_that_only_looks_like_subjects_is_pointed_out():
    assert 'call it "subjects"' in read("a.csv", "text,Subject ID\nHello,s-1\n")[1].notes[0]


@pytest.mark.parametrize(
    ("cell", "subjects"),
    [("a@x.org, b@x.org,", ["a@x.org", "b@x.org"]), ("Doe, J.; c-1", ["Doe, J.", "c-1"]), ("['a', 'b']", ["a", "b"])],
)
def test_a_cell_lists_subjects_as_people_type_them(cell, subjects):
    assert records.subjects(cell) == subjects


def test_a_sidecar_that_fits_no_file_is_left_over():
    names = ["a.pdf", "a.pdf.metadata.json", "b.pdf", "b.metadata.json", "c.png"]
    assert filenames.pair(names) == ({"a.pdf": "a.pdf.metadata.json", "b.pdf": None}, ["b.metadata.json"])
