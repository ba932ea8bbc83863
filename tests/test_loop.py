import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import TRAIN, column, run

from nea_disco.backend import keras, tf
from nea_disco.compat.nea.config import NeaConfig
from nea_disco.config import Schedule
from nea_disco.data.batching import Batches
from nea_disco.errors import NeaDiscoError
from nea_disco.experiments.run import Run
from nea_disco.training.loop import Task, fit, learning_rate

X = np.random.default_rng(0).normal(size=(8, 3)).astype(np.float32)
Y = X @ np.array([[5.0], [-4.0], [3.0]], np.float32)


def linear():
    return keras.Sequential([keras.Input((3,)), keras.layers.Dense(1, kernel_initializer="ones")])


def task(model, validate, y=Y, may_keep_start=False):
    batches = Batches(np.split(np.arange(8), 2), {"x": X, "y": y}, dict)

    def loss(batch):
        return tf.reduce_mean((model(batch["x"]) - batch["y"]) ** 2)

    return Task("toy", model, lambda epoch: batches, loss, validate, model.save, may_keep_start=may_keep_start)


@pytest.mark.parametrize(
    ("name", "constants"),
    [
        ("ours", {}),
        ("adam", {"epsilon": 1e-8}),
        ("adamax", {"epsilon": 1e-8}),
        ("sgd", {}),
        ("rmsprop", {"epsilon": 1e-12}),
        ("adagrad", {"epsilon": 1e-12, "initial_accumulator_value": 0}),
        ("adadelta", {"epsilon": 1e-6}),
    ],
)
def test_the_loop_matches_model_fit(tmp_path, name, constants):
    ours, stock = linear(), linear()
    losses = iter([3, 2, 1])
    schedule = Schedule(3, 0.1) if name == "ours" else NeaConfig(algorithm=name).schedule
    schedule = replace(schedule, epochs=3, learning_rate=0.1, one_cycle=False, clip_norm=2)
    fit(task(ours, lambda _: {"dev_loss": next(losses)}), schedule, Run(tmp_path))
    config = {"learning_rate": 0.1, "global_clipnorm": 2.0, **constants}
    stock.compile(keras.optimizers.get({"class_name": schedule.optimizer, "config": config}), "mse")
    stock.fit(X, Y, batch_size=4, epochs=3, shuffle=False, verbose=0)
    # The two round 1 - 0.999 to float32 at different points.
    np.testing.assert_allclose(ours.get_weights()[0], stock.get_weights()[0], atol=2e-5)


@pytest.mark.parametrize(
    ("schedule", "epsilon"), [(NeaConfig(algorithm="adam").schedule, 1e-8), (Schedule(1, 1), 1e-7)]
)
def test_adams_epsilon_shows_in_a_step_on_a_tiny_gradient(tmp_path, schedule, epsilon):
    model, gradient = linear(), 1e-6
    tiny = replace(task(model, lambda _: {}), loss=lambda _: gradient * tf.reduce_sum(model.weights[1]))
    once = replace(tiny, batches=lambda _: Batches([np.arange(8)], {"x": X}, dict))
    fit(once, replace(schedule, epochs=1, learning_rate=1, one_cycle=False), Run(tmp_path))
    assert -model.get_weights()[1] == pytest.approx(gradient / (gradient + epsilon / 0.001**0.5), rel=1e-3)


@pytest.mark.parametrize(
    ("losses", "may_keep_start", "epochs", "best"),
    [([5, 3, 4, 3, 0], False, "1234", 1), ([1, 2, 3, 0], True, "012", 0)],
)
def test_early_stopping_restores_the_best_weights(tmp_path, losses, may_keep_start, epochs, best):
    model, seen = linear(), []

    def validate(epoch):
        seen.append(model.get_weights()[0])
        return {"dev_loss": losses[len(seen) - 1]}

    with Run(tmp_path) as folder:
        folder.begin({"command": "toy"})
        fit(task(model, validate, may_keep_start=may_keep_start), Schedule(9, 0.1, patience=2), folder)
    assert "".join(column(tmp_path / "history.csv", "epoch")) == epochs
    np.testing.assert_array_equal(model.get_weights()[0], seen[best])


def test_a_loss_of_nan_stops_the_run(tmp_path):
    with pytest.raises(NeaDiscoError, match="epoch 1: the loss became nan"):
        fit(task(linear(), dict, y=Y * np.nan), Schedule(2, 0.1), Run(tmp_path))


def test_one_cycle():
    assert [learning_rate(Schedule(1, 2.0), done) for done in (0.05, 0.1, 0.55, 1)] == pytest.approx([1, 2, 1, 0])


@pytest.mark.parametrize(
    "config",
    [
        "{",
        [],
        {"cluster": {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}},
        {"cluster": {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}, "task": {"type": "worker", "index": 2}},
        {"cluster": {"worker": ["127.0.0.1:1", "127.0.0.1:1"]}, "task": {"type": "worker", "index": 0}},
        {"cluster": {"worker": ["127.0.0.1:1"], "ps": ["127.0.0.1:2"]}, "task": {"type": "worker", "index": 0}},
        {"cluster": {"worker": ["one", "two"]}, "task": {"type": "worker", "index": 0}},
    ],
)
def test_a_bad_tf_config_gets_a_clear_error(tmp_path, monkeypatch, config):
    monkeypatch.setenv("TF_CONFIG", config if isinstance(config, str) else json.dumps(config))
    result = run("pretrain", TRAIN, "--out", tmp_path)
    assert (result.status, "does not name a cluster" in result.err) == (1, True)


@pytest.mark.parametrize("cut_after", [1, 2, 3])
def test_averaging_keeps_the_mean_of_the_later_epochs_even_if_the_run_is_cut(tmp_path, cut_after):
    seen = []

    def train(model, most_epochs):
        def validate(epoch):
            seen.append(model.get_weights()[0])
            return {"dev_loss": epoch}

        with Run(tmp_path, resume=True) as folder:
            folder.begin({"command": "toy"})
            fit(replace(task(model, validate), average_from=2, most_epochs=most_epochs), Schedule(4, 0.1), folder)
        return model.get_weights()[0]

    train(linear(), cut_after)
    np.testing.assert_allclose(train(linear(), 4), np.mean(seen[1:], axis=0), atol=1e-6)
    assert len(seen) == 4
