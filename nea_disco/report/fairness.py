"""The section on how a scorer treats each group of writers."""

from collections import defaultdict

from nea_disco.evaluation.bootstrap import Estimate, estimate_in
from nea_disco.evaluation.breakdowns.severity import NAMED
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.verdict import SUBGROUP
from nea_disco.report.blocks import NOTES, Section, Table
from nea_disco.report.plots import intervals

_TITLE = "Errors by group"
_NAMES = ("trait", "column", "subgroup", "essays")
_SCORES = ("qwk", "difference", "conditional_difference", "mean_error", "mse")
_RATES = ("flag_rate", "pass_mark", "pass_rate", "human_pass_rate", "pass_difference")
_TITLES = {
    "subgroup": "Group",
    "conditional_difference": "Difference at equal human score",
    "flag_rate": "Share flagged",
    "pass_rate": "Share passed by the machine",
    "human_pass_rate": "Share passed by the raters",
    "pass_difference": "Share passed, machine less raters",
}


def groups_section(found: Figures) -> Section:
    rows = found["subgroups"]
    if not rows:
        return Section(_TITLE, [NOTES["no_groups"]])
    notes = [NOTES["subgroups"], NOTES["conditional_difference"]]
    if any(row["finding"] in NAMED for row in found["each_rater"]):
        notes.append(NOTES["groups_corrected"])
    tables = [Table.of("subgroups", "Each group's scores", rows, *_NAMES, *_SCORES, **_TITLES)]
    if any(key in row for row in rows for key in _RATES):
        rates = Table.of("subgroup-rates", "Each group's flags and passes", rows, *_NAMES, *_RATES, **_TITLES)
        tables.append(rates.without_blank_columns())
    notes.append(NOTES["pass_rates" if any("pass_rate" in row for row in rows) else "no_pass_rates"])
    if "flag_rate" not in rows[0]:
        notes.append(NOTES["no_flag_rates"])
    by_column: dict[str, list[tuple[str, Estimate]]] = defaultdict(list)
    for row in rows:
        by_column[f"{row['trait']} by {row['column']}"].append((row["subgroup"], estimate_in(row, "difference")))
    x_label = "Difference, in standard deviations"
    plots = [intervals(title, x_label, points, SUBGROUP.high) for title, points in by_column.items()]
    return Section(_TITLE, notes, [*tables, *plots])
