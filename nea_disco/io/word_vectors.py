"""Files of word vectors, read as a stream: only the words that are wanted are kept."""

import codecs
import re
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io import limits
from nea_disco.io.encodings import Encodings
from nea_disco.io.labels.scales import number
from nea_disco.io.sources import Source, source_of, unzipped
from nea_disco.progress import progress

Vectors = NDArray[np.float32]
# A word, where it stands, and its numbers as text or bytes.
_Entry = tuple[str, str, list[str] | bytes]

_HEADER = re.compile(r"\s*([0-9]{1,10})[ \t]+([0-9]{1,5})\s*")
_FASTTEXT_MODEL = b"\xba\x16\x4f\x2f"
_SAMPLE_LINES = 20
_ENOUGH_NUMBERS = 3
_LONGEST_WORD = 2000
_FORMS = "Give word vectors as GloVe, word2vec, fastText .vec, or NEA's comma-separated text."


def read_word_vectors(path: PathLike, wanted: Container[str]) -> dict[str, Vectors]:
    """The vectors of the words whose lower-case form is `wanted`. Of a word that stands twice, the first."""
    source = unzipped(source_of(path))
    head = source.head(2**16)
    if head.startswith(_FASTTEXT_MODEL):
        raise InputError(f"{source.name}: this is a fastText model. Give the .vec file that comes with it.")
    first, _, rest = head.partition(b"\n")
    header = _HEADER.fullmatch(first.decode("latin-1"))
    entries = (
        _binary(source, int(header[1]), int(header[2]))
        if header and _is_binary(rest, int(header[2]))
        else _text(source)
    )
    found: dict[str, Vectors] = {}
    for word, place, numbers in progress(entries, "Word vectors", unit="word"):
        if word.lower() in wanted and word not in found:
            try:
                with np.errstate(over="ignore"):
                    vector = np.frombuffer(numbers, "<f4") if isinstance(numbers, bytes) else np.array(numbers, "f4")
            except ValueError:
                vector = np.array([np.nan], np.float32)
            if not np.isfinite(vector).all():
                raise InputError(f'{source.name}, {place}: "{word[:40]}" has values that are not finite numbers.')
            found[word] = vector
    if not found:
        raise InputError(f"{source.name}: no word of the essays has a vector here. {_FORMS}")
    return found


def _is_binary(body: bytes, width: int) -> bool:
    """In text, the first word is followed by written numbers."""
    numbers = rb"([ \t,]+[-+]?([\d.]+(e[-+]?\d+)?|nan|inf)){%d}([\s,]|$)" % min(width, _ENOUGH_NUMBERS)
    return bool(body.strip()) and not re.search(numbers, body.lstrip().partition(b"\n")[0][:_LONGEST_WORD], re.I)


def _binary(source: Source, count: int, width: int) -> Iterator[_Entry]:
    with source.stream() as stream:
        stream.readline()
        for entry in range(1, count + 1):
            word = bytearray()
            while (byte := stream.read(1)) not in (b" ", b"") and len(word) < _LONGEST_WORD:
                word += byte
            numbers = stream.read(4 * width)
            if byte != b" " or len(numbers) < 4 * width or not width:
                raise InputError(f"{source.name}: cut off or damaged at word {entry:,} of {count:,}. Copy it again.")
            yield word.lstrip(b"\n").decode(errors="replace"), f"word {entry:,}", numbers


def _text(source: Source) -> Iterator[_Entry]:
    # word2vec cuts long words in mid-character, so a detector would not know its files for UTF-8.
    encoding = "UTF-16" if source.head(2) == codecs.BOM_UTF16_LE else "UTF-8"
    lines = replace(source, encodings=Encodings(encoding)).lines("replace")
    numbered = enumerate(islice(lines, 10 * limits.ROWS), 1)
    filled = ((place, line.rstrip("\r\n\t ")) for place, line in numbered if line.strip())
    top = list(islice(filled, _SAMPLE_LINES))
    header = _HEADER.fullmatch(top[0][1]) if top else None
    top = top[bool(header) :]
    # In NEA's form the numbers are one field, with commas between them.
    by_commas = bool(top) and all("," in line.split()[-1] for _, line in top)
    widths = [_trailing_numbers(_fields(line, by_commas)) for _, line in top]
    # A word such as "route 66" seems to have one number more.
    width = int(header[2]) if header else min(widths, key=lambda width: (-widths.count(width), -width), default=0)
    count = 0
    for place, line in chain(top, filled):
        count = count + 1
        fields = _fields(line, by_commas)
        if not width or len(fields) < width + (not line[0].isspace()):
            raise InputError(f"{source.name}, line {place}: expected a word and {width or 'its'} numbers. {_FORMS}")
        if place == top[0][0] and len(fields) > width + 1 and min(widths) > width:
            raise InputError(f"{source.name}, line {place}: more numbers than the header's {width}. {_FORMS}")
        yield " ".join(fields[:-width]), f"line {place}", fields[-width:]
    if header and count < int(header[1]):
        raise InputError(
            f"{source.name}: its first line promises {int(header[1]):,} words, but it ends after {count:,}. "
            "Copy it again or, if it was cut on purpose, remove that line."
        )


def _fields(line: str, by_commas: bool) -> list[str]:
    """Only plain spaces and tabs separate: a no-break space may be a word."""
    fields = line.replace("\t", " ").split(" ")
    fields = [field for field in fields if field] if "" in fields else fields
    return [*fields[:-1], *fields[-1].rstrip(",").split(",")] if by_commas else fields


def _trailing_numbers(fields: list[str]) -> int:
    """The first field is a word, even if it is "2019"."""
    numeric = [number(field) is not None or field.lower().lstrip("+-") in ("nan", "inf") for field in fields[:0:-1]]
    return [*numeric, False].index(False)
