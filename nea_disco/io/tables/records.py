"""Tables whose cells have names and types: JSON, JSON Lines and DataFrames."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from nea_disco.errors import InputError
from nea_disco.io import limits
from nea_disco.io.sources import Source
from nea_disco.io.tables.grid import Grid, as_text
from nea_disco.io.tables.names import header_merit
from nea_disco.io.worker import confined

if TYPE_CHECKING:
    import pandas as pd

INDEX = "(index)"

Records = Callable[[], Iterator[tuple[int, Any]]]


def json_grid(source: Source) -> Grid:
    """One object a line, or one value for the whole file."""

    def filled_lines(longest: int = limits.LINE_CHARACTERS) -> Iterator[tuple[int, str]]:
        numbered = enumerate(source.lines(longest=longest), 1)
        return ((number, line) for number, line in numbered if line.strip())

    lines = filled_lines(limits.JSON_BYTES)
    first = next(lines, (0, ""))[1].strip()
    if source.suffix in (".jsonl", ".ndjson") or (first.startswith("{") and first.endswith("}") and next(lines, None)):

        def by_line() -> Iterator[tuple[int, Any]]:
            return ((number, _loaded(line, source.name, number)) for number, line in filled_lines())

        return _of_records(f"{source.encoding} JSON Lines", source.name, "line", by_line)
    (records,) = confined(_all_records, source, limits.JSON_BYTES)
    return _of_records(f"{source.encoding} JSON", source.name, "record", lambda: enumerate(records, 1))


def _all_records(source: Source) -> Iterator[list[Any]]:
    yield _records_in(_loaded(source.text(limits.JSON_BYTES), source.name, 1), source.name)


def _loaded(text: str, name: str, line: int) -> Any:
    """Numbers stay as they were typed."""

    def each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f'{name}, from line {line}: one object has the key "{repeated[:60]}" twice. Remove one.')
        return found

    try:
        return json.loads(text.rstrip(), parse_int=str, parse_float=str, object_pairs_hook=each_key_once, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {line + error.lineno - 1}: this is not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{name}, from line {line}: the JSON is nested too deeply to be a table.") from None


def _records_in(whole: Any, name: str) -> list[Any]:
    """A list of records, alone or under a key; one record; or one of the layouts that pandas writes."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [None]
    values = list(whole.values())
    columns = whole.get("columns")
    rows = whole.get("data")
    if isinstance(columns, list) and isinstance(rows, list):
        keys = [*map(str, columns)]
        fits = (isinstance(row, list) and len(row) == len(columns) for row in rows)
        records = [dict(zip(keys, row, strict=True)) if fit else row for row, fit in zip(rows, fits, strict=True)]
        return _indexed(records, whole.get("index"))
    if isinstance(rows, list) and isinstance(schema := whole.get("schema"), dict):
        label = str(next(iter(schema.get("primaryKey") or [""])))
        return _indexed(rows, [row.get(label) for row in rows if isinstance(row, dict) and label in row])
    tables = [key for key, value in whole.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) > 1:
        raise InputError(f"{name}: there are lists of records under {', '.join(tables[:20])}. Keep one in the file.")
    if tables:
        return list(whole[tables[0]])
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if not any(header_merit([column], ())[0] for column in whole):
            return [{"id": label, **record} for label, record in whole.items()]
        labels = dict.fromkeys(label for column in values for label in column)
        return _indexed([{column: cells.get(label) for column, cells in whole.items()} for label in labels], [*labels])
    return [whole]


def _indexed(records: list[Any], labels: Any) -> list[Any]:
    """With the labels of a pandas index, unless those only count the rows."""
    if not isinstance(labels, list) or len(labels) != len(records) or labels == [*map(str, range(len(labels)))]:
        return records
    return [{INDEX: label, **one} if isinstance(one, dict) else one for label, one in zip(labels, records, strict=True)]


def _of_records(form: str, name: str, unit: str, records: Records) -> Grid:
    def flat(number: int, record: Any) -> dict[str, Any]:
        if not isinstance(record, dict | str):
            raise InputError(f'{name}, {unit} {number}: expected an object, such as {{"id": "7", "text": "..."}}.')
        return {"text": record} if isinstance(record, str) else _flattened(record)

    header: dict[str, Any] = {}
    for number, record in records():
        header |= dict.fromkeys(flat(number, record))
        if len(header) > limits.COLUMNS or number > limits.ROWS:
            break
    rows = ((number, list(map(as_text, map(flat(number, record).get, header)))) for number, record in records())
    return Grid(form, list(header), rows, unit, index=INDEX)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """An object within a record gives columns such as "scores.cohesion"."""
    cells: dict[str, Any] = {}
    for key, value in record.items():
        cells |= {f"{key}.{part}": cell for part, cell in value.items()} if isinstance(value, dict) else {key: value}
    return cells


def frame_grid(frame: "pd.DataFrame") -> Grid:
    """An index counts as a column if it has a name, or holds strings."""
    if frame.index.inferred_type == "string" and frame.index.name is None:
        frame = frame.rename_axis(INDEX)
    index = next((name for name in frame.index.names if name is not None and name not in frame.columns), None)
    if index:
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    rows = ((number, list(map(as_text, row))) for number, row in enumerate(cells))
    return Grid(
        "DataFrame", list(map(str, frame.columns)), rows, "position", index=None if index is None else str(index)
    )
