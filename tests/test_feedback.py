"""`feedback`: what it says of a model-written class, and its pages."""

import re

import lxml.html
import pytest
from conftest import TEST, read_rows, run, succeed, write_rows
from drafts import advised
from hypothesis import given, settings
from hypothesis import strategies as st
from pages import MARKUP
from servers import CLASS, ESSAYS

from nea_disco import Scorer, Tagger
from nea_disco.feedback.essay import WORDING
from nea_disco.feedback.pages import file_names
from nea_disco.feedback.steps import THRESHOLDS, WITHHELD
from nea_disco.io.cells import document_of
from nea_disco.scoring.flags import checks


def text_of(path, where="//body"):
    return " ".join(" ".join(one.text_content() for one in lxml.html.parse(path).xpath(where)).split())


def test_steps_point_at_the_faults_that_the_sample_was_written_with():
    stray, unanswered = advised(ESSAYS["D"]).steps[0], advised(ESSAYS["C"]).steps[0]
    assert (stray.kind, ESSAYS["D"][stray.start : stray.end]) == ("stray-paragraph", ESSAYS["D"].split("\n\n")[2])
    assert (unanswered.kind, unanswered.quote[:17]) == ("unanswered-counterclaim", "Some teachers say")
    assert {step.kind for step in advised(ESSAYS["A"]).steps} <= {"unexplained-evidence", "undeveloped-evidence"}
    assert "no-counterclaim" in {step.kind for step in advised(ESSAYS["G"]).steps}


def test_every_flag_and_step_has_words_for_a_student():
    names = {flag.name for flag in vars(checks).values() if isinstance(flag, checks.Flag)}
    names |= {"empty", "unreadable", "duplicate", "not-english", "damaged", "formulaic", "unknown-prompt"}
    assert names == set(WORDING["flags"])
    assert [kind for kind in THRESHOLDS if kind not in WITHHELD] == list(WORDING["steps"])


PIECES = [
    *ESSAYS["C"].split(". ")[:4],
    ". ",
    "\r\n\r\n",
    "\t",
    " ",
    "\ufb01",
    "\u2026",
    "e\u0301",
    "&amp;",
    "\u200b",
    "Name: A\n",
]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_a_page_holds_the_whole_essay(raw):
    found = advised(raw)
    assert found.text == document_of(raw).text
    assert len(found.steps) <= 3
    assert all(raw[step.start : step.end].strip() and found.text[slice(*step.place)] for step in found.all_steps)


def test_the_pages_hold_the_commands_own_figures_and_parts(tmp_path):
    assert "1 need a look" in succeed("feedback", CLASS, "--out", tmp_path).out
    scores, page = (
        Scorer.load("argument").score(CLASS, details=True).loc["Student A"],
        tmp_path / "students/Student-A.html",
    )
    assert f"Overall {scores['holistic_rounded']:g} out of 6" in text_of(page)
    assert f"from {scores['argument_strength_low']:.1f} to {scores['argument_strength_high']:.1f}" in text_of(
        page
    ).replace("from 2 ", "from 2.0 ")
    marked = [
        "".join(part.xpath("text()")).strip()
        for part in lxml.html.parse(page).xpath("//span[contains(@class, 'part ')]")
    ]
    assert marked == Tagger.load().tag([ESSAYS["A"]])["text"].tolist()
    assert text_of(tmp_path / "held/Student-F.html", "//h2").startswith("Ask your teacher")
    assert text_of(tmp_path / "index.html", "//table[@id='students']/tbody/tr[1]").startswith("Student F")
    assert all((tmp_path / link).is_file() for link in lxml.html.parse(tmp_path / "index.html").xpath("//a/@href"))


def test_no_student_is_lost_or_shown_to_another(tmp_path):
    names = ["../../up", "Ann", "ann", "Ann", "", "CON", MARKUP, "Copier", "Blank"]
    texts = [*list(ESSAYS.values())[:7], ESSAYS["A"], ""]
    table = write_rows(
        tmp_path / "class.csv", [{"id": name, "text": text} for name, text in zip(names, texts, strict=True)]
    )
    succeed("feedback", table, "--out", out := tmp_path / "out")
    assert len({path.name.casefold() for path in (out / "students").iterdir()}) == len(names)
    assert "same as another essay" in text_of(out / "students/Copier.html")
    assert ("../../up" in text_of(out / "students/Copier.html"), '"../../up"' in text_of(out / "index.html")) == (
        False,
        True,
    )
    assert MARKUP in text_of(out / "index.html")
    (out / "students/mine.html").write_text("Not ours.")
    succeed("feedback", write_rows(table, [{"id": "Ann", "text": ESSAYS["A"]}]), "--out", out)
    assert sorted(path.name for path in (out / "students").iterdir()) == ["Ann.html", "mine.html"]


@given(st.lists(st.text(max_size=70) | st.sampled_from(["a", "A", "a-2", "nul"])))
def test_file_names_are_safe_and_differ(names):
    found = list(file_names(names))
    assert len({name.casefold() for name in found}) == len(names)
    assert all(re.fullmatch(r"[\w-]+", name) and len(name.encode()) < 240 and name != "nul" for name in found)


def test_drafts_are_matched_by_id(tmp_path):
    *body, ending = ESSAYS["C"].split("\n\n")
    rows = [{"id": "Gone", "text": ESSAYS["B"]}, {"id": "Student C", "text": "\n\n".join(body)}]
    result = succeed(
        "feedback", CLASS, "--before", write_rows(tmp_path / "before.csv", rows), "--out", tmp_path / "out"
    )
    assert "no page: Gone" in result.err
    page = tmp_path / "out/students/Student-C.html"
    assert text_of(page, "//p[contains(@class, 'diff')]/ins").endswith(ending)
    assert "Ending We found none before, and 1 now" in text_of(page)
    assert "What changed" not in text_of(tmp_path / "out/students/Student-B.html")
    for other, said in ((TEST, "no id matches"), (write_rows(tmp_path / "twice.csv", rows * 2), "is repeated")):
        assert said in run("feedback", CLASS, "--before", other, "--out", tmp_path / "bad").err
    assert not (tmp_path / "bad").exists()


def test_the_task_is_shown_and_can_be_set_and_unlike_essays_are_warned_of(tmp_path):
    guessed = succeed("feedback", CLASS, "--out", tmp_path)
    assert "Task: argue, guessed from the prompt" in guessed.out
    assert "unlike the training essays" in guessed.err
    assert "Show the other side" in text_of(tmp_path / "students/Student-G.html")
    assert "Task:" not in succeed("feedback", CLASS, "--task", "explain", "--out", tmp_path).out
    assert "Show the other side" not in text_of(tmp_path / "students/Student-G.html")


def test_a_scorer_of_ones_own_gives_the_scores(trained, tmp_path):
    succeed("feedback", TEST, "--model", trained.model, "--out", tmp_path)
    said = text_of(tmp_path / f"students/{read_rows(TEST)[0]['essay_id']}.html")
    assert ("out of 10" in said, "your teacher's scale" in said, "Overall 3" in said) == (True, True, False)


@pytest.mark.parametrize("inside", ["", "pages"])
def test_pages_are_not_written_among_the_essays(tmp_path, inside):
    (tmp_path / "a.txt").write_text(ESSAYS["A"])
    assert "outside it" in run("feedback", tmp_path, "--out", tmp_path / inside).err
