import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel

from nea_disco.backend import keras, tf
from nea_disco.config import PRETRAIN_PRESETS, SCORER_PRESETS, HeadConfig
from nea_disco.io.labels.scales import Scale, Scales
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.models.coherence import build_coherence_model
from nea_disco.models.encoder import TextEncoder, build_encoder
from nea_disco.models.inference import outputs
from nea_disco.models.layers import ErrorRates, VarianceOverTime
from nea_disco.models.recurrent import LSTMOptions, set_lstm_options
from nea_disco.models.scorer import above_encoder, build_scorer
from nea_disco.models.solved_layers import RBF
from nea_disco.scoring.ridge import ridge_solution
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.text.tokenizer import RESERVED, Tokenizer
from nea_disco.training.coherence import pretraining_losses

IDS = np.array([[3, 4, 5, 6, 7], [5, 3, 0, 0, 0], [4, 0, 0, 0, 0]], np.int32)
SEEDS = np.arange(3)


def tiny_encoder():
    keras.utils.set_random_seed(0)
    network = build_encoder(np.random.default_rng(0).normal(size=(8, 4)).astype(np.float32), units=3)
    return TextEncoder(network, Tokenizer((*RESERVED, *"abcde"), False, True))


def named(features, states):
    parts = zip(
        ("mean_over_time", "distinct_words", "prompt"), np.split(features, [states, states + 1], 1), strict=True
    )
    return {name: columns for name, columns in parts if columns.size}


def test_dropout_follows_the_essays_seed_and_only_in_training():
    encoder = tiny_encoder()
    set_lstm_options(encoder.network, LSTMOptions(dropout=0.5))

    def vectors(rows, seeds, training):
        return encoder.network({"tokens": IDS[rows], "seeds": np.array(seeds)}, training=training)["vector"].numpy()

    together = vectors([0, 1, 0], [7, 8, 9], True)
    np.testing.assert_allclose(together[1:2], vectors([1], [8], True), atol=1e-6)
    assert not np.allclose(together[0], together[2])
    np.testing.assert_array_equal(vectors([0], [7], False), vectors([0], [9], False))


def test_both_heads_stand_on_the_same_encoder():
    encoder = tiny_encoder()
    coherence = build_coherence_model(encoder.network, PRETRAIN_PRESETS["default"])
    scorer = build_scorer(
        encoder.network, ScorerSpec(Scales({"a": {"": Scale(0, 1, 1)}}), SCORER_PRESETS["paper"].head)
    )
    assert coherence.get_layer("encoder") is scorer.get_layer("encoder") is encoder.network
    inputs = {"tokens": IDS, "seeds": SEEDS}
    kernel, bias = coherence.get_layer("coherence").get_weights()
    logits = 10 * (encoder.network(inputs)["vector"].numpy() @ kernel + bias)
    np.testing.assert_allclose(coherence(inputs)["intact"], 1 / (1 + np.exp(-logits)), atol=1e-6)


@pytest.mark.parametrize("preset", SCORER_PRESETS)
def test_branches_change_the_score_and_padding_does_not(preset):
    spec = ScorerSpec(Scales({"a": {"": Scale(0, 1, 1)}}), SCORER_PRESETS[preset].head, default_rules(), True, True)
    model = build_scorer(tiny_encoder().network, spec)

    def score(**changes):
        rows = {
            "tokens": [3, 4, 5],
            "paragraph_functions": [1, 2, 3],
            "prompt_tokens": [6, 7],
            "seeds": 0,
            "distinct_words": [1.0],
        } | changes
        rows |= {"sentences": [[0, 1], [1, 1], [2, 1]], "word_buckets": [1, 2]}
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


def test_traits_that_share_a_signal_are_fitted_better_together_and_a_missing_score_parts_them():
    rng = np.random.default_rng(0)
    features, fresh = rng.normal(size=(2, 150, 31))
    rule = rng.normal(0, 0.3, (31, 1))
    targets = features @ rule + rng.normal(size=(150, 6))

    def solved(targets):
        return ridge_solution(named(features, 30), targets, HeadConfig(), seed=0)

    def scores(targets):
        kernel, bias = solved(targets).layers["scores"]
        return fresh @ kernel + bias

    apart = np.hstack([scores(own[:, None]) for own in targets.T])
    assert np.mean((scores(targets) - fresh @ rule) ** 2) < np.mean((apart - fresh @ rule) ** 2) / 2
    assert 0.9 < np.mean((solved(targets).left_out - targets) ** 2) < 1.15
    targets[0, 0] = np.nan
    np.testing.assert_allclose(scores(targets)[:, 1:], apart[:, 1:], atol=1e-9)
    np.testing.assert_array_equal(np.isnan(solved(targets).left_out), np.isnan(targets))


def test_the_ridge_start_recovers_a_linear_rule_and_is_calm_about_a_constant_branch():
    rng = np.random.default_rng(0)
    varying = rng.normal(3, [0.1, 0.2, 0.3, 0.4], (2000, 4))
    features = np.column_stack([varying, 0.5 + rng.normal(0, 1e-8, (2000, 2))])
    targets = varying @ rng.normal(size=(4, 2)) + rng.normal(0, 0.01, (2000, 2))
    kernel, bias = ridge_solution(named(features, 3), targets, HeadConfig(), seed=0).layers["scores"]
    np.testing.assert_allclose(
        features @ kernel + bias, LinearRegression().fit(varying, targets).predict(varying), atol=0.01
    )
    assert 0 < np.abs(kernel[4:]).min() <= np.abs(kernel[4:]).max() < 0.01


def test_rbf_features_find_a_curve_that_a_line_cannot_and_the_layer_repeats_it():
    features, fresh = np.split(np.random.default_rng(0).normal(5, 1, (10_000, 4)).astype(np.float32), [600])

    def truth(rows):
        return np.column_stack([np.abs(rows[:, 3] - 5), rows[:, 0]])

    targets = truth(features)
    targets[::7, 0] = np.nan
    layers, left_out = ridge_solution(named(features, 3), targets, HeadConfig(rbf_units=40), seed=0)
    (kernel, bias), radial = layers["scores"], layers["rbf"]
    layer = RBF(40, 2)
    layer.build((None, 4))
    layer.set_weights(radial)
    errors = np.mean((fresh @ kernel + bias + layer(fresh).numpy() - truth(fresh)) ** 2, axis=0)
    assert (errors < 0.1 * truth(fresh).var(axis=0)).all()
    assert np.nanmean((left_out - targets) ** 2, axis=0)[0] == pytest.approx(errors[0], rel=0.3)
    origin, gains, centres, weights = radial
    np.testing.assert_allclose(layer(fresh), rbf_kernel((fresh - origin) * gains, centres, 1) @ weights, atol=1e-4)


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(("functions", "prompt"), [(False, False), (True, False), (False, True)])
def test_the_head_alone_gives_the_whole_scorers_scores(preset, functions, prompt):
    scales, rules = Scales({"a": {"": Scale(0, 1, 1)}}), default_rules() if functions else None
    model = build_scorer(tiny_encoder().network, spec := ScorerSpec(scales, SCORER_PRESETS[preset].head, rules, prompt))
    ids = np.array([[3, 4, 1]], np.int32)
    batch = {
        "tokens": ids,
        "paragraph_functions": ids,
        "prompt_tokens": ids,
        "word_buckets": ids,
        "seeds": np.zeros(1, np.int64),
        "distinct_words": np.ones((1, 1)),
    }
    batch = {name: tf.constant(value) for name, value in batch.items()}
    whole = outputs(model, batch)
    np.testing.assert_array_equal(outputs(above_encoder(model, spec), batch | whole)["scores"], whole["scores"])


@pytest.mark.parametrize("name", ["scores", "adversarial_hidden", "adversarial_output"])
@pytest.mark.parametrize("batch", [1, 40])
def test_solved_layers_keep_the_small_difference_of_large_terms(name, batch):
    spec = ScorerSpec(Scales({"a": {"": Scale(0, 1, 1)}}), SCORER_PRESETS["default"].head, order_traits=("a",))
    layer, rng = build_scorer(tiny_encoder().network, spec).get_layer(name), np.random.default_rng(0)
    features = rng.normal(20, 0.001, (batch, layer.kernel.shape[0])).astype(np.float32)
    kernel = rng.normal(0, 100, layer.kernel.shape).astype(np.float32)
    layer.set_weights([kernel, bias := -20 * kernel.sum(axis=0)])
    expected = layer.activation(features.astype(np.float64) @ kernel + bias)
    np.testing.assert_allclose(layer(features), expected, rtol=0, atol=5e-7)


def test_error_rates_of_a_long_essay_are_the_same_to_the_bit_under_any_padding():
    logits = np.random.default_rng(0).normal(-4, 1, (3, 3000, 6)).astype(np.float32)
    ids = np.tile(np.arange(3000) < 1999, (3, 1)).astype(np.int32)
    rates = ErrorRates()(logits, ids).numpy()
    np.testing.assert_array_equal(ErrorRates()(logits[:1, :1999], ids[:1, :1999])[0], rates[0])
    np.testing.assert_allclose(rates[:, 7:13], logits[:, :1999].mean(axis=1, dtype=np.float64), rtol=6e-8)
