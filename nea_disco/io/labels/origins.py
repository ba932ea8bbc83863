"""Where each essay comes from, as far as its table says: the prompt that it answers, and its writer."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from nea_disco.errors import argument
from nea_disco.io.essays import Essays
from nea_disco.io.tables import names
from nea_disco.io.tables.table import Table

BLANK = "(blank)"
_LONGEST_LABEL = 60
_NO_WRITER = {"na", "n/a", "nan", "none", "null", "unknown", "anon", "anonymous", "-", "?"}


def usual_column(table: Table, usual: Sequence[str], given: str | None, flag: str) -> int | None:
    """The column that was `given` by `flag`, or else the first filled one with a `usual` name. "none" asks for none."""
    if given == "none" and table.find(given) is None:
        return None
    if given is not None:
        return table.column(given, f"Check {argument(flag)}.")
    columns = (column for name in usual for column in table.named(name))
    return next((column for column in columns if any(map(str.strip, table.cells(column)))), None)


def prompt_column(essays: Essays) -> str | None:
    """The name of the column that tells the prompts apart, in the essays' own table or in that of their scores."""
    return _usual_title(essays, names.ANY_PROMPT, essays.layout.prompt_column, "prompt_column")


def _usual_title(essays: Essays, usual: Sequence[str], given: str | None, flag: str) -> str | None:
    joined = essays.layout.joined_scores
    tables = [essays.table, joined.table] if joined else [essays.table]
    for table in tables:
        is_elsewhere = given is not None and table is not tables[-1] and table.find(given) is None
        if not is_elsewhere and (column := usual_column(table, usual, given, flag)) is not None:
            return table.header[column] or given
    return None


def prompts_of(files: Sequence[Essays]) -> np.ndarray | None:
    """The `prompt_labels` of the files' essays, end to end."""

    def cells(essays: Essays) -> list[str]:
        if essays.layout.prompts:
            return essays.prompts()
        column = prompt_column(essays)
        return essays.column(column, "") if column else [""] * len(essays.ids)

    return prompt_labels(list(chain.from_iterable(map(cells, files))))


def prompt_labels(cells: Sequence[str]) -> np.ndarray | None:
    """A short label for each essay's prompt. None if there is only one prompt, or most essays have their own."""
    prompts = [" ".join(cell.split()) or BLANK for cell in cells]
    counts = Counter(prompts)
    alone = sum(count == 1 for count in counts.values())
    if len(counts) < 2 or 2 * alone > len(prompts):
        return None
    labels = {
        prompt: prompt if len(prompt) <= _LONGEST_LABEL else f"{number}: {prompt[: _LONGEST_LABEL - 10].rstrip()}..."
        for number, prompt in enumerate(counts, 1)
    }
    return np.array([labels[prompt] for prompt in prompts], object)


def writers_of(files: Sequence[Essays]) -> list[str]:
    """The `writer_keys` of the files' essays, end to end."""

    def cells(essays: Essays) -> list[str]:
        column = _usual_title(essays, names.WRITER, essays.layout.writer_column, "writer_column")
        return essays.column(column, "") if column else [""] * len(essays.ids)

    return writer_keys(list(chain.from_iterable(map(cells, files))))


def writer_keys(cells: Sequence[str]) -> list[str]:
    """Each writer's name without its case and spacing. It is blank where the writer is not known."""
    return ["" if cell.strip().casefold() in _NO_WRITER else " ".join(cell.casefold().split()) for cell in cells]
