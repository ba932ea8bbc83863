"""Reading an encoder to use or to start from, which a user may have tuned and saved with Keras."""

import os
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
from numpy.linalg import norm

from nea_disco.config import PathLike
from nea_disco.errors import ModelFileError, argument
from nea_disco.model_file.contents import ModelFile, Weights
from nea_disco.model_file.hdf5 import Source, opened, plain_arrays
from nea_disco.model_file.layout import with_padding_flag, without_padding_flag
from nea_disco.model_file.reading import holds_tagger, read_model
from nea_disco.pretrained import ENCODER, EncoderPath, encoder_to_use
from nea_disco.progress import log

# A tuned encoder's word vectors stay about as they were. Another vocabulary's are unrelated to them, row by row.
_LEAST_COSINE = 0.5


def read_start(path: PathLike) -> ModelFile:
    """What a scorer or a tagger may start from: a tagger, or else an encoder."""
    return read_model(path, "tagger") if holds_tagger(path) else read_encoder(path)


def read_encoder(source: Source) -> ModelFile:
    """Keras saves no vocabulary, heads or licence, so those of a tuned encoder come from its original.

    Unless that is named, it is the `encoder.h5` in the same folder, or else the shipped one.
    """
    with opened(source, "encoder") as file:
        if isinstance(source, bytes) or "nea_disco_format" in file.attrs or "model_weights" not in file:
            return read_model(source, "encoder")
        saved = _keras_arrays(file["model_weights"])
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
    raise ModelFileError(f"{source}: {cause}. Give the encoder.h5 that it was tuned from as {argument('original')}.")


def _keras_arrays(group: h5py.Group) -> list[np.ndarray]:
    """In the order of the layers."""
    arrays = plain_arrays(group)
    layers = map(group.get, group.attrs["layer_names"])
    return [arrays[layer[name].name] for layer in layers for name in layer.attrs["weight_names"]]


def _tuned_from(original: ModelFile, saved: list[np.ndarray]) -> Weights | None:
    """The encoder among a model's weights. It goes by their shapes, since each Keras names them in its own way."""
    shapes = [array.shape for array in with_padding_flag(original.encoder["bilstm"])]
    runs = (saved[start : start + len(shapes)] for start in range(len(saved)))
    bilstms = [run for run in runs if [array.shape for array in run] == shapes]
    vectors = original.word_vectors
    embeddings = [array for array in saved if _is_tuned_table(array, vectors)]
    if len(embeddings) != 1 or len(bilstms) != 1:
        return None
    embedding = np.vstack([embeddings[0], vectors[len(embeddings[0]) :]])
    return {"embedding": [embedding], "bilstm": without_padding_flag(bilstms[0])}


def _is_tuned_table(array: np.ndarray, vectors: np.ndarray) -> bool:
    """It may lack the last words, which a later release has added to the shipped vocabulary."""
    start = vectors[: len(array) if array.ndim else 0]
    return array.shape == start.shape and bool(np.vdot(array, start) > _LEAST_COSINE * norm(array) * norm(start))
