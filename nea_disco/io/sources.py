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
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

import charset_normalizer

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io import limits
from nea_disco.io.output.files import existing_file

_BLOCK = 2**20
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)
_NAMES = {"utf_8": "UTF-8", "cp1252": "Windows-1252", "mac_roman": "Mac-Roman"}
# Guessing the language would now and then take Windows text for the Mac's, so that is turned off.
_DETECTION: dict[str, Any] = {"threshold": 100.0, "language_threshold": 1.1, "preemptive_behaviour": False}
# Windows writes five bytes that its own code page lacks, and that must not rule it out.
_UNDEFINED = bytes.maketrans(b"\x81\x8d\x8f\x90\x9d", b"\x92" * 5)
_SAMPLE_BYTES = 2400
_SAMPLE_BLOCK = 32


@dataclass(frozen=True)
class Source:
    """Bytes that can be read any number of times. `name` is for messages; `file_name` is without any ".gz"."""

    name: str
    file_name: str
    opener: Callable[[], AbstractContextManager[Any]]
    size: int
    packed: bool = False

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

    @cached_property
    def encoding(self) -> str:
        """Judged by the file's start and by its stretches that are not ASCII, since only those can tell."""
        with self.stream() as stream:
            sample = bytearray(stream.read(2 * _SAMPLE_BLOCK))
            for block in filterfalse(bytes.isascii, iter(partial(stream.read, _SAMPLE_BLOCK), b"")):
                sample += block
                if len(sample) > _SAMPLE_BYTES and block[-1:].isascii():
                    break
        likely = _likely_encodings(sample)
        matches = charset_normalizer.from_bytes(sample.translate(_UNDEFINED), cp_isolation=likely, **_DETECTION)
        # Text is valid UTF-8 by design, never by chance.
        found = max(matches, key=lambda match: match.encoding == "utf_8", default=None)
        if found is None or not (found.bom or "utf_8" in likely or re.search("[ \n]", str(found))):
            raise InputError(f"{self.name}: this is not text, nor a kind of file that nea-disco reads.")
        return _NAMES.get(found.encoding, found.encoding.upper().replace("_", "-"))

    def lines(self, errors: str = "strict", longest: int = limits.LINE_CHARACTERS) -> Iterator[str]:
        """The lines with their ends."""
        number = 0
        codec = self.encoding
        if codec == "Windows-1252":
            import ftfy.bad_codecs  # noqa: F401 - it registers a codec that has those five bytes

            codec = "sloppy-windows-1252"
        with self.stream() as stream:
            text = io.TextIOWrapper(stream, codec, errors, newline="")
            try:
                for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
                    if len(line) > longest:
                        fault = f"longer than the limit of {longest:,} characters"
                        raise InputError(f"{self.name}, line {number}: {fault}.")
                    yield line.lstrip("\ufeff") if number == 1 else line
            except UnicodeError:
                fault = f"the file is {self.encoding} but for some bytes after line {number}"
                raise InputError(f"{self.name}: {fault}. Save all of it as UTF-8.") from None


def _likely_encodings(sample: bytearray) -> list[str]:
    """Without its opening quote or its apostrophe, Mac Roman is too easily mistaken for Windows' code page."""
    if sample.count(0) > 2 + len(sample) // 400:
        return ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
    return ["utf_8", "utf_16", "cp1252"] + (["mac_roman"] if b"\xd2" in sample or b"\xd5" in sample else [])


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


def check_unpacked(name: str, unpacked: int, packed: int, most: int = limits.UNPACKED_BYTES) -> None:
    if unpacked > most:
        raise InputError(f"{name}: larger than the limit of {most // 10**6:,} MB once unpacked. Split the file.")
    if unpacked > max(limits.SMALL_BYTES, packed * limits.PACKING_RATIO):
        raise InputError(
            f"{name}: unpacks to more than the limit of {limits.PACKING_RATIO} times its size, as no real text does."
        )


def source_of(path: PathLike) -> Source:
    """A file, standard input as "-", or a file within a zip as "outer.zip/inner.txt"."""
    given = Path(path)
    if str(path) != "-" and not given.exists():
        for outer in given.parents:
            if outer.is_file() and zipfile.is_zipfile(outer):
                return member(source_of(outer), given.relative_to(outer).as_posix())
    name = "standard input" if str(path) == "-" else str(path)
    if str(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError('"-" stands for standard input, but nothing is piped into it.')
        opener, size = _copy_of(sys.stdin.buffer)
    elif existing_file(path).is_file():
        opener = partial(open, given, "rb")
        size = given.stat().st_size
    else:
        opener, size = _copy_of(given)
    return _gunzipped(Source(name, given.name, opener, size))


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
    return Source(source.name, inner_name, opener, source.size, packed=True)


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
            found[name] = Source(f"{source.name}/{name}", name, partial(archive.open, entry), entry.compress_size, True)
        yield found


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

    return _gunzipped(Source(f"{source.name}/{name}", name, opener, size, packed=True))


def text_lines(path: PathLike) -> Iterator[str]:
    return source_of(path).lines()
