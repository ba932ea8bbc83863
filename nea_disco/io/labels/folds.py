"""Files that say which essays are in which fold: ICLE's one file, or NEA's folder."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io import limits
from nea_disco.io.sources import text_lines
from nea_disco.io.tables.joins import id_key

PARTS = ("train", "dev", "test")


@dataclass(frozen=True)
class FoldIds:
    """ICLE's folds name no development essays."""

    train: frozenset[str]
    dev: frozenset[str]
    test: frozenset[str]

    @property
    def parts(self) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
        return self.train, self.dev, self.test


def read_folds(path: PathLike) -> dict[int, FoldIds]:
    """By the fold's number. No id is in two parts of a fold, or is tested in two folds."""
    return _nea_folds(Path(path)) if Path(path).is_dir() else _icle_folds(path)


def all_ids(folds: dict[int, FoldIds]) -> frozenset[str]:
    return frozenset[str]().union(*(part for fold in folds.values() for part in fold.parts))


def _lines(path: PathLike) -> Iterator[tuple[int, str]]:
    lines = enumerate(map(str.strip, islice(text_lines(path), limits.ROWS)), 1)
    return ((number, line) for number, line in lines if line)


def _icle_folds(path: PathLike) -> dict[int, FoldIds]:
    """A line such as "Fold 1:", and then one id a line."""
    folds: dict[str, int] = {}
    fold = None
    for number, line in _lines(path):
        heading = re.fullmatch(r"fold\s*([0-9]{1,6})\s*:?", line, re.IGNORECASE)
        if heading:
            fold = int(heading[1])
        elif fold is None or (key := id_key(line)) in folds:
            cause = 'expected "Fold 1:"' if fold is None else f'the id "{line[:60]}" is in fold {folds[key]} already'
            raise InputError(f"{path}, line {number}: {cause}. Give each id once, under its fold's heading.")
        else:
            folds[key] = fold
    if not folds:
        raise InputError(f'{path}: no folds found. Write "Fold 1:", one id a line, and so on.')
    tests = {fold: frozenset(name for name in folds if folds[name] == fold) for fold in sorted(set(folds.values()))}
    return {fold: FoldIds(frozenset(folds) - test, frozenset(), test) for fold, test in tests.items()}


def _nea_folds(path: Path) -> dict[int, FoldIds]:
    """Folders named fold_0, fold_1 and so on, or one of them, each with train_ids.txt, dev_ids.txt and test_ids.txt."""
    named = ((re.fullmatch(r"fold_([0-9]{1,6})", folder.resolve().name), folder) for folder in [path, *path.iterdir()])
    folders = {int(match[1]): folder for match, folder in named if match and folder.is_dir()}
    if not folders:
        raise InputError(f"{path}: no folder named fold_0, fold_1 or the like is here. Give NEA's folder of folds.")
    folds = {}
    tested = dict[Path, frozenset[str]]()
    for number, folder in sorted(folders.items()):
        files = (folder / f"{part}_ids.txt" for part in PARTS)
        parts = {file: frozenset(id_key(line) for _, line in _lines(file)) for file in files}
        _check_apart(parts)
        folds[number] = FoldIds(*parts.values())
        tested[folder / "test_ids.txt"] = folds[number].test
    _check_apart(tested)
    return folds


def _check_apart(ids: dict[Path, frozenset[str]]) -> None:
    for first, second in combinations(ids, 2):
        shared = ids[first] & ids[second]
        if shared:
            raise InputError(f'{second}: the id "{min(shared)[:60]}" is also in {first}. Keep it in one of them.')
