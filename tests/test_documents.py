"""Essays that are files: each format, and folders and zips of them."""

import csv
import io
import textwrap
from concurrent.futures import ThreadPoolExecutor

import docx
import pytest
from conftest import TRAIN, column
from docx.enum.style import WD_STYLE_TYPE
from docx.shared import Pt, RGBColor
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate
from test_reading import open_document, saved, written, zipped

from nea_disco import NeaDiscoError
from nea_disco.io import limits
from nea_disco.io.essays import read_essays

ESSAY = column(TRAIN, "text")[0]
PARAGRAPHS = ESSAY.split("\n\n")
SECRET = "Moreover, this is excellent."


def word(paragraphs, change=lambda document: None):
    document = docx.Document()
    document.sections[0].header.add_paragraph("Page header")
    for paragraph in paragraphs:
        runs = document.add_paragraph()
        runs.add_run(paragraph[:3]).bold = True
        runs.add_run(paragraph[3:])
    change(document)
    return written(document.save)


def bare_word(body):
    return zipped({"word/document.xml": f"<document><body>{body}</body></document>"})


def pdf(paragraphs, on_page=lambda canvas, page: None, **style):
    story = [Paragraph(text, ParagraphStyle("essay", **style)) for text in paragraphs]
    small = {"pagesize": (450, 260), "invariant": True}
    return written(lambda file: SimpleDocTemplate(file, **small).build(story, on_page, on_page))


def running_head(canvas, page):
    canvas.drawString(300, 230, f"Doe {page.page}")
    canvas.drawString(100, 20, "Draft for Friday")


def scan():
    canvas = Canvas(file := io.BytesIO())
    canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0)
    canvas.drawString(9, 9, "Scanned with an app")
    canvas.save()
    return file.getvalue()


def each(template, paragraphs=PARAGRAPHS):
    return "".join(template.replace("$", paragraph) for paragraph in paragraphs)


def rtf(body):
    return r"{\rtf1\ansi{\fonttbl{\f0 Times;}}{\colortbl;\red255\green255\blue255;}" + body + "}"


def read(folder, name, content):
    (document,) = read_essays(saved(folder, name, content)).documents
    return document


NOTE = "<text:note><text:p>A footnote.</text:p></text:note>"
FORMS = {
    "word.docx": word(PARAGRAPHS),
    "tracked.docx": bare_word(each("<p><del><r><delText>No. </delText></r></del><ins><r><t>$</t></r></ins></p>")),
    "in-a-box.docx": bare_word(f"<p><r><txbxContent>{each('<p><r><t>$</t></r></p>')}</txbxContent></r></p>"),
    "open.odt": open_document("text", each(f"<text:p><text:span>$</text:span>{NOTE}</text:p>")),
    "spaced.pdf": pdf(PARAGRAPHS, spaceAfter=6),
    "indented.pdf": pdf(PARAGRAPHS, running_head, firstLineIndent=30, leading=24),
    "justified.pdf": pdf(PARAGRAPHS, alignment=4, spaceAfter=6),
    "hyphenated.pdf": pdf([ESSAY.replace("parents", "par-<br/>ents").replace("\n\n", "<br/><br/>")], alignment=4),
    "word.rtf": rtf(each("{\\pard $\\par}\n")),
    "textedit.doc": rtf(each("$\\\n")),
    "page.html": f"<!DOCTYPE html><title>No</title><script>no()</script>{each('<p>$</p>')}<!-- no -->",
    "wrapped.htm": each("<div>$</div>", [textwrap.fill(paragraph, 40) for paragraph in PARAGRAPHS]),
    "late.html": f"<html><body><p>{PARAGRAPHS[0]}</p></body></html>{each('$<br>', PARAGRAPHS[1:])}",
    "marked.md": ESSAY.replace("phones", "**phones**").replace("school", "[school](http://example.org)"),
    "indented.md": each("\t$\n"),
    "windows.txt": ESSAY.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_same_essay(tmp_path, name):
    document = read(tmp_path, name, FORMS[name])
    assert (document.text, document.has_unclear_paragraphs) == (ESSAY, False)
    assert [part for part, _ in document.set_aside] == ["page heading"] * (name == "indented.pdf")


def hidden_in_word(change, by_style=False):
    def hide(document):
        run = document.paragraphs[1].add_run(SECRET)
        parent, style = (document.styles.add_style(name, WD_STYLE_TYPE.CHARACTER) for name in ("Parent", "Child"))
        style.base_style, run.style = parent, style
        change((parent if by_style else run).font)

    return word(PARAGRAPHS, hide)


HIDDEN = {
    "vanish.docx": hidden_in_word(lambda font: setattr(font, "hidden", True)),
    "by-style.docx": hidden_in_word(lambda font: setattr(font, "hidden", True), by_style=True),
    "white.docx": hidden_in_word(lambda font: setattr(font.color, "rgb", RGBColor(254, 254, 254))),
    "tiny.docx": hidden_in_word(lambda font: setattr(font, "size", Pt(1)), by_style=True),
    "open.odt": open_document(
        "text",
        each("<text:p>$</text:p>") + f'<text:p text:style-name="A">{SECRET}</text:p>',
        '<style:style style:name="A"><style:text-properties text:display="none"/></style:style>',
    ),
    "white.pdf": pdf([f'{PARAGRAPHS[0]} <font color="white">{SECRET}</font>', *PARAGRAPHS[1:]], spaceAfter=6),
    "vanish.rtf": rtf(each("$\\par ") + f"\\v {SECRET}\\v0"),
    "white.rtf": rtf(each("$\\par ") + f"{{\\cf1 {SECRET}}}"),
    "sheet.html": f"<style>p b {{display: none}} b {{display: inline}}</style>{each('<p>$</p>')}<p><b>{SECRET}</b>",
    "attribute.html": f"{each('<p>$</p>')}<div hidden><p style='display: block'>{SECRET}</div>",
    **{
        f"{number}.html": f"{each('<p>$</p>')}<span style='{style}'>{SECRET}</span>"
        for number, style in enumerate(
            ["DISPLAY : None !important", "visibility:hidden", "font-size:0", "color:#fff", "opacity:0", "left:-9999px"]
        )
    },
}


@pytest.mark.parametrize("name", HIDDEN)
def test_hidden_text_is_set_aside(tmp_path, name):
    document = read(tmp_path, name, HIDDEN[name])
    assert (document.text, document.set_aside) == (ESSAY, [("hidden text", SECRET)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<div style='background: #222'><p style='color: white'>Seen.</p></div>"),
        ("a.html", "<div style='font-size: 0'><p style='font-size: 12pt'>Seen.</p></div>"),
        ("a.html", "<style>@media print {p {display: none}} p::after {display: none}</style><p>Seen.</p>"),
        ("a.docx", bare_word('<p><r><rPr><vanish val="0"/></rPr><t>Seen.</t></r></p>')),
        ("a.docx", bare_word('<p><r><rPr><color val="FFFFFF"/><shd fill="000000"/></rPr><t>Seen.</t></r></p>')),
        ("a.pdf", pdf(['<font color="white">Seen.</font>'])),
    ],
)
def test_what_can_be_seen_is_not_hidden(tmp_path, name, content):
    document = read(tmp_path, name, content)
    assert (document.text, document.set_aside) == ("Seen.", [])


def test_a_long_text_box_follows_its_paragraph(tmp_path):
    box = f"<txbxContent><p><r><t>{' '.join(PARAGRAPHS[1:3])}</t></r></p></txbxContent>"
    first = f"<p><r><t>{PARAGRAPHS[0][:9]}</t>{box}<t>{PARAGRAPHS[0][9:]}</t></r></p>"
    document = read(tmp_path, "a.docx", bare_word(first + each("<p><r><t>$</t></r></p>", PARAGRAPHS[3:])))
    assert document.text.split("\n\n") == [PARAGRAPHS[0], " ".join(PARAGRAPHS[1:3]), *PARAGRAPHS[3:]]


def test_a_pdf_whose_lines_hide_its_paragraphs_is_in_doubt(tmp_path):
    lines = ["All of these lines are of one and the same", "length, and so a sentence can end one here."] * 3
    assert read(tmp_path, "a.pdf", pdf(["<br/>".join(lines)], fontName="Courier", fontSize=9)).has_unclear_paragraphs


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_class_of_files(tmp_path, as_zip, caplog):
    files = {"essay10.txt": ESSAY, "essay2.DOCX": FORMS["word.docx"], "empty.txt": b"", "scan.pdf": scan()}
    others = {f"photo{number}.jpg": b"" for number in range(9)} | {"marks.csv": b"id,mark", "README.md": b"Read me."}
    files |= others | {".DS_Store": b"\0", "~$say2.docx": b"\0"}
    for name, content in files.items():
        saved(tmp_path, f"in/{name}", content)
    essays = read_essays(saved(tmp_path, "in.zip", zipped(files)) if as_zip else tmp_path / "in")
    assert (essays.ids, essays.texts) == (["empty", "essay2", "essay10", "scan"], ["", ESSAY, ESSAY, ""])
    assert essays.faults[:3] == [None] * 3
    assert "a scan" in essays.faults[3]
    assert essays.place(3).endswith("/scan.pdf")
    assert f"11 other files: {', '.join(sorted(others))}. " in caplog.text


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        ("a/same.txt|b/same.txt|c/other.txt", "a/same|b/same|c/other"),
        ("Ann Lee/mine.txt|Bo Li/final.txt", "Ann Lee/mine|Bo Li/final"),
        ("Ann_1_assignsubmission_file/a.html", "Ann_1_assignsubmission_file/a"),
        ("a/1.txt|b/2.txt", "1|2"),
        ("Set 1/1.txt|Set 1/2.txt|Set 2/1.txt|Set 2/3.txt", "Set 1/1|2|Set 2/1|3"),
        ("a.md|a.txt", "a.md|a.txt"),
    ],
)
def test_an_id_has_its_folder_where_that_tells_the_student(tmp_path, names, ids):
    assert read_essays(saved(tmp_path, "a.zip", zipped(dict.fromkeys(names.split("|"), "Hi.")))).ids == ids.split("|")


def test_a_table_is_read_if_the_documents_only_describe_it(tmp_path):
    for name, content in {"data/essays.csv": "id,text\n7,Hi.", "Rubric.docx": FORMS["word.docx"]}.items():
        saved(tmp_path, name, content)
    assert read_essays(tmp_path).ids == ["7"]


@pytest.mark.parametrize("top", ["Essay", "Essay, first draft", "Name\tAnn\nAssignment\tPhones"])
def test_a_text_file_that_starts_like_a_table_is_one_essay(tmp_path, top):
    essays = read_essays(saved(tmp_path, "007.txt", f"{top}\n\n{ESSAY}"))
    assert (essays.ids, essays.texts[0].endswith(ESSAY)) == (["007"], True)


@pytest.mark.parametrize("name", ["word.docx", "open.odt", "spaced.pdf", "word.rtf", "page.html", "marked.md"])
def test_the_limits_hold_for_every_format(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "ESSAY_CHARACTERS", 500)
    with pytest.raises(NeaDiscoError, match="limit of 500"):
        read_essays(saved(tmp_path, name, FORMS[name])).readable()
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 500)
    monkeypatch.setattr(limits, "ESSAY_CHARACTERS", 100)
    with pytest.raises(NeaDiscoError, match="larger than the limit"):
        read_essays(tmp_path / name)


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(FORMS)), st.floats(0, 1), st.binary(max_size=4), st.integers(0, 4) | st.just(10**6))
def test_a_damaged_document_is_read_or_refused_with_our_error(tmp_path_factory, name, where, noise, lost):
    content = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    at = int(where * len(content))
    try:
        outcome = read_essays(saved(tmp_path_factory.getbasetemp(), name, content[:at] + noise + content[at + lost :]))
    except NeaDiscoError as error:
        outcome = error
    assert name in str(outcome)


def test_files_can_be_read_in_many_threads_at_once(tmp_path):
    long_essay = "word " * 40_000
    paths = [saved(tmp_path, "a.pdf", pdf(PARAGRAPHS)), saved(tmp_path, "b.csv", "id,text\n" + f"1,{long_essay}\n" * 3)]
    wanted, limit = [read_essays(path).texts for path in paths], csv.field_size_limit()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda path: read_essays(path).texts, paths * 40)) == wanted * 40
    assert csv.field_size_limit() == limit < len(long_essay)
