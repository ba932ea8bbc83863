"""Scorers of 400 essays, beside another checkout's: their error, their grades under two seeds, and their time."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.commands import cost, parser_for_a_split
from benchmarks.ellipse import TRAIN
from benchmarks.hardware import described

_TRAINED = 400
_MEASURED = 600
_TRAITS = ["content", "organization"]
_ROUNDS = 3
_OURS = Path(__file__).parents[1]


def _train(checkout: Path, essays: Path, *flags: object) -> float:
    """Into the folder `run` beside the essays. Gives the seconds from command to exit."""
    out = "--out", essays.with_name("run"), "--overwrite"
    return cost([sys.executable, checkout / "bin/train_scorer.py", essays, *flags, *out]).seconds


def _scores(checkout: Path, train: pd.DataFrame, measured: pd.DataFrame, seed: int) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        known, unknown, scored = (Path(folder, name) for name in ("known.csv", "unknown.csv", "scored.csv"))
        train.to_csv(known, index=False)
        measured.to_csv(unknown, index=False)
        _train(checkout, known, "--score", ",".join(_TRAITS), "--scale", "1:6:1", "--seed", seed)
        model = Path(folder, "run/scorer.h5")
        cost([sys.executable, checkout / "bin/score.py", unknown, "--model", model, "--details", "--out", scored])
        return pd.read_csv(scored)


def _accuracy(checkout: Path, essays: pd.DataFrame, is_test: bool) -> dict[str, float]:
    """On one of ASAP++'s prompts. The error is the mean over two seeds."""
    measured = essays[_TRAINED + _MEASURED * is_test :][:_MEASURED]
    runs = [_scores(checkout, essays[:_TRAINED], measured, seed) for seed in (0, 1)]
    errors = [(run[_TRAITS].to_numpy() - measured[_TRAITS].to_numpy()) ** 2 for run in runs]
    first, second = (run[[f"{trait}_rounded" for trait in _TRAITS]].to_numpy() for run in runs)
    return {
        "MSE": float(np.mean(errors)),
        "grades that change with the seed": float(np.mean(first != second)),
        "spread of grades over the raters'": float(first.std() / measured[_TRAITS].to_numpy().std()),
    }


def _seconds(checkout: Path, essays: pd.DataFrame) -> float:
    with TemporaryDirectory() as folder:
        path = Path(folder, "essays.csv")
        essays.to_csv(path, index=False)
        return _train(checkout, path, "--score", "cohesion")


def main() -> None:
    parser = parser_for_a_split(__doc__)
    parser.add_argument("--peer", type=Path, required=True, metavar="DIR", help="a checkout of another commit")
    args = parser.parse_args()
    checkouts = {"ours": _OURS, args.peer.name: args.peer}
    asap = pd.read_csv(args.corpora / "asap/persuasive_traits.csv.gz")
    for prompt, essays in asap.groupby("prompt_id"):
        mixed = essays.sample(frac=1, random_state=1)
        table = {name: _accuracy(path, mixed, args.split == "test") for name, path in checkouts.items()}
        print(f"ASAP++'s prompt {prompt}\n{pd.DataFrame(table).round(3).to_string()}\n", flush=True)
    learners = pd.read_csv(args.corpora / TRAIN)[:_TRAINED]
    rounds = np.array([[_seconds(path, learners) for path in checkouts.values()] for _ in range(_ROUNDS)])
    ours, theirs = np.median(rounds, axis=0)
    ratios = ", ".join(f"{ratio:.2f}" for ratio in rounds[:, 0] / rounds[:, 1])
    print(f"{described()}\nTraining takes {ours:.1f} s against {theirs:.1f} s. The rounds' ratios: {ratios}.")


if __name__ == "__main__":
    main()
