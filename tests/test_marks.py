"""The marks on a student's page, and what a teacher may choose about the advice."""

import random
from dataclasses import replace

import lxml.html
import pytest
from drafts import PROMPT, SAMPLE, advised
from pages import MARKUP
from servers import ESSAYS, added, assignment, client_of, gradebook, said

from nea_disco import Proofreader
from nea_disco.feedback.marks import Marking, laid_out, name_of

SLIPS = "Last year i recieved a phone, and i dont regret it. My freind said it was a good desicion."
WITH_SLIPS = f"{ESSAYS['B']}\r\n\r\n  {SLIPS}"


@pytest.fixture
def client(tmp_path):
    with client_of(tmp_path) as started:
        yield started


def marked(answer):
    return [mark.text_content() for mark in lxml.html.fromstring(answer.text).xpath("//*[@id='essay']//mark")]


@pytest.mark.parametrize("name", SAMPLE)
def test_the_pieces_are_the_essay_and_each_mark_and_step_has_its_place(name):
    feedback = advised(SAMPLE[name])
    hidden = {name_of(mark) for mark in feedback.mistakes if random.Random(mark.start).random() < 0.3}
    marks = Marking(feedback, hidden).shown
    paragraphs = [
        [piece for _, pieces in parts for piece in pieces] for parts in laid_out(feedback, feedback.steps, marks)
    ]
    assert "\n\n".join("".join(piece.text for piece in pieces) for pieces in paragraphs) == feedback.text
    pieces = [piece for pieces in paragraphs for piece in pieces]
    assert ["".join(one.text for one in pieces if one.mark is mark) for mark in marks] == [mark.text for mark in marks]
    assert (
        sorted(number for one in pieces for number in one.steps_before + one.steps_after)
        == [1, 2, 3][: len(feedback.steps)]
    )
    assert set(marks) <= set(Marking(feedback, ()).shown)
    assert len(marks) <= 12


def test_a_step_that_was_stored_without_a_place_still_points_at_its_part():
    feedback = advised(ESSAYS["D"])
    step = replace(feedback.steps[0], place=None)
    (piece,) = (
        one for parts in laid_out(feedback, [step], []) for _, pieces in parts for one in pieces if one.steps_before
    )
    assert piece.text.startswith(step.quote[:20])


def test_marks_are_shown_explained_and_can_be_hidden_for_good(client):
    overview = added(client, path := assignment(client), {"Ann.txt": WITH_SLIPS})
    assert "Language to practise" in said(overview)
    page = client.get("/essays/1")
    assert {"i", "recieved", "dont", "freind"} <= set(marked(page))
    assert all(text in said(page) for text in ("Practise this", "received"))
    client.post("/essays/1", data={"hide": "mark:spelling:freind:friend"})
    added(client, path, {"Ann.txt": f"{WITH_SLIPS} That is all."})
    for number in (1, 2):
        assert set(marked(page)) - set(marked(client.get(f"/essays/{number}/page.html"))) == {"freind"}


def test_the_service_gives_the_mistakes_of_proofread_and_takes_the_task(client):
    body = {"essays": [{"text": WITH_SLIPS, "prompt": PROMPT}, {"text": SLIPS}], "task": "other"}
    for essay, result in zip(body["essays"], client.post("/v1/feedback", json=body).json()["results"], strict=True):
        expected = Proofreader.load().proofread([essay["text"]]).drop(columns="essay_id").to_dict("records")
        assert (result["mistakes"], result["task"], result["steps"]) == (expected, "other", [])


def test_a_teacher_sets_the_task_the_steps_and_the_words_for_each_level(client):
    path = client.post("/assignments", data={"prompt": "Explain why phones matter.", "model": "argument"}).url.path
    assert "guessed from the question, is “Explain or analyse”" in said(added(client, path, {"Ann.txt": SAMPLE["B"]}))

    def page_with(settings):
        client.post(f"{path}/settings", data=settings)
        return said(client.get("/essays/1/page.html"))

    client.post("/essays/1", data={"hide": "flag:off-topic"})
    assert "Show the other side" not in page_with({})
    assert "Show the other side" in page_with({"task": "argue"})
    assert "Show the other side" not in page_with({"task": "argue", "off": "no-counterclaim"})
    assert "Your scores" not in page_with({"task": "other"})
    assert MARKUP in page_with({f"words-0-{level}": MARKUP for level in range(6)})


@pytest.mark.parametrize("model", ["argument", "language"])
def test_a_story_gets_no_advice_on_its_argument_until_the_flag_is_dismissed(client, model):
    path = client.post("/assignments", data={"model": model}).url.path
    added(client, path, {"Fay.txt": SAMPLE["F"]})
    row = gradebook(client, path)["Fay"]
    assert (row["Flags"], row["Needs"], bool(list(row.values())[2])) == ("not-argument", "", model == "language")
    client.post("/essays/1", data={"hide": "flag:not-argument"})
    assert list(gradebook(client, path)["Fay"].values())[2]


def test_stock_and_shared_sentences_are_for_the_teacher_alone(client):
    shared = "Every coin has two sides, and this question is no exception to that rule."
    files = {f"{name}.txt": f"{SAMPLE[name]} {shared}" for name in "ABG"}
    overview = said(added(client, path := assignment(client), files))
    assert all(text in overview for text in ("The stock sentences", f"“{shared}” A, B, G"))
    assert (gradebook(client, path)["G"]["Overall"], client.get("/essays/3/page.html").status_code) == ("", 409)
    client.post("/essays/3/release")
    assert "stock sentences" not in client.get("/essays/3/page.html").text


def test_what_changed_comes_first_on_trying_an_essay_again(client):
    typed = {"essay": WITH_SLIPS, "before": ESSAYS["B"], "model": "argument"}
    assert said(client.post("/try", data=typed)).startswith("Try one essay What changed")
