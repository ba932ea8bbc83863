"""Between Keras models and the contents of a model file."""

from collections.abc import Iterable
from typing import Any

from nea_disco.backend import keras
from nea_disco.io.model_file import ModelFile, Weights
from nea_disco.models.encoder import TextEncoder, build_encoder
from nea_disco.models.scorer import build_scorer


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
    network = build_encoder(saved.word_vectors, units=saved.vector_size // 2)
    return TextEncoder(restored(saved, network), saved.tokenizer, saved.licence)


def restored(saved: ModelFile, encoder: keras.Model) -> keras.Model:
    """The file's scorer, or else its encoder, on a new `encoder` of the right kind."""
    model = build_scorer(encoder, saved.spec) if saved.spec else encoder
    for layer in {*encoder.layers, *model.layers} - {encoder}:
        if layer.weights:
            layer.set_weights((saved.encoder | saved.heads)[layer.name])
    return model
