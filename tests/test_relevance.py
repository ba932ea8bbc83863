"""What a scorer takes off for not answering the prompt."""

import pickle
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, TEST, TRAIN, column, read_rows, succeed

from nea_disco import EssayRegressor, Scorer
from nea_disco.inference import load_scorer
from nea_disco.model_file.reading import read_model, shipped_relevance
from nea_disco.model_file.writing import model_bytes
from nea_disco.scoring.predictor import Context, score_rows
from nea_disco.text.document import Document

TEXTS = column(TRAIN, "text")
PROMPTS = column(TRAIN, "prompt")
BREAD = "Explain how to bake a loaf of sourdough bread, from feeding the starter to taking it out of the oven."


def test_a_scorer_of_one_prompt_lowers_essays_that_do_not_answer_theirs(pretrained):
    rows = pd.DataFrame(read_rows(TRAIN)).query("prompt == @PROMPTS[0]")
    X, y, unseen = rows[["text", "prompt"]], rows["cohesion"].astype(float), pd.read_csv(TEST)[["text", "prompt"]]
    ours, blind = (
        EssayRegressor(pretrained.encoder, freeze_encoder=True, prompt_encoder=True, relevance=relevance).fit(X, y)
        for relevance in (None, "none")
    )
    ours = pickle.loads(pickle.dumps(ours))
    np.testing.assert_allclose(ours.predict(unseen), blind.predict(unseen), atol=0.1)
    assert np.mean(ours.predict(unseen) - ours.predict(unseen.assign(prompt=BREAD))) > 0.5
    assert np.mean(blind.predict(unseen) - blind.predict(unseen.assign(prompt=BREAD))) < 0.1


def test_the_relevance_model_and_its_licence_are_carried_only_by_our_recipe(trained, tmp_path):
    succeed(
        "train-scorer",
        TRAIN,
        "--score",
        "content",
        "--prompt-encoder",
        "--preset",
        "paper",
        "--epochs",
        1,
        "--out",
        tmp_path,
    )
    for path, is_carried in ((trained.model, True), (tmp_path / "scorer.h5", False)):
        with h5py.File(path) as file:
            assert ("relevance" in file, "NC" in file.attrs["licence"]) == (is_carried, is_carried)
    assert "--relevance to none" in trained.result.err


def test_essays_lose_little_for_a_training_prompt_that_says_little_of_them(pretrained):
    X = pd.DataFrame({"text": TEXTS, "prompt": "Explain how the features of the setting affect the cyclist."})
    marks = np.array(column(TRAIN, "cohesion"), float)
    regressor = EssayRegressor(pretrained.encoder, freeze_encoder=True, prompt_encoder=True).fit(X, marks)
    predictions = load_scorer(regressor.model_file_).predict(list(map(Document, TEXTS)), list(map(Context, X.prompt)))
    assert np.mean([one.deductions.get("score", 0) > 0.05 for one in predictions]) < 0.05


def test_a_deduction_is_all_that_the_blocks_that_read_the_prompt_take(trained):
    model = read_model(trained.model, "scorer")
    # The prompt branch is made to count for much.
    centre, kernel = model.heads["term_prompt"]
    model = replace(model, heads=model.heads | {"term_prompt": [centre + 0.05, np.full_like(kernel, 0.02)]})
    text_terms = tuple(term for term in model.spec.terms if term.name not in ("prompt", "irrelevance"))
    blind = replace(model, spec=replace(model.spec, terms=text_terms))
    documents = list(map(Document, TEXTS))
    for prompts in (PROMPTS, [BREAD] * len(TEXTS)):
        found, without = (
            load_scorer(model_bytes(one)).predict(documents, list(map(Context, prompts))) for one in (model, blind)
        )
        lost = (score_rows(without) - score_rows(found))[:, 0]
        assert [one.deductions.get("cohesion", 0) for one in found] == pytest.approx(np.maximum(lost, 0), abs=1e-9)
        assert (lost > 0.05).any()
        assert all("off-topic" in one.flag_names for one, points in zip(found, lost, strict=True) if points > 0.05)


def test_no_batch_hides_a_deduction_for_relevance(tmp_path):
    path = ROOT / "tests/released/2/default.h5"
    model = replace(read_model(path, "scorer"), relevance=shipped_relevance())
    (lowering := tmp_path / "scorer.h5").write_bytes(model_bytes(model))
    scorer, plain = Scorer.load(lowering), Scorer(model_bytes(replace(model, spec=replace(model.spec, off_topic=None))))
    tenths = [scales[""].step / 10 for scales in model.spec.scales.by_trait.values()]
    essays = [text for text, prompt in zip(TEXTS, PROMPTS, strict=True) if prompt == PROMPTS[0]]
    sizes = []
    for prompt in (PROMPTS[0], "Should gadgets be restricted?", "Are rules about devices fair to the young?", BREAD):
        together = scorer.score(essays, prompt, details=True)
        lost = (plain.score(essays, prompt).iloc[:, :2] - together.iloc[:, :2]).to_numpy()
        for at in np.flatnonzero((lost > tenths).any(axis=1)):
            alone = scorer.score([essays[at]], prompt, details=True)
            assert f"took {lost[at, 0]:.2f} off cohesion" in together["reasons"][at]
            assert ("off-topic" in together["flags"][at], alone["reasons"][0]) == (True, together["reasons"][at])
            sizes.append(lost[at, 0])
    # Some are too small for the flag's own threshold, and some so large that a batch used to lift it.
    assert min(sizes) < 0.15 < 0.5 < max(sizes)
    (tmp_path / "essay.txt").write_text(essays[-1])
    succeed("explain", tmp_path / "essay.txt", "--prompt", BREAD, "--model", lowering, "--out", tmp_path)
    assert f"after {lost[-1, 0]:.2f} was taken off for relevance" in (tmp_path / "explanation.html").read_text()
