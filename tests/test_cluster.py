import signal

import numpy as np
import pytest
from conftest import TEST, TRAIN, read_rows, succeed
from processes import alone, assert_same_model, signal_after, together, weights

pytestmark = pytest.mark.slow

# Sums are taken in another order, and Adam turns the rounding of a gradient near zero into a visible step.
TOLERANCE = 1e-4
# 29 training essays, 7 pairs a batch: the last batch has one pair, and does not go round two devices.
PRETRAIN = ["pretrain", TRAIN, "--epochs", 2, "--batch-size", 14, "--clip-norm", 0.01]
TWO_DEVICES = """
halves = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
"""


@pytest.fixture(scope="module")
def on_one_device(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    succeed(*PRETRAIN, "--out", folder)
    return folder


@pytest.fixture(scope="module")
def on_two_workers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    return folder, together([[*PRETRAIN, "--out", folder / name] for name in ("chief", "other")])


def assert_alike(folder, expected, model):
    assert_same_model(folder / model, expected / model, TOLERANCE)
    for row, wanted in zip(read_rows(folder / "history.csv"), read_rows(expected / "history.csv"), strict=True):
        for name in ("loss", "dev_loss"):
            assert float(row[name] or 0) == pytest.approx(float(wanted[name] or 0), abs=1e-5)


def test_two_devices_pretrain_as_one(on_one_device, tmp_path):
    done = alone(*PRETRAIN, "--out", tmp_path, setup=TWO_DEVICES)
    assert (done.returncode, "Training on 2 devices" in done.stderr) == (0, True), done.stderr
    assert_alike(tmp_path, on_one_device, "encoder.h5")


def test_two_workers_pretrain_as_one_and_only_the_chief_writes(on_one_device, on_two_workers):
    folder, (chief, other) = on_two_workers
    assert (chief.returncode, other.returncode) == (0, 0), chief.stderr + other.stderr
    assert_alike(folder / "chief", on_one_device, "encoder.h5")
    assert ("Accuracy" in chief.stdout, other.stdout, (folder / "other").exists()) == (True, "", False)


def test_two_workers_of_two_devices_train_a_scorer_as_one(trained, tmp_path):
    for done in together([[*trained.command, "--out", tmp_path]] * 2, [TWO_DEVICES] * 2):
        assert done.returncode == 0, done.stderr
    assert_alike(tmp_path, trained.folder, "scorer.h5")


def test_two_devices_cross_validate_as_one_after_another_fit_in_the_process(pretrained, tmp_path):
    command = ["crossval", TRAIN, "--score", "cohesion", "--folds", 2, "--encoder", pretrained.encoder]
    command += ["--freeze-encoder", "--fit-all"]
    earlier = (
        "from nea_disco import EssayRegressor\nEssayRegressor(epochs=1).fit(['A b.', 'C.', 'D e f.', 'G.'], range(4))"
    )
    done = alone(*command, "--out", tmp_path / "two", setup=TWO_DEVICES + earlier)
    assert done.returncode == 0, done.stderr
    succeed(*command, "--out", tmp_path / "one")
    assert_same_model(tmp_path / "two/scorer.h5", tmp_path / "one/scorer.h5", TOLERANCE)


def test_a_killed_worker_stops_the_other_and_both_resume(on_two_workers, tmp_path):
    commands = [[*PRETRAIN, "--out", tmp_path / name] for name in ("chief", "other")]
    chief, other = together(commands, ["", signal_after(7, "SIGKILL")])
    assert (chief.returncode, other.returncode) == (1, -signal.SIGKILL), chief.stderr
    assert "lost touch with another worker" in chief.stderr
    chief, other = together([[*command, "--resume"] for command in commands])
    assert (chief.returncode, other.returncode, "resumed after 1 epochs" in chief.stderr) == (0, 0, True)
    found, expected = (weights(folder / "chief/encoder.h5") for folder in (tmp_path, on_two_workers[0]))
    np.testing.assert_array_equal(found, expected)


def test_the_chief_dies_while_the_other_waits_and_one_device_ends_the_run(on_one_device, tmp_path):
    dies_in_validation = """
from nea_disco.training import coherence
die = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
after_update(7, lambda: setattr(coherence, "order_accuracy", die))
"""
    chief, other = together([[*PRETRAIN, "--out", tmp_path]] * 2, [dies_in_validation, ""])
    assert (chief.returncode, other.returncode, "lost touch" in other.stderr) == (-signal.SIGKILL, 1, True)
    assert "resumed after 1 epochs" in succeed(*PRETRAIN, "--out", tmp_path, "--resume").err
    assert_alike(tmp_path, on_one_device, "encoder.h5")


def test_workers_with_other_essays_are_refused(tmp_path):
    chief, other = together([["pretrain", essays, "--out", tmp_path / "out"] for essays in (TRAIN, TEST)])
    assert (chief.returncode, other.returncode, (tmp_path / "out").exists()) == (1, 1, False)
    assert "this worker has other values of: corpora" in other.stderr


def test_the_chiefs_refusal_reaches_every_worker(on_one_device):
    for done in together([[*PRETRAIN, "--out", on_one_device]] * 2):
        assert (done.returncode, "holds a finished run" in done.stderr) == (1, True), done.stderr
