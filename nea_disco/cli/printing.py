"""A scorer's figures, for the terminal. This loads scikit-learn, so a command imports it only when it runs."""

from pathlib import Path

from nea_disco.cli.options import say
from nea_disco.evaluation.bootstrap import estimate_in
from nea_disco.evaluation.findings import Figures
from nea_disco.io.output.run_folder import REPORT
from nea_disco.progress import log
from nea_disco.report import summaries, trust
from nea_disco.report.blocks import MEASURES, Cell, Table, with_interval


def print_figures(found: Figures, which: str, folder: Path, *models: str) -> None:
    """Each system, a trait at a time. `which` says what the essays were."""
    for trait, systems in found["traits"].items():
        say(f"{trait}: {found['score_type']} scores of {found['essays']:,} {which}, with 95% intervals")
        say(*summaries.comparison(found | {"traits": {trait: systems}}).without("Trait", "Verdict").lines())
        for raters in found["raters"]:
            if raters["trait"] == trait:
                where = f", prompt {raters['prompt']}" if raters["prompt"] else ""
                say(f"QWK of the second rater against first{where}: {with_interval(estimate_in(raters, 'qwk'))}")
        say("")
    if "ranking" in found:
        say(*summaries.ranking_table(found).captioned_lines())
    _print_verdict(found, folder, *models)


def print_evaluation(found: Figures, folder: Path) -> None:
    shown = dict.fromkeys(("raw", "scaled", found["score_type"]))
    for trait, systems in found["traits"].items():
        by_type = systems[found["system"]]["score_types"]
        keys = [key for key in MEASURES if key in by_type["raw"]]
        rows: list[list[Cell]] = [[MEASURES[key], *(estimate_in(by_type[kind], key) for kind in shown)] for key in keys]
        titles = [summaries.score_type_title(kind, by_type[kind]) for kind in shown]
        say(f"{trait}: {found['essays']:,} essays, with 95% intervals", *Table("", "", ("", *titles), rows).lines(), "")
    _print_verdict(found, folder)


def _print_verdict(found: Figures, folder: Path, *models: str) -> None:
    say(f"Verdict on the {found['score_type']} scores of {found['system']}: {found['verdict']}.")
    say(*(f"  {reason}" for reason in [*summaries.reasons(found), *found["caveats"]]))
    for warning in trust.indistinct_traits(found):
        log.warning(warning)
    log.info(f"Wrote {' and '.join(str(folder / name) for name in (*models, REPORT))}")
