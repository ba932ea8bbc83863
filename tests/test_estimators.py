import io
import json
import shutil

import h5py
import joblib
import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, column
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from nea_disco import Encoder, EssayRegressor, EssayVectorizer, NeaDiscoError, Scorer, qwk, qwk_scorer

TRAINING, TESTING = pd.read_csv(TRAIN), pd.read_csv(TEST)
TEXTS, SCORES, TRAITS = TRAINING["text"], TRAINING["cohesion"], ["cohesion", "content"]
FOLDS = KFold(2, shuffle=True, random_state=0)


def test_the_regressor_trains_the_scorer_that_the_command_does(pretrained, trained, tmp_path):
    encoder, state = shutil.copy(pretrained.encoder, tmp_path), np.random.get_state()[1].copy()
    regressor = clone(
        EssayRegressor(encoder, pfe=True, pfe_from="rules", prompt_encoder=True, scale="1:5:0.5,0:10:0.5")
    )
    predicted = regressor.fit(TRAINING[["text", "prompt"]], TRAINING[TRAITS]).predict(TESTING)
    assert (np.abs(predicted - pd.read_csv(trained.folder / "predictions.csv")[TRAITS]).max() < 1e-3).all()
    np.testing.assert_array_equal(np.random.get_state()[1], state)

    joblib.dump(regressor, tmp_path / "regressor.joblib")
    regressor.save(tmp_path / "scorer.h5")
    (tmp_path / "encoder.h5").unlink()
    np.testing.assert_array_equal(joblib.load(tmp_path / "regressor.joblib").predict(TESTING), predicted)
    np.testing.assert_array_equal(Scorer.load(tmp_path / "scorer.h5").score(TESTING)[TRAITS], predicted)
    with pytest.raises(NeaDiscoError, match='columns "text" and "prompt"'):
        regressor.predict(list(TEXTS))


def test_the_regressor_takes_the_local_coherence_branch_and_the_order_traits(pretrained):
    regressor = EssayRegressor(pretrained.encoder, local_coherence=True, order_traits="content", epochs=1)
    with h5py.File(io.BytesIO(regressor.fit(TEXTS, TRAINING[TRAITS]).model_file_)) as file:
        assert json.loads(file.attrs["head"])["order_traits"] == ["content"]
        assert "local_coherence" in file["head_weights"]
    with pytest.raises(NeaDiscoError, match="order_traits must be like"):
        EssayRegressor(order_traits=["content"]).fit(TEXTS, SCORES)


def test_a_grid_search_and_a_second_fit(pretrained):
    regressor = EssayRegressor(pretrained.encoder, freeze_encoder=True, epochs=1, scale="1:5:0.5", order_traits="none")
    grid = {"score_type": ["raw", "rounded"], "batch_size": np.array([16])}
    search = GridSearchCV(regressor, grid, scoring=qwk_scorer, cv=FOLDS, error_score="raise").fit(list(TEXTS), SCORES)
    raw, rounded = search.cv_results_["mean_test_score"]
    assert raw == rounded > 0.5
    before = search.predict(TESTING["text"].to_numpy()[:, None])
    assert before.shape == (8,)
    after = search.best_estimator_.fit(TEXTS, 6 - SCORES).predict(TESTING["text"])
    # The marks all but overrule the priors that a longer essay, and one with fewer slips, scores higher.
    np.testing.assert_allclose(after, 6 - before, atol=0.3)


def test_the_vectorizer_in_a_pipeline_and_in_other_processes(pretrained, tmp_path):
    pipeline, vectors = (
        make_pipeline(EssayVectorizer(pretrained.encoder), Ridge()),
        Encoder.load(pretrained.encoder).encode(TEXTS),
    )
    np.testing.assert_allclose(
        cross_val_score(pipeline, TEXTS, SCORES, cv=FOLDS, n_jobs=2),
        cross_val_score(Ridge(), vectors, SCORES, cv=FOLDS),
        atol=1e-4,
    )
    joblib.dump(pipeline[0].set_output(transform="pandas").fit(TEXTS), tmp_path / "v.joblib")
    table = joblib.load(tmp_path / "v.joblib").transform(TEXTS)
    assert list(table.columns[:2]) == ["v0", "v1"]
    np.testing.assert_array_equal(table, vectors)


def test_qwk_is_scikit_learns_with_every_point_listed():
    human, machine = [1, 1.5, 3, 4.5, 3], [0.4, 2.1, 3.3, 6, 2]
    for scale, halves in ((None, [1, 4, 7, 12, 4]), ("1:5:0.5", [2, 4, 7, 10, 4])):
        wanted = cohen_kappa_score([2, 3, 6, 9, 6], halves, labels=np.arange(13), weights="quadratic")
        assert qwk(human, machine, scale=scale) == pytest.approx(wanted)
    assert np.isnan(qwk([3, 3], [3, 3.1]))
    assert qwk([[1, 1], [2, np.nan], [3, 3]], [[1, 2], [2, 2], [3, 2]]) == 0.5


@pytest.mark.parametrize(
    ("settings", "texts", "scores", "message"),
    [
        ({}, ["A.", "B.", "C."], [1, 2], "2 rows for 3 essays"),
        ({}, ["A.", " ", "C."], [1, 2, 3], r"X\[1\]: the text is empty"),
        ({}, ["A.", "B.", "C."], [1, None, 3], r"y\[1\] has no finite score"),
        ({}, ["A.", "B.", "C."], ["low", "high", "low"], "y must hold numbers"),
        ({}, np.zeros((3, 2)), [1, 2, 3], "X must be a list of strings"),
        ({"scale": "1:2:1"}, ["A.", "B.", "C."], [1, 2, 3], r"y\[2\]: the score 3 is off"),
        ({"dropout": 1}, [], [], "dropout must be a number from 0 to below 1"),
        ({"epochs": 2.5}, [], [], "epochs must be a whole number"),
        ({"preset": "best"}, [], [], "preset must be one of: default, paper"),
    ],
)
def test_bad_arguments(settings, texts, scores, message):
    with pytest.raises(NeaDiscoError, match=message):
        EssayRegressor(**settings).fit(texts, scores)


def test_nothing_is_given_before_a_fit():
    for call in (EssayRegressor().predict, EssayRegressor().save, EssayVectorizer().transform):
        with pytest.raises(NotFittedError):
            call(["Hi."])


def test_qwk_with_weights_is_scikit_learns():
    human, machine, weights = np.random.default_rng(0).integers(4, size=(3, 60))
    wanted = cohen_kappa_score(human, machine, weights="quadratic", sample_weight=weights)
    assert qwk(human, machine, sample_weight=weights) == pytest.approx(wanted)


def test_a_regressor_follows_the_essays_that_weigh_more(pretrained):
    texts, scores = column(TRAIN, "text"), np.array(column(TRAIN, "cohesion"), float)

    def predicted(*data, **weights):
        return (
            EssayRegressor(pretrained.encoder, freeze_encoder=True, order_traits="none")
            .fit(*data, **weights)
            .predict(texts)
        )

    is_right = np.arange(len(texts)) // 8 % 2 == 0
    mixed = np.where(is_right, scores, 6 - scores)
    assert np.corrcoef(predicted(texts, mixed, sample_weight=np.where(is_right, 30, 1)), scores)[0, 1] > 0.7
    assert np.corrcoef(predicted(texts, mixed, sample_weight=np.where(is_right, 1, 30)), scores)[0, 1] < -0.7
    left_out = predicted(texts, scores, sample_weight=[2] * 20 + [0] * 12)
    np.testing.assert_allclose(left_out, predicted(texts[:20], scores[:20]), atol=1e-5)
    for bad in ([1, 1], [-1] * 32, [0] * 32, ["heavy"] * 32):
        with pytest.raises(NeaDiscoError, match="sample_weight"):
            predicted(texts, scores, sample_weight=bad)
