"""The steps from the average score to an essay's."""

import csv
import io
from dataclasses import replace
from itertools import permutations

import lxml.html
import numpy as np
import pytest
from conftest import ROOT, TEST, TRAIN, column, read_rows, run, succeed, write_rows
from roberta import write_tiny_roberta

from nea_disco.config import SCORE_TYPES
from nea_disco.evaluation.probes.attribution import attribution, shapley_values
from nea_disco.evaluation.probes.background import ROWS
from nea_disco.features.blocks import extract
from nea_disco.inference import load_scorer
from nea_disco.model_file.spec import Term, TermKind
from nea_disco.pretrained import ARGUMENT
from nea_disco.scoring.attacks.text import WORDS
from nea_disco.scoring.head import head_output
from nea_disco.scoring.predictor import Context, ScorerPredictor, score_rows
from nea_disco.text.document import Document

TEXT, PROMPT = column(TEST, "text")[0], column(TEST, "prompt")[0]
BREAD = "Explain how to bake a loaf of sourdough bread, from feeding the starter to taking it out of the oven."
RELEASED = [
    path for path in sorted(ROOT.glob("tests/released/*/*.h5")) if path.stem not in ("encoder", "tagger", "nea")
]


def explained(scorer, text, prompt=PROMPT, score_type="raw"):
    """Once its steps are known to add up to the score that was issued."""
    context = Context(prompt, scorer.spec.scales.groups[0])
    (issued,) = scorer.predict([Document(text)], [context], score_type)
    found = attribution(scorer, issued, context, score_type)
    scores = [issued.scores[trait] for trait in found.traits]
    np.testing.assert_allclose(found.average + sum(step.points for step in found.steps), scores, rtol=0, atol=1e-9)
    shown = found.rounded(2)
    np.testing.assert_allclose(shown.average + sum(step.points for step in shown.steps), shown.score, atol=1e-9)
    assert [f"{score:.2f}" for score in shown.score] == [f"{score:.2f}" for score in scores]
    return found, issued


def points_of(found):
    return {step.name: step.points for step in found.steps}


@pytest.fixture(scope="module")
def scorer(trained):
    return load_scorer(trained.model)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_steps_add_up_under_every_released_kind_of_head(path):
    scorer = load_scorer(path)
    found, _ = explained(scorer, TEXT, BREAD, "scaled-rounded")
    assert set(scorer.spec.blocks) - {"prompt", "irrelevance"} <= set(points_of(found))
    assert found.is_against_sample == (path.stem in ("paper", "mesgar"))
    # They were all trained on the sample.
    contexts = [Context(prompt, scorer.spec.scales.groups[0]) for prompt in column(TRAIN, "prompt")]
    scores = score_rows(scorer.predict(list(map(Document, column(TRAIN, "text"))), contexts))
    assert np.all(np.abs(found.average - scores.mean(axis=0)) < 0.05 + 0.4 * scores.std(axis=0))


def test_the_steps_add_up_with_a_language_model(tmp_path, pretrained):
    flags = "--encoder", pretrained.encoder, "--freeze-encoder", "--order-traits", "none"
    roberta = write_tiny_roberta(tmp_path / "tiny")
    succeed("train-scorer", TRAIN, "--score", "content", *flags, "--language-model", roberta, "--out", tmp_path / "run")
    found, _ = explained(load_scorer(tmp_path / "run/scorer.h5"), TEXT)
    assert points_of(found)["language_model"].all()


@pytest.mark.parametrize("score_type", SCORE_TYPES)
def test_scaling_and_rounding_are_steps_of_the_types_that_have_them(scorer, score_type):
    steps = points_of(explained(scorer, TEXT, score_type=score_type)[0])
    assert ("scaling" in steps, "rounding" in steps) == ("scaled" in score_type, "rounded" in score_type)


def test_the_deduction_is_the_one_that_is_reported():
    found, issued = explained(load_scorer(ROOT / "tests/released/2/default.h5"), TEXT, BREAD)
    assert (-points_of(found)["deduction"]).tolist() == pytest.approx(list(issued.deductions.values()))


def test_a_score_beyond_the_scale_is_clipped_in_a_step_of_its_own(scorer):
    lifted = scorer.model.with_terms([(Term("lift", TermKind.CONSTANT), [np.array([3, 0])])])
    found, issued = explained(ScorerPredictor(replace(lifted, spec=replace(lifted.spec, ranges={}))), TEXT)
    assert (issued.scores["cohesion"], points_of(found)["clipping"][1]) == (5, pytest.approx(0, abs=1e-9))
    assert points_of(found)["clipping"][0] < -8


def test_what_stock_sentences_would_have_gained_is_taken_back_in_a_step():
    stock = " ".join(WORDS["stock_middles"][:5]).format(topic="phones")
    found, _ = explained(load_scorer(ARGUMENT), f"Phones distract us in class, because they ring.\n\n{stock}")
    assert points_of(found)["stock"].min() < 0


def test_a_linear_terms_part_is_its_weight_times_the_distance_from_the_training_mean(scorer):
    (term,) = (term for term in scorer.spec.terms if term.name == "length")
    constant = Term("half", TermKind.CONSTANT), [np.full(2, 0.5)]
    model = replace(scorer.model, spec=replace(scorer.spec, terms=(term,), ranges={})).with_terms([constant])
    centre, kernel = model.weights_of(term)
    length = extract(scorer.run_model([Document(TEXT)], [Context(PROMPT)])[0], ["length"])["length"]
    found, _ = explained(ScorerPredictor(model), TEXT)
    np.testing.assert_allclose(points_of(found)["length"], (length[0] - centre) @ kernel * [4, 10], atol=1e-6)
    np.testing.assert_allclose(found.average, [3, 5])


def test_the_sampled_parts_of_a_curved_head_are_near_the_exact_shapley_values(scorer):
    names = ["length", "misspellings", "variances"]
    rng = np.random.default_rng(0)
    weights = [np.zeros(3), np.ones(3), rng.normal(size=(8, 3)), rng.normal(size=(8, 2))]
    headless = replace(scorer.model, spec=replace(scorer.spec, terms=()))
    model = headless.with_terms([(Term("rbf", TermKind.RBF, tuple(names)), weights)])
    essay, usual = ({name: rng.normal(size=(1, 1)) for name in names} for _ in range(2))

    def output(own):
        return head_output(model, usual | {name: essay[name] for name in own}).scores[0]

    background = {name: np.repeat(row, ROWS, axis=0) for name, row in usual.items()}
    _, parts = shapley_values(model, essay, background, known_averages=np.full(2, np.nan))
    for name in names:
        before = [order[: order.index(name)] for order in permutations(names)]
        gains = np.array([output([*others, name]) - output(others) for others in before])
        assert np.all(np.abs(parts[name] - gains.mean(axis=0)) < 0.15 * gains.std(axis=0))


@pytest.mark.parametrize("score_type", ["raw", "scaled-rounded"])
def test_the_page_shows_what_score_issued(trained, score_type, tmp_path):
    flags = "--model", trained.model, "--score-type", score_type
    issued = list(csv.DictReader(io.StringIO(succeed("score", TEST, *flags, "--details").out)))[2]
    said = succeed("explain", TEST, "--id", issued["essay_id"], *flags, "--out", tmp_path).out
    page = lxml.html.parse(tmp_path / "explanation.html").getroot()
    scores = [f"{float(issued[trait]):.2f}" for trait in ("cohesion", "content")]
    assert page.xpath("//*[@id='scores']//b/text()") == scores
    assert page.find_class("grade")[1].text == f"Grade: {float(issued['content_rounded']):g}"
    assert all(issued["model"] in text for text in (said, page.get_element_by_id("issued").text_content()))
    *rows, last = (row.xpath("td/text()") for row in page.xpath("//*[@id='parts']//tbody/tr"))
    assert [f"{total:.2f}" for total in np.array(rows, float).sum(axis=0)] == last == scores


def test_each_prompts_scale_has_its_own_average_and_an_unknown_one_is_refused(pretrained, tmp_path):
    rows = [{"text": row["text"], "mark": float(row["cohesion"]), "set": "a"} for row in read_rows(TRAIN)]
    rows[::2] = [row | {"mark": 10 * row["mark"], "set": "b"} for row in rows[::2]]
    flags = "--score", "mark", "--scale-by", "set", "--encoder", pretrained.encoder, "--freeze-encoder"
    succeed("train-scorer", write_rows(tmp_path / "in.csv", rows), *flags, "--out", tmp_path / "run")
    (tmp_path / "essay.txt").write_text(TEXT)
    command = "explain", tmp_path / "essay.txt", "--model", tmp_path / "run/scorer.h5", "--out", tmp_path
    for group, low, high in (("a", 2, 4), ("b", 20, 40)):
        said = succeed(*command, "--prompt-id", group).out
        assert low < float(said.partition("Average score")[2].split()[0]) < high
    refusal = run(*command, "--prompt-id", "c").err
    assert 'no scale for set "c", so there is no score to explain.' in refusal
    assert "--prompt-id: a, b." in refusal
