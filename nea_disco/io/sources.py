"""A user's file as bytes or as lines of text, wherever it lies and however it is packed or encoded."""

import codecs
import gzip
import io
import lzma
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO, Any

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io import limits
from nea_disco.io.files import existing_file

_BLOCK = 2**20
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)
_MARKS = {"\ufeff".encode(f"{name}-{order}"): name for name in ("UTF-32", "UTF-16") for order in ("LE", "BE")}


def _as_windows_does(error: UnicodeError) -> tuple[str, int]:
    """Windows gives its five undefined bytes the code points of the same number."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("nea_disco.as_windows", _as_windows_does)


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

    def encoding(self, judged_by: int | None = None) -> str:
        """Without a byte-order mark, the whole file decides, or its first `judged_by` bytes."""
        head = self.head(4096)
        if marked := next((name for mark, name in _MARKS.items() if head.startswith(mark)), None):
            return marked
        if head.count(0) > 1 + len(head) // 200:
            for name, high, low in (("UTF-16-LE", head[1::2], head[::2]), ("UTF-16-BE", head[::2], head[1::2])):
                if high.count(0) > len(high) / 2 > 10 * low.count(0):
                    return name
            raise InputError(f"{self.name}: this is not text, nor a kind of file that nea-disco reads.")
        decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
        good = bad = seen = 0
        with self.stream() as stream:
            while (judged_by is None or seen < judged_by) and (block := stream.read(_BLOCK)):
                seen += len(block)
                text = decode(block, len(block) < _BLOCK)
                if not text.isascii():
                    valid = text.encode(errors="ignore").decode()
                    good, bad = good + len(valid) - len(valid.encode("ascii", "ignore")), bad + len(text) - len(valid)
        # Windows text is valid UTF-8 only here and there, by chance. Damaged UTF-8 gets its error when it is read.
        return "Windows-1252" if bad > good and not head.startswith(codecs.BOM_UTF8) else "UTF-8"

    def lines(self, encoding: str, lenient: bool = False, longest: int = limits.LINE_CHARACTERS) -> Iterator[str]:
        """The lines with their ends. If `lenient`, bytes that the encoding lacks are let through as a stand-in."""
        errors = {"Windows-1252": "nea_disco.as_windows", "UTF-8": "surrogateescape"}.get(encoding, "strict")
        number = 0
        with self.stream() as stream:
            text = io.TextIOWrapper(stream, encoding, "replace" if lenient else errors, newline="")
            try:
                for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
                    if len(line) > longest:
                        fault = f"longer than the limit of {longest:,} characters"
                        raise InputError(f"{self.name}, line {number}: {fault}.")
                    if not line.isascii():
                        line.encode()
                    yield line.lstrip("\ufeff") if number == 1 else line
            except UnicodeError as error:
                place = f"line {number}" if isinstance(error, UnicodeEncodeError) else f"after line {number}"
                raise InputError(
                    f"{self.name}, {place}: the file is {encoding} but for some bytes here, so it is damaged, or was "
                    "joined from files in two encodings. Save all of it as UTF-8."
                ) from None


class _Capped(io.RawIOBase):
    def __init__(self, raw: IO[bytes], source: Source) -> None:
        self._raw, self._source, self._seen = raw, source, 0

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
                return _only_member(source_of(outer), given.relative_to(outer).as_posix())
    stored = stored_path(path)
    name = "standard input" if str(path) == "-" else str(path)
    return _gunzipped(Source(name, given.name, partial(stored.open, "rb"), stored.stat().st_size))


def stored_path(path: PathLike) -> Path:
    """Where a file can be read more than once. For standard input or a pipe, that is a temporary copy."""
    if str(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError('"-" stands for standard input, but nothing is piped into it.')
        return Path(_copy_of(sys.stdin.buffer).name)
    return Path(path) if existing_file(path).is_file() else Path(_copy_of(Path(path)).name)


@cache
def _copy_of(pipe: IO[bytes] | Path) -> IO[bytes]:
    copy = NamedTemporaryFile(prefix="nea-disco-")  # noqa: SIM115 - it lasts as long as the process
    with pipe.open("rb") if isinstance(pipe, Path) else nullcontext(pipe) as stream:
        while block := stream.read(_BLOCK):
            copy.write(block)
            check_unpacked("the piped input", copy.tell(), copy.tell())
    copy.flush()
    return copy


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
    return _only_member(source, None) if is_zip(source) else source


def _only_member(source: Source, wanted: str | None) -> Source:
    with members(source) as inside:
        names = [name for name in inside if not is_clutter(name)]
        if wanted is None and len(names) == 1:
            wanted = names[0]
        if wanted is None or wanted not in inside:
            raise InputError(
                f"{source.name}: this holds {', '.join(names[:20]) or 'nothing'}. "
                f"Name one of its files, as in {source.name}/{names[0] if names else 'FILE'}."
            )
        name, size = wanted, inside[wanted].size

    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with members(source) as inside, inside[name].opener() as stream:
            yield stream

    return _gunzipped(Source(f"{source.name}/{name}", name, opener, size, packed=True))


def text_lines(path: PathLike) -> Iterator[str]:
    source = source_of(path)
    return source.lines(source.encoding())
