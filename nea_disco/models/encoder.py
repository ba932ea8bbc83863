"""The essay encoder, and the heads under which it is pre-trained."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.backend import keras
from nea_disco.corpus.vectors import Vectors
from nea_disco.models.layers import Recurrent, TokenDense
from nea_disco.randomness import Stream
from nea_disco.settings import NeaNetwork
from nea_disco.text.tokenizer import Tokenizer

_WORD_HEAD_UNITS = 64


@dataclass(frozen=True)
class TextEncoder:
    """An encoder's network with the rules that feed it, and the licence of the weights that it started from.

    `nea` describes a network of NEA's, which stands in for ours under the scorers of `train-nea`.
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


def encoder_model(vectors: Vectors, units: int) -> keras.Model:
    """Embedding, BiLSTM, mean over the real tokens. Gives the essay's "vector" and each direction's states."""
    inputs = essay_inputs()
    bilstm = Recurrent(units, directions=2, mean=True, stream=Stream.ENCODER_DROPOUT, name="bilstm")
    vector, forward, backward = bilstm(embedding(vectors, "words")(inputs["tokens"]), inputs["tokens"], inputs["seeds"])
    return keras.Model(inputs, {"vector": vector, "forward": forward, "backward": backward}, name="encoder")


def coherence_model(
    encoder: keras.Model, logit_scale: float, word_head: bool, kinds: Sequence[str] = ()
) -> keras.Model:
    """The encoder under a head that gives the probability that an essay is "intact", and that probability's "logit".

    With `word_head`, also "damaged": for each token, the logit that it was tampered with.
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
    if word_head:
        hidden = TokenDense(_WORD_HEAD_UNITS, name="word_hidden")([encoded["forward"], encoded["backward"]])
        # One token in eight is damaged; starting there spares the encoder from learning the base rate.
        outputs["damaged"] = keras.layers.Dense(
            1, bias_initializer=keras.initializers.Constant(-2), name="word_damaged"
        )(hidden)
    return keras.Model(inputs, outputs, name="coherence")
