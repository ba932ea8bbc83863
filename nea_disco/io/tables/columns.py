"""Which column of a table holds the essays."""

from collections.abc import Sequence
from itertools import chain

from nea_disco.errors import Notice, argument
from nea_disco.io.tables import names
from nea_disco.io.tables.table import Table
from nea_disco.progress import log, printable

_SAMPLE_ROWS = 200
_FEWEST_WORDS = 25
# A column of so few words holds no essays, whatever its name.
_MOST_IN_A_LABEL = 5


def text_column(table: Table, given: str | None, others: Sequence[str]) -> int:
    """The one that is `given`, or has a usual name. The user hears of any other that could be meant."""
    flag = argument("text_column")
    if given is not None:
        return table.column(given, f"Check {flag}.")
    lengths = [_usual_length(table, column) for column in range(len(table.header))]
    named = table.named(*names.TEXT[0])
    # A column named "essay" may hold the essays' numbers.
    spaced = [column for column in named if any(" " in cell.strip() for cell in table.cells(column))]
    text = spaced[0] if len(spaced) == 1 else table.role(names.TEXT, flag=flag)
    taken = {text, *table.named(*chain(*names.PROMPT, names.SOURCE, others))}
    rivals = [column for column, length in enumerate(lengths) if length >= _FEWEST_WORDS and column not in taken]
    if text is None:
        hint = f" By its length it may be column {rivals[0] + 1}, {table.listed(rivals[:1])}." if rivals else ""
        raise table.lacks("text", f"Name the essays' column, or give its number, with {flag}.{hint}", "text_column")
    rivals = [column for column in rivals if 2 * lengths[column] > lengths[text]]
    if rivals:
        if lengths[text] <= _MOST_IN_A_LABEL and len(rivals) > 1:
            raise table.unclear(rivals, flag)
        if lengths[text] <= _MOST_IN_A_LABEL:
            text, rivals = rivals[0], [text]
        choice = f"the essays are taken from column {table.listed([text])}, and not from {table.listed(rivals)}"
        log.warning(Notice(printable(f"{table.path}: {choice}."), f"Choose with {flag}."))
    return text


def _usual_length(table: Table, column: int) -> float:
    """The mean number of words in its filled cells. A text that most rows repeat, as they do a source, has none."""
    cells = [row[column] for row in table.rows[:_SAMPLE_ROWS] if row[column].strip()]
    is_shared = 2 * len(set(cells)) < len(cells) and column not in table.named(*names.TEXT[0])
    return 0 if is_shared or not cells else sum(len(cell.split()) for cell in cells) / len(cells)
