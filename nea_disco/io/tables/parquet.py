"""Parquet files. PyArrow reads them, in a worker."""

import json
from collections.abc import Iterator
from itertools import chain, count
from typing import Any

from nea_disco.errors import InputError, needed_for
from nea_disco.io import limits
from nea_disco.io.sources import Source, check_unpacked
from nea_disco.io.tables.grid import Grid, Row, as_text
from nea_disco.io.tables.records import INDEX
from nea_disco.io.worker import confined

_ROWS_AT_ONCE = 64


def parquet_grid(source: Source) -> Grid:
    rows = chain.from_iterable(confined(_batches, source, limits.WORKBOOK_BYTES))
    _, [index] = next(rows)
    _, header = next(rows)
    return Grid("Parquet", header, rows, "record", index=index or None)


def _batches(source: Source) -> Iterator[list[Row]]:
    """The name of the index comes first, and then the header."""
    with needed_for(f"{source.name}: reading Parquet", "Save the table as CSV."):
        import pyarrow
        import pyarrow.parquet

    try:
        with source.seekable() as file:
            parquet = pyarrow.parquet.ParquetFile(file)
            if parquet.metadata.num_rows > limits.ROWS:
                raise InputError(f"{source.name}: more than the limit of {limits.ROWS:,} rows. Split the file.")
            index, counts = _index(parquet.schema_arrow.pandas_metadata or {})
            yield [(0, [index]), (0, [*parquet.schema_arrow.names, *[index] * len(counts)])]
            # The whole is measured first, so that no work is spent on a file that will be refused.
            size = 0
            for batch in parquet.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                size += batch.nbytes
                check_unpacked(source.name, size, source.size, ratio=limits.PARQUET_PACKING_RATIO)
            numbers = count(1)
            for batch in parquet.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                records = zip(*(column.to_pylist() for column in batch.columns), *counts, strict=False)
                yield [(next(numbers), list(map(as_text, cells))) for cells in records]
    except (pyarrow.ArrowException, UnicodeError, json.JSONDecodeError, OverflowError, KeyError) as error:
        raise InputError(f"{source.name}: the file is cut off or damaged ({error}). Copy it again.") from None


def _index(metadata: dict[str, Any]) -> tuple[str, list[Iterator[int]]]:
    """The name of a pandas index, and its labels if they are in no column, as those of a range are not."""
    index = next(iter(metadata.get("index_columns", [])), "")
    if isinstance(index, str):
        return index, []
    if (index["name"], index["start"], index["step"]) == (None, 0, 1):
        return "", []
    return str(index["name"] or INDEX), [count(index["start"], index["step"])]
