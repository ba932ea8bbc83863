"""The sections that `metrics.json` is enough for: the verdict and the measures."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from textwrap import shorten

from nea_disco.evaluation.baselines import MEAN
from nea_disco.evaluation.bootstrap import Estimate
from nea_disco.evaluation.findings import Figures, estimate_in
from nea_disco.evaluation.verdict import FAILS, FEWEST_ESSAYS, PASSES, UNDEFINED
from nea_disco.report.blocks import Cell, PValue, Section, Table, Verdict, with_interval
from nea_disco.report.plots import lines

MEASURES = {
    "mse": "MSE",
    "qwk": "QWK",
    "qwk_continuous": "QWK, continuous",
    "exact": "Exact",
    "adjacent": "Adjacent",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "smd": "SMD",
    "prmse": "PRMSE",
}
_MOST_REASONS = 4


def reasons(found: Figures) -> list[str]:
    """The verdict's grounds, a sentence each."""
    if found["verdict"] == PASSES:
        return [f"All {len(found['checks'])} checks are met, with the whole of their 95% intervals."]
    failed = [check for check in found["checks"] if check["verdict"] == FAILS]
    telling = failed or [check for check in found["checks"] if check["verdict"] != PASSES]
    said = [_reason(check, several_traits=len(found["traits"]) > 1) for check in telling[:_MOST_REASONS]]
    return said + [f"The same holds for {len(telling) - len(said)} more of the checks."] * (len(telling) > len(said))


def _reason(check: Figures, several_traits: bool) -> str:
    where = ", ".join(filter(None, (check["trait"] * several_traits, shorten(check["where"], 60, placeholder="..."))))
    name = check["check"] + (f" for {where}" if where else "")
    if check["verdict"] == UNDEFINED:
        return f"{name} is undefined, as the scores do not vary."
    said = f"{name} is {with_interval(_found(check))}, and should be {check['needs']}"
    if check["verdict"] == FAILS:
        return f"{said}."
    if check["essays"] < FEWEST_ESSAYS:
        return f"{said}; it rests on {check['essays']} essays, and needs {FEWEST_ESSAYS}."
    return f"{said}; on {check['essays']:,} essays it could lie on either side."


def _found(check: Figures) -> Estimate:
    return Estimate(check["value"], check["low"], check["high"])


def verdict_section(found: Figures, caveats: Sequence[str]) -> Section:
    rows = [
        [own["trait"], own["check"], own["where"], own["essays"], _found(own), own["needs"], Verdict(own["verdict"])]
        for own in found["checks"]
    ]
    header = ("Trait", "Check", "For", "Essays", "Found", "Should be", "Verdict")
    caption = f"The usual thresholds, on the {found['score_type']} scores of {found['system']}"
    how = (
        "A check passes or fails only if its whole 95% interval, in small figures, lies on one side of the threshold. "
        "Agreement with raters does not show that a scorer is fit for a given use."
    )
    table = Table("verdict", caption, header, rows).without_blank_columns()
    return Section("Verdict", [*reasons(found), *caveats, how], [table], found["verdict"])


def _cells(figures: Figures, names: Mapping[str, str] = MEASURES) -> list[Cell]:
    return [estimate_in(figures, name) if name in figures else "" for name in names]


def measures_section(found: Figures) -> Section:
    leads = {trait: systems[found["system"]] for trait, systems in found["traits"].items()}
    by_type = [
        [trait, name, *_cells(own), Verdict(own["verdict"])]
        for trait, lead in leads.items()
        for name, own in lead["score_types"].items()
    ]
    by_prompt = [
        [trait, name, own["essays"], *_cells(own)]
        for trait, lead in leads.items()
        for name, own in lead.get("prompts", {}).items()
    ]
    raters = [[own["trait"], own["prompt"], own["essays"], *_cells(own)] for own in found["raters"]]
    titles = MEASURES.values()
    tables = [
        Table(
            "measures", f"Agreement of {found['system']} with people", ("Trait", "Scores", *titles, "Verdict"), by_type
        ),
        Table(
            "prompts",
            f"Each prompt, on {found['score_type']} scores",
            ("Trait", "Prompt", "Essays", *titles),
            by_prompt,
        ),
        Table("raters", "The second rater against the first", ("Trait", "Prompt", "Essays", *titles), raters),
    ]
    notes = [
        "Raw scores are the model's own, and huddle near the mean. Scaled scores are spread out as the raters' are, "
        "which usually raises QWK and worsens MSE. Rounded scores are at the nearest point of the scale.",
        "QWK, exact and adjacent agreement always round first; adjacent is within one step. SMD is how far the "
        "machine's mean lies above people's, in standard deviations. Some measures are undefined for constant scores.",
    ]
    if by_prompt:
        notes.append("Prompts have scales of their own, so each is measured apart, and the first table has their mean.")
    if raters:
        notes.append("PRMSE is the share of the variance that the machine explains, once raters' errors are taken out.")
    if any(own["ratings_summed"] > 1 for own in found["raters"]):
        notes.append("The score is a sum of ratings, so raters are measured against each other on a shorter scale.")
    return Section("Measures", notes, [table.without_blank_columns() for table in tables if table.rows])


def comparison(found: Figures) -> Table:
    """The paper's kind of table."""
    rows: list[list[Cell]] = []
    other = ""
    for trait, systems in found["traits"].items():
        for name, own in systems.items():
            tests: list[Cell] = [""] * 3
            if against := own.get("against"):
                other, p_values = against["system"], (against["bootstrap_p"], against["wilcoxon_p"])
                tests = [estimate_in(against, "mse_difference"), *(p if p is None else PValue(p) for p in p_values)]
            scaled = estimate_in(own["score_types"]["scaled"], "qwk") if found["score_type"] == "raw" else ""
            mse, qwk = (estimate_in(own, measure) for measure in ("mse", "qwk"))
            rows.append([trait, name, mse, own.get("mse_seed_sd", ""), qwk, scaled, *tests, Verdict(own["verdict"])])
    names = ("Trait", "System", "MSE", "SD over seeds", "QWK", "QWK, scaled")
    header = (*names, f"MSE less {other}'s", "Bootstrap p", "Wilcoxon p", "Verdict")
    return Table("systems", f"Each system's {found['score_type']} scores", header, rows).without_blank_columns()


def systems_section(found: Figures) -> Iterator[Section]:
    if any(len(systems) > 1 for systems in found["traits"].values()):
        note = (
            "A system is the better one if the whole interval of its MSE difference is below zero. Judge by that: the "
            "Wilcoxon test goes by ranks, and can favour the system with the higher MSE."
        )
        yield Section("Systems", [note], [comparison(found)])


def curve_table(found: Figures) -> Table:
    rows = [
        [own["trait"], own["system"], own["scored_essays"], estimate_in(own, "mse"), estimate_in(own, "qwk")]
        for own in found["curve"]
    ]
    return Table(
        "learning-curve", "The curve's points", ("Trait", "System", "Scored essays", "MSE", "QWK"), rows, folded=True
    )


def ranking_table(found: Figures) -> Table:
    rows = [[row["trait"], row["system"], row["pairs"], estimate_in(row, "accuracy")] for row in found["ranking"]]
    return Table("ranking", "Pairs put in the right order", ("Trait", "System", "Pairs", "Accuracy"), rows)


def ranking_section(found: Figures) -> Iterator[Section]:
    note = (
        "A pair is two texts that share a value of --rank-within and differ in their scores. Chance is 0.5. The "
        "ranking loss teaches only their order, so judge it by this or by scaled scores, and not by raw errors."
    )
    if "ranking" in found:
        yield Section("Ranking", [note], [ranking_table(found)])


def curve_section(found: Figures) -> Iterator[Section]:
    if not found.get("curve"):
        return
    # The mean learns nothing, and would squeeze the other lines together.
    plots = []
    for (trait, systems), name in product(found["traits"].items(), ("mse", "qwk")):
        series = {system: [_points(found["curve"], trait, system, name)] for system in systems if system != MEAN}
        plots.append(lines(f"{trait}: {MEASURES[name]}", "Scored essays", MEASURES[name], series, log_x=True))
    note = (
        "Each point is tested on the same essays. Its scored essays count both the training and the development ones."
    )
    yield Section("Learning curve", [note], [*plots, curve_table(found)])


def _points(curve: Sequence[Figures], trait: str, system: str, name: str) -> list[tuple[float, Estimate]]:
    own = (point for point in curve if (point["trait"], point["system"]) == (trait, system))
    return [(point["scored_essays"], estimate_in(point, name)) for point in own]
