"""Reading an encoder: one of ours, or one that was tuned and saved again in plain Keras."""

import os
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from nea_disco.config import PathLike
from nea_disco.errors import ModelFileError, argument
from nea_disco.io.model_file import (
    ModelFile,
    Weights,
    opened,
    plain_arrays,
    read_model,
    with_padding_flag,
    without_padding_flag,
)
from nea_disco.pretrained import ENCODER, EncoderPath, encoder_to_use
from nea_disco.progress import log

# A tuned encoder's word vectors stay about as they were. Another vocabulary's are unrelated to them, row by row.
_LEAST_COSINE = 0.5


def read_encoder(source: PathLike | bytes) -> ModelFile:
    """Keras saves no vocabulary, heads or licence, so those of a tuned encoder come from its original.

    Unless that is named, it is the `encoder.h5` in the same folder, or else the shipped one.
    """
    with opened(source, "encoder") as file:
        if isinstance(source, bytes) or "nea_disco_format" in file.attrs or "model_weights" not in file:
            return read_model(source, "encoder")
        arrays, layers = plain_arrays(group := file["model_weights"]), map(group.get, group.attrs["layer_names"])
        saved = [arrays[layer[name].name] for layer in layers for name in layer.attrs["weight_names"]]
    named = source.original if isinstance(source, EncoderPath) else None
    for path in [os.fspath(named)] if named else [str(Path(source).with_name("encoder.h5")), ENCODER]:
        with nullcontext() if named else suppress(ModelFileError):
            if encoder := _tuned_from(original := read_model(encoder_to_use(path), "encoder"), saved):
                log.info(f"{source} was saved by Keras. Its vocabulary and heads come from {path}.")
                return replace(original, encoder=encoder)
    cause = f"it holds no encoder that was tuned from {named}" if named else "Keras saved it without a vocabulary"
    raise ModelFileError(f"{source}: {cause}. Give the encoder.h5 that it was tuned from as {argument('original')}.")


def _tuned_from(original: ModelFile, saved: list[np.ndarray]) -> Weights | None:
    """The encoder among a model's weights. It goes by their shapes, since each Keras names them in its own way."""
    vectors, wanted = original.word_vectors, [array.shape for array in with_padding_flag(original.encoder["bilstm"])]
    runs = (saved[start : start + len(wanted)] for start in range(len(saved)))
    bilstms = [run for run in runs if [array.shape for array in run] == wanted]
    embeddings = [
        array
        for array in saved
        if array.shape == vectors.shape
        and np.vdot(array, vectors) > _LEAST_COSINE * np.linalg.norm(array) * np.linalg.norm(vectors)
    ]
    if len(embeddings) != 1 or len(bilstms) != 1:
        return None
    return {"embedding": embeddings, "bilstm": without_padding_flag(bilstms[0])}
