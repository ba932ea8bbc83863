"""A teacher's own scale, and the life of the scorer that learns it."""

import html
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from conftest import TRAIN, read_rows
from servers import ESSAYS, added, assignment, client_of, form_of, gradebook, said, until, upload

from nea_disco.app.training.queue import Trainings

TEXTS = [row["text"] for row in read_rows(TRAIN)]


@pytest.fixture
def client(tmp_path):
    with client_of(tmp_path) as started:
        yield started


def sheet(client, texts=TEXTS, **columns):
    """The address of its preview, with all its marks chosen."""
    table = pd.DataFrame({"text": texts} | {name: np.resize(marks, len(texts)) for name, marks in columns.items()})
    shown = upload(client, "/scorers", {"marks.csv": table.to_csv(index=False)})
    return shown.url.copy_merge_params({"score": list(range(2, len(columns) + 2))})


def trained(client, preview):
    link = client.post(preview, data={"name": "Mine"}).url.path
    until(lambda: not client.get(f"{link}/progress").json()["is_running"])
    return client.get(link)


@pytest.mark.parametrize(
    ("heading", "marks", "scale"),
    [
        ("Mark", [9, 12, 15, 18], "from 0 to 20, in steps of 1"),
        ("Mark", ["9/25", "12.5 / 25", "14/25"], "from 0 to 25, in steps of 0.5"),
        ("Mark (out of 30)", [9, 12, 14], "from 0 to 30"),
        ("Mark", ["55%", "70%", "88%"], "from 0 to 100"),
        ("Mark", [2, 3, 4, 5], "from 1 to 5"),
        ("Grade", ["B", "a", "C+", "A-", "C"], "best grade is a, and the worst is C"),
        ("Grade", ["Good", "Poor", "Excellent"], "best grade is Excellent, and the worst is Poor"),
    ],
)
def test_the_scale_is_shown_before_training(client, heading, marks, scale):
    shown = said(client.get(sheet(client, **{heading: marks})))
    assert (scale in shown, "Ready to train on 32" in shown, "look odd" in shown) == (True, True, False)


@pytest.mark.parametrize("typed", ["A, B, C, D", "D,C,B,A"])
def test_grades_may_be_typed_from_either_end_and_turned_round(client, typed):
    preview = sheet(client, Grade=[*"ABC"]).copy_merge_params({"grades-2": typed})
    assert "best grade is A, and the worst is D" in said(client.get(preview))
    assert "best grade is D" in said(client.get(preview.copy_merge_params({"best-2": "D"})))


def test_a_mistyped_mark_is_named_and_can_be_corrected(client):
    preview = sheet(client, Mark=[12, *np.resize([1, 2, 3, 4], 31)])
    shown = said(client.get(preview))
    assert all(text in shown for text in ("from 1 to 4", "2: 12 is not on this scale", "train on 31 essays"))
    assert "train on 32 essays" in said(client.get(preview.copy_merge_params({"mark-2-0": "2"})))
    assert "train on 32 essays" in said(client.get(preview.copy_merge_params({"high-2": "12"})))
    assert "whole number of steps" in said(client.get(preview.copy_merge_params({"high-2": "0"})))


def test_a_scorer_with_two_kinds_of_scale_is_used_renamed_and_deleted(client):
    marks = {"Ideas": ["55%", "70%", "88%"], "Style": [*"ABCB"], "Effort": [3]}
    answer = said(trained(client, sheet(client, **marks)))
    assert all(text in answer for text in ("from 0 to 100", "best grade is A", "same score for Effort"))
    added(client, path := assignment(client, "scorer-1"), {"Ann.txt": ESSAYS["A"]})
    client.post("/essays/1", data={"score-0": "95"})
    before = gradebook(client, path)
    assert (before["Ann"]["Ideas"], before["Ann"]["Style"] in "ABC") == ("95.0", True)
    client.post("/scorers/1/rename", data={"name": "Rubric"})
    # Its marks were dealt out in turn, so it cannot have learned them.
    for page in ("/", "/try", "/scorers", path, "/essays/1"):
        assert re.search("Rubric.*it does not agree with you well enough", said(client.get(page)))
    client.post("/scorers/1/delete")
    assert (gradebook(client, path), "has been deleted" in said(client.get(path))) == (before, True)
    client.post("/essays/1", data={"score-0": "96"})
    assert gradebook(client, path)["Ann"]["Ideas"] == "96.0"


def test_a_scorer_that_can_learn_the_marks_agrees_well_enough(client):
    rng = np.random.default_rng(0)
    sentences = [sentence for text in TEXTS for sentence in re.findall(r"[A-Z][^.!?\n]{30,}[.!?]", text)]
    marks = rng.integers(1, 5, 150)
    texts = [" ".join(rng.choice(sentences, 2 + 2**mark, replace=False)) for mark in marks]
    assert "Mark: it agrees with you well enough" in said(trained(client, sheet(client, texts, Mark=marks)))
    assert "Yours: Mine</option>" in client.get("/").text


def test_a_training_that_is_killed_says_so_and_the_next_one_starts(client):
    workspace = client.app.state.workspace
    with ThreadPoolExecutor() as pool:
        assert len({answer.url for answer in pool.map(client.post, [sheet(client, Mark=[1, 2, 3])] * 2)}) == 1
    client.post(sheet(client, Mark=[1, 2]))
    workspace.trainings._running[1].kill()
    until(lambda: client.get("/scorers/1/progress").json()["state"] == "failed", 60)
    assert "stopped from outside" in said(client.get("/scorers/1"))
    until(lambda: "Waiting" not in client.get("/scorers/2/progress").text, 60)
    assert not (workspace.folder / "scorers/scorer-1").exists()


def test_corrections_on_one_scale_are_pooled_across_scorers(client, monkeypatch):
    trained(client, sheet(client, Mark=[1, 3, 6]))
    monkeypatch.setattr(Trainings, "_start_next", lambda self: None)
    for model, texts in (("argument", TEXTS[:16]), ("scorer-1", TEXTS[16:])):
        added(client, assignment(client, model), {f"{model} {at}.txt": text for at, text in enumerate(texts)})
    for number in range(1, 33):
        client.post(f"/essays/{number}", data={"score-0": str(1 + number % 6)})
    shown = client.get("/scorers/corrections", params={"assignment": [1, 2]})
    assert all(text in html.unescape(shown.text) for text in ("train on 32 essays", "0 have your score for Argument"))
    assert {client.post("/scorers", data=form_of(shown, "confirm")).url.path for _ in range(2)} == {"/scorers/2"}
    lines = (client.app.state.workspace.folder / "scorers/scorer-2/essays.jsonl").read_text().splitlines()
    assert [json.loads(line)["Overall"] for line in lines] == [1 + number % 6 for number in range(1, 33)]
