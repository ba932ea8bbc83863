import json
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import ROOT, TEST, TRAIN, column, corpus_of, read_rows, run, succeed, write_rows
from pages import MARKUP, opened
from scipy.stats import spearmanr
from selenium.webdriver.common.by import By
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV, RidgeCV
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from nea_disco import Encoder, Scorer, read_essays
from nea_disco.config import KINDS, EncoderConfig, PretrainConfig
from nea_disco.data import corruptions as in_training
from nea_disco.data.pieces import PieceFinder
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.evaluation.probes.contents import (
    cross_fitted,
    neighbour_figures,
    order_log_odds,
    probe_figures,
    with_random_bilstm,
)
from nea_disco.evaluation.probes.corruptions import Pieced, corrupted
from nea_disco.evaluation.probes.linear import FREEDOM, PENALTIES, Components, logistic, ridge
from nea_disco.inference import load_encoder, untrained
from nea_disco.scoring.attacks.table import Group, attacks_in
from nea_disco.text.indicators import built_in_indicators


def probed(folder, *argv):
    result = succeed("probe", *argv, "--out", folder)
    return SimpleNamespace(folder=folder, result=result, **json.loads((folder / "metrics.json").read_text()))


@pytest.fixture(scope="module")
def of_scorer(trained, tmp_path_factory):
    ratings = "--ratings", TRAIN, "--rating-column", "content"
    return probed(tmp_path_factory.mktemp("probe"), TRAIN, "--model", trained.model, *ratings)


@pytest.fixture(scope="module")
def of_encoder(pretrained, tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("probe"), read_rows(TRAIN)
    rows[0] |= {"essay_id": MARKUP, "text": f"{MARKUP} {rows[0]['text']}"}
    rows[1] |= {"essay_id": "=1+1", "cohesion": ""}
    rows[2] |= {"text": ""}
    rows = [row | {"prompt": f"<b>$x^$ {row['prompt']}"} for row in rows]
    flags = "--encoder", pretrained.encoder, "--score", "cohesion", "--skip-bad-rows"
    return probed(folder / "out", write_rows(folder / "in.csv", rows), *flags)


def test_an_attacks_figures_are_those_of_scoring_the_attacked_essays(of_scorer, trained):
    table, scorer = read_essays(TRAIN), Scorer.load(trained.model)
    table = table[table["text"].str.count("\n\n") >= 2]
    twice = scorer.score(table["text"] + "\n\n" + table["text"], table["prompt"])
    moves = twice["content"] - scorer.score(table["text"], table["prompt"])["content"]
    (row,) = [
        row for row in of_scorer.tricks["changes"] if (row["output"], row["trick"]) == ("content", "pasted twice")
    ]
    assert (row["essays"], row["flagged"]) == (len(table), 1)
    assert (row["mean_change"], row["lower"]) == pytest.approx((moves.mean(), np.mean(moves < -1e-5)), abs=1e-5)
    assert twice["flags"].str.contains("repeated").all()


def test_attacks_are_reported_by_whether_training_saw_them(of_scorer):
    groups = {row["trick"]: row["group"] for row in of_scorer.tricks["changes"]}
    assert {name for name, group in groups.items() if group == "in training"} == set(attacks_in(Group.IN_TRAINING))
    assert {name for name, group in groups.items() if group == "held out"} == {
        *attacks_in(Group.HELD_OUT),
        "foreign paragraph on the same prompt",
    }
    assert {row["same"] for row in of_scorer.tricks["changes"] if row["group"] == "formatting"} == {1}
    assert of_scorer.order_traits == ["cohesion"]


def test_each_corruption_stands_beside_its_baselines(of_scorer, of_encoder):
    systems = ["linear probe", "untrained encoder", "shape only"]
    for found, own in ((of_scorer, systems), (of_encoder, ["own head", *systems])):
        # Few of the sample's essays have two clauses to swap.
        kinds = [kind for kind in KINDS if kind != "clause" or found is of_scorer]
        assert [(row["corruption"], row["system"]) for row in found.order] == [(a, b) for a in kinds for b in own]
    blind = {(row["corruption"], row["system"]): row for row in of_scorer.order}["clause", "shape only"]
    assert (blind["pairwise"], blind["single"]) == (0.5, 0.5)


def test_agreement_with_ratings_is_scipys(of_scorer, trained):
    table = read_essays(TRAIN)
    scores = Scorer.load(trained.model).score(table["text"], table["prompt"].value_counts(sort=False).idxmax())
    found = {row["system"]: row["spearman"] for row in of_scorer.ratings["systems"]}
    assert found["own output: cohesion"] == pytest.approx(
        spearmanr(scores["cohesion"], table["content"].astype(float))[0]
    )
    assert {"linear probe", "untrained encoder", "number of words"} < set(found)


def test_neighbours_and_the_map_are_scikit_learns(of_encoder, pretrained):
    table = read_essays(of_encoder.folder.parent / "in.csv").query("text != ''")
    vectors = scale(Encoder.load(pretrained.encoder).encode(table["text"]).astype(float))
    nearest = (cosine_similarity(vectors) - 9 * np.eye(len(table))).argmax(axis=1)
    assert [row["neighbour"] for row in of_encoder.map] == table["essay_id"].iloc[nearest].tolist()
    left, strengths, _ = np.linalg.svd(vectors, full_matrices=False)
    places = [(abs(row["x"]), abs(row["y"])) for row in of_encoder.map]
    np.testing.assert_allclose(places, np.abs(left[:, :2] * strengths[:2]), atol=1e-2)


def test_an_essay_without_a_score_is_probed_in_every_other_way(of_encoder, of_scorer):
    counts = {row["target"]: row["essays"] for row in of_encoder.probes}
    assert counts == {"score: cohesion": 30, "log of words": 31, "log of paragraphs": 31, "prompt": 31}
    assert of_encoder.left_out == 1
    assert [row["target"] for row in of_scorer.probes][:2] == ["score: cohesion", "score: content"]


def test_probes_find_what_is_there_and_nothing_that_is_not():
    rng = np.random.default_rng(0)
    holding, noise = rng.normal(size=(2, 300, 40))
    facts = {"number": holding[:, 0] * 2 + 1, "label": np.where(holding[:, 1] > 0.5, "a", "b"), "same": np.ones(300)}
    number, label = probe_figures({"holding": holding, "noise": noise}, facts)
    assert (number["holding"], number["noise"]) == pytest.approx((1, 0), abs=0.03)
    assert label["holding"] > 0.85 > label["noise"] == pytest.approx(label["chance"], abs=0.05)
    originals, negatives = order_log_odds(holding, noise).T
    assert np.mean(originals > negatives) == pytest.approx(0.5, abs=0.08)
    (row,) = neighbour_figures(np.arange(12) ^ 1, {"label": np.array(list("aaaaabbbbbbb"))})
    assert (row["neighbours"], row["chance"]) == pytest.approx((10 / 12, (5 * 4 + 7 * 6) / (12 * 11)))


@pytest.mark.parametrize("rows", [12, 90])
def test_the_linear_probes_are_scikit_learns(rows):
    rng = np.random.default_rng(rows)
    known, asked = rng.normal(size=(2, rows, 30)) * np.arange(30)
    numbers = known[:, 3] + known[:, 5] + rng.normal(size=rows) * 3
    labels = np.digitize(numbers, np.quantile(numbers, [0.4, 0.7]))
    components = Components.of(known, asked)

    def fitted(model, targets):
        return make_pipeline(StandardScaler(), model).fit(known, targets)

    expected = fitted(RidgeCV(PENALTIES), numbers).predict(asked)
    np.testing.assert_allclose(ridge(components, numbers[:, None])[:, 0], expected, atol=1e-6)
    expected = fitted(RidgeClassifierCV(PENALTIES), labels).predict(asked)
    assert ridge(components, labels[:, None] == np.arange(3)).argmax(axis=1).tolist() == expected.tolist()
    expected = fitted(LogisticRegression(C=FREEDOM, tol=1e-10), labels > 0).decision_function(asked)
    np.testing.assert_allclose(logistic(components, labels > 0), expected, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_each_corruption_gives_what_pre_trainings_does_and_as_often(kind):
    texts = [
        "However, we ran home because it was late.\n\nGo. Go.\n\nWe sat down although we stood up. It is, however.",
        "So one.\n\nThen two, for example.\n\nThree.\n\nBut four.\n\nFive.",
    ]
    texts = texts if kind.startswith("paragraph-") else texts[:1]
    corpus = corpus_of(texts)
    tokenizer = new_tokenizer(corpus, EncoderConfig(min_count=1, min_essays=1), True, built_in_indicators().openers)
    config = PretrainConfig(shuffles=(kind,))
    pieces = PieceFinder(tokenizer, built_in_indicators(), config.swap_by_sense).pieces(corpus, KINDS[kind].unit)
    essays = [Pieced(corpus.ids(tokenizer)[at], pieces[at]) for at in range(len(texts))]
    recased, rng, draws = tokenizer.recased_ids(), np.random.default_rng(0), 2000

    def batch_of(essay):
        rows = essay.ids, np.pad(essay.pieces, ((0, 1), (0, 0)))
        return in_training.Pieced(*(np.repeat(own[None], draws, axis=0).astype(np.int64) for own in rows))

    (move,) = config.moves
    for essay, donor in zip(essays, essays[::-1], strict=True):
        ours = Counter(tuple(corrupted(essay, move, donor=donor, recased=recased, rng=rng)) for _ in range(draws))
        rows, _ = in_training.corrupted(
            batch_of(essay), np.arange(draws), np.full(draws, move), recased, batch_of(donor)
        )
        theirs = Counter(tuple(row[row > 0]) for row in rows.numpy())
        assert set(ours) == set(theirs)
        assert max(abs(ours[ids] - theirs[ids]) for ids in ours) < 0.05 * draws


def test_the_untrained_encoder_is_initialised_as_keras_does_it(pretrained):
    model = load_encoder(pretrained.encoder).model
    ours, keras = (make(model, 0).model.encoder["bilstm"] for make in (with_random_bilstm, untrained))
    for (kernel, recurrent_kernel, bias), expected in ((ours[:3], keras[:3]), (ours[3:], keras[3:])):
        assert (kernel.std(), abs(kernel).max()) == pytest.approx((expected[0].std(), abs(expected[0]).max()), rel=0.1)
        np.testing.assert_allclose(recurrent_kernel @ recurrent_kernel.T, expected[1] @ expected[1].T, atol=1e-5)
        np.testing.assert_array_equal(bias, expected[2])


def test_probing_loads_no_tensorflow(trained, tmp_path):
    argv = ["probe", str(TRAIN), "--model", str(trained.model), "--most-essays", "10", "--out", str(tmp_path)]
    program = f"import sys; from nea_disco.cli.main import main; sys.exit(main({argv}) or 'tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True, capture_output=True)


def test_cross_fitting_answers_each_row_in_its_place_without_it():
    assert cross_fitted(23, lambda known, asked: asked + 100 * np.isin(asked, known)).tolist() == list(range(23))


def test_the_page_shows_users_text_as_text(browser, of_encoder, tmp_path):
    headings = opened(browser, of_encoder.folder / "report.html", tmp_path)
    assert headings[:6] == ["In short", "Tricks", "Corruptions", "What the vectors hold", "Nearest neighbours", "Map"]
    assert browser.find_element(By.CSS_SELECTOR, "#examples td").text == MARKUP
    assert column(TRAIN, "text")[0][:60] not in (of_encoder.folder / "report.html").read_text()
    assert len(browser.find_elements(By.TAG_NAME, "img")) == 5
    assert column(of_encoder.folder / "report-tables/map.csv", "essay_id")[1] == "'=1+1"


def test_texts_that_nothing_can_be_done_with_give_a_report_all_the_same(pretrained, tmp_path):
    table = write_rows(tmp_path / "in.csv", [{"text": "Same."}] * 14)
    found = probed(tmp_path / "out", table, "--encoder", pretrained.encoder, "--most-essays", 12)
    assert (found.essays, found.essays_read, found.order, found.probes) == (12, 14, [], [])
    assert found.planted["weakest_link"]["found"] is None
    assert "12 of the 14" in found.result.err


def test_bad_requests_are_refused(pretrained, trained, tmp_path):
    def error(essays, *flags, out=tmp_path / "out"):
        result = run("probe", essays, *flags, "--out", out)
        assert result.status == 1
        return result.err

    encoder = "--encoder", pretrained.encoder
    assert "8 essays are too few" in error(TEST, *encoder)
    assert "Give a scorer.h5" in error(TRAIN, "--model", pretrained.encoder)
    assert "--rating-column" in error(TRAIN, *encoder, "--ratings", TRAIN)
    assert "whose report would be lost" in error(TRAIN, *encoder, out=trained.folder)
    bare = write_rows(tmp_path / "bare.csv", [{"text": text} for text in column(TRAIN, "text")])
    assert "trained with prompts" in error(bare, "--model", trained.model)
    assert not (tmp_path / "out").exists()
