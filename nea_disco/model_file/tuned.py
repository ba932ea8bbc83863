"""Reading an encoder to use or to start from, which a user may have tuned and saved with Keras."""

import os
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.linalg import norm

from nea_disco.config import PathLike
from nea_disco.errors import ModelFileError, argument
from nea_disco.model_file.contents import ModelFile, Weights
from nea_disco.model_file.hdf5 import Source, opened
from nea_disco.model_file.keras_weights import weights_saved_by_keras
from nea_disco.model_file.layout import ERROR_DETECTION_LAYERS, with_padding_flag, without_padding_flag
from nea_disco.model_file.reading import holds_tagger, kind_of, read_model
from nea_disco.pretrained import ENCODER, EncoderPath, encoder_to_use
from nea_disco.progress import log
from nea_disco.text.tokenizer import Tokenizer

# A tuned encoder's word vectors stay about as they were. Another vocabulary's are unrelated to them, row by row.
_LEAST_COSINE = 0.5
_IF_NEW = "If it is a new encoder, save it with nea_disco.models.save_encoder."


def read_start(path: PathLike) -> ModelFile:
    """What a scorer or a tagger may start from: a tagger, or else an encoder."""
    return read_model(path, "tagger") if holds_tagger(path) else read_encoder(path)


def read_encoder(source: Source) -> ModelFile:
    """Keras saves no vocabulary, heads or licence, so those of a tuned encoder come from its original.

    Unless that is named, it is the `encoder.h5` in the same folder, or else the shipped one.
    """
    if isinstance(source, bytes) or (saved := weights_saved_by_keras(source)) is None:
        return read_model(source, "encoder")
    named = source.original if isinstance(source, EncoderPath) else None
    candidates = [os.fspath(named)] if named else [str(Path(source).with_name("encoder.h5")), ENCODER]
    for path in candidates:
        with nullcontext() if named else suppress(ModelFileError):
            original = read_model(encoder_to_use(path), "encoder")
            encoder = _tuned_from(original, saved)
            if encoder:
                log.info(f"{source} was saved by Keras. Its vocabulary and heads come from {path}.")
                return replace(original, encoder=encoder)
    cause = f"it holds no encoder that was tuned from {named}" if named else "Keras saved it without a vocabulary"
    raise ModelFileError(
        f"{source}: {cause}. Give the encoder.h5 that it was tuned from as {argument('original')}. {_IF_NEW}"
    )


def read_encoder_within(path: PathLike) -> ModelFile:
    """Also the encoder of a scorer or a tagger, with any heads that it has kept from pre-training."""
    kind = kind_of(path)
    if kind not in ("scorer", "tagger"):
        return read_encoder(path)
    with opened(path, kind) as file:
        if "nea_network" in file.attrs:
            raise ModelFileError(f"{path}: this scorer stands on NEA's network, which cannot be made an encoder.h5.")
    model = read_model(path, kind)
    heads = {name: model.heads[name] for name in ERROR_DETECTION_LAYERS if name in model.heads}
    return encoder_file(model.tokenizer, model.encoder, heads, model.licence)


def encoder_file(tokenizer: Tokenizer, encoder: Weights, heads: Weights, licence: str) -> ModelFile:
    """Without a coherence head among the `heads`, it gets one of zeros, from which pre-training can go on."""
    bare = ModelFile(tokenizer, encoder, {}, licence)
    zeros = [np.zeros((bare.vector_size, 1), np.float32), np.zeros(1, np.float32)]
    return replace(bare, heads={"coherence": zeros} | heads)


def _tuned_from(original: ModelFile, saved: list[np.ndarray]) -> Weights | None:
    """The encoder among a model's weights. It goes by their shapes, since each Keras names them in its own way.

    The BiLSTM of an exported encoder has rows for the padding flag, and that of our own layers has none.
    """
    own = original.encoder["bilstm"]
    shapes = [[array.shape for array in arrays] for arrays in (own, with_padding_flag(own))]
    starts = [at for at in range(len(saved)) if [array.shape for array in saved[at : at + len(own)]] in shapes]
    if len(starts) != 1:
        return None
    vectors = original.word_vectors
    # A prompt branch has such a table too, but not just before the BiLSTM.
    tables = [array for array in saved[: starts[0]] if _is_tuned_table(array, vectors)]
    if not tables:
        return None
    bilstm = saved[starts[0] : starts[0] + len(own)]
    return {
        "embedding": [np.vstack([tables[-1], vectors[len(tables[-1]) :]])],
        "bilstm": bilstm if bilstm[0].shape == own[0].shape else without_padding_flag(bilstm),
    }


def _is_tuned_table(array: np.ndarray, vectors: np.ndarray) -> bool:
    """It may lack the last words, which a later release has added to the shipped vocabulary."""
    start = vectors[: len(array) if array.ndim else 0]
    return array.shape == start.shape and bool(np.vdot(array, start) > _LEAST_COSINE * norm(array) * norm(start))
