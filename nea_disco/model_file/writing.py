"""Writing a model file, in the current format."""

import io
import json
from dataclasses import asdict

import h5py
import numpy as np

from nea_disco.model_file.contents import ModelFile, Weights
from nea_disco.model_file.keras_graph import keras_graph
from nea_disco.model_file.layout import FORMAT_VERSION, KERAS_LAYERS, with_padding_flag
from nea_disco.text.cleaning import CLEANING_RULES


def model_bytes(model: ModelFile) -> bytes:
    """The whole file. It is made in memory, since on a full disk the HDF5 library can crash as it closes a file.

    Only an encoder gets a Keras graph. From any other model, plain Keras would give vectors in place of its output.
    """
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        _write_model(file, model)
        if model.kind == "encoder":
            words, width = model.word_vectors.shape
            file.attrs["model_config"] = json.dumps(keras_graph(words, width, units=model.vector_size // 2))
        if model.tagger:
            _write_model(file.create_group("tagger"), model.tagger, with_encoder=not model.shares_encoder)
        if model.relevance:
            model.relevance.write(file.create_group("relevance"))
    return content.getvalue()


def _write_model(group: h5py.Group, model: ModelFile, with_encoder: bool = True) -> None:
    tokenizer = model.tokenizer
    spec = model.spec or model.tagging
    head = asdict(spec) if spec else {"logit_scale": model.logit_scale}
    group.attrs.update(
        nea_disco_format=json.dumps(FORMAT_VERSION),
        nea_disco_kind=model.kind,
        cleaning=CLEANING_RULES,
        token_pattern=tokenizer.pattern,
        lowercase=json.dumps(tokenizer.lowercase),
        paragraph_tokens=json.dumps(tokenizer.paragraph_tokens),
        vocabulary=json.dumps(tokenizer.vocabulary),
        licence=model.licence,
        head=json.dumps(head),
    )
    if model.training_essays:
        group.attrs["training_essays"] = " ".join(sorted(model.training_essays))
    if model.calibration_essays:
        group.attrs["calibration_essays"] = " ".join(sorted(model.calibration_essays))
    if model.prompts:
        group.attrs["prompts"] = json.dumps(asdict(model.prompts))
    if model.language_model:
        model.language_model.write(group.create_group("language_model"))
    if model.nea:
        group.attrs["nea_network"] = json.dumps(asdict(model.nea))
        write_layers(group.create_group("nea_weights"), model.encoder)
    elif with_encoder:
        _write_as_keras(group, model.encoder)
    write_layers(group.create_group("head_weights"), model.heads)


def write_layers(group: h5py.Group, layers: Weights) -> None:
    for name, arrays in layers.items():
        for number, array in enumerate(arrays):
            _write_array(group, f"{name}/{number}", array)


def _write_as_keras(parent: h5py.Group, encoder: Weights) -> None:
    group = parent.create_group("model_weights")
    for holder in (parent, group):
        holder.attrs.update(keras_version="2.15.0", backend="tensorflow")
    group.attrs["layer_names"] = list(KERAS_LAYERS)
    stored = encoder | {"bilstm": with_padding_flag(encoder["bilstm"])}
    for layer, names in KERAS_LAYERS.items():
        paths = [f"{layer}/{name}" for name in names]
        group.create_group(layer).attrs["weight_names"] = paths
        for path, array in zip(paths, stored[layer], strict=True):
            _write_array(group[layer], path, array)


def _write_array(group: h5py.Group, name: str, array: np.ndarray) -> None:
    """In float16, if that loses nothing."""
    with np.errstate(over="ignore"):
        halved = array.astype(np.float16)
    group.create_dataset(name, data=halved if np.array_equal(halved, array) else array, fletcher32=True)
