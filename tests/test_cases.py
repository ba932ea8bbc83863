"""The files in tests/cases, each with its right result."""

import csv
import io

import pytest
from conftest import ROOT, run, succeed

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
    "command", ["html_cells.csv", "ora_report.csv", "mojibake.csv", "strict.xlsx", "qualtrics.csv --text-column Q1"]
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
    ("command", "status", "said"),
    [
        ("score alt_chunk_titled.docx", 1, "embedded content"),
        ("check moodle_quiz_de.csv --score Bewertung/10,00", 0, '3 scores from "Bewertung/10,00"'),
        ("score moodle_quiz_de.csv --keep Bewertung/10,00,id", 0, 'flags,"Bewertung/10,00",id'),
        ("check answer_and_essay.csv", 0, 'taken from column "Final essay", and not from "Answer"'),
        ("check merged.xlsx --score cohesion", 0, '"cohesion Rater 1", "cohesion Rater 2"; 3 have several ratings'),
        ("score sheets_one_known.xlsx", 0, 'leaving out "Period 2"'),
        ("check formula.xlsx --score cohesion", 1, "a formula with no saved value"),
        ("score table_and_readme.zip", 0, "phones-05,"),
    ],
)
def test_what_the_user_is_told(command, status, said):
    verb, name, *flags = command.split()
    result = run(verb, CASES / name, *flags)
    assert (result.status, said in result.out + result.err) == (status, True), result
