import gc
import os
import runpy
import shutil
import subprocess
import sys
import weakref

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from nea_disco import backend
from nea_disco.backend import keras, tf
from nea_disco.config import PRECISIONS
from nea_disco.data.randomness import Stream, random_uniform, seeded
from nea_disco.models import recurrent
from nea_disco.models.kernels import compilation, cpu_lstm, lstm_loops, matmul
from nea_disco.models.layers import FinalState, MeanOverTime, TokenDense
from nea_disco.models.recurrent import LSTM, BiLSTM, LSTMOptions

WIDTH, UNITS = 4, 6
# More than one group of rows, on both sides of the backward pass's stretch of 32 steps.
LENGTHS, SEEDS = [37, 33, 32, 1, 9, 2, 3, 3, 4, 5], np.array([5, 5, 2**32 - 1, 0, 7, 1, 2, 3, 4, 6])


def compare(directions, mean, options, tolerance, dropout=0, state_dropout=0):
    """Hold the summary, every state and all gradients to stock layers that read each row alone, unpadded."""
    rng = np.random.default_rng(0)
    ids = np.array([np.pad(rng.integers(1, 9, length), (0, max(LENGTHS) - length)) for length in LENGTHS], np.int32)
    vectors = tf.constant(rng.normal(size=(9, WIDTH)), tf.float32)
    on_summary = rng.normal(size=(len(ids), directions * UNITS)).astype(np.float32)
    on_states = rng.normal(0, 0.1, (directions, max(LENGTHS), len(ids), UNITS)).astype(np.float32)
    stock = [
        keras.layers.LSTM(UNITS, return_sequences=True, go_backwards=direction == 1) for direction in range(directions)
    ]
    ours = LSTM(UNITS, Stream.ENCODER_DROPOUT, directions, state_dropout, dropout=dropout)
    ours.options = options
    for layer in (*stock, ours):
        layer.build((None, None, WIDTH))
    for layer in stock:
        layer.set_weights([rng.normal(0, 0.5, weight.shape) for weight in layer.weights])
    ours.set_weights([weight for layer in stock for weight in layer.get_weights()])
    draws = random_uniform(SEEDS, Stream.ENCODER_DROPOUT, directions * WIDTH).numpy().reshape(-1, directions, WIDTH)
    masks = ((draws >= dropout) / (1 - dropout)).astype(np.float32)

    draws = random_uniform(SEEDS, Stream.STATE_DROPOUT, directions * UNITS).numpy().reshape(-1, directions, UNITS)
    state_masks = ((draws >= state_dropout) / (1 - state_dropout)).astype(np.float32)

    def stock_states(direction, row):
        steps = tf.gather(vectors, ids[[row], : LENGTHS[row]]) * masks[row, direction]
        if not state_dropout:
            return stock[direction](steps)[0]
        states, carried = [], [tf.zeros((1, UNITS))] * 2
        for step in tf.unstack(steps, axis=1)[:: -1 if direction else 1]:
            state, carried = stock[direction].cell(step, [carried[0] * state_masks[row, direction], carried[1]])
            states.append(state[0])
        return tf.stack(states)

    def by_stock():
        summaries, states = [], []
        for direction in range(directions):
            rows = [stock_states(direction, row) for row in range(len(LENGTHS))]
            summaries.append(tf.stack([tf.reduce_mean(row, axis=0) if mean else row[-1] for row in rows]))
            in_order = [row[::-1] if direction else row for row in rows]
            states.append(tf.stack([tf.pad(row, [[0, max(LENGTHS) - len(row)], [0, 0]]) for row in in_order], axis=1))
        return [tf.concat(summaries, axis=1), *states]

    def by_ours(training):
        with seeded(SEEDS):
            states = ours(tf.gather(vectors, ids), ids, training=training)
        return [(MeanOverTime if mean else FinalState)()(states, ids), *states]

    def results(read, weights):
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            summary, *states = read()
            loss = tf.reduce_sum(summary * on_summary)
            if dropout:
                loss += tf.reduce_sum(tf.stack(states) * on_states)
        return [summary, *states, *map(tf.convert_to_tensor, tape.gradient(loss, [vectors, *weights]))]

    expected = results(by_stock, [weight for layer in stock for weight in layer.weights])
    found = tf.function(lambda: results(lambda: by_ours(training=True), ours.weights))()
    for value, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(value, wanted, atol=tolerance)
    if not dropout:
        out_of_training = results(lambda: by_ours(training=False), ours.weights)
        for value, wanted in zip(out_of_training, expected, strict=True):
            np.testing.assert_allclose(value, wanted, atol=2e-5)
    return max(np.abs(value - wanted).max() for value, wanted in zip(found, expected, strict=True))


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
@pytest.mark.parametrize(
    ("directions", "mean", "dropout"), [(1, False, 0), (1, True, 0.5), (2, False, 0.5), (2, True, 0)]
)
def test_outputs_and_gradients_match_stock_keras(directions, mean, dropout, as_on_a_gpu, monkeypatch):
    monkeypatch.setattr(recurrent, "has_gpu", lambda: as_on_a_gpu)
    compare(directions, mean, LSTMOptions(), tolerance=2e-5, dropout=dropout)


def test_a_batch_too_long_for_cudnn_never_reaches_the_stock_layer_and_matches_it(monkeypatch):
    monkeypatch.setattr(recurrent, "has_gpu", lambda: True)
    monkeypatch.setattr(recurrent, "_CUDNN_STEPS", max(LENGTHS) - 1)
    monkeypatch.setattr(recurrent.Recurrent, "read", lambda *given: np.nan * given[1](given[2]))
    compare(2, True, LSTMOptions(), tolerance=2e-5)


@pytest.mark.parametrize("mean", [True, False])
def test_dropout_on_the_state_matches_stock_keras(mean):
    compare(2, mean, LSTMOptions(), tolerance=2e-5, dropout=0.5, state_dropout=0.3)


@pytest.mark.parametrize(("precision", "tolerance"), [("bfloat16", 0.03), ("int16", 0.002)])
def test_training_in_16_bits_is_close_and_leaves_use_in_float32(precision, tolerance):
    assert compare(2, True, LSTMOptions(training_precision=precision), tolerance) > tolerance / 100


def products(left, right, precision):
    """Added to zeros, by each of the two functions."""
    plain, transposed = np.zeros((2, len(left), right.shape[1]), np.float32)
    matmul.add_product(plain, left, matmul.packed(right, PRECISIONS.index(precision)))
    matmul.add_transposed_product(transposed, left.T.copy(), right, PRECISIONS.index(precision))
    return plain, transposed


@settings(max_examples=25)
@given(st.integers(1, 900), st.integers(0, 1000))
def test_products_in_int16_are_close_at_any_scale_and_never_overflow(depth, seed):
    rng, size = np.random.default_rng(seed), matmul.padded(5)
    left = rng.normal(size=(size, matmul.padded(depth)))
    # The largest sums: of a row with itself, all in one term or spread evenly.
    left[:4] = np.eye(1, left.shape[1])[0], -np.eye(1, left.shape[1])[0], np.ones(left.shape[1]), left[3] * 0
    left, right = ((left * 10.0 ** rng.integers(-25, 12, (size, 1))).astype(np.float32) for _ in range(2))
    norms = [np.linalg.norm(operand.astype(float), axis=1) + 1e-15 for operand in (left, right)]
    for found in products(left, right.T.copy(), "int16"):
        assert (np.abs(found - left.astype(float) @ right.T) <= 1e-3 * np.outer(*norms)).all()


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_product_passes_on_what_is_not_a_number(precision):
    left, right = np.ones((2, matmul.padded(1), matmul.padded(1)), np.float32)
    left[1, 2] = right[3, 4] = np.nan
    for found in products(left, right, precision):
        np.testing.assert_allclose(found, left @ right, rtol=1e-3)


@settings(max_examples=25)
@given(st.integers(1, 3), st.integers(1, 70), st.integers(1, 70), st.sampled_from(["float32", "bfloat16"]))
def test_products_match_numpy_on_operands_of_that_precision(groups, depth, columns, precision):
    rng, rows, number = np.random.default_rng(depth), groups * matmul.ROWS, PRECISIONS.index(precision)
    depth, columns = matmul.padded(depth), matmul.padded(columns)

    def drawn(*shape):
        # Off any tie, which TensorFlow would round to even.
        values = (rng.normal(size=shape).astype(np.float32).view(np.uint32) | 1).view(np.float32)
        return values, tf.cast(tf.cast(values, precision), tf.float64).numpy()

    (left, exact_left), (right, exact_right), (other, exact_other) = (
        drawn(rows, depth),
        drawn(depth, columns),
        drawn(rows, columns),
    )
    product, transposed = np.ones((rows, columns), np.float32), np.ones((depth, columns), np.float32)
    matmul.add_product(product, left, matmul.packed(right, number))
    matmul.add_transposed_product(transposed, left, other, number)
    np.testing.assert_allclose(product, 1 + exact_left @ exact_right, atol=3e-5)
    np.testing.assert_allclose(transposed, 1 + exact_left.T @ exact_other, atol=3e-5)


@pytest.mark.slow
def test_the_loops_are_right_on_a_processor_with_no_special_instructions():
    chosen = "product or dropout_on_the_state or close_and_leaves"
    command = [sys.executable, "-m", "pytest", __file__, "-k", chosen]
    subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)


@pytest.mark.parametrize(
    ("features", "precision"),
    [
        pytest.param("+avx2,+sse4a,-avx512f,-avx512bf16", "int16", id="Zen 3"),
        pytest.param("+avx2,+sse4a,+avx512f,+avx512bf16", "bfloat16", id="Zen 5"),
        pytest.param("+avx2,-sse4a,+avx512f,-avx512bf16", "int16", id="Ice Lake"),
        pytest.param("+avx2,-sse4a,+avx512f,+avx512bf16", "int16", id="Sapphire Rapids"),
        pytest.param("+neon,+bf16", "float32", id="Arm"),
    ],
)
def test_the_default_precision_follows_the_processor(features, precision, monkeypatch):
    monkeypatch.setattr(numba.config, "CPU_FEATURES", features)
    assert runpy.run_path(compilation.__file__)["FASTEST_PRECISION"] == precision


def test_the_sigmoid_matches_scipy_and_passes_on_what_is_not_a_number():
    values = np.r_[np.linspace(-40, 40, 4001), -np.inf, np.inf, -1e30, 1e30, np.nan].astype(np.float32)
    np.testing.assert_allclose(list(map(lstm_loops._sigmoid, values)), expit(values.astype(float)), rtol=0, atol=2e-7)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_row_depends_on_neither_its_batch_nor_the_cores(precision, monkeypatch):
    rng = np.random.default_rng(0)
    shapes = (len(LENGTHS), max(LENGTHS), WIDTH), (WIDTH, 4 * UNITS), (UNITS, 4 * UNITS), (4 * UNITS,)
    inputs, *weights = (tf.constant(rng.normal(size=shape), tf.float32) for shape in shapes)

    def read(rows, cores):
        monkeypatch.setattr(cpu_lstm, "CORES", cores)
        with tf.GradientTape() as tape:
            tape.watch(weights)
            masks = tf.ones((2, rows, WIDTH + UNITS))
            states = cpu_lstm.cpu_lstm_states(inputs[:rows], LENGTHS[:rows], masks, [weights] * 2, precision, True)
        return [np.stack(states), *tape.gradient(states, weights)]

    whole = read(len(LENGTHS), cores=1)
    np.testing.assert_array_equal(read(4, cores=1)[0], whole[0][:, :, :4])
    for one, many in zip(whole, read(len(LENGTHS), cores=3), strict=True):
        np.testing.assert_array_equal(one, many)


def test_a_traced_training_step_is_freed():
    layer = BiLSTM(UNITS, Stream.ENCODER_DROPOUT)
    layer.build((None, None, WIDTH))

    def step():
        with tf.GradientTape() as tape:
            summary = layer(tf.ones((1, 3, WIDTH)), tf.ones((1, 3), tf.int32), training=True)[0]
        return tape.gradient(summary, layer.weights)

    graph = weakref.ref(tf.function(step).get_concrete_function().graph)
    gc.collect()
    assert graph() is None


def test_a_tensorflow_that_has_moved_its_gradient_registry_only_costs_memory(monkeypatch):
    @tf.function(autograph=False)
    def doubled(value):
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "tensorflow.python.framework", None)
            backend.unregister_gradient(value)
        return 2 * value

    assert doubled(tf.constant(3.0)) == 6
    assert not hasattr(backend, "ops")


def test_token_dense_is_dense_on_the_joined_states():
    states = list(tf.constant(np.random.default_rng(0).normal(size=(2, 5, 3, 4)), tf.float32))
    joined = tf.transpose(tf.concat(states, axis=2), [1, 0, 2])
    stock, ours = keras.layers.Dense(7, bias_initializer="random_normal"), TokenDense(7)
    expected = stock(joined)
    ours(states)
    ours.set_weights(stock.get_weights())
    np.testing.assert_allclose(ours(states), expected, atol=1e-6)


def test_an_edit_to_one_kernel_file_reaches_the_cached_code_of_another(tmp_path):
    (package := tmp_path / "kernels").mkdir()
    shutil.copy(compilation.__file__, package)
    header = "from kernels.compilation import compiled\n"
    (package / "outer.py").write_text(
        f"{header}from kernels.inner import inner\n@compiled\ndef outer(): return inner()"
    )
    for value in (1, 22):
        (package / "inner.py").write_text(f"{header}@compiled\ndef inner(): return {value}")
        command = [sys.executable, "-c", "from kernels.outer import outer; print(outer())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True) == f"{value}\n"
        assert list(package.glob("__pycache__/outer.*.nbc"))
