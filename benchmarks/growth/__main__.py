"""Time and peak memory of every command, Python class and route, at a usual size and at ten times that.

Each is set beside a plain `score` of as many essays. Nothing should take much over ten times as long on more.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from benchmarks.commands import NEA_DISCO, Cost, cost, parser_for_corpora
from benchmarks.growth.inputs import Inputs
from benchmarks.growth.jobs import CHARACTERS, ESSAYS, JOBS
from benchmarks.hardware import described

_ROUTES = "serve"
_CLASS = 30
# A route that takes less than this at the larger size is only counted.
_LEAST_SECONDS_SHOWN = 0.05
_HEADER = (
    "Work",
    "Usual size",
    "Seconds",
    "Times a plain `score`",
    "Peak MB",
    "Seconds at ten times the size",
    "Times a plain `score` at that size",
    "Peak MB at that size",
    "Growth of the time",
)


class Row(NamedTuple):
    """The `costs` are at the usual size and at ten times that, and so are those of a `plain` score."""

    name: str
    size: str
    costs: Sequence[Cost]
    plain: Sequence[Cost]

    def cells(self) -> list[str]:
        cells = [f"`{self.name}`", self.size]
        for own, plain in zip(self.costs, self.plain, strict=True):
            cells += [f"{own.seconds:.2f}", f"{own.seconds / plain.seconds:.2f}", f"{own.peak_megabytes:,.0f}"]
        return [*cells, f"{self.costs[1].seconds / self.costs[0].seconds:.1f}"]


class Bench:
    def __init__(self, corpora: Path, folder: Path, by_cpu: bool) -> None:
        self._corpora = corpora
        self._folder = folder
        self._by_cpu = by_cpu
        self._costs: dict[tuple[str, ...], Cost] = {}

    def job(self, name: str) -> Row:
        job = JOBS[name]
        sizes = self._sizes(job.usual_size)
        costs = [self._cost(job.command(inputs, Path(mkdtemp(dir=self._folder)))) for inputs in sizes]
        return Row(name, f"{job.usual_size:,} {job.unit}", costs, [self._plain(inputs, job.unit) for inputs in sizes])

    def routes(self) -> Iterator[Row]:
        sizes = self._sizes(_CLASS)
        visits = []
        for inputs in sizes:
            command = [sys.executable, "-m", "benchmarks.growth.routes", inputs.essays(), inputs.path("workspace")]
            command += ["--cpu"] if self._by_cpu else []
            # `serve` sets this itself, before NumPy loads.
            environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
            visits.append(json.loads(subprocess.check_output([*map(str, command)], env=environment)))
        plain = [self._plain(inputs, ESSAYS) for inputs in sizes]
        for route in visits[0]:
            yield Row(route, f"{_CLASS} {ESSAYS}", [Cost(**visit[route]) for visit in visits], plain)

    def _sizes(self, usual: int) -> list[Inputs]:
        return [Inputs(self._corpora, self._folder, size) for size in (usual, 10 * usual)]

    def _plain(self, inputs: Inputs, unit: str) -> Cost:
        """Work whose size is not that of some text stands beside the score of one essay."""
        if unit == CHARACTERS:
            return self._cost([*NEA_DISCO, "score", inputs.one_essay()])
        essays = inputs if unit == ESSAYS else Inputs(self._corpora, self._folder, 1)
        return self._cost([*NEA_DISCO, "score", essays.essays()])

    def _cost(self, command: Sequence[object]) -> Cost:
        """No command is run twice."""
        words = tuple(map(str, command))
        if words not in self._costs:
            self._costs[words] = cost(words, self._by_cpu)
        return self._costs[words]


def _print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _arguments() -> argparse.Namespace:
    parser = parser_for_corpora(__doc__)
    names = [*JOBS, _ROUTES]
    meaning = f"run only these rows, of: {'; '.join(names)}. The last stands for every route"
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="ROW", help=meaning)
    parser.add_argument("--cpu", action="store_true", help="count processor time, which other programs disturb less")
    return parser.parse_args()


def main() -> None:
    args = _arguments()
    print(f"{described()}, by {'processor' if args.cpu else 'elapsed'} time.\n")
    _print_row(_HEADER)
    _print_row(["---"] * len(_HEADER))
    with TemporaryDirectory() as folder:
        bench = Bench(args.corpora, Path(folder), args.cpu)
        # The first run fills the disk's cache.
        cost([*NEA_DISCO, "score", Inputs(args.corpora, Path(folder), 1).essays()])
        for name in (name for name in JOBS if name in args.only):
            _print_row(bench.job(name).cells())
        if _ROUTES in args.only:
            rows = list(bench.routes())
            slow = [row for row in rows if row.costs[1].seconds >= _LEAST_SECONDS_SHOWN]
            for row in slow:
                _print_row(row.cells())
            print(f"\nThe other {len(rows) - len(slow)} routes take less than {_LEAST_SECONDS_SHOWN} seconds each.")


if __name__ == "__main__":
    main()
