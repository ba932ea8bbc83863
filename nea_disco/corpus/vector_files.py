"""Essays' vectors out to a file, a row at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.lib.format import write_array_header_1_0

from nea_disco.corpus.tables import write_table
from nea_disco.errors import NeaDiscoError
from nea_disco.files import PathLike, whole_file


def write_vectors(path: PathLike, size: int, rows: Iterable[tuple[str, np.ndarray]]) -> int:
    """Write a `.csv` with the ids, or else a float32 `.npy` without them. Gives the number of rows."""
    count = 0

    def counted() -> Iterator[tuple[str, np.ndarray]]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    if Path(path).suffix.lower() == ".csv":
        header = ["essay_id", *(f"v{number}" for number in range(size))]
        write_table(path, header, ([name, *vector] for name, vector in counted()))
        return count
    with whole_file(path) as partial, partial.open("wb") as stream:
        if not stream.seekable():
            raise NeaDiscoError(f"{path}: a .npy array cannot be written to a pipe. Give a file, or write .csv.")
        # NumPy leaves room in the header for the number of rows to grow.
        layout = {"descr": "<f4", "fortran_order": False}
        write_array_header_1_0(stream, layout | {"shape": (0, size)})
        stream.writelines(vector.astype("<f4").tobytes() for _, vector in counted())
        stream.seek(0)
        write_array_header_1_0(stream, layout | {"shape": (count, size)})
    return count
