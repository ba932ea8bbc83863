"""Our scorers beside fine-tuned DeBERTa, out of fold on ELLIPSE's training essays."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import add_language_model, parser_for_corpora, run
from benchmarks.ellipse import SCALE, TRAIN, TRAITS
from nea_disco.config import OUR_SYSTEM
from nea_disco.evaluation.baselines import STRONGEST
from nea_disco.evaluation.bootstrap import Sample, estimate

_PEERS = {"deberta_v3_base": "DeBERTa-v3 base", "deberta_v3_large": "DeBERTa-v3 large", "ensemble": "An ensemble"}


def accuracy(scores: Mapping[str, np.ndarray], human: np.ndarray) -> pd.DataFrame:
    """A row a system, with each trait's RMSE, their mean, and that less the first system's, paired over the essays."""
    sample = Sample.resampled(len(human))
    rows = {}
    draws = {name: np.sqrt(sample.means(*((own - human) ** 2).T)[1:]) for name, own in scores.items()}
    for name, own in draws.items():
        gap = "{:+.3f} ({:+.3f} to {:+.3f})".format(*estimate((own - next(iter(draws.values()))).mean(axis=0)))
        rows[name] = dict(zip(TRAITS, own[:, 0], strict=True)) | {"mean": own[:, 0].mean(), "less the first's": gap}
    return pd.DataFrame(rows.values(), list(rows))


def distinctness(scores: Mapping[str, np.ndarray], human: np.ndarray) -> pd.DataFrame:
    """Each trait's correlation with the raters', once each essay's mean over the traits is taken out of both."""

    def profile(table: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(table - table.mean(axis=1, keepdims=True), columns=TRAITS)

    table = pd.DataFrame({name: profile(own).corrwith(profile(human)) for name, own in scores.items()}).T
    return table.assign(closest_traits=[np.triu(np.corrcoef(own.T), 1).max() for own in scores.values()])


def main() -> None:
    parser = parser_for_corpora(__doc__)
    add_language_model(parser)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the run")
    args = parser.parse_args()
    flags = "--score", ",".join(TRAITS), "--scale", SCALE, *args.flags
    run("crossval", args.corpora / TRAIN, *flags, "--out", args.out)
    files = args.out / "predictions.csv", args.corpora / "reference/ellipse_train.csv.gz"
    ours, theirs = (pd.read_csv(path, dtype={"essay_id": str}, index_col="essay_id") for path in files)
    human, *own = (
        ours[[f"{trait}_{name}" for trait in TRAITS]].to_numpy() for name in ("human", OUR_SYSTEM, STRONGEST)
    )
    scores = dict(zip((OUR_SYSTEM, STRONGEST), own, strict=True))
    for column, name in _PEERS.items():
        scores[name] = theirs.loc[ours.index, [f"{column}_{trait}" for trait in TRAITS]].to_numpy()
    for table in (accuracy(scores, human), distinctness(scores, human)):
        print(table.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
