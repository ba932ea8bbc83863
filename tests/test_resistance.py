"""What the attacks teach a scorer."""

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, TRAIN, column, needs_data, read_rows, run, succeed, write_rows

from nea_disco import EssayRegressor, Scorer
from nea_disco.config import SCORER_PRESETS, ScorerConfig
from nea_disco.model_file.reading import read_model
from nea_disco.scoring.attacks import table
from nea_disco.scoring.attacks.table import ATTACKS, Group, Originals, attacked, attacks_in
from nea_disco.scoring.fitting import copies
from nea_disco.scoring.fitting.start import order_traits
from nea_disco.text.document import Document

TEXTS = column(TRAIN, "text")
SCORES = np.array(column(TRAIN, "cohesion"), float)
PADDING = [
    name
    for name in (*attacks_in(Group.IN_TRAINING), *attacks_in(Group.HELD_OUT))
    if not any(word in name for word in ("shuffled", "reversed", "moved"))
]


@pytest.mark.parametrize(
    ("given", "traits", "expected"),
    [
        (None, ["overall"], ["overall"]),
        (None, ["Cohesion", "syntax", "coherence_1", "Organisation"], ["Cohesion", "coherence_1", "Organisation"]),
        (None, ["grammar", "content"], []),
        (("CONTENT",), ["cohesion", "content"], ["content"]),
        ((), ["cohesion"], []),
    ],
)
def test_which_traits_are_order_traits(given, traits, expected):
    assert list(order_traits(ScorerConfig(order_traits=given), traits)) == expected


def test_the_published_recipes_have_no_order_traits():
    assert {name for name, recipe in SCORER_PRESETS.items() if order_traits(recipe, ["cohesion"])} == {"default"}


def changes(predict, attack, texts, foreign=()):
    """A row for each essay that the attack changes, and a column a trait."""
    parsed = [Document(text).sentence_texts() for text in texts]
    found = attacked(attack, Originals(parsed, foreign=foreign), seed=1)
    return np.asarray(predict(list(found.values()))) - np.asarray(predict([texts[at] for at in found]))


@needs_data
@pytest.mark.parametrize(("model", "corpus"), [(None, "ellipse/train"), ("argument", "persuade/essays")])
def test_no_kind_of_padding_gains_on_any_trait_of_a_shipped_scorer(model, corpus):
    scorer = Scorer.load(model)
    texts = pd.read_csv(DATA / f"{corpus}.csv.gz", nrows=2000)["text"].sample(30, random_state=0).tolist()
    others = pd.read_csv(DATA / "asap/persuasive_traits.csv.gz", nrows=30)["text"]
    foreign = [Document(text).sentence_texts() for text in others]
    real = scorer.score(texts)[list(scorer.traits)]
    parsed = [Document(text).sentence_texts() for text in texts]
    gains = {}
    # Only the scorers of argument are guarded against stock sentences.
    for attack in (name for name in PADDING if model == "argument" or not name.startswith("stock")):
        found = attacked(attack, Originals(parsed, foreign=() if attack.startswith("unrelated") else foreign), seed=1)
        after = scorer.score(list(found.values()))[list(scorer.traits)]
        gains[attack] = (after.mean() - real.iloc[list(found)].mean()).max()
    assert {attack: gain for attack, gain in gains.items() if gain > 0.08} == {}


def test_attacks_teach_what_the_marks_do_not():
    # By these marks, nothing but length counts.
    lengths = np.array([len(text.split()) for text in TEXTS])
    marks = 1 + 4 * (lengths - lengths.min()) / np.ptp(lengths)
    plain, taught = (EssayRegressor(order_traits=traits).fit(TEXTS, marks) for traits in ("none", None))
    for attack in ("unrelated essay appended", "foreign essay put first", "pasted twice with edits"):
        assert changes(taught.predict, attack, TEXTS).mean() < changes(plain.predict, attack, TEXTS).mean() - 0.2


def test_only_an_order_trait_learns_to_fall_under_a_shuffle():
    marks = pd.DataFrame({"first": SCORES, "second": SCORES})
    regressor = EssayRegressor(order_traits="second").fit(TEXTS, marks)
    first, second = changes(regressor.predict, "paragraphs shuffled", TEXTS).mean(axis=0)
    assert second < first - 0.003


def test_held_out_attacks_never_become_rows(pretrained, monkeypatch):
    made = set()

    def noting(name, originals, seed):
        made.add(name)
        return table.attacked(name, originals, seed)

    monkeypatch.setattr(copies, "attacked", noting)
    EssayRegressor(pretrained.encoder).fit(TEXTS, SCORES)
    assert made == set(attacks_in(Group.IN_TRAINING))
    assert not any(ATTACKS[name].target for name in attacks_in(Group.HELD_OUT))


def test_a_published_head_is_kept_when_it_is_asked_to_resist(tmp_path):
    command = "train-scorer", TRAIN, "--score", "cohesion", "--preset", "paper", "--epochs", 1
    succeed(*command, "--out", tmp_path / "plain")
    succeed(*command, "--order-traits", "cohesion", "--out", tmp_path / "taught")
    plain, taught = (read_model(tmp_path / name / "scorer.h5", "scorer") for name in ("plain", "taught"))
    (head,) = plain.spec.terms
    np.testing.assert_equal(taught.weights_of(head), plain.weights_of(head))
    scorer = Scorer.load(tmp_path / "taught/scorer.h5")
    assert changes(lambda texts: scorer.score(texts)["cohesion"], "pasted twice", TEXTS).mean() < -0.05


def test_a_trait_that_is_not_scored_is_refused_before_any_training(tmp_path):
    for command in ("train-scorer", "crossval"):
        result = run(command, TRAIN, "--score", "content", "--order-traits", "cohesion", "--out", tmp_path / "out")
        assert result.status == 1
        assert "Choose from: content; or none" in result.err
        assert not (tmp_path / "out/settings.json").exists()


def test_a_scorer_of_few_essays_says_that_it_resists_little(pretrained, tmp_path):
    few = write_rows(tmp_path / "few.csv", read_rows(TRAIN)[:12])
    flags = "--score", "cohesion", "--encoder", pretrained.encoder
    assert "some padding may still gain" in succeed("train-scorer", few, *flags, "--out", tmp_path / "out").err
