"""Pre-training on the GPU beside the CPU: outputs and gradients, where the negatives are made, and an epoch's time."""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.commands import NEA_DISCO, cost
from benchmarks.hardware import described
from nea_disco.backend import building, has_gpu, tf
from nea_disco.config import PretrainConfig
from nea_disco.data import negatives
from nea_disco.data.error_types import error_tables
from nea_disco.data.pieces import PieceFinder
from nea_disco.features.corpus import analyse
from nea_disco.features.words import style_measures
from nea_disco.io.essays import essay_documents
from nea_disco.model_file.tuned import read_encoder
from nea_disco.models import recurrent
from nea_disco.models.coherence import pretraining_model
from nea_disco.models.inference import outputs, restored_encoder, set_layer_weights
from nea_disco.pretrained import ENCODER
from nea_disco.text.document import Document
from nea_disco.text.indicators import built_in_indicators
from nea_disco.training.coherence import pretraining_losses

_ESSAYS = 16
# Recent GPUs round the operands of a product to TF32, which keeps 10 bits after the point.
TOLERANCE = 1e-2


@dataclass(frozen=True)
class Step:
    """One batch of the default recipe under the shipped encoder. `made_on` is the device that holds its negatives."""

    made_on: str
    arrays: dict[str, np.ndarray]

    def differences(self, other: "Step") -> dict[str, float]:
        """Each array's largest, as a share of its largest value."""
        return {name: np.abs(own - other.arrays[name]).max() / np.abs(own).max() for name, own in self.arrays.items()}


def training_step(documents: Sequence[Document], device: str, as_on_a_gpu: bool) -> Step:
    saved = read_encoder(ENCODER)
    config = PretrainConfig()
    corpus = analyse(documents)
    ids = corpus.ids(saved.tokenizer)
    tokenizer = saved.tokenizer
    pieces = PieceFinder(tokenizer, built_in_indicators(), config.swap_by_sense).pieces_of_each(corpus, config.units)
    labels = error_tables(tokenizer, saved.word_vectors, ids), True, style_measures(corpus, tokenizer)
    with (
        patch.object(recurrent, "has_gpu", lambda: as_on_a_gpu),
        patch.object(negatives, "has_gpu", lambda: as_on_a_gpu),
    ):
        sampler = negatives.NegativeSampler(ids, pieces, config.moves, tokenizer.recased_ids(), *labels)
        batch = next(iter(sampler.batches(np.arange(len(corpus)), len(corpus), np.random.default_rng(0)).dataset()))
        with tf.device(device), building():
            model = pretraining_model(restored_encoder(saved).network, config)
            set_layer_weights(model, saved.heads)
            recurrent.set_lstm_options(model, recurrent.LSTMOptions())

            @tf.function(autograph=False)
            def step() -> dict[str, tf.Tensor]:
                with tf.GradientTape() as tape:
                    pairs = sampler.pairs(batch)
                    found = outputs(model, pairs, training=True)
                    loss = tf.reduce_mean(pretraining_losses(found, pairs, config))
                gradients = map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_variables))
                return found | {f"gradient {number}": gradient for number, gradient in enumerate(gradients)}

            tokens = sampler.pairs(batch)["tokens"]
            return Step(tokens.backing_device, {"negatives": tokens.numpy(), **tf.nest.map_structure(np.array, step())})


def _epoch_seconds(essays: str, **environment: str) -> float:
    with TemporaryDirectory() as folder, patch.dict(os.environ, environment):
        return cost([*NEA_DISCO, "pretrain", essays, "--encoder", "shipped", "--epochs", 1, "--out", folder]).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="a file of essays")
    essays = parser.parse_args().essays
    # Or this process would take all of the GPU's memory from the timed one.
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    if not has_gpu():
        sys.exit("error: TensorFlow finds no GPU, so there is nothing to check. See docs/long-runs.md#on-a-gpu.")
    documents = list(islice(essay_documents([essays]), _ESSAYS))
    on_cpu = training_step(documents, "CPU", False)
    on_gpu = training_step(documents, "GPU", True)
    print(f"The negatives are made on {on_gpu.made_on}.\nThe largest differences from the CPU, as shares:")
    differences = on_cpu.differences(on_gpu)
    for name, difference in differences.items():
        print(f"  {name}: {difference:.1e}")
    gpu = _epoch_seconds(essays)
    cpu = _epoch_seconds(essays, CUDA_VISIBLE_DEVICES="-1")
    print(f"One epoch, from command to exit: {gpu:.0f} s on the GPU, and {cpu:.0f} s on {described()}.")
    if "GPU" not in on_gpu.made_on or not all(difference <= TOLERANCE for difference in differences.values()):
        sys.exit(f"error: the negatives should be made on the GPU, and no difference should pass {TOLERANCE}.")


if __name__ == "__main__":
    main()
