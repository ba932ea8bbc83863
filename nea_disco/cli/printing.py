"""A scorer's figures, for the terminal. This loads scikit-learn, so a command imports it only when it runs."""

import json
from collections.abc import Iterator
from pathlib import Path
from textwrap import wrap

from nea_disco.cli.options import say
from nea_disco.cli.reading import NOT_PASSED
from nea_disco.errors import OutputError
from nea_disco.evaluation.bootstrap import estimate_in
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.verdict import PASSES, QWK, WITHIN_PROMPTS
from nea_disco.io.output.run_folder import METRICS, REPORT
from nea_disco.progress import log
from nea_disco.report import raters, summaries, trust
from nea_disco.report.blocks import MEASURES, NOTES, Cell, Table, with_interval

_WIDTH = 100


def print_figures(found: Figures, which: str, folder: Path, *models: str) -> None:
    """Each system, a trait at a time. `which` says what the essays were."""
    for trait, systems in found["traits"].items():
        say(f"{trait}: {found['score_type']} scores of {found['essays']:,} {which}, with 95% intervals")
        say(*summaries.comparison(found | {"traits": {trait: systems}}).without("Trait", "Verdict").lines())
        for row in found["raters"]:
            if row["trait"] == trait:
                where = f", on prompt {row['prompt']}" if row["prompt"] else ""
                say(f"QWK of the second rater against the first{where}: {with_interval(estimate_in(row, 'qwk'))}")
        say("")
    if "ranking" in found:
        say(*summaries.ranking_table(found).captioned_lines())
    _print_verdict(found, folder, *models)


def print_evaluation(found: Figures, folder: Path) -> None:
    shown = dict.fromkeys(("raw", "scaled", found["score_type"]))
    # Of the unrounded kinds of QWK, only those that the verdict goes by are printed.
    unused = {"qwk_continuous", "qwk_within"} - _judged_qwks(found)
    for trait, systems in found["traits"].items():
        by_type = systems[found["system"]]["score_types"]
        keys = [key for key in MEASURES if key in by_type["raw"] and key not in unused]
        rows: list[list[Cell]] = [[MEASURES[key], *(estimate_in(by_type[kind], key) for kind in shown)] for key in keys]
        titles = [summaries.score_type_title(kind, by_type[kind]) for kind in shown]
        say(f"{trait}: {found['essays']:,} essays, with 95% intervals", *Table("", "", ("", *titles), rows).lines(), "")
    if found["periods"]:
        say(*raters.periods_table(found).without_lone_trait().captioned_lines())
    _print_verdict(found, folder)


def _judged_qwks(found: Figures) -> set[str]:
    places = (check["where"] for check in found["checks"] if check["check"] == QWK.name)
    return {"qwk_within" if where.endswith(WITHIN_PROMPTS) else "qwk_continuous" for where in places}


def _kinds_of_qwk(found: Figures) -> Iterator[str]:
    """A sentence for each reason why the printout's QWKs differ."""
    yield NOTES["qwk"]
    yield from (NOTES[key] for key in sorted(_judged_qwks(found)))
    yield NOTES["scaled"]
    lead = [systems[found["system"]] for systems in found["traits"].values()]
    if any(figures["qwk_trim"] != figures["qwk_continuous"] for figures in lead):
        yield NOTES["trimmed"]


def _print_verdict(found: Figures, folder: Path, *models: str) -> None:
    if found["traits"]:
        say(*wrap(" ".join(_kinds_of_qwk(found)), _WIDTH), "")
    say(f"Verdict on the {found['score_type']} scores of {found['system']}: {found['verdict']}.")
    say(*(f"  {reason}" for reason in [*summaries.reasons(found), *found["caveats"]]))
    for warning in trust.indistinct_traits(found):
        log.warning(warning)
    log.info(f"Wrote {' and '.join(str(folder / name) for name in (*models, REPORT))}")


def exit_status(found: Figures, folder: Path, requires_pass: bool) -> int:
    """For --require-pass. A run that had finished already has `found` nothing, so its verdict is read back."""
    if not requires_pass:
        return 0
    verdict = found["verdict"] if found else _stored_verdict(folder)
    if verdict == PASSES:
        return 0
    log.error(f'--require-pass: the verdict is "{verdict}". {folder / REPORT} gives the reasons.')
    return NOT_PASSED


def _stored_verdict(folder: Path) -> str:
    try:
        return str(json.loads((folder / METRICS).read_bytes())["verdict"])
    except (OSError, ValueError, KeyError, TypeError):
        fault = f"{folder}: this finished run has no {METRICS} with a verdict for --require-pass to test"
        raise OutputError(f"{fault}. Read {REPORT}, or run it again with --overwrite in place of --resume.") from None
