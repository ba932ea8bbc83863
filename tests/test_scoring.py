import csv
import io
import json

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, column, read_rows, run, succeed, write_rows

from nea_disco import Encoder, NeaDiscoError, Scorer
from nea_disco.config import System
from nea_disco.experiments.scoring import ScorerJob, read_scored
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.labels.scales import Scale
from nea_disco.io.problems import STRICT

TEXTS, PROMPTS = column(TEST, "text"), column(TEST, "prompt")
TRAITS = ["cohesion", "content"]


@pytest.fixture(scope="module")
def scorer(trained):
    return Scorer.load(trained.model)


def embedding_of(path):
    with h5py.File(path) as file:
        layer = file["model_weights"].attrs["layer_names"][0]
        return file[f"model_weights/{layer}/{layer}/embeddings"][()]


def test_the_test_table_has_the_baselines_and_agrees_with_the_predictions(trained):
    metrics = json.loads((trained.folder / "metrics.json").read_text())
    predictions = pd.read_csv(trained.folder / "predictions.csv")
    assert list(predictions["essay_id"]) == column(TEST, "essay_id")
    for trait in TRAITS:
        systems = metrics["traits"][trait]
        assert list(systems) == ["nea-disco", "mean", "length and shape", "TF-IDF ridge"]
        assert systems["nea-disco"]["mse"] == pytest.approx(
            ((predictions[trait] - pd.read_csv(TEST)[trait]) ** 2).mean()
        )
        assert systems["nea-disco"]["mse"] < systems["mean"]["mse"]
        assert all(f"{system['mse']:.3f}" in trained.result.out for system in systems.values())


def test_a_reloaded_scorer_gives_the_scores_from_before_saving(trained, scorer):
    before = [[float(row[trait]) for trait in TRAITS] for row in read_rows(trained.folder / "predictions.csv")]
    np.testing.assert_allclose(scorer.score(TEXTS, PROMPTS)[TRAITS], before, rtol=0, atol=1e-7)


def test_with_few_development_essays_the_training_ones_steady_the_rescaling(scorer):
    table = pd.read_csv(TRAIN)
    scaled = scorer.score(table, score_type="scaled")["content"]
    assert scaled.mean() == pytest.approx(table["content"].mean(), abs=0.1)
    # Its three development essays alone would give no ranges.
    assert scorer.score(table, details=True)["content_low"].notna().all()


def test_the_seed_decides_the_scores(trained, tmp_path):
    for seed, same in ((0, True), (1, False)):
        succeed(*trained.command, "--seed", seed, "--out", tmp_path, "--overwrite")
        assert (read_rows(tmp_path / "predictions.csv") == read_rows(trained.folder / "predictions.csv")) == same


def test_batch_mates_change_neither_vector_nor_score(pretrained, scorer):
    crowd = ["Yes", " ".join(TEXTS * 4), *TEXTS * 5]
    encoder = Encoder.load(pretrained.encoder)
    vectors, scores = encoder.encode(crowd), scorer.score(crowd, PROMPTS[0])[TRAITS].to_numpy()
    assert (vectors.dtype, vectors.shape) == (np.float32, (42, encoder.size))
    for essay in (0, 5, 41):
        np.testing.assert_allclose(encoder.encode([crowd[essay]])[0], vectors[essay], atol=1e-6)
        np.testing.assert_allclose(scorer.score([crowd[essay]], PROMPTS[0])[TRAITS].iloc[0], scores[essay], atol=1e-5)


def test_a_prompt_branch_that_has_seen_one_prompt_moves_no_score(pretrained, tmp_path):
    essays = write_rows(tmp_path / "one.csv", [row | {"prompt": PROMPTS[0]} for row in read_rows(TRAIN)])
    flags = ["--score", "content", "--scale", "0:6:0.5", "--prompt-encoder", "--encoder", pretrained.encoder]
    succeed("train-scorer", essays, *flags, "--freeze-encoder", "--relevance", "none", "--out", tmp_path / "out")
    prompts = [PROMPTS[0], "Is the bus late?", "Do you like summer?"]
    scores = Scorer.load(tmp_path / "out/scorer.h5").score([TEXTS[0]] * 3, prompts)["content"]
    assert np.ptp(scores) < 1e-4
    np.testing.assert_array_equal(embedding_of(tmp_path / "out/scorer.h5"), embedding_of(pretrained.encoder))


def test_the_papers_scorer_tunes_its_encoder_and_ignores_prompts_that_it_never_had(pretrained, tmp_path):
    rows = [{"text": row["text"], "mark": 20 * float(row["cohesion"]) - 50} for row in read_rows(TRAIN)]
    flags = ["--score", "mark", "--pfe", "--preset", "paper", "--epochs", 2, "--encoder", pretrained.encoder]
    result = succeed("train-scorer", write_rows(tmp_path / "bare.csv", rows), *flags, "--out", tmp_path)
    assert "scale to be -30:50:1" in result.err
    assert not np.array_equal(embedding_of(tmp_path / "scorer.h5"), embedding_of(pretrained.encoder))
    scorer = Scorer.load(tmp_path / "scorer.h5")
    scores = scorer.score(TEXTS)
    assert scores["mark"].equals(scorer.score(TEXTS, TEXTS)["mark"])
    assert scores["mark"].mean() == pytest.approx(np.mean([row["mark"] for row in rows]), abs=12)


def test_without_an_encoder_the_vocabulary_comes_from_the_training_essays(tmp_path):
    dev = write_rows(tmp_path / "dev.csv", [row | {"text": "quokka quokka " + row["text"]} for row in read_rows(TEST)])
    flags = "--encoder", "none", "--order-traits", "none", "--dev", dev
    result = succeed("train-scorer", TRAIN, "--score", "cohesion", *flags, "--out", tmp_path)
    assert "training on 32 essays, with 8 for development" in result.err
    with h5py.File(tmp_path / "scorer.h5") as file:
        assert {"school", "quokka"} & set(json.loads(file.attrs["vocabulary"])) == {"school"}


def test_a_sigmoid_scorer_is_saved_as_it_stood_in_its_best_epoch(tmp_path):
    flags = "--preset", "paper", "--epochs", 3, "--dev", TEST
    succeed("train-scorer", TRAIN, "--score", "cohesion", *flags, "--out", tmp_path)
    best = min(float(row["dev_mse_cohesion"]) for row in read_rows(tmp_path / "history.csv"))
    scores = Scorer.load(tmp_path / "scorer.h5").score(column(TEST, "text"))["cohesion"]
    assert ((scores - pd.read_csv(TEST)["cohesion"]) ** 2).mean() == pytest.approx(best)


def test_a_tuned_head_is_solved_again_and_so_loses_any_drift(pretrained, tmp_path, monkeypatch):
    def drifted(task, schedule, run):
        bias = task.model.get_layer("scores").bias
        bias.assign(bias + 0.1)
        return {"epoch": 1}

    monkeypatch.setattr("nea_disco.training.scorer_trainer.fit", drifted)
    flags = "--score", "content", "--scale", "0:9:0.5", "--order-traits", "none", "--encoder", pretrained.encoder
    succeed("train-scorer", TRAIN, *flags, "--dev", TEST, "--out", tmp_path)
    scores = Scorer.load(tmp_path / "scorer.h5").score(column(TRAIN, "text"))["content"]
    assert scores.mean() == pytest.approx(pd.read_csv(TRAIN)["content"].mean(), abs=1e-3)


def test_test_scores_do_not_shape_the_scorers_scale(tmp_path):
    test = write_rows(tmp_path / "t.csv", [{"text": "Fine.", "cohesion": 7}])
    data, split = read_scored(ScorerJob(TRAIN, Rubric([Trait("cohesion")]), test=test), System(), STRICT, seed=0)
    assert (split.scales.by_trait["cohesion"][""], data.scales.by_trait["cohesion"][""]) == (
        Scale(1, 5, 0.5),
        Scale(1, 7, 0.5),
    )
    assert sorted([*split.train, *split.dev, *split.test]) == list(range(33))


def test_score_command(trained, scorer, tmp_path):
    rows = read_rows(TEST)
    rows[0] |= {"essay_id": "=cmd()", "text": "Too short."}
    rows[1] |= {"essay_id": "007"}
    command = ["score", write_rows(tmp_path / "in.csv", rows), "--model", trained.model, "--keep", "cohesion,prompt"]
    printed = list(csv.DictReader(io.StringIO(succeed(*command).out)))
    assert list(printed[0]) == ["essay_id", *TRAITS, "flags", "cohesion_input", "prompt"]
    assert [row["essay_id"] for row in printed[:2]] == ["'=cmd()", "007"]
    assert "short" in printed[0]["flags"]
    assert [row["cohesion_input"] for row in printed] == column(TEST, "cohesion")
    expected = scorer.score([row["text"] for row in rows], PROMPTS)["content"]
    assert [float(row["content"]) for row in printed] == list(expected)
    assert succeed(*command, "--out", tmp_path / "new/out.csv").out == ""
    assert read_rows(tmp_path / "new/out.csv") == printed


def test_encode_command(pretrained, tmp_path):
    for name in ("v.npy", "v.csv"):
        succeed("encode", TEST, "--encoder", pretrained.encoder, "--out", tmp_path / name)
    vectors = Encoder.load(pretrained.encoder).encode(TEXTS)
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), vectors)
    table = pd.read_csv(tmp_path / "v.csv", index_col="essay_id")
    assert list(table.index) == column(TEST, "essay_id")
    np.testing.assert_array_equal(table.to_numpy(np.float32), vectors)


def test_the_api_takes_series_generators_and_nothing(pretrained, scorer):
    assert list(scorer.score(pd.Series(TEXTS[:2], index=[7, 3]), iter(PROMPTS[:2])).index) == [7, 3]
    assert list(scorer.score([], []).columns) == [*TRAITS, "flags"]
    encoder = Encoder.load(pretrained.encoder)
    assert (encoder.encode([]).shape, encoder.token_ids([]).shape) == ((0, encoder.size), (0, 0))


@pytest.mark.parametrize(
    ("texts", "prompts", "message"),
    [
        ("One essay.", "Why?", "must be a list of strings"),
        ({"text": ["Hi."]}, "Why?", "Received: dict"),
        (["Hi.", 7], "Why?", r"texts\[1\] must be a string"),
        (["Hi.", "Bye."], ["Why?", " "], r"prompts\[1\]: the text is empty"),
        (["Hi."], None, "trained with prompts"),
        (["Hi."], ["A?", "B?"], "2 prompts for 1 texts"),
    ],
)
def test_bad_arguments(scorer, texts, prompts, message):
    with pytest.raises(NeaDiscoError, match=message):
        scorer.score(texts, prompts)


def test_a_scorer_with_prompts_asks_for_them(trained, tmp_path):
    result = run("score", write_rows(tmp_path / "in.csv", [{"text": "Hi."}]), "--model", trained.model)
    assert (result.status, result.out) == (1, "")
    assert "was trained with prompts" in result.err
