"""A Keras model in use: from and to the contents of a model file, and run on batches."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.config import PRECISIONS
from nea_disco.data.batching import Batch
from nea_disco.data.randomness import seeded
from nea_disco.features.inputs import Arrays
from nea_disco.features.network import Engine
from nea_disco.model_file.contents import ModelFile, Weights
from nea_disco.model_file.spec import Feature
from nea_disco.models.encoder import TextEncoder, encoder_network
from nea_disco.models.recurrent import LSTMOptions, set_lstm_options
from nea_disco.models.scorer import scorer_network

# The essays in a batch, where no gradient is kept.
BATCH_SIZE = 128


def outputs(model: keras.Model, batch: Batch, training: bool = False) -> Batch:
    """The model's outputs, from those entries of the batch that it takes. Any "seeds" decide its dropout."""
    with seeded(batch.get("seeds")):
        return dict(model({name: batch[name] for name in model.input}, training=training))


def traced(function: Callable[[Batch], Any]) -> Callable[[Batch], Any]:
    """The function of one batch, traced once for batches of any size and length. It gives NumPy arrays."""
    graphs: list[Callable[[Batch], Any]] = []

    def run(batch: Batch) -> Any:
        if not graphs:
            spec = {name: tf.TensorSpec([None] * len(value.shape), value.dtype) for name, value in batch.items()}
            graphs.append(tf.function(function, autograph=False).get_concrete_function(spec))
        return tf.nest.map_structure(np.asarray, graphs[0](batch))

    return run


def inference(model: keras.Model, names: Sequence[str], on_cpu: bool = False) -> Callable[[Arrays], Arrays]:
    """These of the model's outputs or inputs, for a batch of arrays."""

    @traced
    def run(batch: Batch) -> Batch:
        with placed(on_cpu):
            found = batch | outputs(model, batch)
        return {str(name): found[name] for name in names}

    def on_arrays(batch: Arrays) -> Arrays:
        with placed(on_cpu):
            return dict(run({str(name): tf.constant(values) for name, values in batch.items()}))

    return on_arrays


def placed(on_cpu: bool) -> AbstractContextManager[object]:
    """Unless it is told otherwise, TensorFlow takes a GPU wherever it can."""
    return tf.device("CPU") if on_cpu else nullcontext()


def keras_engine(model: keras.Model, precision: str = PRECISIONS[0], on_cpu: bool = False) -> Engine:
    """For a scorer's network, or a bare encoder."""
    set_lstm_options(model, LSTMOptions(precision=precision, on_cpu=on_cpu))
    vectors = inference(model if model.name == "encoder" else model.get_layer("encoder"), ["vector"], on_cpu)
    features = inference(model, [name for name in Feature if name in model.output], on_cpu)
    return Engine(lambda batch: {Feature.MEAN_OVER_TIME: vectors(batch)["vector"]}, features, BATCH_SIZE, 1)


def layer_weights(layers: Iterable[keras.layers.Layer]) -> Weights:
    """Of those that have any, but for a nested encoder."""
    return {layer.name: layer.get_weights() for layer in layers if layer.weights and layer.name != "encoder"}


def set_layer_weights(model: keras.Model, weights: Weights) -> None:
    """For each of these layers that the model has."""
    for layer in model.layers:
        if layer.name in weights:
            layer.set_weights(weights[layer.name])


def model_file_of(encoder: TextEncoder, model: keras.Model, **head: Any) -> ModelFile:
    """`head` is a scorer's `spec`, or an encoder's `logit_scale`."""
    weights = layer_weights(encoder.network.layers), layer_weights(model.layers)
    return ModelFile(encoder.tokenizer, *weights, encoder.licence, encoder.nea, **head)


def restored_encoder(saved: ModelFile) -> TextEncoder:
    """From a file that holds our BiLSTM."""
    network = encoder_network(saved.word_vectors, units=saved.vector_size // 2)
    return TextEncoder(restored(saved, network), saved.tokenizer, saved.licence)


def restored(saved: ModelFile, encoder: keras.Model) -> keras.Model:
    """The file's network, which is a scorer's or a bare encoder, on a new `encoder` of the right kind."""
    model = scorer_network(encoder, saved.spec) if saved.spec else encoder
    for layer in {*encoder.layers, *model.layers} - {encoder}:
        if layer.weights:
            layer.set_weights((saved.encoder | saved.heads)[layer.name])
    return model
