"""The shipped large models, with the real language model. They download it if need be."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, TEST, TRAIN, column, needs_data, succeed
from roberta import reference_states
from servers import CLASS, ESSAYS, client_of

from benchmarks import good_writing
from nea_disco import Scorer, Tagger
from nea_disco.features.language_model import states, store
from nea_disco.features.language_model.cache import network_of, roberta_base
from nea_disco.features.language_model.conversion import measured_levels
from nea_disco.features.language_model.sources import ROBERTA_BASE, checked_folder

pytestmark = pytest.mark.slow
TEXTS = column(TEST, "text")


def test_the_graph_is_robertas_and_its_levels_are_the_measured_ones():
    folder = checked_folder(ROBERTA_BASE)
    network = network_of(roberta_base())
    ids = network.tokenizer.encode(TEXTS[0], add_special_tokens=False).ids[:200]
    expected = reference_states(folder, ids, layers=8, heads=12)
    error = network.states(np.array(ids)) - expected
    assert np.linalg.norm(error) < 0.25 * np.linalg.norm(expected - expected.mean(axis=0))
    assert np.mean(measured_levels(folder) == roberta_base().levels) > 0.999


@pytest.mark.parametrize("name", ["language-large", "argument-large"])
def test_another_processors_rounding_hardly_moves_a_score(name, monkeypatch):
    scorer = Scorer.load(name)
    texts = column(TRAIN, "text")[:20]
    before = scorer.score(texts)[list(scorer.traits)].to_numpy()
    network = network_of(roberta_base())
    nudged = replace(network, positions=np.nextafter(network.positions, np.float32(np.inf)))
    monkeypatch.setattr(states, "network_of", lambda language_model: nudged)
    monkeypatch.setattr(states, "current_store", store.StateStore)
    moves = np.abs(scorer.score(texts)[list(scorer.traits)].to_numpy() - before)
    assert 0 < moves.mean() <= 0.01
    assert moves.max() <= 0.05


def test_every_interface_takes_them(tmp_path):
    succeed("score", TEST, "--model", "language-large", "--out", tmp_path / "scores.csv")
    scores = Scorer.load("language-large").score(TEXTS)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "scores.csv").grammar, scores.grammar, atol=1e-3)
    succeed("tag", TEST, "--model", "argument-large", "--out", tmp_path / "spans.csv")
    assert pd.read_csv(tmp_path / "spans.csv").start.tolist() == Tagger.load("argument-large").tag(TEXTS).start.tolist()
    succeed("feedback", CLASS, "--model", "argument-large", "--out", tmp_path / "feedback")
    (essay := tmp_path / "essay.txt").write_text(TEXTS[0])
    said = succeed("explain", essay, "--model", "language-large", "--out", tmp_path / "page.html").out
    assert f"grammar: {scores.grammar[0]:.2f}" in said
    with client_of(tmp_path / "workspace") as client:
        answer = client.post("/v1/score", json={"model": "language-large", "essays": [{"text": TEXTS[0]}]}).json()
        assert answer["results"][0]["scores"]["grammar"] == pytest.approx(scores.grammar[0], abs=1e-3)
        assert client.post("/try", data={"essay": ESSAYS["A"], "model": "argument-large"}).status_code == 200


@needs_data
def test_the_large_scorer_knows_good_writing():
    edited, misspelt = good_writing.on_edited_prose(Scorer.load("language-large"), good_writing.excerpts(DATA)[:20])
    assert min(edited.grammar, edited.conventions) >= 3.8
    assert edited.conventions - misspelt.conventions >= 0.4
