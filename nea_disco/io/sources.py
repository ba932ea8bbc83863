"""A user's file as bytes or as lines of text, wherever it lies and however it is packed or encoded."""

import gzip
import io
import lzma
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io import limits
from nea_disco.io.encodings import JUDGED_BYTES, Encodings
from nea_disco.io.output.files import existing_file

_BLOCK = 2**20
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


@dataclass(frozen=True)
class Source:
    """Bytes that can be read any number of times. `name` is for messages; `file_name` is without any ".gz".

    `path` is known only for a plain file.
    """

    name: str
    file_name: str
    opener: Callable[[], AbstractContextManager[Any]]
    size: int
    packed: bool = False
    path: Path | None = None
    encodings: Encodings = field(default_factory=Encodings)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.file_name).suffix.lower()

    @contextmanager
    def stream(self) -> Iterator[io.BufferedReader]:
        try:
            with self.opener() as raw:
                yield io.BufferedReader(_Capped(raw, self), _BLOCK)
        except _DAMAGE as error:
            raise InputError(f"{self.name}: the file is cut off or damaged ({error}). Copy it again.") from None
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read: {error.strerror or error}.") from None

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        with self.stream() as stream, TemporaryFile() if self.packed else self.opener() as file:
            if self.packed:
                shutil.copyfileobj(stream, file)
            yield file

    def head(self, size: int) -> bytes:
        with self.stream() as stream:
            return stream.read(size)

    def content(self, most: int = 0) -> bytes:
        """All of it, if that is no more than so many bytes, or than a document may have."""
        most = most or limits.DOCUMENT_BYTES
        with self.stream() as stream:
            content = bytearray()
            while block := stream.read(_BLOCK):
                content += block
                if len(content) > most:
                    raise InputError(f"{self.name}: larger than the limit of {most // 10**6:,} MB.")
        return bytes(content)

    def text(self, most_bytes: int = 0) -> str:
        return "".join(self.lines(longest=len(self.content(most_bytes))))

    def portable(self, most_bytes: int = 0) -> "Source":
        """The same bytes in a form that can be sent to another process. Only a plain file may pass `most_bytes`."""
        alone = replace(self, encodings=Encodings(self.encodings.given))
        if self.path:
            return alone
        return replace(alone, opener=partial(io.BytesIO, self.content(most_bytes)), packed=False)

    @cached_property
    def encoding(self) -> str:
        return self.encodings.given or self.encodings.detected(self.name, self.head(JUDGED_BYTES))

    def lines(self, errors: str = "strict", longest: int = limits.LINE_CHARACTERS) -> Iterator[str]:
        """The lines with their ends."""
        number = 0
        with self.stream() as stream:
            text = io.TextIOWrapper(stream, self.encoding, errors, newline="")
            try:
                for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
                    if len(line) > longest:
                        fault = f"longer than the limit of {longest:,} characters"
                        raise InputError(f"{self.name}, line {number}: {fault}.")
                    yield line.lstrip("\ufeff") if number == 1 else line
            except UnicodeError:
                fault = f"some bytes after line {number} are not {self.encoding}"
                raise InputError(f"{self.name}: {fault}. Save all of it as UTF-8.") from None


class _Capped(io.RawIOBase):
    def __init__(self, raw: IO[bytes], source: Source) -> None:
        self._raw = raw
        self._source = source
        self._seen = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._raw.read(len(buffer))
        self._seen += len(block)
        if self._source.packed:
            check_unpacked(self._source.name, self._seen, self._source.size)
        buffer[: len(block)] = block
        return len(block)


def check_unpacked(
    name: str, unpacked: int, packed: int, most: int = limits.UNPACKED_BYTES, ratio: int = limits.PACKING_RATIO
) -> None:
    if unpacked > most:
        raise InputError(f"{name}: larger than the limit of {most // 10**6:,} MB once unpacked. Split the file.")
    if unpacked > max(limits.SMALL_BYTES, packed * ratio):
        raise InputError(f"{name}: unpacks to more than the limit of {ratio:,} times its size, as no real text does.")


def source_of(path: PathLike, encodings: Encodings | None = None) -> Source:
    """A file, standard input as "-", or a file within a zip as "outer.zip/inner.txt"."""
    given = Path(path)
    if str(path) != "-" and not given.exists():
        for outer in given.parents:
            if outer.is_file() and zipfile.is_zipfile(outer):
                return member(source_of(outer, encodings), given.relative_to(outer).as_posix())
    name = "standard input" if str(path) == "-" else str(path)
    plain_file = None
    if str(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError('"-" stands for standard input, but nothing is piped into it.')
        opener, size = _copy_of(sys.stdin.buffer)
    elif existing_file(path).is_file():
        plain_file = given.resolve()
        opener = partial(open, plain_file, "rb")
        size = given.stat().st_size
    else:
        opener, size = _copy_of(given)
    return _gunzipped(Source(name, given.name, opener, size, path=plain_file, encodings=encodings or Encodings()))


@cache
def _copy_of(pipe: IO[bytes] | Path) -> tuple[Callable[[], AbstractContextManager[Any]], int]:
    """A pipe can be read only once. This gives a way to open a copy of it, and the copy's size.

    The copy has no name, so it goes with the process however that ends.
    """
    copy = TemporaryFile()  # noqa: SIM115 - it lasts as long as the process
    with pipe.open("rb") if isinstance(pipe, Path) else nullcontext(pipe) as stream:
        while block := stream.read(_BLOCK):
            copy.write(block)
            check_unpacked("the piped input", copy.tell(), copy.tell())
    return lambda: io.BufferedReader(_View(copy)), copy.tell()


class _View(io.RawIOBase):
    """One reader's own position in a file that others read too."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        block = self._file.read(len(buffer))
        buffer[: len(block)] = block
        self._position += len(block)
        return len(block)


def _gunzipped(source: Source) -> Source:
    if source.head(2) != b"\x1f\x8b":
        return source

    @contextmanager
    def opener() -> Iterator[gzip.GzipFile]:
        with source.opener() as raw:
            yield gzip.GzipFile(fileobj=raw)

    inner_name = source.file_name[:-3] if source.suffix == ".gz" else source.file_name
    return Source(source.name, inner_name, opener, source.size, packed=True, encodings=source.encodings)


def is_zip(source: Source) -> bool:
    return source.head(4) in (b"PK\x03\x04", b"PK\x05\x06")


def word_part(names: Iterable[str]) -> str | None:
    """The part of a zip that holds a Word document's text, if it is one."""
    return next((name for name in names if re.fullmatch(r"word/document\d*\.xml", name)), None)


def is_clutter(name: str) -> bool:
    """Whether a system or an editor left this file beside the user's own."""
    parts = set(PurePosixPath(name).parts) - {".."}
    return any(part.startswith((".", "~$")) or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in parts)


@contextmanager
def members(source: Source, most_bytes: int = limits.UNPACKED_BYTES) -> Iterator[dict[str, Source]]:
    """A zip's files by name. They can be read while the block lasts, and are never unpacked under their names."""
    with source.seekable() as file, zipfile.ZipFile(file) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        check_unpacked(source.name, sum(entry.file_size for entry in entries), source.size, most_bytes)
        if any(entry.flag_bits & 1 for entry in entries):
            raise InputError(f"{source.name}: this needs a password. Unpack it, and give what is inside.")
        found = {}
        for entry in entries:
            name = entry.filename.replace("\\", "/")
            if name in found:
                raise InputError(f"{source.name}: two files inside are named {name}. Make the zip again.")
            found[name] = _within(source, name, partial(archive.open, entry), entry.compress_size)
        yield found


def _within(archive: Source, name: str, opener: Callable[[], AbstractContextManager[Any]], size: int) -> Source:
    return Source(f"{archive.name}/{name}", name, opener, size, packed=True, encodings=archive.encodings)


def unzipped(source: Source) -> Source:
    """The one file within a zip. Any other source is given back."""
    return member(source, None) if is_zip(source) else source


def member(source: Source, wanted: str | None) -> Source:
    """That file of a zip, or its only one."""
    with members(source) as inside:
        names = [name for name in inside if not is_clutter(name)]
        if wanted is None and len(names) == 1:
            wanted = names[0]
        if wanted is None or wanted not in inside:
            raise InputError(
                f"{source.name}: this holds {', '.join(names[:20]) or 'nothing'}. "
                f"Name one of its files, as in {source.name}/{names[0] if names else 'FILE'}."
            )
        name = wanted
        size = inside[wanted].size

    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with members(source) as inside, inside[name].opener() as stream:
            yield stream

    return _gunzipped(_within(source, name, opener, size))


def text_lines(path: PathLike) -> Iterator[str]:
    source = source_of(path)
    yield from source.lines()
    source.encodings.warn()
