"""The essay encoder: the one sub-model under the coherence head and under the scoring head."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nea_disco.backend import keras
from nea_disco.config import NeaNetwork
from nea_disco.data.randomness import Stream
from nea_disco.io.word_vectors import Vectors
from nea_disco.models.layers import MeanOverTime, StateDropout
from nea_disco.models.recurrent import LSTM, NEA_RECURRENT_DROPOUT, BiLSTM, chrono_initialize, initialize_as_nea
from nea_disco.text.tokenizer import Tokenizer

# About two paragraphs.
_LONGEST_MEMORY = 200

Tensors = dict[str, keras.KerasTensor]


def encoder_network(vectors: Vectors, units: int, chrono_init: bool = False) -> keras.Model:
    """Embedding, BiLSTM, mean over time (Mim et al. 2019)."""
    inputs = essay_inputs()
    bilstm = BiLSTM(units, Stream.ENCODER_DROPOUT, name="bilstm")
    embedded = embedding(vectors, "embedding")(inputs["tokens"])
    states = bilstm(embedded, inputs["tokens"])
    vector = MeanOverTime(name="mean_over_time")(states, inputs["tokens"])
    for direction in bilstm.directions if chrono_init else ():
        chrono_initialize(direction, units // 3, _LONGEST_MEMORY)
    return encoder_model(inputs, embedded, states, vector)


def build_unidirectional_encoder(vectors: Vectors, network: NeaNetwork) -> keras.Model:
    """Embedding, LSTM, dropout, mean over time: NEA's default, on which Mesgar and Strube (2018) build."""
    inputs = essay_inputs()
    lstm = LSTM(network.rnndim, Stream.ENCODER_DROPOUT, recurrent_dropout=NEA_RECURRENT_DROPOUT, name="recurrent")
    embedded = embedding(vectors, "embedding")(inputs["tokens"])
    states = lstm(embedded, inputs["tokens"])
    vector = MeanOverTime()(StateDropout(network.dropout)(states), inputs["tokens"])
    initialize_as_nea(lstm.directions[0])
    return encoder_model(inputs, embedded, states, vector)


def essay_inputs() -> dict[str, keras.KerasTensor]:
    return {"tokens": ids_input("tokens")}


def ids_input(name: str) -> keras.KerasTensor:
    """A row of ids an essay, with zeros at its end."""
    return keras.Input((None,), dtype="int32", name=name)


def embedding(vectors: Vectors, name: str) -> keras.layers.Embedding:
    return keras.layers.Embedding(*vectors.shape, embeddings_initializer="zeros", weights=[vectors], name=name)


def encoder_model(inputs: Tensors, embedded: keras.KerasTensor, states: Any, vector: keras.KerasTensor) -> keras.Model:
    """Every encoder gives the heads the same outputs."""
    return keras.Model(inputs, {"embedded": embedded, "states": list(states), "vector": vector}, name="encoder")


@dataclass(frozen=True)
class TextEncoder:
    """An encoder's network with the rules that feed it, and the licence of the weights that it started from.

    `nea` describes a network of NEA's, which stands in for ours under `train-nea` and `--preset mesgar`.
    """

    network: keras.Model
    tokenizer: Tokenizer
    licence: str = ""
    nea: NeaNetwork | None = None


def vectors_only(network: keras.Model) -> keras.Model:
    """The same layers as users get them: from ids to one vector an essay."""
    return keras.Model(network.input["tokens"], network.output["vector"], name="encoder")


def word_vectors_of(encoder: keras.Model) -> Vectors:
    return np.asarray(encoder.get_layer("embedding").get_weights()[0])
