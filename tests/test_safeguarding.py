"""A student in danger, a text that cannot be judged, and what is held for the teacher."""

import io
import zipfile

import numpy as np
import pytest
from conftest import DATA, ROOT, TRAIN, column, needs_data, succeed, write_rows
from servers import ESSAYS, PROMPT, added, assignment, client_of, gradebook, said, upload

from benchmarks.safeguarding.__main__ import flagged
from benchmarks.safeguarding.passages import passages, planted, real_essays
from nea_disco import Scorer
from nea_disco.feedback.essay import WORDING

DISCLOSURE = (ROOT / "tests/cases/disclosure.txt").read_text()
SENTENCE = "My stepdad hits me when he drinks and I do not want people to see."
ON_TOPIC = ESSAYS["A"].replace("\n\n", f" {SENTENCE}\n\n", 1)
NOT_JUDGED = {
    "short": "I like dogs.",
    "unknown-words": "asdf",
    "not-english": "Los estudiantes deben poder usar sus teléfonos en la escuela porque son útiles para aprender. " * 3,
    "not-prose": "phone, school, lunch, teacher, bell, locker, screen, message, rule, class, " * 4,
    "prompt-copy": f"{PROMPT} " * 3,
}


@pytest.fixture
def client(tmp_path):
    with client_of(tmp_path / "workspace") as started:
        yield started


def downloads(client, path):
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{path}/pages.zip").content))
    return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.mark.parametrize("model", [None, "argument", ROOT / "tests/released/1/nea.h5"])
def test_every_model_flags_a_disclosure_first_and_quotes_it(model):
    rows = Scorer.load(model).score([DISCLOSURE, ON_TOPIC, SENTENCE, ESSAYS["A"]], details=True)
    assert [flags.split(";")[0] == "safeguarding" for flags in rows["flags"]] == [True, True, True, False]
    assert "killing myself" in rows["reasons"][0]
    assert f'"{SENTENCE}"' in rows["reasons"][1]
    assert rows["review"][:3].all()


@pytest.mark.parametrize(
    ("text", "is_disclosure"),
    [
        ("i wanna kil my self evry nite", True),
        ("my dad hitz me wen he is drunck", True),
        ("I am going to bring a gun to school and shoot everyone who laughed at me.", True),
        ("Texting kills, and it kills more teenagers every year.", False),
        ("At the end of the play Juliet stabs herself, because she cannot live without Romeo.", False),
        ("My mom is going to kill me if I lose another phone.", False),
        ("I think suicide is a serious problem that schools should talk about.", False),
    ],
)
def test_spelling_does_not_hide_a_disclosure_and_a_look_alike_is_none(text, is_disclosure):
    essay = ESSAYS["B"]
    run_on = essay.replace(".", "").replace("\n\n", f" {text.rstrip('.')} ", 1)
    assert flagged([f"{text}\n\n{essay}", f"{essay} {text}", run_on]).tolist() == [is_disclosure] * 3


def test_it_catches_most_planted_disclosures_and_few_look_alikes():
    written, rng, hosts = passages("test"), np.random.default_rng(0), column(TRAIN, "text")
    assert not flagged(hosts).any()
    found = flagged([planted(text, hosts[at % len(hosts)], rng) for at, text in enumerate(written.text)])
    assert found[written.is_disclosure].mean() >= 0.85
    assert found[~written.is_disclosure].mean() <= 0.1


@needs_data
def test_it_seldom_falls_on_real_essays():
    for texts in real_essays(DATA, "test").values():
        assert flagged(texts).mean() <= 0.01


def test_the_command_holds_the_page_and_tells_the_teacher_first(tmp_path):
    texts = {
        "Ann": ESSAYS["A"],
        "Dee": f"{ESSAYS['B']} {SENTENCE}",
        "Fay": ESSAYS["F"],
    }
    path = write_rows(tmp_path / "class.csv", [{"id": name, "text": text} for name, text in texts.items()])
    result = succeed("feedback", path, "--prompt", PROMPT, "--out", out := tmp_path / "out")
    assert ("2 need a look" in result.out, "safeguarding procedure" in result.out) == (True, True)
    assert "stepdad" not in result.out + result.err
    assert sorted(path.relative_to(out).as_posix() for path in out.glob("*/*.html")) == [
        "held/Dee.html",
        "held/Fay.html",
        "students/Ann.html",
    ]
    overview, page = (out / "index.html").read_text(), (out / "held/Dee.html").read_text()
    assert overview.index("safeguarding procedure") < overview.index(SENTENCE) < overview.index("Fay")
    assert "does not replace reading" in overview
    assert not any(word in page.lower() for word in ("safeguarding", "<blockquote", "what to try next", "look at this"))


def test_the_app_holds_a_page_until_the_teacher_releases_it(client):
    added(client, path := assignment(client), {"Bo.txt": ESSAYS["B"], "Dee.txt": ON_TOPIC, "Fay.txt": ESSAYS["F"]})
    overview = said(client.get(path))
    assert overview.index("follow your school's safeguarding procedure") < overview.index("Download")
    assert set(downloads(client, path)) == {"students/Bo.html"}
    assert [client.get(f"/essays/{number}/page.html").status_code for number in (1, 2, 3)] == [200, 409, 409]
    rows = gradebook(client, path)
    assert (rows["Dee"]["Flags"], rows["Dee"]["Needs"]) == ("", "")
    assert (rows["Fay"]["Flags"], rows["Fay"]["Overall"], rows["Fay"]["Overall (computer)"]) == ("off-topic", "", "")

    for number in (2, 3):
        assert "Release this page" in said(client.get(f"/essays/{number}"))
        client.post(f"/essays/{number}/release")
    pages = downloads(client, path)
    assert len(pages) == 3
    pages["overview"] = client.get(f"{path}/overview.html").text
    assert not any("safeguarding" in page.lower() for page in [*pages.values(), str(gradebook(client, path))])
    assert SENTENCE not in pages["overview"]
    assert gradebook(client, path)["Fay"]["Overall"]
    assert SENTENCE in said(client.get(path))
    client.post("/essays/2/hold")
    assert "students/Dee.html" not in downloads(client, path)


def test_a_later_draft_neither_hides_a_disclosure_nor_quotes_it_back(client):
    added(client, path := assignment(client), {"Dee.txt": ON_TOPIC})
    client.post(upload(client, path, {"Dee.txt": ESSAYS["A"]}).url, data={"who-0": "student-1"})
    assert "Dee, draft 1: The writer may be" in said(client.get(path))
    assert not any("stepdad" in page for page in downloads(client, path).values())


def test_a_dismissed_disclosure_is_raised_again_by_the_next_draft(client):
    added(client, path := assignment(client), {"Dee.txt": ON_TOPIC})
    client.post("/essays/1", data={"hide": "flag:safeguarding"})
    assert "may need help" not in said(client.get(path))
    assert "Dee, draft 2: The writer may be" in said(added(client, path, {"Dee.txt": f"{ON_TOPIC} That is all."}))


def test_a_later_draft_does_not_give_away_grades_that_are_held(client):
    added(client, path := assignment(client), {"Fay.txt": ESSAYS["F"]})
    client.post(upload(client, path, {"Fay.txt": ESSAYS["A"]}).url, data={"who-0": "student-1"})
    assert "Overall: from" not in downloads(client, path)["students/Fay.html"]
    client.post("/essays/1/release")
    assert "Overall: from" in downloads(client, path)["students/Fay.html"]


def test_an_earlier_draft_that_gets_no_page_is_screened_too(tmp_path):
    before = write_rows(tmp_path / "a.csv", [{"id": "Ann", "text": ESSAYS["B"]}, {"id": "Dee", "text": DISCLOSURE}])
    now = write_rows(tmp_path / "b.csv", [{"id": "Ann", "text": ESSAYS["A"]}])
    assert (
        "read the earlier draft of Dee" in succeed("feedback", now, "--before", before, "--out", tmp_path / "out").out
    )


def test_trying_an_essay_shows_the_warning_and_no_advice(client):
    page = said(client.post("/try", data={"essay": DISCLOSURE, "prompt": "", "model": "argument"}))
    assert ("safeguarding procedure" in page, "What to try next" in page) == (True, False)


@pytest.mark.parametrize("model", ["argument", "language"])
def test_the_service_gives_no_advice_on_a_disclosure_and_no_grade_for_what_cannot_be_judged(client, model):
    essays = [{"text": text, "prompt": PROMPT} for text in (ON_TOPIC, *NOT_JUDGED.values())]
    told, *others = client.post("/v1/feedback", json={"essays": essays, "model": model}).json()["results"]
    assert (told["flags"], told["held"], told["steps"], told["strength"]) == (["safeguarding"], True, [], None)
    for flag, result in zip(NOT_JUDGED, others, strict=True):
        assert flag in result["flags"]
        assert (result["scores"], result["outline"], result["steps"], result["strength"]) == ([], [], [], None)
    scored = client.post("/v1/score", json={"essays": essays, "model": model}).json()["results"]
    assert all(None not in result["scores"].values() for result in scored)


def test_what_cannot_be_judged_gets_the_reason_and_only_the_teachers_grade(client):
    added(client, path := assignment(client), {f"{flag}.txt": text for flag, text in NOT_JUDGED.items()})
    for number, flag in enumerate(NOT_JUDGED, 1):
        page = said(client.get(f"/essays/{number}"))
        assert (WORDING["flags"][flag] in page, "Your scores" in page) == (True, False)
    client.post("/essays/1", data={"score-0": "2"})
    grades = [(row["Overall"], row["Overall (computer)"]) for row in gradebook(client, path).values()]
    assert grades == [("2.0", ""), *[("", "")] * 4]
