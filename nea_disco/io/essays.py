"""The one reader of essays."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from nea_disco.config import PathLike
from nea_disco.errors import ConfigError, InputError, argument
from nea_disco.io import corpora
from nea_disco.io.cells import document_of, fault_of
from nea_disco.io.problems import STRICT, Problems
from nea_disco.io.tables import names
from nea_disco.io.tables.columns import text_column
from nea_disco.io.tables.joins import Joined, joined_by_id, joined_prompts
from nea_disco.io.tables.table import Readable, Table, read_table, table_parts
from nea_disco.progress import log, printable
from nea_disco.text.document import Document
from nea_disco.text.reading_notes import doubts

EMPTY = "the essay is empty"
# A long id in scientific notation, or one taken for a date.
DAMAGED_ID = re.compile(r"\d([.,]\d+)?E\+\d+|\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)")
_EXCEL_CELL = 32_767


@dataclass(frozen=True)
class Layout:
    """What the user says of the input. `wanted` are other columns that the header should have.

    A `prompt` is that of every essay.
    """

    text_column: str | None = None
    id_column: str | None = None
    prompt_column: str | None = None
    rater_column: str | None = None
    sheet: str | None = None
    scores: PathLike | None = None
    prompts: PathLike | None = None
    wanted: Sequence[str] = ()
    prompt: str | None = None
    writer_column: str | None = None
    encoding: str | None = None

    @property
    def names(self) -> list[str]:
        given = self.text_column, self.id_column, self.prompt_column, self.rater_column, self.writer_column
        return [*filter(None, given), *self.wanted]

    @cached_property
    def joined_scores(self) -> Joined | None:
        return None if self.scores is None else joined_by_id(self._table(self.scores), self.id_column)

    @cached_property
    def prompt_table(self) -> Table | None:
        return None if self.prompts is None else self._table(self.prompts)

    def _table(self, path: PathLike) -> Table:
        return read_table(path, self.names, self.sheet, or_documents=False, encoding=self.encoding)


@dataclass(frozen=True)
class Essays:
    """Essays in order, with the table that they came from.

    `rows` lists each one's rows: several where there is one for each rater. An essay with a fault has no text.
    """

    table: Table
    layout: Layout
    text_column: int
    id_column: int | None
    ids: list[str] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    rows: list[list[int]] = field(default_factory=list)

    @cached_property
    def texts(self) -> list[str]:
        return [document.text for document in self.documents]

    @property
    def faults(self) -> list[str | None]:
        return [document.fault for document in self.documents]

    def place(self, essay: int) -> str:
        return self.table.place(self.rows[essay][0])

    def only(self, essays: Sequence[int]) -> "Essays":
        lists = {name: [getattr(self, name)[at] for at in essays] for name in ("ids", "documents", "rows")}
        return replace(self, **lists)  # type: ignore[arg-type]

    def usable(self, problems: Problems) -> "Essays":
        """Without the essays that are empty or could not be read."""
        for essay, (text, fault) in enumerate(zip(self.texts, self.faults, strict=True)):
            if not text:
                problems.bad(self.place(essay), self.ids[essay], fault or EMPTY)
        return self.only([essay for essay, text in enumerate(self.texts) if text])

    def readable(self, problems: Problems = STRICT) -> "Essays":
        """The same essays, once any that could not be read are reported. One that holds no writing is no fault."""
        for essay, document in enumerate(self.documents):
            if document.fault and not document.raw:
                problems.bad(self.place(essay), self.ids[essay], document.fault)
        return self

    def find(self, role: names.Names, given: str | None = None, flag: str | None = None) -> list[str] | None:
        """Each essay's cell of a column, from its own table or else from that of the scores."""
        for joined in (None, self.layout.joined_scores):
            table = joined.table if joined else self.table
            column = table.role(role, flag=flag) if given is None else table.find(given)
            if column is not None:
                return joined.cells(column, self.ids) if joined else [table.rows[rows[0]][column] for rows in self.rows]
        return None

    def column(self, name: str, advice: str) -> list[str]:
        cells = self.find([], name)
        if cells is None:
            raise self.table.lacks(name, advice)
        return cells

    def prompts(self, needed_by: str | None = None) -> list[str]:
        """Each essay's clean prompt, "" where it has none. If `needed_by` names a user of them, all must have one."""
        options = f"{argument('prompt_column')} or {argument('prompts')}"
        advice = f"{needed_by or 'It'} needs the text of each essay's prompt: give {options}."
        given = self.layout.prompt_column
        joined = self.layout.prompt_table
        cells: list[str] | None
        if self.layout.prompt is not None:
            if given or joined or not self.layout.prompt.strip():
                raise ConfigError(
                    "--prompt takes the prompt's text, and goes with neither --prompt-column nor --prompts."
                )
            cells = [self.layout.prompt] * len(self.ids)
        elif joined:
            ids = None if self.id_column is None else self.ids
            cells = joined_prompts(joined, ids, self.find, id_column=self.layout.id_column, prompt_column=given)
        elif given == "none" and self.table.find(given) is None and not needed_by:
            cells = [""] * len(self.ids)
        else:
            cells = self.find(names.PROMPT, given, argument("prompt_column"))
        if cells is None and (needed_by or given):
            raise self.table.lacks(given or "prompt", advice)
        cleaned = cache(lambda cell: document_of(cell).text)
        prompts = ["" if fault_of(cell) else cleaned(cell) for cell in cells or [""] * len(self.ids)]
        for essay, prompt in enumerate(prompts):
            if needed_by and self.texts[essay] and not prompt:
                raise InputError(f"{self.place(essay)}: this essay has no prompt that can be read. {advice}")
        return prompts

    def sources(self) -> list[str]:
        """The text that each essay's writer had to read, "" where that is not known."""
        columns = [column for column in self.table.named(*names.SOURCE) if column != self.text_column]
        return ["\n".join(self.table.rows[rows[0]][column] for column in columns) for rows in self.rows]


def read_essays(source: Readable, layout: Layout | None = None) -> Essays:
    """Every essay of a source, sound or not. Without an id column they are numbered from 1."""
    layout = layout or Layout()
    return essays_of(read_table(source, layout.names, layout.sheet, encoding=layout.encoding), layout)


def essays_of(table: Table, layout: Layout) -> Essays:
    (essays,) = _parts([table], layout)
    return essays


def essay_parts(source: Readable, layout: Layout | None = None) -> Iterator[Essays]:
    """What `read_essays` gives, a part at a time."""
    layout = layout or Layout()
    return _parts(table_parts(source, layout.names, layout.sheet, encoding=layout.encoding), layout)


def essay_documents(
    sources: Iterable[Readable], layout: Layout | None = None, problems: Problems = STRICT
) -> Iterator[Document]:
    parts = (part for source in sources for part in essay_parts(source, layout))
    return (document for part in parts for document in part.usable(problems).documents)


def _parts(tables: Iterable[Table], layout: Layout) -> Iterator[Essays]:
    columns = None
    count = 0
    earlier = dict[str, int]()
    seen = set[str]()
    counts = Counter[str]()
    examples = dict[str, str]()
    for table in tables:
        columns = columns or _columns(table, layout)
        essays = Essays(table, layout, *columns)
        _fill(essays, count, earlier)
        count += len(essays.ids)
        for essay, warning in _warnings(essays, seen):
            counts[warning] += 1
            examples.setdefault(warning, f'{essays.place(essay)} (id "{essays.ids[essay][:60]}")')
        yield essays
    for warning, example in examples.items():
        log.warning(printable(f"{example}{f' and {counts[warning] - 1:,} more' * (counts[warning] > 1)}: {warning}."))


def _warnings(essays: Essays, seen: set[str]) -> Iterator[tuple[int, str]]:
    """What the user should know of each essay. `seen` gathers the ids."""
    for essay, (name, document) in enumerate(zip(essays.ids, essays.documents, strict=True)):
        if DAMAGED_ID.fullmatch(name):
            yield essay, "a spreadsheet seems to have taken the id for a number or a date. It is kept as it is"
        elif name in seen:
            yield essay, "the id is repeated. Both rows are read"
        elif essays.id_column is not None and name.strip():
            seen.add(name)
        if len(essays.table.rows[essays.rows[essay][0]][essays.text_column]) == _EXCEL_CELL:
            yield essay, "the essay fills an Excel cell exactly, so Excel has probably cut it short"
        if document.fault and document.raw:
            yield essay, document.fault
        for part, _ in document.set_aside:
            yield essay, f"set aside, as no part of the essay: the {part}"
        for doubt in doubts(document):
            yield essay, doubt.removesuffix(".")


def _columns(table: Table, layout: Layout) -> tuple[int, int | None]:
    """The columns of the texts and of the ids."""
    if table.unit == "file":
        return 1, 0
    text = text_column(table, layout.text_column, layout.names)
    if layout.id_column == "none" and table.find("none") is None:
        return text, None
    ids = table.id_column(layout.id_column)
    if ids is None and layout.joined_scores:
        raise table.lacks("essay_id", "Joining another table needs the essays' ids: name them with --id-column.")
    return text, ids


def rater_column(table: Table, layout: Layout) -> int | None:
    given = layout.rater_column
    return table.role(names.RATER, flag=argument("rater_column")) if given is None else table.find(given)


def _fill(essays: Essays, count: int, earlier: dict[str, int]) -> None:
    """Add the table's rows, after `count` essays. An essay may have several rows, even in two parts.

    `earlier` holds the hash of each such essay's text, by id.
    """
    table = essays.table
    has_repeats = rater_column(table, essays.layout) is not None or table.role(corpora.PERSUADE_ELEMENT) is not None
    asap_set = table.find(corpora.ASAP_SET)
    places: dict[str, int] = {}
    for row, cells in enumerate(table.rows):
        name = str(count + len(essays.ids) + 1) if essays.id_column is None else cells[essays.id_column]
        cell = cells[essays.text_column]
        fault = table.faults.get(row) or fault_of(cell)
        asap = None if asap_set is None else cells[asap_set].strip()
        document = Document("", fault=fault) if fault else document_of(cell, corpora.markup_of(cell, name, asap))
        text = document.text
        if not text and not fault and names.is_total(cells) and table.unit != "file":
            log.warning(f"{table.place(row)}: a row of totals, with no essay, is passed over.")
            continue
        if name in places:
            essay = places[name]
            if not fault and (not text or essays.documents[essay].text in ("", text)):
                essays.rows[essay].append(row)
                if not (essays.documents[essay].text or essays.documents[essay].fault):
                    essays.documents[essay] = document
                continue
        elif name in earlier and not fault and (not text or earlier[name] == hash(text)):
            continue
        if has_repeats and name.strip():
            places[name] = len(essays.ids)
        essays.ids.append(name)
        essays.documents.append(document)
        essays.rows.append([row])
    earlier.update({name: hash(essays.documents[essay].text) for name, essay in places.items()})


def documents_of(
    texts: Iterable[str], name: str, may_be_empty: bool = False, read: Callable[[str], Document] = document_of
) -> list[Document]:
    """From a program's texts. Errors call them by the argument's `name`."""
    # A dict would give its keys as essays.
    is_table = isinstance(texts, dict) or getattr(texts, "ndim", 1) != 1
    if isinstance(texts, str | bytes) or is_table or not isinstance(texts, Iterable):
        raise InputError(f"{name} must be a list of strings, one an essay. Received: {type(texts).__name__}.")
    documents = []
    for position, cell in enumerate(texts):
        # pandas reads an empty cell as NaN or NA.
        if may_be_empty and (cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "<NA>"))):
            cell = ""
        if not isinstance(cell, str):
            raise InputError(f"{name}[{position}] must be a string. Received: {cell!r:.80}.")
        fault = fault_of(cell)
        if fault:
            raise InputError(f"{name}[{position}]: {fault}.")
        documents.append(read(cell))
        if not documents[-1].text and not may_be_empty:
            raise InputError(
                f"{name}[{position}]: {documents[-1].fault or 'the text is empty'}. Fill it in, or leave it out."
            )
    return documents
