"""The essay encoder, and the heads under which it is pre-trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.backend import keras
from nea_disco.config import NeaNetwork
from nea_disco.data.error_types import Mistake
from nea_disco.data.randomness import Stream
from nea_disco.data.style import STYLE_MEASURES
from nea_disco.data.word_vectors import Vectors
from nea_disco.models.heads import TokenDense
from nea_disco.models.layers import Recurrent, start_with_memories
from nea_disco.text.tokenizer import Tokenizer

WAYS = ("forward", "backward")
WORD_HEAD = ("word_hidden", "word_damaged")
_WORD_HEAD_UNITS = 64
# About two paragraphs.
_LONGEST_MEMORY = 200
_PLACE_LABELS, _TOKEN_SCALE = 7, 3.0


@dataclass(frozen=True)
class TextEncoder:
    """An encoder's network with the rules that feed it, and the licence of the weights that it started from.

    `nea` describes a network of NEA's, which stands in for ours under `train-nea` and `--preset mesgar`.
    """

    network: keras.Model
    tokenizer: Tokenizer
    licence: str = ""
    nea: NeaNetwork | None = None

    @property
    def word_vectors(self) -> Vectors:
        return np.asarray(self.network.get_layer("words").get_weights()[0])

    @property
    def size(self) -> int:
        return int(self.network.output["vector"].shape[1])


def essay_inputs() -> dict[str, keras.KerasTensor]:
    """Zero-padded ids, and a seed an essay, which only dropout uses."""
    return {
        "tokens": keras.Input((None,), dtype="int32", name="tokens"),
        "seeds": keras.Input((), dtype="int64", name="seeds"),
    }


def embedding(vectors: Vectors, name: str) -> keras.layers.Embedding:
    layer = keras.layers.Embedding(*vectors.shape, embeddings_initializer="zeros", name=name)
    layer.build()
    layer.set_weights([vectors])
    return layer


def encoder_model(vectors: Vectors, units: int, long_memories: bool = False) -> keras.Model:
    """Embedding, BiLSTM, mean over the real tokens. Gives the "vector", the "embeddings" and each way's states."""
    inputs = essay_inputs()
    bilstm = Recurrent(units, directions=2, mean=True, stream=Stream.ENCODER_DROPOUT, name="bilstm")
    embedded = embedding(vectors, "words")(inputs["tokens"])
    vector, forward, backward = bilstm(embedded, inputs["tokens"], inputs["seeds"])
    for way in bilstm.ways if long_memories else ():
        start_with_memories(way, units // 3, _LONGEST_MEMORY)
    return keras.Model(
        inputs, {"vector": vector, "embeddings": embedded, "forward": forward, "backward": backward}, name="encoder"
    )


def token_states(encoded: Mapping[str, keras.KerasTensor]) -> keras.KerasTensor:
    """From an encoder's outputs, as (batch, steps, width). A network with no recurrent layer has only embeddings."""
    ways = [encoded[way] for way in WAYS if way in encoded]
    return keras.ops.transpose(keras.ops.concatenate(ways, axis=2), (1, 0, 2)) if ways else encoded["embeddings"]


def coherence_model(
    encoder: keras.Model, logit_scale: float, word_head: bool, kinds: Sequence[str] = (), place_head: bool = False
) -> keras.Model:
    """The encoder under a head that gives the probability that an essay is "intact", and that probability's "logit".

    With `word_head`, also "damaged", from `mistake_logits`; "plainly_damaged", the same by a linear layer; and "style",
    each token's guess at the essay's style measures.
    With `place_head`, also "places": for each token, the logits of the place objective's labels.
    With `kinds`, also "kind": the logits of being intact, and then of each of those corruptions.
    """
    inputs = essay_inputs()
    encoded = encoder(inputs)
    logit = keras.layers.Rescaling(logit_scale)(keras.layers.Dense(1, name="coherence")(encoded["vector"]))
    outputs = {"logit": logit, "intact": keras.layers.Activation("sigmoid", name="intact")(logit)}
    if kinds:
        # A saved head is found by its name, and is of use only for the same kinds.
        named = keras.layers.Dense(1 + len(kinds), name="_".join(("kind", *kinds)))(encoded["vector"])
        outputs["kind"] = keras.layers.Rescaling(logit_scale)(named)
    states = [encoded[way] for way in WAYS]
    # What a linear layer finds in the states survives the mean over time.
    if place_head:
        outputs["places"] = keras.layers.Rescaling(_TOKEN_SCALE)(TokenDense(_PLACE_LABELS, name="places")(states))
    if word_head:
        outputs["damaged"] = mistake_logits(states)
        outputs["plainly_damaged"] = keras.layers.Rescaling(_TOKEN_SCALE, -2)(
            TokenDense(len(Mistake), name="word_linear")(states)
        )
        outputs["style"] = TokenDense(STYLE_MEASURES, name="style")(states)
    return keras.Model(inputs, outputs, name="coherence")


def mistake_logits(states: Sequence[keras.KerasTensor]) -> keras.KerasTensor:
    """The word head: for each token, the logit of each `Mistake`."""
    hidden = keras.layers.ReLU()(TokenDense(_WORD_HEAD_UNITS, name=WORD_HEAD[0])(states))
    # Each is rare; starting there spares the encoder from learning the base rate.
    return keras.layers.Dense(len(Mistake), bias_initializer=keras.initializers.Constant(-3.5), name=WORD_HEAD[1])(
        hidden
    )
