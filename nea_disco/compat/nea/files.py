"""NEA's input files: tables whose columns go by their place, and its vocabulary."""

import pickletools
from dataclasses import replace
from itertools import islice
from typing import Any

from nea_disco.compat.nea.tokenizer import NEA_RESERVED
from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io import corpora, limits, sources
from nea_disco.io.essays import Essays, Layout, essays_of
from nea_disco.io.labels.scales import number
from nea_disco.io.tables.table import Table, read_table

_NAMES = {0: "essay_id", 1: corpora.ASAP_SET, 2: "essay", 6: corpora.ASAP_SCORE}
_RATERS = ("rater1_domain1", "rater2_domain1")
_MOST_PICKLE_BYTES = 200 * 10**6

# All that Python 2 or 3 writes for a dict of strings and integers.
_VALUES = {"STRING", "BINSTRING", "SHORT_BINSTRING", "UNICODE", "BINUNICODE", "SHORT_BINUNICODE"}
_VALUES |= {"INT", "LONG", "LONG1", "BININT", "BININT1", "BININT2"}
_FRAMING = {"PROTO", "FRAME", "MARK", "DICT", "EMPTY_DICT", "SETITEM", "SETITEMS", "STOP"}
_FRAMING |= {"PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE"}


def nea_table(path: PathLike) -> Table:
    table = read_table(path, or_documents=False)
    if len(table.header) <= max(_NAMES) or any(set(table.named(name)) - {at} for at, name in _NAMES.items()):
        raise InputError(
            f"{table.path}: the columns are {table.listed()}, but NEA's files have ASAP's layout: the id first, "
            "then the prompt's number and the text, and the score seventh. For any other table, use train-scorer."
        )
    if table.header[0].isdigit():
        raise InputError(f"{table.path}: the first line is an essay. Put a header above it, as in ASAP's file.")
    return table


def read_nea_essays(path: PathLike, prompt: int) -> Essays:
    """The essays of one prompt, or of all for 0."""
    table = nea_table(path)
    header = [_NAMES.get(at, title if title in _RATERS else "") for at, title in enumerate(table.header)]
    for row, cells in enumerate(table.rows):
        set_number = number(cells[1])
        if set_number is None:
            table.faults.setdefault(row, f'the prompt "{cells[1][:40]}" in the second column is not a number')
        cells[1] = "" if set_number is None else f"{set_number:g}"
    essays = essays_of(replace(table, header=header), Layout())
    # A row that cannot be read may be of any prompt.
    prompts = enumerate(essays.column(corpora.ASAP_SET, ""))
    essays = essays.only([essay for essay, cell in prompts if prompt == 0 or cell in (str(prompt), "")])
    if not essays.ids:
        raise InputError(f"{table.path}: no essay is of prompt {prompt}. Check -p.")
    return essays


def read_vocabulary(path: PathLike) -> tuple[str, ...]:
    """The words in id order, from NEA's pickled dict, or from text with a word a line."""
    source = sources.source_of(path)
    if source.head(2)[:1] in (b"\x80", b"(", b"}"):
        with source.stream() as stream:
            words = _pickled_words(stream.read(_MOST_PICKLE_BYTES), source.name)
    else:
        words = [line.strip() for line in islice(sources.text_lines(path), limits.ROWS) if line.strip()]
    if tuple(words[: len(NEA_RESERVED)]) != NEA_RESERVED or len(set(words)) < len(words):
        raise InputError(
            f"{source.name}: this is not a vocabulary of NEA's, which starts with {', '.join(NEA_RESERVED)} and has "
            "each word once. Give a vocab.pkl from NEA or a vocab.txt from train-nea."
        )
    return tuple(words)


def _pickled_words(content: bytes, name: str) -> list[str]:
    """The pickle is parsed and never run, and may hold nothing but strings and integers."""
    values: list[Any] = []
    # Python 2 on Windows wrote a pickle's line ends as CRLF.
    content = content.replace(b"\r\n", b"\n") if content.startswith(b"(dp") else content
    try:
        for code, value, _ in pickletools.genops(content):
            if code.name not in _VALUES | _FRAMING:
                raise ValueError(f"it holds the instruction {code.name}")
            if "STRING" in code.name:
                # A string of Python 2 is bytes, which the parser gives as Latin-1.
                values.append(str(value).encode("latin-1").decode(errors="replace"))
            elif code.name in _VALUES:
                values.append(value)
        pairs = list(zip(values[1::2], values[::2], strict=True))
        if not all(isinstance(number, int) and isinstance(word, str) for number, word in pairs):
            raise ValueError("it is not a dict of word to index")
        if sorted(number for number, _ in pairs) != list(range(len(pairs))):
            raise ValueError("its indices do not run from 0 without a gap")
    except (ValueError, OverflowError) as error:
        advice = "Only a plain dict of word to index is accepted."
        raise InputError(f"{name}: this pickle is not read, as {error!s:.100}. {advice}") from None
    return [str(word) for _, word in sorted(pairs)]
