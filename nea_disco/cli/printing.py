"""Results for the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

from nea_disco.progress import log, printable

if TYPE_CHECKING:
    from nea_disco.evaluation.findings import Figures
    from nea_disco.report.blocks import Table


def say(line: str) -> None:
    print(printable(line).rstrip())


def print_columns(table: "Table", intervals: bool = True) -> None:
    """Text to the left, numbers to the right."""
    from nea_disco.report.blocks import shown, with_interval

    lines = [list(table.header), *(list(map(with_interval if intervals else shown, row)) for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = ["<" if all(isinstance(row[at], str) for row in table.rows) else ">" for at in range(len(table.header))]
    for line in lines:
        say("  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)))


def print_captioned(table: "Table", intervals: bool = True) -> None:
    say(f"{table.caption}:")
    print_columns(table, intervals)
    say("")


def print_figures(found: "Figures", which: str, folder: Path, *models: str) -> None:
    """Each system, a trait at a time. `which` says what the essays were."""
    from nea_disco.evaluation.findings import estimate_in
    from nea_disco.report.blocks import with_interval
    from nea_disco.report.summaries import comparison, ranking_table

    for trait, systems in found["traits"].items():
        say(f"{trait}: {found['score_type']} scores of {found['essays']:,} {which}, with 95% intervals")
        print_columns(comparison(found | {"traits": {trait: systems}}).without("Trait", "Verdict"))
        for own in found["raters"]:
            if own["trait"] == trait:
                where = f", prompt {own['prompt']}" * bool(own["prompt"])
                say(f"QWK of the second rater against first{where}: {with_interval(estimate_in(own, 'qwk'))}")
        say("")
    if "ranking" in found:
        print_captioned(ranking_table(found))
    _print_verdict(found, folder, *models)


def print_evaluation(found: "Figures", folder: Path) -> None:
    from nea_disco.evaluation.findings import estimate_in
    from nea_disco.report.blocks import Cell, Table
    from nea_disco.report.summaries import MEASURES

    for trait, systems in found["traits"].items():
        types = systems[found["system"]]["score_types"]
        shown = dict.fromkeys(("raw", "scaled", found["score_type"]))
        rows: list[list[Cell]] = [
            [title, *(estimate_in(types[own], name) for own in shown)]
            for name, title in MEASURES.items()
            if name in types["raw"]
        ]
        say(f"{trait}: {found['essays']:,} essays, with 95% intervals")
        print_columns(Table("", "", ("", *shown), rows))
        say("")
    _print_verdict(found, folder)


def _print_verdict(found: "Figures", folder: Path, *models: str) -> None:
    from nea_disco.report.page import REPORT
    from nea_disco.report.summaries import reasons

    say(f"Verdict on the {found['score_type']} scores of {found['system']}: {found['verdict']}.")
    for reason in reasons(found):
        say(f"  {reason}")
    log.info(f"Wrote {' and '.join(str(folder / name) for name in (*models, REPORT))}")
