"""The weights in a file that Keras saved, as `.h5` or as `.keras`. Nothing else in the file is read or run."""

import io
import os
import zipfile
from collections import defaultdict

import h5py
import numpy as np

from nea_disco.config import PathLike
from nea_disco.model_file.hdf5 import as_damaged, opened, plain_arrays

_WEIGHTS = "model.weights.h5"
# Keras packs nothing, and weights hardly shrink if someone else does.
_MOST_PACKED = 4


def is_keras_archive(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith(".keras") and zipfile.is_zipfile(path)


def weights_saved_by_keras(path: PathLike) -> list[np.ndarray] | None:
    """Each model's embeddings come before its recurrent layers. None if Keras did not save the file."""
    if is_keras_archive(path):
        return _in_archive(path)
    with opened(path, "encoder") as file:
        if "nea_disco_format" in file.attrs or "model_weights" not in file:
            return None
        group = file["model_weights"]
        arrays = plain_arrays(group)
        layers = map(group.get, group.attrs["layer_names"])
        return [arrays[layer[name].name] for layer in layers for name in layer.attrs["weight_names"]]


def _in_archive(path: PathLike) -> list[np.ndarray]:
    with as_damaged(path), zipfile.ZipFile(path) as archive:
        if archive.getinfo(_WEIGHTS).file_size > _MOST_PACKED * os.path.getsize(path):
            raise ValueError("its weights are not stored plainly in the file")
        with h5py.File(io.BytesIO(archive.read(_WEIGHTS))) as file:
            arrays = plain_arrays(file["layers"])
    by_model = defaultdict(list)
    for name in arrays:
        by_model[name.rpartition("/layers/")[0]].append(name)
    return [arrays[name] for names in by_model.values() for name in sorted(names, key=_place)]


def _place(name: str) -> tuple[bool, list[str]]:
    """The archive lists them by their names. Keras's own order has a forward layer before its backward one."""
    return "/cell/" in name, name.replace("/backward_layer/", "/forward_layer_1/").split("/")
