"""The commands and Python classes that are timed, each as a whole process. To add one, add an entry to `JOBS`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.commands import NEA_DISCO, cost
from benchmarks.growth.inputs import Inputs

ESSAYS = "essays"
CHARACTERS = "characters"
_NEA_ESSAYS = 50

Command = Callable[[Inputs, Path], Sequence[object]]


class Job(NamedTuple):
    """`command` gives the process's arguments, from its inputs and an empty folder for its output."""

    usual_size: int
    command: Command
    unit: str = ESSAYS


def _command(line: str) -> Command:
    """In the line, `{essays}` stands for the file of `Inputs.essays`, and so on. `{out}` is the folder for output."""

    def arguments(inputs: Inputs, out: Path) -> list[object]:
        return [*NEA_DISCO, *(word.format_map(_Files(inputs, out)) for word in line.split())]

    return arguments


class _Files(dict[str, object]):
    def __init__(self, inputs: Inputs, out: Path) -> None:
        super().__init__(out=out, size=inputs.size, corpora=inputs.corpora)
        self._inputs = inputs

    def __missing__(self, name: str) -> object:
        return getattr(self._inputs, name)()


def _program(statement: str) -> Command:
    """The statement has the package's public names, and a table of scored `essays`."""
    opening = "import sys, nea_disco; essays = nea_disco.read_essays(sys.argv[1])"
    return lambda inputs, out: [sys.executable, "-c", f"{opening}; {statement}", inputs.essays()]


def _train_nea(inputs: Inputs, out: Path) -> Sequence[object]:
    cost(JOBS["cut-folds"].command(inputs, out / "folds"))
    train, dev, test = (out / f"folds/fold_0/{part}.tsv" for part in ("train", "dev", "test"))
    return [*NEA_DISCO, "train-nea", "-tr", train, "-tu", dev, "-ts", test, "-p", 1, "--epochs", 1, "-o", out / "run"]


def _average_nea(inputs: Inputs, out: Path) -> Sequence[object]:
    trained = inputs.folder / "nea"
    if not trained.exists():
        cost(_train_nea(replace(inputs, size=_NEA_ESSAYS), trained))
    return [*NEA_DISCO, "average-nea", inputs.copies_of(trained / "run")]


JOBS = {
    "score": Job(200, _command("score {essays}")),
    "score --model argument": Job(200, _command("score {essays} --model argument --details")),
    "score, one long essay": Job(49_000, _command("score {one_essay}"), CHARACTERS),
    "tag": Job(200, _command("tag {essays}")),
    "encode": Job(200, _command("encode {essays} --out {out}/vectors.npy")),
    "proofread": Job(30, _command("proofread {essays}")),
    "feedback": Job(30, _command("feedback {essays} --out {out}")),
    "feedback, one long essay": Job(5000, _command("feedback {one_essay} --out {out}"), CHARACTERS),
    "explain": Job(5000, _command("explain {one_essay} --out {out}"), CHARACTERS),
    "probe": Job(30, _command("probe {essays} --out {out}")),
    "check": Job(200, _command("check {essays} --score cohesion")),
    "evaluate": Job(200, _command("evaluate {predictions} --human cohesion --machine machine --out {out}")),
    "compare": Job(100, _command("compare language language {unseen_essays} --score cohesion --out {out}")),
    "recalibrate": Job(100, _command("recalibrate language {unseen_essays} --score cohesion --out {out}/scorer.h5")),
    "train-scorer": Job(100, _command("train-scorer {essays} --score cohesion --out {out}")),
    "crossval": Job(100, _command("crossval {essays} --score cohesion --out {out}")),
    "train-tagger": Job(30, _command("train-tagger {arguments} --spans {spans} --epochs 1 --out {out}")),
    "pretrain": Job(100, _command("pretrain {essays} --epochs 1 --out {out}")),
    "export": Job(1, _command("export --out {out}"), "models"),
    "reproduce": Job(
        30, _command("reproduce {corpora} --rows none --trait organization --sample {size} --epochs 1 --out {out}")
    ),
    "cut-folds": Job(200, _command("cut-folds {asap} --folds {nea_folds} --out {out}")),
    "train-nea": Job(_NEA_ESSAYS, _train_nea),
    "average-nea": Job(5, _average_nea, "runs"),
    "Scorer": Job(200, _program("nea_disco.Scorer.load().score(essays.text)")),
    "Tagger": Job(200, _program("nea_disco.Tagger.load().tag(essays.text)")),
    "Encoder": Job(200, _program("nea_disco.Encoder.load().encode(essays.text)")),
    "Proofreader": Job(30, _program("nea_disco.Proofreader.load().proofread(essays.text)")),
    "EssayVectorizer": Job(200, _program("nea_disco.EssayVectorizer().fit_transform(essays.text)")),
    "EssayRegressor": Job(100, _program("nea_disco.EssayRegressor().fit(essays.text, essays.cohesion.astype(float))")),
}
