"""Opening an HDF5 file that may be foreign, locked, damaged or hostile."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import BadZipFile

import h5py
import numpy as np

from nea_disco.config import PathLike
from nea_disco.errors import ModelFileError, NeaDiscoError
from nea_disco.io.output.files import existing_file

# A model's path, or the bytes of its file.
Source = PathLike | bytes

_DAMAGE = (OSError, LookupError, TypeError, ValueError, RuntimeError, AttributeError, ArithmeticError, BadZipFile)

MADE_BY = {
    "encoder": "an encoder.h5 from pretrain",
    "scorer": "a scorer.h5 from train-scorer",
    "tagger": "a tagger.h5 from train-tagger",
    "relevance": "the relevance model",
    "safeguarding": "the safeguarding screen",
    "grammar": "the grammar head",
}


def name_of(source: Source) -> str:
    return "the pickled model" if isinstance(source, bytes) else os.fspath(source)


def damaged(source: Source, cause: object) -> ModelFileError:
    return ModelFileError(f"{name_of(source)}: the model file is cut off or damaged ({cause!s:.200}). Copy it again.")


def not_ours(source: Source, kind: str) -> ModelFileError:
    return ModelFileError(f"{name_of(source)}: this is not a nea-disco model. Give {MADE_BY[kind]}.")


@contextmanager
def opened(source: Source, kind: str) -> Iterator[h5py.File]:
    """The file, which should be a model of this `kind`. The block must do nothing but read it."""
    with as_damaged(source), _open(source, kind) as file:
        yield file


@contextmanager
def as_damaged(source: Source) -> Iterator[None]:
    """HDF5 reports damage by all of these errors, and an attribute may hold a value of any type."""
    try:
        yield
    except NeaDiscoError:
        raise
    except _DAMAGE as error:
        raise damaged(source, error) from error


def _open(source: Source, kind: str) -> h5py.File:
    if isinstance(source, bytes):
        return h5py.File(io.BytesIO(source), "r")
    if os.path.isfile(inside := os.path.join(source, f"{kind}.h5")):
        raise ModelFileError(f"{source}: this is a folder. Give the model in it, {inside}.")
    try:
        # The system says best why a file cannot be opened, and HDF5 would call that file foreign or damaged.
        existing_file(source, ModelFileError).open("rb").close()
        if not h5py.is_hdf5(source):
            raise not_ours(source, kind)
        return h5py.File(os.fspath(source), "r")
    except BlockingIOError:
        raise ModelFileError(
            f"{source}: another program has locked this file. Close it there, and try again."
        ) from None
    except PermissionError as error:
        advice = "Check its permissions, and that no other program has locked it."
        raise ModelFileError(f"{source}: cannot be read: {error.strerror}. {advice}") from None


def plain_arrays(group: h5py.Group) -> dict[str, np.ndarray]:
    """The group's arrays, by path, in float32.

    HDF5 can also point into other files, call on plug-ins, and promise far more data than it holds. Those are refused.
    """
    names: list[str] = []
    group.visit_links(names.append)
    arrays = {}
    room = group.file.id.get_filesize()
    for name in names:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"{name} is a link")
        dataset = group[name]
        if not isinstance(dataset, h5py.Dataset):
            continue
        room -= dataset.nbytes
        if room < 0 or not _is_stored_plainly(dataset):
            raise ValueError(f"{name} is not stored plainly in the file")
        if dataset.dtype not in (np.float16, np.float32):
            raise ValueError(f"{name} does not hold numbers of the right kind")
        arrays[dataset.name] = dataset[()].astype(np.float32, copy=False)
        if not np.isfinite(arrays[dataset.name]).all():
            raise ValueError(f"{name} does not hold finite numbers")
    return arrays


def _is_stored_plainly(dataset: h5py.Dataset) -> bool:
    properties = dataset.id.get_create_plist()
    filters = {properties.get_filter(number)[0] for number in range(properties.get_nfilters())}
    return not dataset.external and not dataset.is_virtual and filters <= {h5py.h5z.FILTER_FLETCHER32}
