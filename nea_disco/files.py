"""Opening users' text files, and writing files that appear whole or not at all."""

import errno
import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nea_disco.errors import DiskFull, NeaDiscoError

PathLike = str | os.PathLike[str]


def existing_file(path: PathLike) -> Path:
    """The path, once it is known to be there and not to be a folder."""
    path = Path(path)
    if path.is_dir():
        raise NeaDiscoError(f"{path}: this is a folder. Give the path of a file.")
    if not path.exists():
        raise NeaDiscoError(f"{path}: no such file. Check the path.")
    return path


def text_lines(path: PathLike) -> Iterator[str]:
    """The lines of a UTF-8 file, gzipped or not, with their line ends."""
    try:
        with existing_file(path).open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            lines = (line for chunk in stream for line in chunk.splitlines(keepends=True))
            for number, line in enumerate(lines, 1):
                yield _decoded(line, path, number)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise NeaDiscoError(f"{path}: the gzip data is cut off or damaged ({error}). Copy the file again.") from None
    except OSError as error:
        raise NeaDiscoError(f"{path}: cannot be read: {error.strerror}.") from None


def _decoded(line: bytes, path: PathLike, number: int) -> str:
    try:
        # UTF-16 without a byte-order mark decodes as UTF-8, with a NUL after each letter.
        if b"\0" not in line:
            return line.decode("utf-8-sig" if number == 1 else "utf-8")
    except UnicodeDecodeError:
        pass
    raise NeaDiscoError(f'{path}, line {number}: this is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").')


def partial_path(path: Path) -> Path:
    """Where a file is while it is written. A killed process leaves it there, for the next to write over."""
    return path.with_name(f".{path.stem}.partial{path.suffix}")


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """A temporary path to write to, which takes the place of `path` only if the block ends well."""
    path = Path(path)
    if path.is_dir():
        raise NeaDiscoError(f"{path}: this is a folder. Give the path of a file to write.")
    # A link stays a link, and a device or a pipe is written to: putting a file in their place would destroy them.
    if path.exists() and not path.is_file():
        yield path
        return
    target = path.resolve()
    partial = partial_path(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else NeaDiscoError
        raise kind(f"{path}: cannot be written: {error.strerror or error}.") from None


def write_bytes(path: PathLike, content: bytes) -> None:
    with whole_file(path) as partial:
        partial.write_bytes(content)


def write_json(path: PathLike, value: Any) -> None:
    write_bytes(path, f"{json.dumps(value, indent=2, allow_nan=False)}\n".encode())
