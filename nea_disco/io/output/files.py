"""Writing one file, so that it appears whole or not at all."""

import errno
import json
import os
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from nea_disco.config import PathLike
from nea_disco.errors import DiskFull, FileInUse, InputError, NeaDiscoError, OutputError

_MOST_IN_MEMORY = 2**24
_ANY_WRITER = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
# The seconds between tries at a move. On Windows, a virus scanner or a backup holds each new file for a moment.
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)
_IN_USE = "cannot be replaced, most likely because Excel or another program has it open"


def existing_file(path: PathLike, error: type[NeaDiscoError] = InputError) -> Path:
    """The path, once it is known to be there and not to be a folder."""
    path = Path(path)
    if path.is_dir():
        raise error(f"{path}: this is a folder. Give the path of a file.")
    if not path.exists():
        raise error(f"{path}: no such file. Check the path.")
    return path


@contextmanager
def as_unwritable(path: PathLike) -> Iterator[None]:
    """Report the system's errors within the block as a failure to write this path."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else OutputError
        raise kind(f"{path}: cannot be written: {error.strerror or error}.") from None


def check_folder_writable(folder: Path) -> None:
    """Raise an error unless files can be made in the folder, which need not exist yet. Nothing is left behind."""
    with as_unwritable(folder):
        nearest = _nearest_existing(folder)
        if not nearest.is_dir():
            raise OutputError(f"{nearest}: this is a file. Give a folder as --out.")
        _make_trial_file(nearest)


def check_file_writable(path: Path) -> None:
    """Raise an error unless the file can be made or replaced."""
    with as_unwritable(path):
        if path.is_dir():
            raise OutputError(f"{path}: this is a folder. Give the path of a file to write.")
        if is_stream(path):
            return
        if path.exists() and not (path.stat().st_mode & _ANY_WRITER and os.access(path, os.W_OK)):
            raise OutputError(f"{path}: this file is read-only, so it is not replaced. Give another --out.")
        _make_trial_file(_nearest_existing(Path(os.path.realpath(path)).parent))


def check_not_in_use(path: Path) -> None:
    """Raise an error if another program keeps writers out of the file, as Excel does on Windows."""
    if os.path.isfile(path):
        with as_unwritable(path):
            try:
                os.close(os.open(path, os.O_WRONLY))
            except PermissionError:
                raise OutputError(f"{path}: {_IN_USE}. Close it, or give another --out.") from None


def _make_trial_file(folder: Path) -> None:
    """Not by `tempfile`: on Windows, that tries name after name in a folder that it may not write to, for hours."""
    trial = folder / f".{secrets.token_hex(8)}.trial"
    trial.touch(exist_ok=False)
    # A virus scanner may be reading it.
    with suppress(PermissionError):
        trial.unlink()


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe, which a file put in its place would destroy."""
    return path.exists() and not path.is_file()


@contextmanager
def whole_file(path: PathLike) -> Iterator[IO[bytes]]:
    """A stream whose content becomes the file at `path`, only if the block ends well.

    Until then the content is in a file that has no name, so a process that is killed leaves no essay behind. If the
    old file cannot be replaced, the content is kept under another name, and the error says which.
    """
    path = Path(path)
    check_file_writable(path)
    target = Path(os.path.realpath(path))
    scratch = None if is_stream(path) else str(_nearest_existing(target.parent))
    with as_unwritable(path), SpooledTemporaryFile(_MOST_IN_MEMORY, dir=scratch) as content:
        yield content
        content.seek(0)
        if is_stream(path):
            with path.open("wb") as stream:
                shutil.copyfileobj(content, stream)
        else:
            _replace(target, content)


def _replace(target: Path, content: IO[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.stem[:50]}.{secrets.token_hex(4)}.partial{target.suffix}")
    try:
        with partial.open("xb") as stream:
            keep_permissions(target, partial)
            shutil.copyfileobj(content, stream)
            stream.flush()
            os.fsync(stream.fileno())
        try:
            move(partial, target)
        except PermissionError:
            kept = free_name(target.with_suffix(f".new{target.suffix}"))
            move(partial, kept)
            raise in_use(target, kept) from None
    finally:
        partial.unlink(missing_ok=True)


def move(source: Path, destination: Path) -> None:
    """Rename a file or a folder, in place of any file of that name. A refusal is believed only once it has lasted."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.replace(source, destination)
        time.sleep(pause)
    os.replace(source, destination)


def free_name(path: Path) -> Path:
    """The path, with a number in it if it is taken."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(one for one in chain([path], numbered) if not os.path.lexists(one))


def in_use(path: Path, kept: Path) -> FileInUse:
    """The error for a path that could not be replaced, once its new content is safe at `kept`."""
    error = FileInUse(f"{path}: {_IN_USE}. It stays as it was, and the new results are in {kept}.")
    error.kept = kept
    return error


def keep_permissions(old: Path, new: Path) -> None:
    """Give a new file the mode of the one that it replaces, and its group and owner where the system allows that."""
    if not old.exists():
        return
    status = old.stat()
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    new.chmod(stat.S_IMODE(status.st_mode))


def write_bytes(path: PathLike, content: bytes) -> None:
    with whole_file(path) as stream:
        stream.write(content)


def write_json(path: PathLike, value: Any) -> None:
    write_bytes(path, f"{json.dumps(value, indent=2, allow_nan=False)}\n".encode())
