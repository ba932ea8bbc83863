"""Essays that are files: each format but PDF, and folders and zips of them."""

import csv
import textwrap
from concurrent.futures import ThreadPoolExecutor

import docx
import pytest
from conftest import TRAIN, column
from docx.enum.style import WD_STYLE_TYPE
from docx.shared import Pt, RGBColor
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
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


def each(template, paragraphs=PARAGRAPHS):
    return "".join(template.replace("$", paragraph) for paragraph in paragraphs)


def rtf(body):
    colours = r"{\colortbl;\red255\green255\blue255;\red204\green204\blue204;\red0\green0\blue64;}"
    return r"{\rtf1\ansi{\fonttbl{\f0 Times;}{\f1\fcharset204 Arial;}}" + colours + body + "}"


def word_run(settings, text):
    return f"<p><r><rPr>{settings}</rPr><t>{text}</t></r></p>"


def word_cell(fill, content):
    return f'<tbl><tr><tc><tcPr><shd fill="{fill}"/></tcPr>{content}</tc></tr></tbl>'


def word_table(*rows):
    return "<tbl>" + each("<tr>$</tr>", [each(f"<tc>{WORD_PARAGRAPH}</tc>", row) for row in rows]) + "</tbl>"


def open_cell(text):
    return f'<table:table-cell table:style-name="A"><text:p text:style-name="A">{text}</text:p></table:table-cell>'


def open_style(settings):
    properties = f"<style:text-properties {settings}/>"
    return f'<style:style style:name="A" style:family="paragraph">{properties}</style:style>'


def open_essay(ending, styles=""):
    return open_document("text", each("<text:p>$</text:p>") + ending, styles)


def read(folder, name, content):
    (document,) = read_essays(saved(folder, name, content)).documents
    return document


WORD_PARAGRAPH = "<p><r><t>$</t></r></p>"
WORD_ESSAY = each(WORD_PARAGRAPH)
OPEN_CELL = open_style('fo:color="#ffffff"') + (
    '<style:style style:name="A" style:family="table-cell">'
    '<style:table-cell-properties fo:background-color="$"/></style:style>'
)
NOTE = "<text:note><text:p>A footnote.</text:p></text:note>"
FORMS = {
    "word.docx": word(PARAGRAPHS),
    "tracked.docx": bare_word(each("<p><del><r><delText>No. </delText></r></del><ins><r><t>$</t></r></ins></p>")),
    "in-a-box.docx": bare_word(f"<p><r><txbxContent>{each('<p><r><t>$</t></r></p>')}</txbxContent></r></p>"),
    "open.odt": open_document("text", each(f"<text:p><text:span>$</text:span>{NOTE}</text:p>")),
    "word.rtf": rtf(each("{\\pard $\\par}\n")),
    "textedit.doc": rtf(each("$\\\n")),
    "in-a-box.rtf": rtf(r"{\shp{\*\shpinst{\sp{\sn shapeType}{\sv 202}}{\shptxt " + each("$\\par ") + "}}}"),
    "ruby.html": each("<p>$</p>").replace("phones", "<ruby>phones<rp>(</rp><rt>denwa</rt><rp>)</rp></ruby>"),
    "ruby.rtf": rtf(
        each("$\\par ").replace("phones", r"{\field{\*\fldinst EQ \\* jc0 \\o(\\s\\up 9(denwa),phones)}{\fldrslt}}")
    ),
    "white-spaces.html": each("<p>$</p>").replace(" ", "<span style='color:white'> </span>"),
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
    assert [part for part, _ in document.set_aside] == ["footnotes"] * (name == "open.odt")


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
    **{
        f"{number}.docx": bare_word(WORD_ESSAY + word_run(settings, SECRET))
        for number, settings in enumerate(
            [
                '<color val="CCCCCC"/><sz val="12"/>',
                '<w val="1"/>',
                '<spacing val="-120"/>',
                '<highlight val="black"/>',
                '<color val="000000" themeColor="background1"/>',
                "<textFill><noFill/></textFill>",
            ]
        )
    },
    "cell.docx": bare_word(WORD_ESSAY + word_cell("003366", word_run('<color val="003366"/>', SECRET))),
    **{
        f"{number}.odt": open_essay(f'<text:p text:style-name="A">{SECRET}</text:p>', open_style(settings))
        for number, settings in enumerate(
            ['text:display="none"', 'fo:color="#cccccc" fo:font-size="50%"', 'style:text-scale="1%"']
        )
    },
    "cell.odt": open_essay(open_cell(SECRET), OPEN_CELL.replace("$", "transparent")),
    "pale.rtf": rtf(each("$\\par ") + rf"\cf2\fs12 {SECRET}"),
    "narrow.rtf": rtf(each("$\\par ") + rf"\charscalex1 {SECRET}"),
    "cell.rtf": rtf(each("$\\par ") + rf"\trowd\clcbpat3\cellx9\cellx99\intbl\cell\cf1 {SECRET}\cell\row"),
    "cell.html": f"{each('<p>$</p>')}<table><td bgcolor=000000>{SECRET}</table>",
    "screen.html": f"<style>@media screen {{b {{color: #eee}}}}</style>{each('<p>$</p>')}<b>{SECRET}</b>",
    "vanish.rtf": rtf(each("$\\par ") + f"\\v {SECRET}\\v0"),
    "white.rtf": rtf(each("$\\par ") + f"{{\\cf1 {SECRET}}}"),
    "sheet.html": f"<style>p b {{display: none}} b {{display: inline}}</style>{each('<p>$</p>')}<p><b>{SECRET}</b>",
    "variable.html": f"<style>:root {{--a: #fff}} b {{color: var(--a)}}</style>{each('<p>$</p>')}<b>{SECRET}</b>",
    **{f"{tag}.html": f"{each('<p>$</p>')}<{tag}>{SECRET}</{tag}>" for tag in ("dialog", "details")},
    "attribute.html": f"{each('<p>$</p>')}<div hidden><p style='display: block'>{SECRET}</div>",
    **{
        f"{number}.html": f"{each('<p>$</p>')}<span style='{style}'>{SECRET}</span>"
        for number, style in enumerate(
            [
                *("DISPLAY : None !important", "visibility:hidden", "font-size:0", "color:#fff", "opacity:0"),
                *("left:-9999px", "color:#ccc;font-size:.5em", "font:1px serif", "opacity:.05", "color:rgb(0 0 0/3%)"),
                *("transform:scaleX(0.01)", "width:0;overflow:hidden", "color:white !important;color:black"),
                *("color:oklch(99% 0 0)", "color:lab(100 0 0)", "--a:none;display:var(--a)", "color:var(--a, white)"),
            ]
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
        ("a.html", "<div style='--a: white'><p style='--a: oklch(20% 0 0); color: var(--a)'>Seen.</p></div>"),
        ("a.html", "<style>html {background: black} p {color: white}</style><p>Seen.</p>"),
        ("a.html", "<!doctype html><html lang='en' style='background: black'><p style='color: white'>Seen.</p>"),
        ("a.html", "<details open><p style='background: var(--a); color: white'>Seen.</p></details>"),
        ("a.html", "<div style='font-size: 0'><p style='font-size: 12pt'>Seen.</p></div>"),
        ("a.html", "<style>@media print {p {display: none}} p::after {display: none}</style><p>Seen.</p>"),
        ("a.docx", bare_word('<p><r><rPr><vanish val="0"/></rPr><t>Seen.</t></r></p>')),
        ("a.docx", bare_word('<p><r><rPr><color val="FFFFFF"/><shd fill="000000"/></rPr><t>Seen.</t></r></p>')),
        ("a.html", "<p style='color: yellow'>Seen.</p>"),
        ("a.html", "<p style='color: gray; font-size: 8pt'>Seen.</p>"),
        ("a.html", "<p style='background: url(dark.png); color: white'>Seen.</p>"),
        ("a.docx", bare_word(word_cell("003366", word_run('<color val="FFFFFF"/>', "Seen.")))),
        ("a.docx", bare_word(word_cell("000000", word_run('<color val="auto"/>', "Seen.")))),
        ("a.docx", bare_word(word_run('<w val="80"/><spacing val="-10"/>', "Seen."))),
        ("a.odt", open_document("text", open_cell("Seen."), OPEN_CELL.replace("$", "#003366"))),
        ("a.rtf", rtf(r"\trowd\clcbpat3\cellx9\intbl\cf1 Seen.\cell\row")),
    ],
)
def test_what_can_be_seen_is_not_hidden(tmp_path, name, content):
    document = read(tmp_path, name, content)
    assert (document.text, document.set_aside) == ("Seen.", [])


@pytest.mark.parametrize(
    "attributes",
    [
        'size="1" color="#cccccc"',
        'style="font-size: xx-small; color: #ccc"',
        'style="display: inline-block; transform: matrix(0.01, 0, 0, 1, 0, 0)"',
        'style="display: inline-block; transform: translateX(-9999px)"',
        'style="display: inline-block; width: 1%; overflow: hidden"',
        'style="filter: opacity(0)"',
    ],
)
def test_pale_small_or_squeezed_html_is_hidden(tmp_path, attributes):
    document = read(tmp_path, "a.html", each("<p>$</p>") + f"<font {attributes}>{SECRET}</font>")
    assert (document.text, document.set_aside) == (ESSAY, [("hidden text", SECRET)])


MARKED = [f"{PARAGRAPHS[0]}$", *PARAGRAPHS[1:]]
COVER = ["Should phones stay at home?", "by Pat Sample"]
RUBRIC = [["Thesis", "The essay takes a clear position."], ["Evidence", "It gives two reasons."]]
NOTE_LINK = '<a href="#_ftn1" name="_ftnref1">[1]</a>'
AROUND = {
    "cover.docx": (bare_word(each(WORD_PARAGRAPH, COVER) + '<p><r><br type="page"/></r></p>' + WORD_ESSAY), "heading"),
    "school.rtf": (rtf(each("$\\par ", [*COVER, "An essay for my class.", "9B", "\\page", *PARAGRAPHS])), "heading"),
    "cover.rtf": (rtf(each("$\\par ", COVER) + "\\page " + each("$\\par ")), "heading"),
    "cover.html": (each("<p>$</p>", COVER) + "<hr style='page-break-before:always'>" + each("<p>$</p>"), "heading"),
    "rubric.docx": (bare_word(WORD_ESSAY + word_table(*RUBRIC)), "table"),
    "form.docx": (bare_word(word_table(*(["Next paragraph", paragraph] for paragraph in PARAGRAPHS))), "table"),
    "names.html": ("<html><table><tr><td>Essay<td>Name<tr><td>2<td>Pat</table>" + each("<p>$</p>"), "table"),
    "names.md": (f"| Name | Class |\n|---|---|\n| Pat Sample | 9B |\n\n{ESSAY}", "table"),
    "comment.docx": (
        word(PARAGRAPHS, lambda document: document.add_comment(document.paragraphs[0].runs, "Why?")),
        "comments",
    ),
    "comment.odt": (open_essay("<office:annotation><text:p>Why?</text:p></office:annotation>"), "comments"),
    "note.rtf": (rtf(each("$\\par ") + r"{\*\footnote A book.}"), "footnotes"),
    "note.html": (
        each("<p>$</p>", MARKED).replace("$", NOTE_LINK) + '<div><p><a href="#_ftnref1" name="_ftn1">[1]</a> A<p>book.',
        "footnotes",
    ),
    "note.md": ("\n\n".join(MARKED).replace("$", "[^why]\n\n[^why]: http://example.org"), "footnotes"),
    "struck.md": (f"{ESSAY} ~~Or not.~~", "struck-out text"),
    "struck.rtf": (rtf(each("$\\par ") + r"\strike Or not."), "struck-out text"),
    "struck.odt": (
        open_essay('<text:p text:style-name="A">No.</text:p>', open_style('style:text-line-through-style="solid"')),
        "struck-out text",
    ),
    "placeholder.odt": (open_essay("<text:p><text:placeholder>More</text:placeholder></text:p>"), "instructions"),
}


@pytest.mark.parametrize("name", AROUND)
def test_what_is_not_the_essay_is_set_aside_and_named(tmp_path, name):
    content, part = AROUND[name]
    document = read(tmp_path, name, content)
    assert (document.text, [found for found, _ in document.set_aside]) == (ESSAY, [part])


def test_prose_stays_in_a_table_and_before_a_page_break(tmp_path):
    first = each(WORD_PARAGRAPH, PARAGRAPHS[:1]) + '<p><r><br type="page"/></r></p>'
    document = read(
        tmp_path, "a.docx", bare_word(first + word_table(PARAGRAPHS[1:2]) + each(WORD_PARAGRAPH, PARAGRAPHS[2:]))
    )
    assert (document.text, document.set_aside) == (ESSAY, [])


def test_rtfs_characters(tmp_path):
    body = r"caf\'e9 {\f1\'e4\'e0} \u8364\'80 {\uc0\u8364 5} \u-10179?\u-8704? \{a\}{\pict\bin3 }}{} b"
    assert read(tmp_path, "a.rtf", rtf(body)).text == "caf\u00e9 \u0434\u0430 \u20ac \u20ac5 \U0001f600 {a} b"


def test_markdown_that_names_a_tag_keeps_its_text(tmp_path):
    text = f"A <script> tag runs code.\n\n{ESSAY}"
    assert read(tmp_path, "a.md", text).text == text


DEEP = 3000
READ_THOUGH_COSTLY = {
    "deep.docx": bare_word("<tbl><tr><tc>" * DEEP + WORD_ESSAY + "</tc></tr></tbl>" * DEEP),
    "ring.odt": open_document(
        "text",
        each('<text:p text:style-name="A">$</text:p>'),
        '<style:style style:name="A" style:family="paragraph" style:parent-style-name="A"/>',
    ),
    "selectors.html": "<style>q ~ i ~ i ~ i {color: red}</style>" + each("<p>$</p>") + "<i></i>" * DEEP,
}
TOO_COSTLY = {
    "many.docx": bare_word("<p/>" * 600_000),
    "deep.rtf": rtf("{" * DEEP),
    "deep.html": "<div>" * DEEP,
    "wide.html": "<style>p {" + "".join(f"a{number}: b;" for number in range(DEEP)) + "}</style>" + "<p>a" * DEEP,
}


@pytest.mark.parametrize("name", READ_THOUGH_COSTLY)
def test_rings_and_deep_nests_are_read(tmp_path, name):
    assert read(tmp_path, name, READ_THOUGH_COSTLY[name]).text == ESSAY


@pytest.mark.parametrize("name", TOO_COSTLY)
def test_what_would_cost_too_much_is_refused(tmp_path, name):
    with pytest.raises(NeaDiscoError, match=r"more formatting than an essay needs|nested too deeply"):
        read(tmp_path, name, TOO_COSTLY[name])


def test_a_receipt_stands_for_its_student_when_their_file_is_no_document(tmp_path):
    stem = "Essay_samplepat_attempt_2025-03-04-09-15-02"
    receipt = "Name: Pat\r\nAssignment: Essay\r\n\r\nSubmission Field:\r\n\r\nComments:\r\n\r\nFiles:\r\n\tphoto.jpg"
    essays = read_essays(saved(tmp_path, "a.zip", zipped({f"{stem}.txt": receipt, f"{stem}_photo.jpg": b""})))
    assert (essays.ids, essays.texts, "receipt" in essays.faults[0]) == ([stem], [""], True)


def test_a_long_text_box_follows_its_paragraph(tmp_path):
    box = f"<txbxContent><p><r><t>{' '.join(PARAGRAPHS[1:3])}</t></r></p></txbxContent>"
    first = f"<p><r><t>{PARAGRAPHS[0][:9]}</t>{box}<t>{PARAGRAPHS[0][9:]}</t></r></p>"
    document = read(tmp_path, "a.docx", bare_word(first + each("<p><r><t>$</t></r></p>", PARAGRAPHS[3:])))
    assert document.text.split("\n\n") == [PARAGRAPHS[0], " ".join(PARAGRAPHS[1:3]), *PARAGRAPHS[3:]]


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_class_of_files(tmp_path, as_zip, caplog):
    files = {"essay10.txt": ESSAY, "essay2.DOCX": FORMS["word.docx"], "empty.txt": b"", "scan.doc": b"\xd0\xcf\x11\xe0"}
    others = {f"photo{number}.jpg": b"" for number in range(9)} | {"marks.csv": b"id,mark", "README.md": b"Read me."}
    files |= others | {".DS_Store": b"\0", "~$say2.docx": b"\0"}
    for name, content in files.items():
        saved(tmp_path, f"in/{name}", content)
    essays = read_essays(saved(tmp_path, "in.zip", zipped(files)) if as_zip else tmp_path / "in")
    assert (essays.ids, essays.texts) == (["empty", "essay2", "essay10", "scan"], ["", ESSAY, ESSAY, ""])
    assert essays.faults[:3] == [None] * 3
    assert "is not read" in essays.faults[3]
    assert essays.place(3).endswith("/scan.doc")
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


@pytest.mark.parametrize("name", ["word.docx", "open.odt", "word.rtf", "page.html", "marked.md"])
def test_the_limits_hold_for_every_format(tmp_path, no_worker, monkeypatch, name):
    monkeypatch.setattr(limits, "ESSAY_CHARACTERS", 500)
    with pytest.raises(NeaDiscoError, match="limit of 500"):
        read_essays(saved(tmp_path, name, FORMS[name])).readable()
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 500)
    monkeypatch.setattr("nea_disco.io.documents._MOST_TEXT_BYTES", 500)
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
    files = {"a.html": HIDDEN["sheet.html"], "b.csv": "id,text\n" + f"1,{long_essay}\n" * 3}
    paths = [saved(tmp_path, name, content) for name, content in files.items()]
    wanted, limit = [read_essays(path).texts for path in paths], csv.field_size_limit()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda path: read_essays(path).texts, paths * 40)) == wanted * 40
    assert csv.field_size_limit() == limit < len(long_essay)
