"""How often the report names a harsh rater, and how often an innocent one.

The ratings of cohesion are those of ELLIPSE's real raters, who are not named. They are dealt out among four simulated
names, and some of the last one's are lowered by a point.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_corpora
from benchmarks.fairness import grades
from nea_disco.evaluation.bootstrap import Sample
from nea_disco.evaluation.breakdowns.severity import HARSH, NAMED, Ratings, severities
from nea_disco.evaluation.evidence import Evidence, Predictions, TraitScores
from nea_disco.evaluation.study import Study
from nea_disco.io.labels.scales import ONE_GROUP, Scale

_ESSAYS = 400
_TRIALS = 100
_NAMES = np.array(["A", "B", "C", "D"], object)
_PAIRS = "two raters an essay"
# With one rater an essay, how much a writer's ability decides whose class they are in.
_STREAMING = {"one rater, at random": 0, "one rater, lightly streamed": 0.3, "one rater, strongly streamed": 1.5}
_SHARES_LOWERED = (0, 0.5, 1)


def _raters(design: str, essays: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """The numbers of each essay's raters."""
    if design == _PAIRS:
        return rng.random((len(essays), len(_NAMES))).argsort(axis=1)[:, :2]
    order = rng.normal(size=len(essays)) + _STREAMING[design] * essays["vocabulary_input"].to_numpy()
    classes = order.argsort().argsort() * len(_NAMES) // len(essays)
    return np.asarray(rng.permutation(len(_NAMES))[classes, None])


def _findings(essays: pd.DataFrame, raters: np.ndarray, lowered: np.ndarray, sample: Sample) -> list[str]:
    ratings = np.maximum(essays[["cohesion_1", "cohesion_2"]].to_numpy(float)[:, : raters.shape[1]] - lowered, 1)
    machine = essays["cohesion"].to_numpy()[None]
    trait = TraitScores(
        name="cohesion",
        scales={ONE_GROUP: Scale(1, 5, 0.5)},
        human=ratings.mean(axis=1),
        ratings=ratings,
        systems={"": Predictions(machine, machine)},
        raters=_NAMES[raters],
    )
    groups = np.full(len(essays), ONE_GROUP)
    evidence = Evidence(list(essays["essay_id"]), texts=None, words=None, groups=groups, traits=[trait], lead="")
    study = Study(evidence, trait, sample)
    named = Ratings.of(study)
    assert named is not None
    return [severity.finding for severity in severities(study, named)]


def main() -> None:
    parser = parser_for_corpora(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the machine's scores")
    args = parser.parse_args()
    files = grades(args.corpora, "language", args.out), args.corpora / "ellipse/raters.csv.gz"
    scores, ratings = (pd.read_csv(path, dtype={"essay_id": str}) for path in files)
    rated = scores.merge(ratings, on="essay_id")
    sample = Sample.resampled(_ESSAYS)
    rng = np.random.default_rng(0)
    rows = []
    for design, share, _ in product((_PAIRS, *_STREAMING), _SHARES_LOWERED, range(_TRIALS)):
        essays = rated.sample(_ESSAYS, random_state=rng)
        raters = _raters(design, essays, rng)
        lowered = (raters == len(_NAMES) - 1) & (rng.random(raters.shape) < share)
        findings = _findings(essays, raters, lowered, sample)
        innocent = findings[:-1] if share else findings
        named = {"harsh named": bool(share) and findings[-1] == HARSH}
        named["innocent named"] = any(finding in NAMED for finding in innocent)
        rows.append({"design": design, "points lower": share, **named})
    print(f"Of {_TRIALS} trials, each on {_ESSAYS} of {len(rated):,} essays:")
    print(pd.DataFrame(rows).groupby(["design", "points lower"], sort=False).sum().to_string())


if __name__ == "__main__":
    main()
