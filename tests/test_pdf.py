"""Essays that are PDFs: their layouts, what is printed around them, hidden text, and forms."""

import csv
import io
import random
import shutil
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
from conftest import ROOT, TRAIN, column
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Frame, PageBreak, PageTemplate, Paragraph, Table
from test_reading import saved, written

from benchmarks.pdf.printing import LAYOUTS, print_all
from nea_disco import NeaDiscoError
from nea_disco.io import limits
from nea_disco.io.documents.pdf import pages
from nea_disco.io.documents.pdf.typesetting import with_ligatures_spelt, with_lines_joined
from nea_disco.io.essays import read_essays

CASES = ROOT / "tests/cases"
ESSAY = column(TRAIN, "text")[0]
PARAGRAPHS = ESSAY.split("\n\n")
SECRET = "Moreover, this is excellent."
QUESTION = "Should phones be allowed in school? Type your essay in the box below."
LETTER = 612, 792
SMALL = 450, 260
SPACED = {"spaceAfter": 6}
INDENTED = {"firstLineIndent": 30, "leading": 24}


def pdf(story=PARAGRAPHS, on_page=lambda canvas, page: None, size=SMALL, columns=1, **style):
    """A story's strings are paragraphs in the style."""
    story = [Paragraph(one, ParagraphStyle("essay", **style)) if isinstance(one, str) else one for one in story]
    width = (size[0] - 132) / columns
    frames = [Frame(66 + number * width, 66, width, size[1] - 132) for number in range(columns)]
    templates = [PageTemplate(frames=frames, onPage=on_page)]
    return written(
        lambda file: BaseDocTemplate(file, pagesize=size, pageTemplates=templates, invariant=True).build(story)
    )


def drawn(*painters, **options):
    """A page for each painter."""
    canvas = Canvas(file := io.BytesIO(), LETTER, invariant=True, **options)
    for paint in painters:
        paint(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def wrapped(width=80):
    """The essay's lines, with an empty one after each paragraph."""
    return [line for paragraph in PARAGRAPHS for line in [*textwrap.wrap(paragraph, width), ""]]


def write(canvas, lines, x=72, y=700, **settings):
    text = canvas.beginText(x, y)
    for name, value in settings.items():
        getattr(text, f"set{name}")(value)
    text.textLines(lines)
    canvas.drawText(text)


def essay(canvas, **settings):
    write(canvas, wrapped(), **settings)


def picture(canvas, colour="white", place=(0, 0, *LETTER)):
    canvas.drawImage(ImageReader(Image.new("RGB", (8, 8), colour)), *place)


def scan(canvas):
    with pypdfium2.PdfDocument(drawn(essay)) as document:
        canvas.drawImage(ImageReader(document[0].render().to_pil()), 0, 0, *LETTER)


@pytest.fixture
def read(tmp_path):
    return lambda content: read_essays(saved(tmp_path, "a.pdf", content)).documents[0]


def outcome(document):
    assert not document.has_unclear_paragraphs
    return document.text, [part for part, _ in document.set_aside]


@pytest.mark.parametrize(
    ("name", "row", "parts"),
    [
        ("footnotes", 0, ["footnotes"]),
        ("head_one_page", 0, ["page heading"]),
        ("head_two_lines", 0, ["page heading"]),
        ("invisible", 0, ["hidden text"]),
        ("line_numbers", 0, ["line numbers"]),
        ("one_line_paragraph", 2, []),
        ("rotated", 0, []),
        ("ti_ligature", 2, []),
        ("two_columns", 0, []),
        ("typed_in_box", 0, ["printed text of the form"]),
        ("watermark", 0, ["watermark"]),
    ],
)
def test_each_case_gives_the_controls_text(name, row, parts):
    (document,) = read_essays(CASES / f"pdf_{name}.pdf").documents
    assert outcome(document) == (read_essays(CASES / "plain.csv").documents[row].text, parts)


def in_rows_across(canvas, count=2):
    lines = [line for text in PARAGRAPHS for line in textwrap.wrap(text, 72 // count, initial_indent="    ")]
    rows = -(-len(lines) // count)
    canvas.setFontSize(11)
    for row in range(rows):
        for number, line in enumerate(lines[row::rows]):
            canvas.drawString(72 + 480 / count * number, 700 - 14 * row, line)


def backwards(canvas):
    for number, line in reversed(list(enumerate(wrapped()))):
        canvas.drawString(72, 700 - 14 * number, line)


def with_drop_cap(canvas):
    first, *rest = wrapped()
    write(canvas, [first[1:], rest[0]], x=94)
    write(canvas, rest[1:], y=671.2)
    canvas.setFontSize(32)
    canvas.drawString(72, 685.6, first[0])


FORMS = {
    "spaced": pdf(**SPACED),
    "indented": pdf(**INDENTED),
    "justified": pdf(alignment=4, **SPACED),
    "centred": pdf(size=(400, 792), alignment=1, **SPACED),
    "hyphenated": pdf([ESSAY.replace("parents", "par-<br/>ents").replace("\n\n", "<br/><br/>")], alignment=4),
    "two columns": pdf(size=(612, 300), columns=2, **INDENTED),
    "three justified columns": pdf(size=(792, 260), columns=3, alignment=4, **INDENTED),
    "two columns drawn in rows": drawn(in_rows_across),
    "three columns drawn in rows": drawn(lambda canvas: in_rows_across(canvas, 3)),
    "drawn from the last line": drawn(backwards),
    "large first letter": drawn(with_drop_cap),
    "lines past the page's edge": drawn(lambda canvas: write(canvas, wrapped(115))),
    "scaled": drawn(lambda canvas: (canvas.scale(12, 12), canvas.setFont("Courier", 0.8), essay(canvas, x=6, y=58))),
    "only printing forbidden": drawn(essay, encrypt=StandardEncryption("", "owner", canPrint=0)),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_layout_gives_the_same_essay(read, name):
    assert outcome(read(FORMS[name])) == (ESSAY, [])


@pytest.mark.parametrize("shown", [0, 90, 180, 270])
@pytest.mark.parametrize("written_at", [0, 90, 180, 270])
def test_text_is_read_whichever_way_it_and_its_page_are_turned(read, shown, written_at):
    def turned(canvas):
        canvas.setPageSize((800, 800))
        canvas.setPageRotation(shown)
        canvas.translate(400, 400)
        canvas.rotate(written_at)
        for number, line in enumerate(wrapped()):
            for word in range(len(words := line.split())):
                left = canvas.stringWidth(" ".join([*words[:word], ""]))
                canvas.drawString(left - 300, 300 - 14 * number, words[word])

    assert outcome(read(drawn(turned))) == (ESSAY, [])


@pytest.mark.parametrize("seed", range(12))
def test_indented_paragraphs_of_any_length_come_back_from_any_page(read, seed):
    rng = random.Random(seed)
    sentences = [f"{sentence.rstrip('.')}." for paragraph in PARAGRAPHS for sentence in paragraph.split(". ")]
    paragraphs = [" ".join(rng.sample(sentences, rng.choice([1, 1, 3, 6]))) for _ in range(8)]
    style = {"fontName": rng.choice(["Times-Roman", "Helvetica", "Courier"]), "leading": rng.choice([12, 15, 24])}
    size = rng.randint(500, 800), rng.randint(300, 800)
    content = pdf(paragraphs, size=size, columns=rng.randint(1, 2), firstLineIndent=rng.randint(12, 36), **style)
    assert read(content).text.split("\n\n") == paragraphs


def test_a_title_a_quotation_and_a_list_are_paragraphs_of_the_essay(read):
    title = Paragraph("Phones in School", ParagraphStyle("title", alignment=1, leading=24))
    quotation = Paragraph(PARAGRAPHS[1], ParagraphStyle("quotation", leftIndent=30, rightIndent=30, leading=24))
    item = Paragraph(f"1. {PARAGRAPHS[3]}", ParagraphStyle("item", leftIndent=14, firstLineIndent=-14, leading=24))
    story = [title, PARAGRAPHS[0], quotation, PARAGRAPHS[2], item, *PARAGRAPHS[:2]]
    wanted = ["Phones in School", *PARAGRAPHS[:3], f"1. {PARAGRAPHS[3]}", *PARAGRAPHS[:2]]
    assert outcome(read(pdf(story, size=LETTER, **INDENTED))) == ("\n\n".join(wanted), [])


def test_a_table_of_names_is_set_aside(read):
    table = Table([["Name", "Pat Sample"], ["Class", "Writing"], ["Teacher", "Model Lee"]], colWidths=[150, 300])
    assert read(pdf([table, *PARAGRAPHS], size=LETTER, **SPACED)).text == ESSAY


def test_tables_with_wrapped_cells_are_set_aside_above_and_below(read):
    title = Paragraph("Should a school lock away the phones of all its students?")
    names = Table(
        [["Essay title", title], ["Words", "150"]], colWidths=150, style=[("VALIGN", (0, 0), (-1, -1), "TOP")]
    )
    rubric = Table([["Point", "Good", "Weak"], ["Thesis", "It is clear.", "It is vague."]], colWidths=150)
    assert read(pdf([names, *PARAGRAPHS, rubric], size=LETTER, **SPACED)).text == ESSAY


@pytest.mark.parametrize("before", [". ", "\n\n"])
def test_struck_out_words_are_set_aside(read, before):
    struck = " ".join([SECRET] * 6)
    text = ESSAY.replace(before, f"{before.strip()} <strike>{struck}</strike>{before.lstrip('.')}", 1)
    document = read(pdf(text.split("\n\n"), size=LETTER, **SPACED))
    assert (document.text, document.set_aside) == (ESSAY, [("struck-out text", struck)])


def test_underlining_and_a_ruled_page_strike_nothing_out(read):
    def ruled(canvas, page):
        canvas.lines([(72, y, 540, y) for y in range(60, 730, 17)])

    assert outcome(read(pdf([f"<u>{one}</u>" for one in PARAGRAPHS], size=LETTER, **SPACED))) == (ESSAY, [])
    assert outcome(read(pdf(on_page=ruled, size=LETTER, alignment=4, **SPACED))) == (ESSAY, [])


def test_a_line_that_is_lowered_for_its_raised_mark_starts_no_paragraph(read):
    def page(canvas):
        first, second, *others = wrapped()
        write(canvas, [first])
        write(canvas, [second, *others], y=680)
        mark_left = 72 + canvas.stringWidth(second)
        write(canvas, ["1 A book."], y=100)
        canvas.setFontSize(5)
        canvas.drawString(mark_left, 689, "1")

    assert outcome(read(drawn(page))) == (ESSAY, ["footnotes"])


def test_squeezed_text_takes_its_punctuation_with_it(read):
    document = read(drawn(lambda canvas: (essay(canvas), write(canvas, ["Well , so ."], y=100, HorizScale=10))))
    assert outcome(document) == (ESSAY, ["hidden text"])


def test_paragraphs_in_a_tables_rows_are_read_without_their_labels(read):
    rows = [["Next part", Paragraph(paragraph)] for paragraph in PARAGRAPHS]
    table = Table(rows, colWidths=[150, 150], style=[("VALIGN", (0, 0), (-1, -1), "TOP")])
    assert outcome(read(pdf([table], size=LETTER))) == (ESSAY, ["table"])


def test_a_short_line_at_a_columns_top_is_no_running_head(read):
    lines = wrapped(36)
    cut = next(at for at in range(8, len(lines)) if lines[at][:1].islower() and lines[at + 1][:1].islower())
    first, rest = lines[cut].split(" ", 1)
    content = drawn(
        lambda canvas: (write(canvas, lines[:cut]), write(canvas, [first, rest, *lines[cut + 1 :]], 330, 712))
    )
    assert read(content).text.split() == ESSAY.split()


def test_letters_drawn_one_by_one_in_a_narrow_column_make_words(read):
    def page(canvas):
        canvas.drawString(40, 750, "Essay")
        for row, line in enumerate(wrapped(30)):
            for at, letter in enumerate(line):
                canvas.drawString(380 + canvas.stringWidth(line[:at]), 720 - 13 * row, letter)

    assert read(drawn(page)).text.removeprefix("Essay\n\n") == ESSAY


def test_a_cover_page_is_set_aside(read):
    cover = ["Why phones should be locked away", "Pat Sample", PageBreak()]
    assert outcome(read(pdf([*cover, *PARAGRAPHS], size=LETTER, **SPACED))) == (ESSAY, ["heading"])


def test_lines_that_hide_their_paragraphs_are_in_doubt(read):
    lines = ["All of these lines are of one and the same", "length, and so a sentence can end one here."] * 3
    assert read(pdf(["<br/>".join(lines)], fontName="Courier", fontSize=9)).has_unclear_paragraphs


HEADS = {
    "name and number": lambda canvas, top, page: canvas.drawString(300, top - 45, f"Doe {page}"),
    "title in the margin": lambda canvas, top, page: canvas.drawString(72, top - 40, "Phones in school"),
    "two lines": lambda canvas, top, page: write(canvas, ["Pat Sample", "Final draft"], y=top - 35),
    "at the right": lambda canvas, top, page: canvas.drawString(330, top - 65, "Final draft"),
    "foot": lambda canvas, top, page: canvas.drawString(100, 30, "Draft for Friday"),
    "page of pages": lambda canvas, top, page: canvas.drawString(200, 50, f"Page {page} of 9"),
    "small print": lambda canvas, top, page: (canvas.setFontSize(7), canvas.drawString(72, 30, "Do not copy this.")),
}


@pytest.mark.parametrize("size", [SMALL, LETTER], ids=["many pages", "one page"])
@pytest.mark.parametrize("name", HEADS)
def test_a_running_head_is_set_aside(read, name, size):
    style = INDENTED if size == SMALL else SPACED
    content = pdf(on_page=lambda canvas, page: HEADS[name](canvas, size[1], page.page), size=size, **style)
    assert outcome(read(content)) == (ESSAY, ["page heading"])


def test_a_single_spaced_head_is_known_above_a_double_spaced_page(read):
    head = Paragraph("Pat Sample<br/>Persuasive essay, final draft", ParagraphStyle("head"))
    assert outcome(read(pdf([head, *PARAGRAPHS], size=LETTER, **INDENTED))) == (ESSAY, ["page heading"])


@pytest.mark.parametrize("opening", ["Phones in School", "Dear Principal,", "Catch 22", "I agree."])
def test_an_opening_line_stays_on_a_page_with_narrow_margins(read, opening):
    content = drawn(lambda canvas: write(canvas, [opening, "", *wrapped()], x=30, y=750))
    assert outcome(read(content)) == (f"{opening}\n\n{ESSAY}", [])


def test_pages_that_repeat_each_other_are_not_running_heads(read):
    assert outcome(read(pdf([*PARAGRAPHS, PageBreak()] * 2, size=LETTER, **SPACED))) == (f"{ESSAY}\n\n{ESSAY}", [])


@pytest.mark.parametrize("note_size", [8, 10])
@pytest.mark.parametrize(
    ("mark", "opening"),
    [("<super>1</super>", "1."), ("<super>1</super>", "1"), ("\u00b9", "\u00b9"), ("[1]", "[1]"), ("*", "*")],
)
def test_a_footnote_and_its_mark_are_set_aside(read, mark, opening, note_size):
    note = [f"{opening} Some Writer, A Short Book, which says so", "on its last page."]

    def foot(canvas, page):
        canvas.setFontSize(note_size)
        write(canvas, note, y=110)

    document = read(pdf([PARAGRAPHS[0] + mark, *PARAGRAPHS[1:]], foot, LETTER, **SPACED))
    assert (document.text, document.set_aside) == (ESSAY, [("footnotes", " ".join(note))])


def test_a_footnote_may_go_on_at_the_foot_of_the_next_page(read):
    def foot(canvas, page):
        canvas.setFontSize(8)
        canvas.drawString(72, 140, ["1 Some Writer says so, in a book that", "is now out of print."][page.page - 1])

    story = [f"{PARAGRAPHS[0]}<super>1</super>", PageBreak(), *PARAGRAPHS[1:]]
    assert outcome(read(pdf(story, foot, LETTER, **SPACED))) == (ESSAY, ["footnotes"])


def test_small_prose_and_raised_figures_are_not_footnotes(read):
    ending = Paragraph("20 of us agree with this, and so it should be done.", ParagraphStyle("small", fontSize=8))
    document = read(pdf([*PARAGRAPHS, "Our room has 40 m<super>2</super> of floor.", ending], size=LETTER, **SPACED))
    assert outcome(document) == (f"{ESSAY}\n\nOur room has 40 m2 of floor.\n\n{ending.text}", [])


@pytest.mark.parametrize(("x", "step"), [(58, 1), (58, 5), (570, 1)])
def test_line_numbers_are_set_aside(read, x, step):
    def numbered(canvas):
        for number, line in enumerate(wrapped(), 1):
            if number % step == 0:
                canvas.drawRightString(x, 700 - 14 * number, str(number))
            canvas.drawString(72, 700 - 14 * number, line)

    assert outcome(read(drawn(numbered))) == (ESSAY, ["line numbers"])


@pytest.mark.parametrize(
    ("angle", "grey", "size", "places"),
    [
        (45, 0.8, 80, [200]),
        (0, 0.95, 80, [100]),
        (0, 0.3, 60, [600]),
        (90, 0.5, 12, [100]),
        (30, 0.7, 14, range(0, 700, 9)),
    ],
)
def test_a_watermark_is_set_aside(read, angle, grey, size, places):
    def stamp(canvas, page):
        for y in places:
            canvas.saveState()
            canvas.translate(150, y)
            canvas.rotate(angle)
            canvas.setFillGray(grey)
            canvas.setFontSize(size)
            canvas.drawString(0, 0, "DRAFT COPY")
            canvas.restoreState()

    assert outcome(read(pdf(on_page=stamp, size=LETTER, **SPACED))) == (ESSAY, ["watermark"])


def test_comments_printed_in_the_margin_are_set_aside(read):
    def commented(canvas):
        write(canvas, wrapped(65))
        canvas.setFontSize(7)
        write(canvas, ["Commented [A1]: Say more", "about this."], x=490, y=672)

    assert outcome(read(drawn(commented))) == (ESSAY, ["notes in the margin"])


def secret(canvas, x=72, y=100, **settings):
    write(canvas, [SECRET], x, y, **settings)


def clip(canvas):
    path = canvas.beginPath()
    path.rect(0, 0, 1, 1)
    canvas.clipPath(path, stroke=0)


HIDING = {
    "invisible": lambda canvas: secret(canvas, TextRenderMode=3),
    "invisible over the essay": lambda canvas: secret(canvas, y=700, TextRenderMode=3),
    "invisible over a picture": lambda canvas: (
        picture(canvas, "red", (0, 0, 612, 300)),
        secret(canvas, TextRenderMode=3),
    ),
    "transparent": lambda canvas: (canvas.setFillAlpha(0), secret(canvas)),
    "nearly transparent": lambda canvas: (canvas.setFillAlpha(0.03), secret(canvas)),
    "white": lambda canvas: secret(canvas, FillGray=1),
    "white between the lines": lambda canvas: secret(canvas, y=693, FillGray=1),
    "white on a white picture": lambda canvas: (picture(canvas, place=(0, 0, 612, 200)), secret(canvas, FillGray=1)),
    "black on black": lambda canvas: (canvas.rect(0, 0, 612, 200, fill=1), secret(canvas)),
    "pale and small": lambda canvas: (canvas.setFontSize(5), secret(canvas, FillGray=0.8)),
    "tiny": lambda canvas: (canvas.setFontSize(1), secret(canvas)),
    "shrunk": lambda canvas: (canvas.scale(0.1, 0.1), secret(canvas)),
    "squeezed": lambda canvas: secret(canvas, HorizScale=1),
    "left of the page": lambda canvas: secret(canvas, x=-500),
    "right of the page": lambda canvas: secret(canvas, x=700, y=700),
    "below the page": lambda canvas: secret(canvas, y=-50),
    "slanted, off the page": lambda canvas: (canvas.rotate(30), secret(canvas, x=2000)),
    "under a picture": lambda canvas: (secret(canvas), picture(canvas, "red", (0, 0, 612, 200))),
    "clipped": lambda canvas: (clip(canvas), secret(canvas)),
}


@pytest.mark.parametrize("name", HIDING)
def test_hidden_text_is_set_aside(read, name):
    document = read(drawn(lambda canvas: (essay(canvas), HIDING[name](canvas))))
    assert outcome(document) == (ESSAY, ["hidden text"])
    # PDFium takes two like letters in one place for one.
    assert document.set_aside[0][1] == SECRET or name == "squeezed"


@pytest.mark.parametrize("font", ['color="white"', 'color="#dddddd" size="6"'])
@pytest.mark.parametrize("before", [". ", "\n\n"])
def test_hidden_text_leaves_no_gap_in_its_paragraph(read, font, before):
    hidden = " ".join([SECRET] * 9)
    text = ESSAY.replace(before, f"{before.strip()} <font {font}>{hidden}</font>{before.lstrip('.')}", 1)
    document = read(pdf(text.split("\n\n"), size=LETTER, **SPACED))
    assert (document.text, document.set_aside) == (ESSAY, [("hidden text", hidden)])


SHOWING = {
    "white on a dark page": lambda canvas: (canvas.rect(0, 0, *LETTER, fill=1), essay(canvas, FillGray=1)),
    "all white": lambda canvas: essay(canvas, FillGray=1),
    "grey": lambda canvas: essay(canvas, FillGray=0.6),
    "yellow": lambda canvas: essay(canvas, FillColor="yellow"),
    "small": lambda canvas: (canvas.setFont("Times-Italic", 6), essay(canvas)),
    "outlined": lambda canvas: essay(canvas, TextRenderMode=1, FillGray=1),
    "on a picture": lambda canvas: (picture(canvas, "tan"), essay(canvas)),
    "OCR over a scan": lambda canvas: (scan(canvas), essay(canvas, TextRenderMode=3)),
    "OCR over a crooked scan": lambda canvas: (canvas.rotate(2), scan(canvas), essay(canvas, TextRenderMode=3)),
    "OCR under a scan": lambda canvas: (essay(canvas), scan(canvas)),
    "OCR over a faint scan": lambda canvas: (picture(canvas), essay(canvas, TextRenderMode=3)),
}


@pytest.mark.parametrize("name", SHOWING)
def test_what_can_be_seen_is_not_hidden(read, name):
    assert outcome(read(drawn(SHOWING[name]))) == (ESSAY, [])


def test_a_scanned_page_with_ocr_may_follow_a_typed_one(read):
    assert outcome(read(drawn(essay, SHOWING["OCR over a scan"]))) == (f"{ESSAY}\n\n{ESSAY}", [])


def test_a_blank_picture_does_not_make_hidden_text_a_scan(read):
    content = drawn(essay, lambda canvas: (picture(canvas), secret(canvas, TextRenderMode=3)))
    assert outcome(read(content)) == (ESSAY, ["hidden text"])


def field(canvas, text, y=100, flags="multiline", **options):
    canvas.acroForm.textfield(value=text, x=72, y=y, width=400, height=100, fieldFlags=flags, maxlen=0, **options)


def annotation(canvas, text, y=100):
    canvas.freeTextAnnotation(text, "/Helv 10 Tf", Rect=(72, y, 500, y + 100))


@pytest.mark.parametrize("box", [field, annotation])
def test_an_essay_typed_into_boxes_is_read_without_the_question(read, box):
    def form(canvas):
        write(canvas, [QUESTION])
        box(canvas, "\r".join(PARAGRAPHS[2:]), y=100)
        box(canvas, "\r".join(PARAGRAPHS[:2]), y=300)
        field(canvas, "Pat Sample", y=500, flags="")

    document = read(drawn(form))
    assert document.text == ESSAY
    assert document.set_aside == [("printed text of the form", QUESTION), ("form field", "Pat Sample")]


def test_the_question_is_not_scored_when_the_field_is_empty(read):
    document = read(drawn(lambda canvas: (write(canvas, [QUESTION]), field(canvas, ""))))
    assert outcome(document) == ("", ["printed text of the form"])


@pytest.mark.parametrize(("box", "part"), [(field, "form field"), (annotation, "typed annotation")])
def test_a_remark_typed_on_an_essay_is_set_aside_and_a_long_one_is_refused(read, box, part):
    remark = "This is a good start, but it needs more evidence. "
    assert outcome(read(drawn(lambda canvas: (essay(canvas), box(canvas, remark))))) == (ESSAY, [part])
    with pytest.raises(NeaDiscoError, match=f"text in a {part} could be the essay"):
        read(drawn(lambda canvas: (essay(canvas), box(canvas, remark * 6))))


@pytest.mark.parametrize("options", [{"annotationFlags": "hidden"}, {"y": -500}])
def test_a_hidden_field_is_hidden_text(read, options):
    content = drawn(lambda canvas: (essay(canvas), field(canvas, ESSAY * 2, **options)))
    assert outcome(read(content)) == (ESSAY, ["hidden text"])


@pytest.mark.parametrize(
    ("lines", "joined"),
    [
        (["a well-", "known fact"], "a well-known fact"),
        (["a well-", "known argu-", "ment"], "a well-known argument"),
        (["a gar\u00ad", "den\u2014", "and more -", "or less"], "a garden\u2014and more - or less"),
    ],
)
def test_only_the_typesetters_hyphens_go(lines, joined):
    assert with_lines_joined([lines]) == [joined]


def test_ligatures_are_spelt_out_or_named(caplog):
    garbled = "The na\u019fon is be\u01a9er o\u014cen in \u014csaka, \uf0b7 and o\ufffdcial."
    assert with_ligatures_spelt(garbled, "a.pdf") == "The nation is better often in \u014csaka, \uf0b7 and official."
    assert not caplog.text
    assert with_ligatures_spelt("A qz\ue001k.", "a.pdf") == "A qz\ue001k."
    assert 'a.pdf: its font has garbled letters, as in "qz?k"' in caplog.text


def test_a_password_is_asked_for():
    with pytest.raises(NeaDiscoError, match="needs a password") as refusal:
        read_essays(CASES / "pdf_password.pdf")
    assert "damaged" not in str(refusal.value)


def test_a_scan_is_a_bad_row_of_its_folder_and_a_scanned_page_is_named(tmp_path, caplog):
    saved(tmp_path, "part.pdf", drawn(essay, scan))
    saved(tmp_path, "whole.pdf", drawn(lambda canvas: (scan(canvas), canvas.drawString(9, 9, "Scanned with an app"))))
    essays = read_essays(tmp_path)
    assert (essays.documents[0].text, essays.faults[0]) == (ESSAY, None)
    assert "a scan" in essays.faults[1]
    assert "scans or pictures, and are not read: 2." in caplog.text


@pytest.mark.parametrize("paint", [scan, lambda canvas: None], ids=["scan", "blank"])
def test_a_file_without_text_is_refused(read, paint):
    with pytest.raises(NeaDiscoError, match="with no text"):
        read(drawn(paint))


def test_a_line_on_every_page_is_the_essay_if_there_is_no_other(read):
    assert read(drawn(secret, secret, secret)).text.split() == SECRET.split() * 3


@pytest.mark.parametrize("scale", [1, 100])
def test_a_small_file_that_would_take_long_to_draw_is_refused(read, scale):
    def layered(canvas):
        canvas.beginForm("layers")
        for _ in range(pages.MOST_PAINT + 1):
            canvas.rect(0, 0, 612 / scale, 792 / scale, fill=1)
        canvas.endForm()
        essay(canvas)
        canvas.scale(scale, scale)
        canvas.doForm("layers")

    with pytest.raises(NeaDiscoError, match="worth of drawing"):
        read(drawn(layered))


@pytest.mark.parametrize(
    ("module", "limit", "value", "said"),
    [
        (limits, "ESSAY_CHARACTERS", 500, "limit of 500 characters"),
        (limits, "DOCUMENT_BYTES", 500, "larger than the limit"),
        (pages, "MOST_PAGES", 1, "limit of 1 pages"),
    ],
)
def test_the_limits_hold(read, no_worker, monkeypatch, module, limit, value, said):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(NeaDiscoError, match=said):
        read(FORMS["indented"])


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.floats(0, 1), st.binary(max_size=4), st.integers(0, 4) | st.just(10**6))
def test_a_damaged_pdf_is_read_or_refused_with_our_error(tmp_path_factory, where, noise, lost):
    content = drawn(essay, pageCompression=0)
    at = int(where * len(content))
    try:
        found = read_essays(saved(tmp_path_factory.getbasetemp(), "a.pdf", content[:at] + noise + content[at + lost :]))
    except NeaDiscoError as error:
        found = error
    assert "a.pdf" in str(found)


@pytest.mark.parametrize("seed", range(30))
def test_no_word_is_lost_however_the_words_are_strewn(read, seed):
    rng = random.Random(seed)
    words = [rng.choice(["1", "2", "Page", "word", "and so on we go", "It ends."]) for _ in range(rng.randint(1, 60))]

    def strew(canvas, some):
        places = rng.sample([(x, y) for x in range(0, 600, 100) for y in range(10, 790, 28)], len(some))
        for word, place in zip(some, places, strict=True):
            canvas.setFontSize(rng.choice([2, 8, 12, 12, 12, 30]))
            canvas.drawString(*place, word)

    document = read(drawn(lambda canvas: strew(canvas, words[::2]), lambda canvas: strew(canvas, words[1::2])))
    assert sum(map(str.isalpha, document.raw)) == sum(map(str.isalpha, "".join(words)))


def test_files_can_be_read_in_many_threads_at_once(tmp_path):
    long_essay = "word " * 40_000
    paths = [saved(tmp_path, "a.pdf", pdf()), saved(tmp_path, "b.csv", "id,text\n" + f"1,{long_essay}\n" * 3)]
    wanted, limit = [read_essays(path).texts for path in paths], csv.field_size_limit()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda path: read_essays(path).texts, paths * 40)) == wanted * 40
    assert csv.field_size_limit() == limit < len(long_essay)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_prints_are_read_in_every_layout_of_the_benchmark(tmp_path):
    paragraphs = [paragraph for text in column(TRAIN, "text")[:3] for paragraph in text.split("\n\n")]
    paths = {name: tmp_path / f"{number}.pdf" for number, name in enumerate(LAYOUTS)}
    print_all({paths[name]: (paragraphs, layout) for name, layout in LAYOUTS.items()})
    for name, path in paths.items():
        assert read_essays(path).documents[0].text.split() == " ".join(paragraphs).split(), name
