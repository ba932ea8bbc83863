"""How the shipped scorers of language treat ELLIPSE's test essays, by their writers' gender, race and income."""

import json
from pathlib import Path

import pandas as pd

from benchmarks.commands import NEA_DISCO, cost, parser_for_corpora
from benchmarks.ellipse import SCALE, TRAITS
from nea_disco.evaluation.bootstrap import estimate_in
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.verdict import FEWEST_ESSAYS, SUBGROUP
from nea_disco.report.blocks import with_interval

_MODELS = ("language", "language-large")
_GROUPS = "gender,race_ethnicity,economic_status"
# The middle of the scale.
_PASS_MARK = 3
_MEASURES = (
    "qwk",
    "difference",
    "conditional_difference",
    "flag_rate",
    "pass_rate",
    "human_pass_rate",
    "pass_difference",
)


def grades(corpora: Path, model: str, out: Path) -> Path:
    """The table of the model's scaled scores for the test essays. One that an earlier call left in `out` is used again."""
    scores = out / f"{model}.csv"
    if not scores.exists():
        flags = "--model", model, "--score-type", "scaled", "--keep", ",".join(TRAITS)
        cost([*NEA_DISCO, "score", corpora / "ellipse/test.csv.gz", *flags, "--out", scores])
    return scores


def measured(corpora: Path, model: str, out: Path) -> Figures:
    human = ",".join(f"{trait}={trait}_input" for trait in TRAITS)
    columns = "--human", human, "--machine", ",".join(TRAITS), "--scale", SCALE, "--cut", _PASS_MARK
    groups = "--scores", corpora / "ellipse/test_groups.csv.gz", "--group", _GROUPS
    cost([*NEA_DISCO, "evaluate", grades(corpora, model, out), *columns, *groups, "--out", out / model])
    found: Figures = json.loads((out / model / "metrics.json").read_bytes())
    return found


def main() -> None:
    parser = parser_for_corpora(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the scores and the reports")
    args = parser.parse_args()
    for model in _MODELS:
        found = measured(args.corpora, model, args.out)
        rows = [row for row in found["subgroups"] if row["essays"] >= FEWEST_ESSAYS]
        labels = [{key: row[key] for key in ("trait", "subgroup", "essays")} for row in rows]
        figures = [{key: with_interval(estimate_in(row, key)) for key in _MEASURES} for row in rows]
        checks = pd.DataFrame(check for check in found["checks"] if check["check"] == SUBGROUP.name)
        print(f"{model}, on {found['essays']:,} essays")
        print(pd.DataFrame(labels).join(pd.DataFrame(figures)).to_string(index=False), end="\n\n")
        print("The mean over the traits:")
        means = pd.DataFrame(rows).groupby(["subgroup", "essays"], sort=False)[list(_MEASURES)].mean()
        print(means.round(3).to_string(), end="\n\n")
        print("The verdict's checks of the groups:")
        print(checks.pivot(index="where", columns="trait", values="verdict").to_string(), end="\n\n")


if __name__ == "__main__":
    main()
