"""The model file. One HDF5 file holds all that decides a model's output, as arrays, strings and JSON; never as code."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nea_disco.backend import keras
from nea_disco.compat.nea.tokenizer import NeaTokenizer
from nea_disco.config import NeaNetwork
from nea_disco.errors import ModelFileError, NeaDiscoError
from nea_disco.io.files import PathLike, existing_file, write_bytes
from nea_disco.models.encoder import TextEncoder, encoder_model
from nea_disco.models.nea import nea_encoder
from nea_disco.models.portable import read_graph, write_graph
from nea_disco.models.scorer import ScorerSpec, scoring_model
from nea_disco.text.cleaning import CLEANING_RULES
from nea_disco.text.tokenizer import Tokenizer

FORMAT_VERSION = 1

HeadWeights = dict[str, list[np.ndarray]]

_MADE_BY = {"encoder": "an encoder.h5 from pretrain", "scorer": "a scorer.h5 from train-scorer"}


def head_layers(model: keras.Model) -> list[keras.layers.Layer]:
    """The layers with weights that stand above or beside the encoder."""
    return [layer for layer in model.layers if layer.weights and layer.name != "encoder"]


def save_model(path: PathLike, kind: str, encoder: TextEncoder, model: keras.Model, head: Mapping[str, Any]) -> None:
    """Write the encoder, the rest of `model`'s weights, and the `head` settings that rebuild that rest."""
    tokenizer, content = encoder.tokenizer, io.BytesIO()
    # In memory first: on a full disk the HDF5 library fails as it closes the file, and can take the process with it.
    with h5py.File(content, "w") as file:
        file.attrs.update(
            nea_disco_format=json.dumps(FORMAT_VERSION),
            nea_disco_kind=kind,
            cleaning=CLEANING_RULES,
            token_pattern=tokenizer.pattern,
            lowercase=json.dumps(tokenizer.lowercase),
            paragraph_tokens=json.dumps(tokenizer.paragraph_tokens),
            vocabulary=json.dumps(tokenizer.vocabulary),
            licence=encoder.licence,
            head=json.dumps(head),
        )
        if encoder.nea:
            file.attrs["nea_network"] = json.dumps(asdict(encoder.nea))
            _write_layers(file.create_group("nea_weights"), encoder.network.layers)
        else:
            write_graph(file, encoder.network.get_weights())
            if kind != "encoder":
                # Plain Keras would load a scorer as its bare encoder, and give vectors where scores were expected.
                del file.attrs["model_config"]
        _write_layers(file.create_group("head_weights"), head_layers(model))
    write_bytes(path, content.getvalue())


def save_weights(path: PathLike, model: keras.Model) -> None:
    """A scorer's weights alone, a group a layer."""
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        _write_layers(file, _all_layers(model))
    write_bytes(path, content.getvalue())


def architecture(encoder: TextEncoder, model: keras.Model) -> dict[str, Any]:
    """What a reader of `save_weights`'s file needs to know."""
    layers = [
        {"name": layer.name, "class": type(layer).__name__, "weights": [list(weight.shape) for weight in layer.weights]}
        for layer in _all_layers(model)
        if layer.weights
    ]
    return {**(asdict(encoder.nea) if encoder.nea else {}), "layers": layers}


def _all_layers(model: keras.Model) -> list[keras.layers.Layer]:
    return [*model.get_layer("encoder").layers, *head_layers(model)]


def _write_layers(group: h5py.Group, layers: Iterable[keras.layers.Layer]) -> None:
    for layer in layers:
        for number, array in enumerate(layer.get_weights()):
            group.create_dataset(f"{layer.name}/{number}", data=array, fletcher32=True)


def _read_layers(group: h5py.Group) -> HeadWeights:
    return {name: [layer[str(number)][()] for number in range(len(layer))] for name, layer in group.items()}


def _read_encoder(file: h5py.File) -> TextEncoder:
    vocabulary = tuple(json.loads(file.attrs["vocabulary"]))
    rules = (json.loads(file.attrs[name]) for name in ("lowercase", "paragraph_tokens"))
    nea = NeaNetwork(**json.loads(file.attrs["nea_network"])) if "nea_network" in file.attrs else None
    has_nea_tokens = nea and file.attrs["token_pattern"] == NeaTokenizer(()).pattern
    tokenizer = (NeaTokenizer if has_nea_tokens else Tokenizer)(vocabulary, *rules)
    if nea:
        layers = _read_layers(file["nea_weights"])
        # A size that no array has could ask for any amount of memory.
        sizes = {0, *(size for arrays in layers.values() for array in arrays for size in array.shape)}
        if not {nea.rnndim, nea.cnndim, nea.cnndim and nea.cnnwin} <= sizes:
            raise ValueError("its layers' sizes do not fit its weights")
        network = nea_encoder(layers["words"][0], nea)
        weights = [array for layer in network.layers for array in layers.get(layer.name, ())]
    else:
        weights = read_graph(file)
        network = encoder_model(weights[0], units=len(weights[2]))
    if tokenizer.pattern != file.attrs["token_pattern"] or len(vocabulary) != len(weights[0]):
        raise ValueError("its token rules do not fit its weights")
    network.set_weights(weights)
    return TextEncoder(network, tokenizer, file.attrs["licence"], nea)


@contextmanager
def _opened(path: PathLike, kind: str) -> Iterator[tuple[TextEncoder, dict[str, Any], HeadWeights]]:
    """What `save_model` wrote. A fault met while the block rebuilds the model is reported as damage to the file."""
    try:
        if not h5py.is_hdf5(existing_file(path)):
            raise _not_ours(path, kind)
        with h5py.File(path, "r") as file:
            _check_header(file.attrs, path, kind)
            _check_arrays(file, Path(path).stat().st_size)
            yield _read_encoder(file), json.loads(file.attrs["head"]), _read_layers(file["head_weights"])
    except NeaDiscoError:
        raise
    except (OSError, LookupError, TypeError, ValueError, RuntimeError, AttributeError, ArithmeticError) as error:
        raise ModelFileError(f"{path}: the model file is cut off or damaged ({error}). Copy it again.") from None


def load_scorer(path: PathLike) -> tuple[TextEncoder, ScorerSpec, keras.Model]:
    with _opened(path, "scorer") as (encoder, head, weights):
        spec = ScorerSpec.from_json(head)
        model = scoring_model(encoder, spec)
        for layer in head_layers(model):
            layer.set_weights(weights[layer.name])
        return encoder, spec, model


def load_encoder(path: PathLike) -> tuple[TextEncoder, dict[str, Any], HeadWeights]:
    """A saved encoder, with the settings and weights of the heads that it was pre-trained under."""
    with _opened(path, "encoder") as (encoder, head, weights):
        if [array.shape for array in weights["coherence"]] != [(encoder.size, 1), (1,)] or not head["logit_scale"] > 0:
            raise ValueError("its coherence head does not fit its encoder")
        return encoder, head, weights


def _not_ours(path: PathLike, kind: str) -> ModelFileError:
    return ModelFileError(f"{path}: this is not a nea-disco model. Give {_MADE_BY[kind]}.")


def _check_arrays(file: h5py.File, room: int) -> None:
    """HDF5 can also point into other files, call on plug-ins, and promise far more data than it holds."""
    names: list[str] = []
    file.visit_links(names.append)
    for name in names:
        if not isinstance(file.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"{name} is a link")
        if isinstance(array := file[name], h5py.Dataset):
            properties = array.id.get_create_plist()
            filters = {properties.get_filter(number)[0] for number in range(properties.get_nfilters())}
            room -= array.nbytes
            if array.external or array.is_virtual or filters - {h5py.h5z.FILTER_FLETCHER32} or room < 0:
                raise ValueError(f"{name} is not stored plainly in the file")
            if array.dtype != np.float32 or not np.isfinite(array[()]).all():
                raise ValueError(f"{name} does not hold finite numbers")


def _check_header(attrs: Mapping[str, str], path: PathLike, kind: str) -> None:
    if "nea_disco_format" not in attrs:
        raise _not_ours(path, kind)
    if json.loads(attrs["nea_disco_format"]) > FORMAT_VERSION or attrs["cleaning"] != CLEANING_RULES:
        raise ModelFileError(f"{path}: this model comes from a newer release of nea-disco. Upgrade to use it.")
    if attrs["nea_disco_kind"] != kind:
        raise ModelFileError(f"{path}: this is {_MADE_BY[attrs['nea_disco_kind']]}. Give {_MADE_BY[kind]}.")
