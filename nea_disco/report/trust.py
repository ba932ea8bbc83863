"""The sections on how far to rely on a scorer: review by people, its traits' distinctness, and its provenance."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from nea_disco.evaluation.bootstrap import estimate_in
from nea_disco.evaluation.findings import Figures
from nea_disco.report.blocks import NOTES, Cell, Section, Table, with_interval
from nea_disco.report.plots import lines

_QUOTED_SHARE = 0.2
_CHIEF = (
    "release",
    "command",
    "essays",
    "table",
    "scores",
    "prompts",
    "dev",
    "test",
    "encoder",
    "embeddings",
    "seed",
    "licence",
    "model",
)
_LINES = {"agreement": "Flagged, then nearest a cut", "at_random": "At random"}


def review_section(found: Figures) -> Section:
    plots = []
    notes = [NOTES["review"]]
    for trait in found["traits"]:
        rows = [row for row in found["review"] if row["trait"] == trait]
        series = {
            title: [[(100 * row["share"], estimate_in(row, key)) for row in rows]] for key, title in _LINES.items()
        }
        plots.append(lines(trait, "Essays given to people (%)", "Agreement", series))
        gain = next(estimate_in(row, "gain") for row in rows if row["share"] == _QUOTED_SHARE)
        verdict = "so choosing them beats chance" if (gain.low or 0) > 0 else "which may be no gain at all"
        notes.append(
            f"If people review a fifth of the essays, the gain on {trait} is {with_interval(gain)}, {verdict}."
        )
    table = Table.of(
        "review", "Agreement at each share", found["review"], "trait", "share", "agreement", "at_random", "gain"
    )
    return Section("Review by people", notes, [*plots, table.fold()])


def indistinct_traits(found: Figures) -> list[str]:
    """A warning, if there is cause for one."""
    pairs = [row for row in found["correlations"] if not row["distinct"]]
    if not pairs:
        return []
    worst = max(pairs, key=lambda row: row["machine"] - row["human"])
    return [
        f"The machine's traits are not really distinct: its {worst['trait']} and {worst['other']} correlate at "
        f"{worst['machine']:.2f}, and the raters' at {worst['human']:.2f}. Do not read much into their difference."
    ]


def correlations_section(found: Figures) -> Iterator[Section]:
    rows = found["correlations"]
    if rows:
        keys = ("trait", "other", "machine", "human")
        titles = {"other": "With", "human": "Raters"}
        table = Table.of("correlations", "Pearson's correlation of each pair of traits", rows, *keys, **titles)
        yield Section("Correlations between traits", [*indistinct_traits(found), NOTES["correlations"]], [table])


def provenance_section(found: Figures) -> Iterator[Section]:
    record = found.get("provenance")
    if record:
        rows: list[list[Cell]] = [[name, text] for name, text in _flat(record)]
        chief = [row for row in rows if str(row[0]).split(".")[-1] in _CHIEF and row[1] != "null"]
        tables = [Table("provenance", "What this report was made from", ("Item", "Value"), chief)]
        tables.append(Table("settings", "Every setting", ("Setting", "Value"), rows, folded=True))
        yield Section("Provenance", [NOTES["provenance"]], tables)


def _flat(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict) and "sha256" in value:
            yield prefix + name, f"{value['name']}, SHA-256 {value['sha256']}"
        elif isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield from _flat({str(number): one for number, one in enumerate(value, 1)}, f"{prefix}{name}.")
        else:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
