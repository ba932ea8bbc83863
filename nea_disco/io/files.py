"""Writing files that appear whole or not at all."""

import errno
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nea_disco.config import PathLike
from nea_disco.errors import DiskFull, InputError, NeaDiscoError, OutputError

# Stands in a run's folder until the run has ended.
UNFINISHED = "checkpoints/unfinished"


def existing_file(path: PathLike, error: type[NeaDiscoError] = InputError) -> Path:
    """The path, once it is known to be there and not to be a folder."""
    path = Path(path)
    if path.is_dir():
        raise error(f"{path}: this is a folder. Give the path of a file.")
    if not path.exists():
        raise error(f"{path}: no such file. Check the path.")
    return path


def check_out_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder}: this is a file. Give a folder as --out.")


def partial_path(path: Path, writer: str) -> Path:
    """Where a file is while it is written. Each writer has its own, which stays if that one is killed."""
    return path.with_name(f".{path.stem[:50]}.{writer}.partial{path.suffix}")


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """A temporary path to write to, which takes the place of `path` only if the block ends well."""
    path = Path(path)
    if path.is_dir():
        raise OutputError(f"{path}: this is a folder. Give the path of a file to write.")
    target = path.resolve()
    partial = partial_path(target, secrets.token_hex(4))
    try:
        # A link stays a link, and a device or a pipe is written to: putting a file in their place would destroy them.
        if path.exists() and not path.is_file():
            yield path
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else OutputError
        raise kind(f"{path}: cannot be written: {error.strerror or error}.") from None


def recorded_command(folder: Path) -> str | None:
    """The command that trained into this folder, if one did."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / "settings.json").read_bytes())["command"])
    return None


def write_bytes(path: PathLike, content: bytes) -> None:
    with whole_file(path) as partial:
        partial.write_bytes(content)


def write_json(path: PathLike, value: Any) -> None:
    write_bytes(path, f"{json.dumps(value, indent=2, allow_nan=False)}\n".encode())
