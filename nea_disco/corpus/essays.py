"""The one reader of essays, from a file or from a program's list."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from nea_disco.corpus.tables import Table, read_table, table_parts
from nea_disco.errors import NeaDiscoError
from nea_disco.files import PathLike
from nea_disco.text.cleaning import clean

_TEXT_COLUMNS = ("text", "full_text", "essay")
_ID_COLUMNS = ("essay_id", "text_id", "text_id_kaggle", "id")


@dataclass(frozen=True)
class Essays:
    """A file's essays, cleaned and in order, with the table that they came from."""

    table: Table
    ids: list[str]
    texts: list[str]

    def prompts(self, needed_by: str | None = None) -> list[str]:
        """Each essay's clean prompt, "" where it has none. If `needed_by` names a user of them, all must have one."""
        if needed_by is None:
            return [clean(cell) for cell in self.table.find("prompt") or [""] * len(self.texts)]
        advice = f"{needed_by} needs the text of each essay's prompt, in a column named prompt."
        return _filled(self.table.column("prompt", advice=advice), self.table.place, f"the prompt is empty. {advice}")


def read_essays(path: PathLike) -> Essays:
    """The essays of a CSV file. Without an id column they are numbered from 1."""
    return _essays(read_table(path), before=0)


def essay_parts(path: PathLike) -> Iterator[Essays]:
    """What `read_essays` gives, a part at a time."""
    before = 0
    for table in table_parts(path):
        yield _essays(table, before)
        before += len(table.rows)


def essay_texts(paths: Iterable[PathLike]) -> Iterator[str]:
    return (text for path in paths for part in essay_parts(path) for text in part.texts)


def _essays(table: Table, before: int) -> Essays:
    cells = table.column(*_TEXT_COLUMNS, advice="Put the essays in a column named text, in a comma-separated file.")
    texts = _filled(cells, table.place, "the essay is empty. Fill in its text, or remove the row.")
    return Essays(table, table.find(*_ID_COLUMNS) or [str(before + row + 1) for row in range(len(texts))], texts)


def clean_texts(texts: Iterable[str], name: str) -> list[str]:
    """A program's texts, cleaned. Errors call them by the argument's `name`."""
    # A DataFrame or a dict would give its column names as essays.
    is_table = isinstance(texts, dict) or getattr(texts, "ndim", 1) != 1
    if isinstance(texts, str | bytes) or is_table or not isinstance(texts, Iterable):
        raise NeaDiscoError(f"{name} must be a list of strings, one an essay. Received: {type(texts).__name__}.")
    cells = list(texts)
    for position, cell in enumerate(cells):
        if not isinstance(cell, str):
            raise NeaDiscoError(f"{name}[{position}] must be a string. Received: {cell!r:.80}.")
    return _filled(cells, lambda position: f"{name}[{position}]", "the text is empty. Fill it in, or leave it out.")


def _filled(cells: list[str], place: Callable[[int], str], complaint: str) -> list[str]:
    texts = [clean(cell) for cell in cells]
    if "" in texts:
        raise NeaDiscoError(f"{place(texts.index(''))}: {complaint}")
    return texts
