"""What training says of its device, and the GPU's way through the code, run on the CPU."""

import os
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import TRAIN, column, succeed

from benchmarks import gpu_check
from nea_disco import Scorer
from nea_disco.backend import has_gpu, tf
from nea_disco.models import recurrent
from nea_disco.text.document import Document
from nea_disco.training.devices import note_devices

pytestmark = pytest.mark.skipif(has_gpu() or os.name != "posix", reason="needs a shell, and no real GPU")


@pytest.mark.parametrize(
    ("listed", "visible", "warns"),
    [
        ("GPU 0: NVIDIA T4", None, True),
        ("GPU 0: NVIDIA T4", "0", True),
        ("GPU 0: NVIDIA T4", "-1", False),
        ("No devices were found", None, False),
        (None, None, False),
    ],
)
def test_an_unused_card_is_warned_of_unless_it_was_hidden(listed, visible, warns, tmp_path, monkeypatch, caplog):
    if listed:
        (program := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listed}'\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with caplog.at_level("INFO", "nea_disco"):
        note_devices()
    assert caplog.messages[0] == "Training on the CPU."
    assert (".[gpu]" in caplog.text) == warns


def test_a_gpu_in_use_is_named(monkeypatch, caplog):
    for listing in ("get_visible_devices", "list_physical_devices"):
        monkeypatch.setattr(tf.config, listing, lambda kind: [SimpleNamespace(name="GPU:0")])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: {"device_name": "NVIDIA T4"})
    with caplog.at_level("INFO", "nea_disco"):
        note_devices()
    assert caplog.messages == ["Training on NVIDIA T4."]


def test_recurrent_dropout_is_warned_of_on_a_gpu_and_can_be_left_out(tmp_path, monkeypatch):
    def train(name, *flags):
        command = "train-scorer", TRAIN, "--score", "cohesion", "--preset", "mesgar", "--epochs", 1
        said = succeed(*command, *flags, "--out", tmp_path / name).err
        return "rules out cuDNN" in said, Scorer.load(tmp_path / name / "scorer.h5").score(column(TRAIN, "text"))

    is_warned, on_cpu = train("cpu", "--no-recurrent-dropout")
    assert not is_warned
    monkeypatch.setattr(recurrent, "has_gpu", lambda: True)
    assert train("dropping")[0]
    is_warned, as_on_a_gpu = train("whole", "--no-recurrent-dropout")
    assert not is_warned
    # The two ways draw their recurrent dropout differently, so they agree only if both have none.
    np.testing.assert_allclose(as_on_a_gpu["cohesion"], on_cpu["cohesion"], atol=1e-5)


def test_the_gpu_check_finds_that_both_ways_agree_and_measures_a_difference():
    documents = list(map(Document, column(TRAIN, "text")[:3]))
    ours, stock = (gpu_check.training_step(documents, "CPU", as_on_a_gpu) for as_on_a_gpu in (False, True))
    assert max(ours.differences(stock).values()) < 1e-3
    assert ours.differences(stock)["negatives"] == 0
    stock.arrays["gradient 1"] *= 1.01
    assert ours.differences(stock)["gradient 1"] == pytest.approx(0.01, rel=0.1)
