"""Whatever shows a grade uses the scaled score, and the continuous columns stay raw."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, ROOT, TRAIN, column, needs_data, read_rows, succeed

from nea_disco import EssayRegressor, Scorer
from nea_disco.inference import load_adviser
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.writing import model_bytes
from nea_disco.pretrained import SCORER
from nea_disco.scoring.predictor import Context
from nea_disco.text.document import Document

TEXTS = column(TRAIN, "text")


@pytest.mark.parametrize("score_type", ["raw", "scaled", "rounded", "scaled-rounded"])
def test_the_rounded_column_is_the_scaled_score_at_the_nearest_point(score_type):
    scorer = Scorer.load()
    scaled = scorer.score(TEXTS, score_type="scaled")["grammar"]
    found = scorer.score(TEXTS, score_type=score_type, details=True)
    assert found["grammar_rounded"].tolist() == (np.floor(2 * scaled + 0.5) / 2).tolist()
    assert found["grammar"].tolist() == scorer.score(TEXTS, score_type=score_type)["grammar"].tolist()
    assert (found["grammar_rounded"] != scorer.score(TEXTS, score_type="rounded")["grammar"]).any()


def test_the_levels_of_an_older_scorer_follow_its_scaled_scores():
    scorer = Scorer.load(ROOT / "tests/released/2/levels-and-allowances.h5")
    prompt = column(TRAIN, "prompt")[0]
    grades = scorer.score(TEXTS, prompt, score_type="scaled-rounded")["grade"].astype(int)
    assert scorer.score(TEXTS, prompt)["grade_level"].tolist() == [
        ("Beginning", "Developing", "Secure")[grade - 1] for grade in grades
    ]


def test_pages_and_the_gradebook_show_the_same_grades(tmp_path):
    grades = Scorer.load().score(TEXTS, details=True)["cohesion_rounded"].tolist()
    advised = load_adviser(SCORER).advise(list(map(Document, TEXTS)), [Context()] * len(TEXTS))
    shown = {at: feedback.scores[0] for at, (feedback, _) in enumerate(advised) if feedback.scores}
    assert len(shown) > 20
    assert [score.score for score in shown.values()] == [grades[at] for at in shown]
    assert all(score.low <= score.score <= score.high for score in shown.values())


def test_a_cut_follows_the_grades(tmp_path):
    # Its grades are a whole point above its raw scores, and it has no ranges.
    model = read_model(SCORER, "scorer")
    lifted = {trait: {"": [1.0, 1.0]} for trait in model.spec.scales.traits}
    path = tmp_path / "scorer.h5"
    path.write_bytes(model_bytes(replace(model, spec=replace(model.spec, rescaling=lifted, ranges={}))))
    succeed("score", TRAIN, "--model", path, "--cut", "cohesion=4", "--out", tmp_path / "scores.csv")
    rows = read_rows(tmp_path / "scores.csv")
    is_near = ["near the cut" in row["reasons"] for row in rows]
    assert is_near == [abs(float(row["cohesion"]) + 1 - 3.75) <= 0.4 for row in rows]
    assert any(is_near)


@needs_data
def test_a_new_scorers_grades_spread_as_the_raters_do_and_its_ranges_hold():
    essays = pd.read_csv(DATA / "ellipse/train.csv.gz", nrows=500)
    known = essays[:200]
    fresh = essays[200:]
    scorer = Scorer(EssayRegressor(scale="1:5:0.5").fit(known["text"], known["cohesion"]).model_file_)
    found = scorer.score(list(fresh["text"]), details=True)
    human = fresh["cohesion"].to_numpy()
    assert found["cohesion_rounded"].std() == pytest.approx(human.std(), rel=0.15)
    assert found["cohesion"].std() < 0.8 * human.std()
    assert np.mean((found["cohesion_low"] <= human) & (human <= found["cohesion_high"])) == pytest.approx(0.8, abs=0.08)
