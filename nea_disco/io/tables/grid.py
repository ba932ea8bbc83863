"""What every format of table is read into: numbered rows of text."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from nea_disco.io.tables.names import header_merit, key
from nea_disco.text.cleaning import PARAGRAPH_BREAK

Row = tuple[int, list[str]]

ROWS_ABOVE_HEADER = 50
_LONGEST_TITLE = 40


class Unusable(str):
    """A cell that holds neither text nor a number, such as a list. As a string it says why."""


@dataclass(frozen=True)
class Grid:
    """`form` describes the file to the user, and `unit` is what its rows are numbered in.

    In a `drawn` grid, rows may be left blank for the look of it. In any other, every row is a record.
    `index` names the column that holds a pandas index, which serves for ids.
    """

    form: str
    header: list[str]
    rows: Iterator[Row]
    unit: str = "row"
    drawn: bool = False
    index: str | None = None


def under_header(rows: Iterable[Row], wanted: Sequence[str]) -> tuple[list[str], Iterator[Row]]:
    """The header, and the rows below it. Titles and blank rows may stand above it."""
    rows = iter(rows)
    top = list(islice(rows, ROWS_ABOVE_HEADER))
    filled = [place for place, (_, cells) in enumerate(top) if "".join(cells).strip()]
    if not filled:
        return [], iter(())
    place = max(filled, key=lambda place: header_merit(top[place][1], wanted))
    header = top[place][1]
    below = top[place + 1 :]
    keys = set(map(key, wanted))
    if below and _is_second_tier(header, below[0][1]):
        header = _tiers_joined(header, below.pop(0)[1], wanted)
    elif place and any(above := top[place - 1][1]) and not above[0]:
        names = [key(title) for title in header if title.strip()]
        if len(set(names)) < len(names) or keys.intersection(map(key, above)).difference(names):
            header = _tiers_joined(above, header, wanted)
    while below and _is_qualtrics_header(header, below[0][1]):
        del below[0]
    return header, chain(below, rows)


def _is_second_tier(upper: list[str], lower: list[str]) -> bool:
    """Whether titles stand under a merged cell, as "Rater 1" and "Rater 2" do under "Cohesion"."""
    pairs = [(above.strip(), below.strip()) for above, below in zip_longest(upper, lower, fillvalue="")]
    titles = [below for above, below in pairs if below and below != above]
    first = next((at for at, (above, _) in enumerate(pairs) if above), len(pairs))
    spans = any(below and not above for above, below in pairs[first:])
    has_single_tier = any(above and below in ("", above) for above, below in pairs)
    are_titles = all(len(title) <= _LONGEST_TITLE and any(map(str.isalpha, title)) for title in titles)
    return spans and has_single_tier and are_titles and pairs[first][1] in ("", pairs[first][0])


def _tiers_joined(upper: list[str], lower: list[str], wanted: Sequence[str]) -> list[str]:
    """A lower title stands alone if it is a known name, and the only such."""
    upper, lower = upper + [""] * (len(lower) - len(upper)), lower + [""] * (len(upper) - len(lower))
    header = []
    group = ""
    for above, below in zip(upper, lower, strict=True):
        group = above or group
        is_alone = below == above or (header_merit([below], wanted)[0] and lower.count(below) == 1)
        header.append(above if not below else below if is_alone else f"{group} {below}".strip())
    return header


def _is_qualtrics_header(header: list[str], cells: list[str]) -> bool:
    """Under its own names for the columns, Qualtrics writes the questions, and then their ids."""
    titles = [(key(title), key(cell)) for title, cell in zip(header, cells, strict=False) if 0 < len(cell) < 100]
    has_names = sum(title == cell for title, cell in titles) > 1
    return cells != header and (has_names or any(cell == "responseid" or "{importid:" in cell for _, cell in titles))


def _are_paragraphs(items: Iterable[object]) -> bool:
    """A list of words or of ratings has no spaces in it."""
    texts = [item for item in items if isinstance(item, str)]
    return len(texts) == len(list(items)) and any(" " in text.strip() for text in texts)


def as_text(value: object) -> str:
    """A typed cell as a person would have typed it. A missing one is empty."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return Unusable("bytes that are not UTF-8 text")
    if isinstance(value, list | tuple | np.ndarray) and _are_paragraphs(value):
        return PARAGRAPH_BREAK.join(value)
    if isinstance(value, list | tuple | dict | set | np.ndarray):
        return Unusable(f"a list or object, {value!s:.60}")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
