from dataclasses import replace

import numpy as np
import pytest

from nea_disco.backend import keras, tf
from nea_disco.config import PRETRAIN_PRESETS, SCORER_PRESETS
from nea_disco.io.labels.scales import Scale, Scales
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.models.coherence import pretraining_model
from nea_disco.models.encoder import TextEncoder, encoder_network
from nea_disco.models.inference import outputs
from nea_disco.models.layers import ErrorRates, VarianceOverTime
from nea_disco.models.recurrent import set_dropout
from nea_disco.models.scorer import above_encoder, scorer_model
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.text.tokenizer import RESERVED, Tokenizer
from nea_disco.training.coherence import pretraining_losses

IDS = np.array([[3, 4, 5, 6, 7], [5, 3, 0, 0, 0], [4, 0, 0, 0, 0]], np.int32)


def tiny_encoder():
    keras.utils.set_random_seed(0)
    network = encoder_network(np.random.default_rng(0).normal(size=(8, 4)).astype(np.float32), units=3)
    return TextEncoder(network, Tokenizer((*RESERVED, *"abcde"), False, True))


def tiny_scorer(preset, functions=False, prompt=False, encoder=None):
    recipe = SCORER_PRESETS[preset]
    scales = Scales({"a": {"": Scale(0, 1, 1)}})
    spec = ScorerSpec(scales, branches=recipe.branches, pfe_rules=default_rules() if functions else None)
    spec = replace(spec, prompt_branch=prompt)
    given = {} if recipe.trained_head else {"length": 2}
    ours = () if recipe.trained_head else ("variances", "error_rates", "length")
    spec = replace(spec, blocks=("mean_over_time", *ours, *spec.branch_features))
    return scorer_model((encoder or tiny_encoder()).network, spec, recipe.trained_head, given), spec


def test_dropout_follows_the_essays_seed_and_only_in_training():
    encoder = tiny_encoder()
    set_dropout(encoder.network.layers, 0.5)

    def vectors(rows, seeds, training):
        return outputs(encoder.network, {"tokens": IDS[rows], "seeds": np.array(seeds)}, training)["vector"].numpy()

    together = vectors([0, 1, 0], [7, 8, 9], True)
    np.testing.assert_allclose(together[1:2], vectors([1], [8], True), atol=1e-6)
    assert not np.allclose(together[0], together[2])
    np.testing.assert_array_equal(vectors([0], [7], False), vectors([0], [9], False))


def test_both_heads_stand_on_the_same_encoder():
    encoder = tiny_encoder()
    coherence = pretraining_model(encoder.network, PRETRAIN_PRESETS["default"])
    scorer, _ = tiny_scorer("paper", encoder=encoder)
    assert coherence.get_layer("encoder") is scorer.get_layer("encoder") is encoder.network
    inputs = {"tokens": IDS}
    kernel, bias = coherence.get_layer("coherence").get_weights()
    logits = 10 * (encoder.network(inputs)["vector"].numpy() @ kernel + bias)
    np.testing.assert_allclose(coherence(inputs)["intact"], 1 / (1 + np.exp(-logits)), atol=1e-6)


@pytest.mark.parametrize("preset", SCORER_PRESETS)
def test_branches_change_the_score_and_padding_does_not(preset):
    model, _ = tiny_scorer(preset, functions=True, prompt=True)

    def score(**changes):
        rows = {
            "tokens": [3, 4, 5],
            "paragraph_functions": [1, 2, 3],
            "prompt_tokens": [6, 7],
            "length": [1.0, 1.0],
        } | changes
        rows |= {"sentences": [[0, 1], [1, 1], [2, 1]]}
        return float(model({name: np.array([rows[name]]) for name in model.input})["scores"][0, 0])

    base = score()
    assert score(tokens=[3, 4, 5, 0], paragraph_functions=[1, 2, 3, 0, 0], prompt_tokens=[6, 7, 0]) == pytest.approx(
        base, abs=1e-6
    )
    assert abs(score(paragraph_functions=[1, 4, 3]) - base) > 1e-5
    assert abs(score(prompt_tokens=[5, 7]) - base) > 1e-5


def test_pair_losses_by_hand():
    def real_then_padding(*values):
        return tf.constant([[values, [9.0] * len(values)]] * 4)

    pairs = {"differs": tf.constant([True, False]), "tokens": tf.constant([[5, 0]] * 4)}
    pairs |= {"errors": tf.constant([[2, 0]] * 4), "position": tf.ones((4, 2, 2)), "style": tf.ones((4, 2))}
    predicted = {
        "logit": tf.constant([[2.0], [1.0], [-1.0], [1.0]]),
        "errors": real_then_padding(-1.0, 1.0, -1.0, -1.0, -1.0, -1.0),
        "state_errors": real_then_padding(*[0.0] * 6),
        "position": real_then_padding(1.0, -1.0),
        "style": real_then_padding(1.0, 3.0),
    }
    classification = keras.losses.binary_crossentropy([1.0, 0.0], [2.0, -1.0], from_logits=True).numpy()
    assert pretraining_losses(predicted, pairs, PRETRAIN_PRESETS["paper"]).numpy() == pytest.approx([classification, 0])
    order = 0.03 * (np.log1p(np.exp(-3)) + classification / 4)
    words = 6 * np.log1p(np.exp(-1)) + 0.5 * 6 * np.log(2) + 0.1 * (0 + 4) / 2
    assert pretraining_losses(predicted, pairs, PRETRAIN_PRESETS["default"]).numpy() == pytest.approx(
        words + 0.3 * np.log1p(np.exp([1, -1])).mean() + np.array([order, 0])
    )


def test_variances_are_numpys_over_the_real_tokens():
    states = np.random.default_rng(0).uniform(-1, 1, (2, 5, 3, 4)).astype(np.float32)
    real = np.arange(5) < np.array([[5], [2], [1]])
    essays = [np.hstack(states[:, own, at]) for at, own in enumerate(real)]
    found = VarianceOverTime()(list(states * real.T[:, :, None]), real.astype(np.int32))
    np.testing.assert_allclose(found, [own.var(axis=0) for own in essays], atol=1e-6)


def test_error_rates_by_hand():
    chances = np.array([[[0.1, 0.5], [0.3, 0.1], [0.9, 0.9]]], np.float32)
    rates = ErrorRates()(np.log(chances / (1 - chances)), np.array([[7, 8, 0]]))
    odds = [21**-0.5, 1 / 3, 21**-0.5 / 3]
    np.testing.assert_allclose(np.exp(rates), [[0.2, 0.3, 0.5, *odds]], atol=2e-4)


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(("functions", "prompt"), [(False, False), (True, False), (False, True)])
def test_the_head_alone_gives_the_whole_scorers_scores(preset, functions, prompt):
    model, spec = tiny_scorer(preset, functions, prompt)
    ids = np.array([[3, 4, 1]], np.int32)
    batch = {
        "tokens": ids,
        "paragraph_functions": ids,
        "prompt_tokens": ids,
        "seeds": np.zeros(1, np.int64),
        "length": np.ones((1, 2)),
    }
    batch = {name: tf.constant(value) for name, value in batch.items()}
    whole = outputs(model, batch)
    np.testing.assert_array_equal(outputs(above_encoder(model, spec), batch | whole)["scores"], whole["scores"])


def test_error_rates_of_a_long_essay_are_the_same_to_the_bit_under_any_padding():
    logits = np.random.default_rng(0).normal(-4, 1, (3, 3000, 6)).astype(np.float32)
    ids = np.tile(np.arange(3000) < 1999, (3, 1)).astype(np.int32)
    rates = ErrorRates()(logits, ids).numpy()
    np.testing.assert_array_equal(ErrorRates()(logits[:1, :1999], ids[:1, :1999])[0], rates[0])
    np.testing.assert_allclose(rates[:, 7:13], logits[:, :1999].mean(axis=1, dtype=np.float64), rtol=6e-8)
