"""Keeping a scorer in service: its ranges on new prompts, what recalibration gains, and the order of review."""

import io
import logging
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_a_split
from benchmarks.persuade import HOLISTIC, Persuade
from nea_disco import Scorer
from nea_disco.cli.main import main as command
from nea_disco.progress import log

_TRAINING_PROMPTS = 4
_ESSAYS_A_PROMPT = 200
_FRESH_SCORES = (30, 100)
_REVIEWED = 0.2
_CUTS = {HOLISTIC: 4, "cohesion": 3}
_LARGE_ERROR = 1.0
_COLUMNS = ["essay_id", "prompt_id", "text", HOLISTIC]


def _run(*argv: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
        status = command(list(map(str, argv)))
    assert status == 0, said.getvalue()


def _measured(model: Path, essays: pd.DataFrame) -> dict[str, float]:
    """Of a scorer of `holistic`. It is told the prompts only if the essays have that column."""
    found = Scorer.load(model).score(essays.drop(columns=HOLISTIC), score_type="scaled", details=True)
    low = found[f"{HOLISTIC}_low"]
    high = found[f"{HOLISTIC}_high"]
    errors = found[HOLISTIC] - essays[HOLISTIC]
    return {"held": essays[HOLISTIC].between(low, high).mean(), "width": (high - low).mean(), "mse": (errors**2).mean()}


def new_prompts(essays: pd.DataFrame, split: str, folder: Path) -> Iterator[dict[str, object]]:
    """Each of seven scorers learns from four prompts, and is measured on the other three.

    It is then recalibrated on the first of those, with essays of the training split.
    """
    training = essays[essays.split == "train"].sample(frac=1, random_state=0)[_COLUMNS]
    measured = essays.loc[essays.split == split, _COLUMNS]
    prompts = sorted(set(essays.prompt_id))
    for first in range(len(prompts)):
        known, new = np.split(np.roll(prompts, -first), [_TRAINING_PROMPTS])
        table = folder / "essays.csv"
        training[training.prompt_id.isin(known)].groupby("prompt_id").head(_ESSAYS_A_PROMPT).to_csv(table, index=False)
        _run("train-scorer", table, "--score", HOLISTIC, "--scale", "1:6:1", "--out", folder / str(first))
        model = folder / str(first) / "scorer.h5"
        on_new = measured[measured.prompt_id.isin(new)]
        yield {"case": "training prompts", **_measured(model, measured.drop(on_new.index))}
        yield {"case": "new prompts, not named", **_measured(model, on_new.drop(columns="prompt_id"))}
        yield {"case": "new prompts", **_measured(model, on_new)}
        on_first = measured[measured.prompt_id == new[0]]
        yield {"case": "one new prompt", **_measured(model, on_first)}
        for count in _FRESH_SCORES:
            training[training.prompt_id == new[0]].head(count).to_csv(table, index=False)
            _run("recalibrate", model, table, "--score", HOLISTIC, "--out", folder / "recalibrated.h5")
            yield {"case": f"recalibrated on {count}", **_measured(folder / "recalibrated.h5", on_first)}


def review(model: str, essays: pd.DataFrame, trait: str) -> Iterator[str]:
    """The share of the bad grades that lie in the fifth of the essays that is marked. Chance would give a fifth."""
    scorer = Scorer.load(model)
    for cut in (None, _CUTS[trait]):
        found = scorer.score(essays.text, cut=cut and {trait: cut}, review=_REVIEWED)
        grades = found[f"{trait}_rounded"]
        is_bad = (grades >= cut) != (essays[trait] >= cut) if cut else (grades - essays[trait]).abs() >= _LARGE_ERROR
        caught = found.review[is_bad]
        margin = 1.96 * np.sqrt(caught.var() / len(caught))
        which = f"on the wrong side of {cut}" if cut else "a point or more off"
        yield f"{model}, {trait}: {caught.mean():.1%} ± {margin:.1%} of the {len(caught)} grades {which}"


def main() -> None:
    parser = parser_for_a_split(__doc__)
    parser.add_argument("--only", choices=("prompts", "review"))
    args = parser.parse_args()
    log.setLevel(logging.ERROR)
    persuade = Persuade(args.corpora).essays.dropna(subset=HOLISTIC)
    if args.only != "prompts":
        print(*review("argument", persuade[persuade.split == args.split], HOLISTIC), sep="\n")
        if args.split == "test":
            print(*review("language", pd.read_csv(args.corpora / "ellipse/test.csv.gz"), "cohesion"), sep="\n")
    if args.only != "review":
        with TemporaryDirectory() as folder:
            rows = pd.DataFrame(new_prompts(persuade, args.split, Path(folder)))
        print(rows.groupby("case", sort=False).agg(["mean", "min", "max"]).round(3).to_string())


if __name__ == "__main__":
    main()
