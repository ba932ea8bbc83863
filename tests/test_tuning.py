"""When a scorer is tuned, and what it has in place of that."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import TRAIN, column, read_rows, succeed

from nea_disco import EssayRegressor
from nea_disco.config import SCORER_PRESETS, System
from nea_disco.experiments.settings import ScorerSettings
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.tuned import read_encoder
from nea_disco.training import resistance, start

DEFAULT = SCORER_PRESETS["default"]


def train(folder, encoder, *flags):
    command = "train-scorer", TRAIN, "--score", "cohesion", "--order-traits", "none", "--encoder", encoder
    said = succeed(*command, *flags, "--out", folder).err
    return said, [int(row["epoch"]) for row in read_rows(folder / "history.csv")]


def test_few_essays_keep_the_ridge_start_and_the_encoder_as_it_is(pretrained, tmp_path):
    said, epochs = train(tmp_path, pretrained.encoder)
    assert epochs == [0]
    assert "To tune it too, set --epochs" in said
    assert "Training curves" not in (tmp_path / "report.html").read_text()
    scorer, encoder = read_model(tmp_path / "scorer.h5", "scorer"), read_encoder(pretrained.encoder)
    np.testing.assert_equal(scorer.encoder, encoder.encoder)


def test_many_essays_or_the_flag_bring_tuning(pretrained, tmp_path, monkeypatch):
    assert train(tmp_path / "asked", pretrained.encoder, "--epochs", 2)[1] == [0, 1, 2]
    monkeypatch.setattr(start, "_FEWEST_TO_TUNE", 20)
    assert train(tmp_path / "many", pretrained.encoder)[1] == [0, 1, 2]
    assert train(tmp_path / "frozen", pretrained.encoder, "--freeze-encoder")[1] == [0]


@pytest.mark.parametrize(
    "system",
    [
        System(DEFAULT),
        System(DEFAULT, "a.h5", pfe=True),
        System(DEFAULT, "a.h5", freeze_encoder=True, prompt_encoder=True),
        System(replace(DEFAULT, head=replace(DEFAULT.head, local_coherence="states")), "a.h5"),
        ScorerSettings(encoder="a.h5", schedule={"epochs": 6}).system(),
        System(SCORER_PRESETS["paper"], "a.h5"),
    ],
)
def test_what_ridge_regression_cannot_fit_is_always_trained(system):
    assert start._is_worth_tuning(system, data=None, split=None)


def test_a_bag_of_words_is_solved_without_rbf_features(pretrained, monkeypatch):
    monkeypatch.setattr(start, "_FEWEST_FOR_A_BAG", 20)
    texts = [f"{text} {'Zebras' if at % 2 else 'Quails'}." for at, text in enumerate(column(TRAIN, "text"))]
    fitted = EssayRegressor(pretrained.encoder, order_traits="none").fit(texts, np.arange(len(texts)) % 2)
    assert read_model(fitted.model_file_, "scorer").spec.head.rbf_units == 0
    # The encoder knows neither word.
    zebras, quails = fitted.predict([f"We should all learn at home. {word}." for word in ("Zebras", "Quails")])
    assert zebras > quails + 0.001


def test_offsetting_the_padding_penalty_brings_real_essays_nearer_to_their_scores_without_it(monkeypatch):
    texts, scores = column(TRAIN, "text"), list(map(float, column(TRAIN, "cohesion")))

    def predicted(**settings):
        return EssayRegressor(**settings).fit(texts, np.c_[scores, scores]).predict(texts)

    bare, offset = predicted(order_traits="none"), predicted()
    monkeypatch.setattr(resistance, "_offset_penalty", lambda *given: None)
    assert np.mean((offset - bare) ** 2) < np.mean((predicted() - bare) ** 2)
