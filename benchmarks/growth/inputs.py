"""Input files of any size, cut from the corpora. Each is written when it is first asked for."""

import csv
import gzip
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

_FOLDS = 5


def _rows(path: Path) -> Iterator[dict[str, str]]:
    """A row at a time, since a child process's peak memory counts from its parent's."""
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


@dataclass(frozen=True)
class Inputs:
    """The `size` counts essays, or the characters of one."""

    corpora: Path
    folder: Path
    size: int

    def path(self, name: str) -> Path:
        return self.folder / f"{self.size}-{name}"

    def essays(self) -> Path:
        """With people's scores of six traits."""
        return self._table("essays.csv", self._scored())

    def unseen_essays(self) -> Path:
        """The same, from essays that the shipped scorer was not trained on."""
        return self._table("unseen.csv", islice(_rows(self.corpora / "ellipse/test.csv.gz"), self.size))

    def one_essay(self) -> Path:
        """Real essays, end to end."""
        text = ""
        rows = _rows(self.corpora / "ellipse/train.csv.gz")
        while len(text) < self.size:
            text += f"{next(rows)['text'].strip()}\n\n"
        self.path("essay.txt").write_text(text[: self.size], "utf-8")
        return self.path("essay.txt")

    def predictions(self) -> Path:
        """People's syntax scores stand in for a machine's scores of cohesion."""
        return self._table("predictions.csv", (row | {"machine": row["syntax"]} for row in self._scored()))

    def arguments(self) -> Path:
        return self._table("arguments.csv", self._arguments())

    def spans(self) -> Path:
        """Those of the `arguments`."""
        ids = {row["essay_id"] for row in self._arguments()}
        spans = _rows(self.corpora / "persuade/elements.csv.gz")
        return self._table("spans.csv", (row for row in spans if row["essay_id"] in ids))

    def asap(self) -> Path:
        """The essays in ASAP's layout, as its first prompt."""
        lines = ["essay_id\tessay_set\tessay\trater1_domain1\trater2_domain1\trater3_domain1\tdomain1_score"]
        for number, row in enumerate(self._scored()):
            lines.append(f"{number}\t1\t{' '.join(row['text'].split())}\t\t\t\t{2 * float(row['cohesion']):.0f}")
        self.path("asap.tsv").write_text("\n".join(lines), "utf-8")
        return self.path("asap.tsv")

    def nea_folds(self) -> Path:
        """The ids of five folds of `asap`, in NEA's layout."""
        for fold in range(_FOLDS):
            folder = self.path("folds") / f"fold_{fold}"
            folder.mkdir(parents=True, exist_ok=True)
            for part, turns in {"test": [0], "dev": [1], "train": range(2, _FOLDS)}.items():
                ids = (str(number) for number in range(self.size) if (number + fold) % _FOLDS in turns)
                (folder / f"{part}_ids.txt").write_text("\n".join(ids))
        return self.path("folds")

    def copies_of(self, run: Path) -> Path:
        """A folder of as many copies of a finished run, without its weights."""
        for number in range(self.size):
            shutil.copytree(run, self.path("runs") / str(number), ignore=shutil.ignore_patterns("*.h5"))
        return self.path("runs")

    def _scored(self) -> Iterator[dict[str, str]]:
        return islice(_rows(self.corpora / "ellipse/train.csv.gz"), self.size)

    def _arguments(self) -> Iterator[dict[str, str]]:
        splits = _rows(self.corpora / "persuade/splits.csv.gz")
        in_training = {row["essay_id"] for row in splits if row["split"] == "train"}
        essays = _rows(self.corpora / "persuade/essays.csv.gz")
        return islice((row for row in essays if row["essay_id"] in in_training), self.size)

    def _table(self, name: str, rows: Iterable[dict[str, str]]) -> Path:
        if not self.path(name).exists():
            with self.path(name).open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file)
                for number, row in enumerate(rows):
                    writer.writerows([row.values()] if number else [row.keys(), row.values()])
        return self.path(name)
