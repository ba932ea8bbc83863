"""What the reader makes of one essay's text: repairs, paragraphs, and what it sets aside."""

import json
import re
import textwrap

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, TEST, TRAIN, column, needs_data, succeed, write_rows
from hypothesis import given
from hypothesis import strategies as st

from nea_disco import Scorer, Tagger
from nea_disco.io.cells import document_of
from nea_disco.text.cleaning import clean
from nea_disco.text.document import Document
from nea_disco.text.reading_notes import reading_notes
from nea_disco.text.sentences import sentences

TEXTS = column(TRAIN, "text") + column(TEST, "text")
ESSAY = TEXTS[0] + "\n\nIt\u2019s the \u201cfirst\u201d caf\u00e9 & office \u2014 voil\u00e0 tout."
PARAGRAPHS = ESSAY.split("\n\n")
CITED = 'Smith, J. "Phones." Daily News, 2019.\nLee, A. School Days.'


def garbled(text, encoding):
    return text.encode().decode(encoding, "ignore")


FORMS = {
    "Latin-1": garbled(ESSAY, "latin-1"),
    "twice": garbled(garbled(ESSAY, "latin-1"), "latin-1"),
    "on Windows": garbled(ESSAY, "sloppy-windows-1252"),
    "on a Mac": garbled(ESSAY, "mac_roman"),
    "ligatures": ESSAY.replace("ffi", "\ufb03").replace("fi", "\ufb01"),
    "entities": ESSAY.replace("&", "&amp;").replace("\u2019", "&#39;"),
    "tabs": "\t".join(PARAGRAPHS),
    "HTML": "".join(f"<P class=a>{paragraph}</P>\n" for paragraph in PARAGRAPHS),
    "line breaks": "<br />".join(PARAGRAPHS),
    "Open edX": json.dumps({"parts": [{"text": paragraph} for paragraph in PARAGRAPHS], "files": ["a.png"]}),
    "as Python prints it": str({"parts": [{"text": ESSAY}]}),
    "a list": str(PARAGRAPHS),
    "a tuple": str(tuple(PARAGRAPHS)),
    "an array": str(np.array(PARAGRAPHS, object)),
    "Excel's escapes": ESSAY.replace("\n", "_x000D_\n"),
    "Quill": json.dumps({"ops": [{"insert": ESSAY[:9], "attributes": {"bold": True}}, {"insert": ESSAY[9:]}]}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_text(name):
    assert document_of(FORMS[name]).text == clean(ESSAY)


@pytest.mark.parametrize(
    ("above", "below", "parts"),
    [
        ("Ann Lee\nMr. Smith\nEnglish 10\n3 March 2025", "", ["heading"]),
        ("Ann Lee\n\nPeriod 3\n\n03/12/25", "", ["heading"]),
        ("Ann Lee\nMarch 3, 2025\nBiology", "", ["heading"]),
        ("Name: Ann Lee   Class: 9B   Date: today", f"Works Cited\n\n{CITED}", ["heading", "references"]),
        ("", f"REFERENCES:\n{CITED}\nWord count: 151", ["references", "word count"]),
        ("Why phones should stay at home\nPat Sample\nExample College\n4 March 2025", "", ["heading"]),
        ("---\ntags:\n  - school\n---", "Word count: 151", ["heading", "word count"]),
        ("I confirm that this is my own work.", "Teacher's comments: Well argued.", ["heading", "comments"]),
        ("Directions: Choose a side.\n- Write four paragraphs.", "[Type your conclusion here]", ["instructions"] * 2),
        ("Some schools ban phones. Others do not.\nType your answer below.", "", ["instructions"]),
        ("Submission ID: 123\nStatus: Submitted for grading", "Signed: Ann Lee", ["heading", "closing details"]),
        ("Receipt\nThis receipt acknowledges that we have your paper.\nFile name: a.docx", "", ["heading"]),
        ("Surname\tForm\nLee\t9B", "Rubric\nPoint\tGood\nThesis\tIt is clear.", ["heading", "comments", "table"]),
        ("", "Teacher feedback:\nYou make a clear case.\nGrade: B+", ["comments"]),
        ("Instructions\n- Write 300 words.\n- Use a formal tone.", "", ["instructions"]),
        ("Prompt: Some schools ban phones. Do you agree? Give reasons.", "", ["instructions"]),
        ("[Course]\n[Type a hook. End with your thesis.]", "Conclusion (restate your thesis):", ["instructions"] * 2),
        ("Paragraph 1:", "Checklist\n\u2612 I checked my spelling.\nEND OF PAPER", ["instructions"] * 2),
        ("", "Figure 1: Phones by year", ["captions"]),
        ("", "References\nBoard of Schools. (2020). Why we should all sleep more. Board Press.", ["references"]),
        ("", "Smith, J. (2019). Why we need phones in class. Daily News.\nhttps://example.org/a", ["references"]),
    ],
)
def test_a_heading_and_references_are_set_aside(above, below, parts):
    document = document_of(f"{above}\n\nMy Title\n\n{ESSAY}\n\n{below}")
    assert (document.text, [part for part, _ in document.set_aside]) == (clean(f"My Title\n\n{ESSAY}"), parts)
    assert "\n".join(text for _, text in document.set_aside) == f"{above}\n{below}".strip()


@pytest.mark.parametrize(
    "text",
    [
        *TEXTS[:8],
        f"Dear Mr. Smith,\n\n{ESSAY}\n\nSincerely,\nAnn",
        f"On March 3, 2025 we lost our phones.\n{ESSAY}",
        f"{ESSAY}\n\nSources\n\n{ESSAY}",
        "Name: Ann Lee",
        "Phones\tgood\nBooks too",
        f"Ann Lee\n12 Example Road\nExampletown\n\nDear Sir,\n\n{ESSAY}\n\nYours,\nAnn Lee\nClass President",
        f"Phones\nA Case For Them\n\n{ESSAY}",
        f"PROMPT\n\n{ESSAY}",
        f"On March 3, 2020 everything changed\n\n{ESSAY}\n\nFigure 1 shows why.",
        f"Teacher: that is what I want to be.\n\n{ESSAY}",
        f"Dear Principal\tPlease listen\n{ESSAY}\nClass: we all need a quiet one",
        f"Hook\tHave you ever lost a phone?\n{ESSAY}\nEnding\tSo we should keep them.",
        "\n".join(f"Part {number}\tPhones help us. They are a way to look things up." for number in range(9)),
        f"Question: Do we need phones? I say yes. Give the phones back.\n\n{ESSAY}\n\n[I ran out of time here.]",
        f"My reasons are:\nBullying\nCheating\nNoise\n\n{ESSAY}",
        f"i like phones\nThey are fun\nWe call home\n{ESSAY}",
        f"I have [1] cost and [2] time in mind.\n\n[1] {PARAGRAPHS[0]}\n\n[2] {PARAGRAPHS[1]}",
        f"<br> makes a line, and so does <p>Hello.</p> in a page.\n\n{ESSAY}",
        'A tag such as "<br>" or <br>, like x<y, is short.',
        f"A page starts with <html> and a paragraph with <p>, as 1 < 2 & 3 > 2.\n{ESSAY}",
        f'["Phones" is my title] {ESSAY}',
        ESSAY.replace(".\n\n", "\n"),
        "S\u00e3o Paulo\u2019s caf\u00e9\u2026 \u00abOl\u00e1!\u00bb \u00c0 bient\u00f4t, Zo\u00eb",
    ],
)
def test_an_essay_that_needs_nothing_is_only_cleaned(text):
    document = document_of(text)
    assert (document.text, document.set_aside, document.has_unclear_paragraphs) == (clean(text), [], False)


@pytest.mark.parametrize("sources", ["Sources: the budget for 2024.", f"Works Cited\n{CITED}"])
@pytest.mark.parametrize(
    "ending",
    [
        "In conclusion, the 2024 budget leaves room for Sundays.",
        "so i think we need phones",
        'Finally, Mr. Smith said in 2019 that "phones help", and I agree (see www.example.org/phones).',
        "Please say yes!",
        "However, U.S. schools have gained from them (2019). So would ours.",
    ],
)
def test_prose_below_the_references_stays(sources, ending):
    document = document_of(f"{ESSAY}\n\n{sources}\n\n{ending}")
    assert (document.text, document.set_aside) == (clean(f"{ESSAY}\n\n{ending}"), [("references", sources)])


@pytest.mark.parametrize(
    ("mark", "note", "part"),
    [
        ("[a]", "[a]Why?\nSay more about it.", "comments"),
        ("[a]", "\r[a]Why?\rSay more.", "comments"),
        ("[1]", "[1] A book, page 4.", "footnotes"),
        ("\u00b9", "\u00b9 A book, page 4.", "footnotes"),
    ],
)
def test_a_note_goes_with_its_mark(mark, note, part):
    document = document_of(ESSAY.replace(".", f".{mark}", 1) + f"\n{note}")
    assert (document.text, document.set_aside) == (clean(ESSAY), [(part, note.strip())])


def test_a_placeholder_within_the_essay_takes_nothing_with_it():
    assert document_of(ESSAY.replace("\n\n", "\n\nType your essay here.\n\n", 1)).text == clean(ESSAY)


def test_lines_to_write_on_are_not_read():
    rule = "_" * 40
    document = document_of(f"Name: Ann\n{rule}\n{ESSAY}[1]\n{rule}\n[1] A book.\n{rule}\n{rule}")
    assert (document.text, document.set_aside) == (
        clean(ESSAY),
        [("heading", "Name: Ann"), ("footnotes", "[1] A book.")],
    )


@pytest.mark.parametrize("task", ["Prompt: Some schools ban phones.", "Read the article. Then write an essay on it."])
def test_a_task_that_is_kept_is_in_doubt(task):
    (note,) = reading_notes(document_of(f"{task}\n\n{ESSAY}"))
    assert "instructions" in note


def test_a_comparison_in_html_hides_nothing():
    assert document_of("<p>If x<y then it stops.</p><p>So it goes.</p>").text == "If x<y then it stops.\n\nSo it goes."


def test_reading_notes_tell_what_was_set_aside_and_what_is_in_doubt():
    assert reading_notes(document_of(ESSAY)) == []
    assert reading_notes(document_of(f"Name: Ann\n\nWrite an essay about phones.\n\n{ESSAY}")) == [
        "Left out, as not part of the essay: the heading (\u201cName: Ann\u201d).",
        "The essay seems to start with the assignment's instructions, which were read as part of it.",
    ]


def wrapped(text, width, indent="", between="\n"):
    return between.join(
        textwrap.fill(part, width, initial_indent=indent, break_on_hyphens=False) for part in text.split("\n\n")
    )


@pytest.mark.parametrize("width", [40, 72, 80, 120])
@pytest.mark.parametrize(("indent", "between"), [("", "\n\n"), ("    ", "\n"), ("\t", "\r\n"), ("\u00a0\u00a0", "\n")])
def test_hard_wrapped_paragraphs_that_are_marked(width, indent, between):
    for text in column(TEST, "text"):
        raw = wrapped(text, width, indent, between)
        assert clean(raw) == document_of(raw).text == clean(text.replace("\n\n", "\n")) == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n\r\n"])
def test_hard_wrapped_paragraphs_that_are_not_marked_are_found_or_in_doubt(line_end):
    documents = [document_of(wrapped(text, 60).replace("\n", line_end)) for text in TEXTS]
    right = [document.text == text for document, text in zip(documents, TEXTS, strict=True)]
    assert sum(right) > len(TEXTS) / 2
    assert all(is_right or one.has_unclear_paragraphs for is_right, one in zip(right, documents, strict=True))


def test_a_sentence_a_line_is_joined_only_where_blank_lines_tell_the_paragraphs():
    paragraphs = ["\n".join(sentences(paragraph)) for paragraph in TEXTS[0].split("\n\n")]
    told, untold = document_of("\n\n".join(paragraphs)), document_of("\n".join(paragraphs))
    assert (told.text, told.has_unclear_paragraphs, untold.has_unclear_paragraphs) == (TEXTS[0], False, True)


def test_a_paragraph_for_each_sentence_is_in_doubt_only_where_enter_alone_makes_one():
    lines = sentences(" ".join(TEXTS[0].split()))
    typed, in_html = document_of("\n\n".join(lines)), document_of("".join(f"<p>{line}</p>" for line in lines))
    assert (typed.text, typed.has_unclear_paragraphs, in_html.has_unclear_paragraphs) == (in_html.text, False, True)


PIECES = ["Ann", "word", ". ", " ", "\n", "\t", "\ufb01", "\u00e2\u20ac\u2122", "\u00c3\u00a9", "&amp;", "3/4/25\n"]


@given(st.lists(st.sampled_from([*PIECES, "e\u0301", "\u2026", "\u00c2 "]), min_size=1, max_size=40).map("".join))
def test_a_token_points_at_what_it_came_from(raw):
    document = document_of(raw)
    tokens = [token for paragraph in document.paragraphs for token in paragraph.tokens]
    assert [token.start for token in tokens] == sorted(token.start for token in tokens)
    for token in tokens:
        typed = raw[token.start : token.end]
        assert typed == token.text or (typed and not re.fullmatch(r"[\w.]+", typed, re.ASCII))


def test_spans_count_the_characters_as_they_were_given():
    raw = "Ann Lee\nPeriod 3\n\n" + ESSAY.replace("fi", "\ufb01")
    spans, plain = Tagger.load().tag([raw]), Tagger.load().tag([ESSAY])
    assert [raw[start:end].replace("\ufb01", "fi") for start, end in spans[["start", "end"]].values] == list(plain.text)


def test_flags_for_the_form_of_an_essay(tmp_path):
    flags = {
        ESSAY.upper(): "all-capitals;unknown-words",
        ESSAY.replace("phones", "@CAPS1 PHONES"): "",
        "\n".join(sentences(clean(ESSAY))): "unclear-paragraphs",
        f"<p>{ESSAY}</p><p hidden>More.</p>": "hidden-text",
        "#NAME?": "unreadable",
        "." * 500_000: "unreadable",
        '{"files": []}': "unreadable",
        "https://example.org/my-essay": "unreadable",
    }
    path = write_rows(tmp_path / "a.csv", [{"text": text} for text in flags])
    assert 'row 6 (id "5"): the cell holds a spreadsheet' in succeed("score", path, "--out", tmp_path / "b.csv").err
    found = column(tmp_path / "b.csv", "flags")
    assert found == list(Scorer.load().score(list(flags))["flags"])
    assert [names.removesuffix("duplicate").strip(";") for names in found] == [*flags.values()]


def test_check_and_explain_show_what_was_set_aside(tmp_path):
    (path := tmp_path / "a.txt").write_text(f"Ann <Lee>\nPeriod 3\n\n{TEXTS[0]}")
    assert 'a, heading: "Ann <Lee> Period 3"' in succeed("check", path).out
    succeed("explain", path, "--out", tmp_path / "a.html")
    assert "Ann &lt;Lee&gt;" in (tmp_path / "a.html").read_text().partition('id="set-aside"')[2]


@needs_data
def test_few_real_essays_are_changed_or_in_doubt():
    texts = pd.read_csv(DATA / "ellipse/train.csv.gz")["text"]
    documents = list(map(document_of, texts))
    changed = [one for one, text in zip(documents, texts, strict=True) if one.text != Document(text).text]
    assert len(changed) < len(texts) / 100
    assert all(len(text.split()) < 30 for document in changed for _, text in document.set_aside)
    assert sum(document.has_unclear_paragraphs for document in documents) < len(texts) / 50


@needs_data
def test_real_essays_keep_their_prose_between_a_cover_and_a_line_of_sources():
    cover = ["Why the library should open", "Pat Sample", "Example College", "March 4, 2025"]
    for essay in map(document_of, pd.read_csv(DATA / "ellipse/train.csv.gz")["text"][-500:]):
        *paragraphs, last = essay.text.split("\n\n")
        read = document_of("\n\n".join([*cover, *paragraphs, "Sources: the budget for 2024.", last])).text
        assert all(paragraph in read for paragraph in (*paragraphs, last) if len(paragraph.split()) > 5)
