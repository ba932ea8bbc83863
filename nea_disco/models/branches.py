"""The branches that a scorer joins to the essay's vector."""

from nea_disco.backend import keras
from nea_disco.config import BranchConfig
from nea_disco.data.randomness import Stream
from nea_disco.io.word_vectors import Vectors
from nea_disco.models.encoder import Tensors, embedding
from nea_disco.models.layers import FinalState, MeanOverTime
from nea_disco.models.local_coherence import LocalCoherence
from nea_disco.models.recurrent import LSTM, BiLSTM
from nea_disco.text.paragraph_functions import PARAGRAPH_FUNCTIONS


def pfe_branch(functions: keras.KerasTensor, config: BranchConfig) -> keras.KerasTensor:
    """The paragraph function encoder, PFE (Mim et al. 2019): embedding, BiLSTM, final states."""
    spread = keras.initializers.RandomNormal(stddev=0.5)
    labels = keras.layers.Embedding(len(PARAGRAPH_FUNCTIONS) + 1, config.pfe_width, spread, name="pfe_embedding")
    bilstm = BiLSTM(config.pfe_units, Stream.PFE_DROPOUT, name="pfe_bilstm")
    states = bilstm(labels(functions), functions)
    return FinalState(name="pfe")(states, functions)


def prompt_branch(prompt: keras.KerasTensor, vectors: Vectors, config: BranchConfig) -> keras.KerasTensor:
    """The prompt encoder (Mim et al. 2019): an embedding of its own, an LSTM, and the final or the mean state."""
    embedded = embedding(vectors, "prompt_embedding")(prompt)
    states = LSTM(config.prompt_units, Stream.PROMPT_DROPOUT, name="prompt_lstm")(embedded, prompt)
    return (MeanOverTime if config.prompt_mean else FinalState)(name="prompt")(states, prompt)


def local_coherence_branch(encoded: Tensors, sentences: keras.KerasTensor, config: BranchConfig) -> keras.KerasTensor:
    """The coherence vector (Mesgar and Strube 2018), of the encoder's states or of its word vectors."""
    read = encoded["embedded"]
    if config.local_coherence == "states":
        read = keras.ops.transpose(keras.ops.concatenate(encoded["states"], axis=2), (1, 0, 2))
    return LocalCoherence(config.coherence_filters, config.coherence_window, name="local_coherence")(read, sentences)
