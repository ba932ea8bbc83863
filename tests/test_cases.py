"""The files in tests/cases, each with its right result."""

import csv
import io
import re

import pytest
from conftest import ROOT, run, succeed
from servers import added, assignment, client_of, said, upload

from nea_disco.io.essays import read_essays

CASES = ROOT / "tests/cases"


def scored(name, *flags):
    result = succeed("score", CASES / name, *flags)
    result.rows = list(csv.DictReader(io.StringIO(result.out)))
    result.scores = pytest.approx([float(row["cohesion"]) for row in result.rows], abs=1e-5)
    return result


@pytest.fixture(scope="module")
def control():
    return [float(row["cohesion"]) for row in scored("plain.csv").rows]


@pytest.mark.parametrize(
    "command",
    [
        "html_cells.csv",
        "ora_report.csv",
        "mojibake.csv",
        "strict.xlsx",
        "root_parts.xlsx",
        "empty_fill.xlsx",
        "qualtrics.csv --text-column Q1",
    ],
)
def test_a_table_gives_the_controls_scores(control, command):
    assert scored(*command.split()).scores == control


@pytest.mark.parametrize(
    ("name", "flags", "set_aside"),
    [
        ("hidden_text.docx", "hidden-text", "hidden text"),
        ("deleted_paragraph_mark.docx", "", None),
        ("text_box.docx", "", "text box"),
        ("heading.txt", "", "heading"),
    ],
)
def test_a_document_gives_the_controls_first_score(control, name, flags, set_aside):
    found = scored(name)
    assert (found.scores, found.rows[0]["flags"]) == (control[:1], flags)
    assert f"no part of the essay: the {set_aside}" in found.err if set_aside else "set aside" not in found.err


@pytest.fixture(scope="module")
def texts():
    return read_essays(CASES / "plain.csv").texts


SET_ASIDE = {
    "docx_apa_cover.docx": ["heading"],
    "docx_drop_cap.docx": [],
    "docx_name_table.docx": ["table"],
    "docx_placeholder.docx": ["instructions"],
    "docx_struck.docx": ["struck-out text"],
    "docx_template.docx": ["heading", "instructions"],
    "docx_white_in_table.docx": ["hidden text"],
    "ruby.docx": [],
    "rtf_binary_picture.rtf": [],
    "rtf_in_table.rtf": [],
    "rtf_pandoc_picture.rtf": [],
    "gdocs_comments.html": ["comments"],
    "gdocs_comments.txt": ["comments"],
    "html_footnotes.html": ["footnotes"],
    "md_footnotes.md": ["footnotes"],
    "front_matter.md": ["heading"],
    "sources_line.txt": ["references"],
}


@pytest.mark.parametrize("name", SET_ASIDE)
def test_a_document_gives_the_controls_first_text(texts, name):
    (document,) = read_essays(CASES / name).documents
    assert (document.text, [part for part, _ in document.set_aside]) == (texts[0], SET_ASIDE[name])


@pytest.mark.parametrize("name", ["x000d.csv", "list_cells.csv"])
def test_a_table_gives_the_controls_texts(texts, name):
    essays = read_essays(CASES / name)
    assert (essays.ids, essays.texts) == (["s1", "s2", "s3"], texts)


def test_an_essay_that_mentions_markup_is_whole(texts):
    opening = "Typing <br> makes a new line. If x<y then the program stops."
    assert read_essays(CASES / "mentions_markup.txt").texts == [f"{opening}\n\n{texts[0]}"]


def test_blackboards_receipts_are_essays_only_where_one_was_typed_in(texts):
    essays = read_essays(CASES / "blackboard.zip")
    assert dict(zip(essays.ids, essays.texts, strict=True)) == {
        "Opinion Essay_samplepat_attempt_2025-03-04-09-15-02_essay": texts[0],
        "Opinion Essay_modellee_attempt_2025-03-04-09-15-02": texts[1],
    }


def test_a_link_in_canvas_gets_no_score_and_stops_no_other(control):
    result = succeed("score", CASES / "canvas.zip")
    link, typed, attached = csv.DictReader(io.StringIO(result.out))
    assert (link["essay_id"], link["cohesion"], "this is a link" in result.err) == ("dummysam_103_link", "", True)
    assert [float(row["cohesion"]) for row in (attached, typed)] == pytest.approx(control[:2], abs=1e-5)


def test_the_preview_and_the_students_page_say_what_was_left_out(tmp_path):
    files = {"Pat.docx": (CASES / "docx_struck.docx").read_bytes()}
    note = "Left out, as not part of the essay: the struck-out text (\u201ci dont no what else"
    with client_of(tmp_path) as client:
        path = assignment(client)
        assert note in said(upload(client, path, files))
        link = re.search(r'href="(/[^"]+)"[^>]*>(<bdi>)?Pat<', added(client, path, files).text)[1]
        assert note in said(client.get(link))


def test_no_student_of_a_platforms_zip_is_lost_or_nameless(control):
    found = scored("moodle_submissions.zip")
    assert [row["essay_id"][:9] for row in found.rows] == [f"Student {letter}" for letter in "ABCD"]
    assert found.scores == [control[0]] * 3 + [control[1]]


def test_a_long_name_can_be_given_as_the_error_lists_it_or_by_number():
    listed = run("score", CASES / "forms_long_header.csv").err.split('"')[-2]
    for name in (listed, "3"):
        shown = succeed("check", CASES / "forms_long_header.csv", "--text-column", name, "--score", "Score").out
        assert '3 scores from "Score"; scale 0:5:1' in shown


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("score alt_chunk_titled.docx", 1, "embedded content"),
        ("check moodle_quiz_de.csv --score Bewertung/10,00", 0, '3 scores from "Bewertung/10,00"'),
        ("score moodle_quiz_de.csv --keep Bewertung/10,00,id", 0, 'flags,"Bewertung/10,00",id'),
        ("check answer_and_essay.csv", 0, 'taken from column "Final essay", and not from "Answer"'),
        ("check merged.xlsx --score cohesion", 0, '"cohesion Rater 1", "cohesion Rater 2"; 3 have several ratings'),
        ("score sheets_one_known.xlsx", 0, 'leaving out "Period 2"'),
        ("check formula.xlsx --score cohesion", 1, "a formula with no saved value"),
        ("score style_ring.docx", 0, "style_ring,"),
        ("score deep_table.html", 1, "nested too deeply"),
        ("score table_and_readme.zip", 0, "phones-05,"),
    ],
)
def test_what_the_user_is_told(command, status, words):
    verb, name, *flags = command.split()
    result = run(verb, CASES / name, *flags)
    assert (result.status, words in result.out + result.err) == (status, True), result
