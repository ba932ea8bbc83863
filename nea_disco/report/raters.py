"""The sections on what can change while a scorer is in service: its raters, and its agreement over time."""

from collections.abc import Iterator, Sequence

from nea_disco.evaluation.bootstrap import Estimate, estimate_in
from nea_disco.evaluation.breakdowns.severity import HARSH, LENIENT, NAMED, NO_MAJORITY
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.verdict import SMD
from nea_disco.report.blocks import NOTES, Plot, Section, Table, listed, with_interval
from nea_disco.report.plots import intervals, over_time

_MOST_RATERS_PLOTTED = 60
_MOST_LINES = 8
_MOST_NAMED = 6
_SEVERITY_TITLES = {
    "severity": "Severity in standard deviations",
    "severity_points": "Severity in points",
    "basis": "Compared through",
}
_AGREEMENT_TITLES = {
    "shared_essays": "Essays shared",
    "qwk": "QWK with other raters",
    "exact": "Exact agreement with other raters",
    "adjacent": "Adjacent agreement with other raters",
    "machine_qwk": "QWK with the machine",
}
_MEAN_DIFFERENCE = "Machine less raters, in points"


def odd_raters(found: Figures) -> list[str]:
    """A sentence for each rater who stands apart, and one on what that means for the verdict."""

    def of_trait(row: Figures) -> str:
        return f" on {row['trait']}" if len(found["traits"]) > 1 else ""

    def sentence(row: Figures) -> str:
        key, unit = ("severity_points", "points") if "severity_points" in row else ("severity", "standard deviations")
        gap = estimate_in(row, key)
        if row["finding"] == LENIENT:
            gap = Estimate(*(None if end is None else -end for end in (gap.value, gap.high, gap.low)))
        way = "lower" if row["finding"] == HARSH else "higher"
        by_how_much = f"{with_interval(gap)} {unit} {way} than the typical rater"
        return f"Rater {row['rater']} is {row['finding']}{of_trait(row)}, and marks {by_how_much}."

    odd = [row for row in found["each_rater"] if row["finding"] in NAMED]
    said = list(map(sentence, odd[:_MOST_NAMED]))
    if len(odd) > _MOST_NAMED:
        said.append(f"The table of raters shows {len(odd) - _MOST_NAMED} more such cases.")
    if odd:
        said.append(NOTES["corrected"])
    divided = [f"{row['rater']}{of_trait(row)}" for row in found["each_rater"] if row["finding"] == NO_MAJORITY]
    if divided:
        said.append(f"These raters differ in severity, with no majority to show who is right: {listed(divided)}.")
    return said


def raters_section(found: Figures) -> Iterator[Section]:
    rows = found["each_rater"]
    if not rows:
        return
    severity = ("trait", "rater", "essays", *_SEVERITY_TITLES, "finding")
    agreement = ("trait", "rater", *_AGREEMENT_TITLES)
    tables = [
        Table.of("rater-severity", "Each rater's severity", rows, *severity, **_SEVERITY_TITLES),
        Table.of("rater-agreement", "Each rater's agreement", rows, *agreement, **_AGREEMENT_TITLES),
    ]
    plots = []
    for trait in found["traits"]:
        points = [(row["rater"], estimate_in(row, "severity")) for row in rows if row["trait"] == trait]
        if 0 < len(points) <= _MOST_RATERS_PLOTTED:
            plots.append(
                intervals(f"Severity on {trait}", "Standard deviations; harsher to the right", points, SMD.high)
            )
    notes = [*odd_raters(found), NOTES["severity"], NOTES["severity_basis"]]
    yield Section("Raters", notes, [*(table.without_blank_columns() for table in tables), *plots])


def periods_table(found: Figures) -> Table:
    keys = "trait", "period", "essays", "qwk", "mean_error", "flag_rate"
    titles = {"mean_error": _MEAN_DIFFERENCE, "flag_rate": "Share flagged"}
    return Table.of("periods", "Each period", found["periods"], *keys, **titles).without_blank_columns()


def periods_section(found: Figures) -> Iterator[Section]:
    if not found["periods"]:
        return
    notes = [NOTES["periods"]]
    blocks: list[Table | Plot] = []
    for trait in found["traits"]:
        rows = [row for row in found["periods"] if row["trait"] == trait]
        names = [row["period"] for row in rows]
        if not rows:
            continue
        blocks.append(over_time(f"Agreement on {trait}", "QWK", names, {"": _points(rows, "qwk")}))
        series = {"": _points(rows, "mean_error")}
        blocks.append(over_time(f"Mean difference on {trait}", _MEAN_DIFFERENCE, names, series, zero=True))
        blocks += _drift_of_raters(trait, names, [row for row in found["raters_by_period"] if row["trait"] == trait])
    blocks.append(periods_table(found))
    if found["raters_by_period"]:
        notes.append(NOTES["raters_by_period"])
        keys = "trait", "period", "rater", "essays", "difference"
        title = "Machine less rater, in standard deviations"
        table = Table.of(
            "raters-by-period", "Each rater in each period", found["raters_by_period"], *keys, difference=title
        )
        blocks.append(table.fold())
    if found["undated"]:
        notes.append(f"Essays with no period are left out of this section only. There are {found['undated']:,}.")
    yield Section("Agreement over time", notes, blocks)


def _points(rows: Sequence[Figures], key: str) -> dict[str, Estimate]:
    return {row["period"]: estimate_in(row, key) for row in rows}


def _drift_of_raters(trait: str, periods: Sequence[str], rows: Sequence[Figures]) -> Iterator[Plot]:
    """Of many raters, those are drawn whose intervals lie furthest apart from one period to another."""
    by_rater: dict[str, dict[str, Estimate]] = {}
    for row in rows:
        by_rater.setdefault(row["rater"], {})[row["period"]] = estimate_in(row, "difference")

    def movement(rater: str) -> float:
        ends = [(low, high) for _, low, high in by_rater[rater].values() if low is not None and high is not None]
        return max(low for low, _ in ends) - min(high for _, high in ends) if ends else -float("inf")

    drawn = sorted(by_rater, key=movement, reverse=True)[:_MOST_LINES]
    if drawn:
        which = "Each rater" if len(drawn) == len(by_rater) else f"The {len(drawn)} raters who moved most"
        series = {rater: points for rater, points in by_rater.items() if rater in drawn}
        yield over_time(f"{which} on {trait}", "Machine less rater, in standard deviations", periods, series, zero=True)
