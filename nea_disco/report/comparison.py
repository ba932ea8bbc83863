"""The report on two scorers, and its tables for the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nea_disco.evaluation.bootstrap import estimate_in
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.verdict import FEWEST_ESSAYS
from nea_disco.io.problems import Problems
from nea_disco.report import runs
from nea_disco.report.blocks import Cell, Section, Table, counted, with_interval
from nea_disco.report.page import write_report

_MEASURES = {
    "mse": "MSE of raw scores",
    "scaled_mse": "MSE of scaled scores",
    "qwk": "QWK of grades",
    "mean_error": "Mean error of scaled scores",
    "coverage": "Share of scores within the range",
}
_CHANGES = {
    "grades_changed": "Share changed",
    "grades_raised": "Share raised",
    "grades_lowered": "Share lowered",
    "mean_change": "Mean change in points",
}
_DIFFERENCES = {
    "measured_essays": "Essays measured",
    "scaled_mse_difference": "Change in MSE of scaled scores",
    "qwk_difference": "Change in QWK",
    "mean_error_old": "Old mean error",
    "mean_error_new": "New mean error",
}
_ON_GRADES = (
    "A grade is the scaled score at the nearest point of the scale. In each table of counts, a row is a grade from the "
    "old scorer and a column is a grade from the new one. Counts off the diagonal are grades that change."
)
_ON_AGREEMENT = (
    "Both scorers are measured on the same essays, and neither has learned from them. A lower MSE and a higher QWK are "
    "better. The mean error is the scorer's score less the raters', so it is best near zero. The small figures are 95% "
    "intervals from a paired bootstrap. A difference whose interval holds zero may be chance."
)
_ON_PARTS = (
    "A change is the new scorer's figure less the old one's. Even if the scorers are equally good, about one interval "
    "in twenty will exclude zero by chance."
)


def write_comparison(folder: Path, found: Figures, about: str, problems: Problems) -> None:
    """Write `report.html` and its tables."""
    sections = [
        Section("Summary", [*summary(found), *found["caveats"]]),
        Section("Grades that change", [_ON_GRADES], [changes_table(found), *crosstabs(found)]),
        *_agreement_section(found),
        *_parts_section("By prompt", "prompts", found["prompts"], "prompt"),
        *_parts_section("By group", "subgroups", found["subgroups"], "column", "subgroup"),
        runs.left_out_section(problems),
        Section("The two scorers", [], [_scorers_table(found)]),
    ]
    write_report(folder, "The new scorer beside the old", about, sections)


def which_is_which(found: Figures) -> str:
    return f"The old scorer is {found['old']['name']}, and the new one is {found['new']['name']}."


def summary(found: Figures) -> list[str]:
    over_traits = ", on average over the traits" if len(found["traits"]) > 1 else ""
    sentences = [f"The new scorer changes {found['grades_changed']:.1%} of the grades{over_traits}."]
    for trait, figures in found["traits"].items():
        if figures["measured_essays"]:
            sentences.append(f"{trait}: {conclusion(figures)}")
    return sentences


def conclusion(figures: Figures) -> str:
    """What the paired difference in the MSE of scaled scores shows, unless that in QWK clearly contradicts it."""
    difference = estimate_in(figures, "scaled_mse_difference")
    qwk = estimate_in(figures, "qwk_difference")
    if figures["measured_essays"] < FEWEST_ESSAYS or difference.low is None or difference.high is None:
        finding = "there are too few essays to tell which scorer agrees better with the raters"
    elif difference.low <= 0 <= difference.high:
        finding = "neither scorer clearly agrees better with the raters"
    elif difference.high < 0 and (qwk.high or 0) < 0:
        finding = "the new scorer has smaller errors, but its grades have a lower QWK"
    elif difference.low > 0 and (qwk.low or 0) > 0:
        finding = "the new scorer has larger errors, but its grades have a higher QWK"
    else:
        finding = f"the new scorer agrees {'better' if difference.high < 0 else 'worse'} with the raters"
    return f"{finding}. The MSE of scaled scores changes by {with_interval(difference)}."


def changes_table(found: Figures) -> Table:
    rows = [{"trait": trait, **figures} for trait, figures in found["traits"].items()]
    return Table.of("changes", "Grades that change", rows, "trait", "essays", *_CHANGES, **_CHANGES)


def crosstabs(found: Figures) -> Iterator[Table]:
    tables = [(trait, table) for trait, figures in found["traits"].items() for table in figures["grades"]]
    for number, (trait, table) in enumerate(tables, 1):
        where = f", prompt {table['scale']}" if table["scale"] else ""
        rows = [[grade, *counts] for grade, counts in zip(table["grades"], table["counts"], strict=True)]
        header = ["Old grade", *table["grades"]]
        yield Table(
            f"grades-{number}", f"Old grades for {trait}{where} in rows, and new in columns", header, rows, shaded=True
        )


def paired_table(by_trait: Sequence[tuple[str, Figures]]) -> Table:
    """A row for each trait and measure."""
    rows: list[list[Cell]] = [
        [trait, title, figures[f"{key}_old"], figures[f"{key}_new"], estimate_in(figures, f"{key}_difference")]
        for trait, figures in by_trait
        for key, title in _MEASURES.items()
        if f"{key}_old" in figures
    ]
    return Table("agreement", "Agreement with the raters", ("Trait", "Measure", "Old", "New", "New less old"), rows)


def _agreement_section(found: Figures) -> Iterator[Section]:
    by_trait = list(found["traits"].items())
    table = paired_table(by_trait)
    if table.rows:
        counts = ", ".join(f"{counted(own['measured_essays'], 'essay')} for {trait}" for trait, own in by_trait)
        yield Section("Agreement with the raters", [_ON_AGREEMENT, f"The figures rest on {counts}."], [table])


def _parts_section(title: str, name: str, rows: Sequence[Figures], *labels: str) -> Iterator[Section]:
    if rows:
        differences = _DIFFERENCES if any(row["measured_essays"] for row in rows) else {}
        keys = ("trait", *labels, "essays", "grades_changed", "mean_change", *differences)
        yield Section(title, [_ON_PARTS], [Table.of(name, title, rows, *keys, **_CHANGES, **differences)])


def _scorers_table(found: Figures) -> Table:
    rows = [[side.capitalize(), found[side]["name"], found[side]["fingerprint"]] for side in ("old", "new")]
    return Table("scorers", "Their files and fingerprints", ("Scorer", "File", "Fingerprint"), rows)
