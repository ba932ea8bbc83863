"""How the shipped scorers of language treat ELLIPSE's test essays, by their writers' gender, race and income."""

from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.commands import NEA_DISCO, cost, parser_for_corpora
from benchmarks.ellipse import SCALE, TRAITS
from nea_disco.config import ReportConfig
from nea_disco.evaluation.breakdowns.groups import group_measures
from nea_disco.evaluation.findings import figures_of, studies_of
from nea_disco.evaluation.study import Study, averaged
from nea_disco.evaluation.tables import MACHINE, EvaluationJob, read_evidence
from nea_disco.evaluation.verdict import FEWEST_ESSAYS, SUBGROUP, checks
from nea_disco.io.essays import Layout
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.labels.scales import parse_scale
from nea_disco.io.problems import STRICT
from nea_disco.report.blocks import Table, with_interval

_MODELS = ("language", "language-large")
_GROUPS = ("gender", "race_ethnicity", "economic_status")
# The middle of the scale.
_PASS_MARK = 3
_SCORES = ("qwk", "difference", "conditional_difference")
_RATES = ("flag_rate", "pass_rate", "human_pass_rate", "pass_difference")


def grades(corpora: Path, model: str, out: Path) -> Path:
    """The table of the model's scaled scores for the test essays. One that is in `out` already is used again."""
    scores = out / f"{model}.csv"
    if not scores.exists():
        flags = "--model", model, "--score-type", "scaled", "--keep", ",".join(TRAITS)
        cost([*NEA_DISCO, "score", corpora / "ellipse/test.csv.gz", *flags, "--out", scores])
    return scores


def _studies(corpora: Path, scores: Path) -> list[Study]:
    job = EvaluationJob(
        table=scores,
        layout=Layout(scores=corpora / "ellipse/test_groups.csv.gz"),
        rubric=Rubric([Trait(trait, [f"{trait}_input"]) for trait in TRAITS], [parse_scale(SCALE)]),
        machine=TRAITS,
        report=ReportConfig(subgroups=_GROUPS, cuts=(("", _PASS_MARK),)),
    )
    return studies_of(read_evidence(job, STRICT))


def _print_means(studies: list[Study]) -> None:
    """Each group's figures, averaged over the traits within each resample."""
    by_group = defaultdict(list)
    for study in studies:
        for group, measures in group_measures(study):
            by_group[group.name, int(group.essays.sum())].append(measures)
    rows = [
        {"group": name, "essays": essays, **figures_of(averaged(traits))}
        for (name, essays), traits in by_group.items()
        if essays >= FEWEST_ESSAYS
    ]
    for keys in (_SCORES, _RATES):
        print(*Table.of("", "The mean over the traits", rows, "group", "essays", *keys).captioned_lines(), sep="\n")


def _print_checks(studies: list[Study]) -> None:
    of_groups = [check for study in studies for check in checks(study, MACHINE, "raw") if check.threshold == SUBGROUP]
    judged = [check for check in of_groups if check.required]
    print("The verdict's checks of each trait and group:", dict(Counter(check.verdict for check in judged)))
    for check in judged:
        if not check.is_met:
            print(f"  {check.trait}, {check.where}: {with_interval(check.found)}")


def main() -> None:
    parser = parser_for_corpora(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the scores")
    args = parser.parse_args()
    for model in _MODELS:
        studies = _studies(args.corpora, grades(args.corpora, model, args.out))
        print(f"\n{model}, on {len(studies[0].evidence.ids):,} essays\n")
        _print_means(studies)
        _print_checks(studies)


if __name__ == "__main__":
    main()
