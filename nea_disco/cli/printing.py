"""A scorer's figures, for the terminal. This loads scikit-learn, so a command imports it only when it runs."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import wrap

from nea_disco.cli.options import say
from nea_disco.cli.reading import NOT_PASSED
from nea_disco.errors import OutputError
from nea_disco.evaluation.bootstrap import estimate_in
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.verdict import PASSES, QWK, WITHIN_PROMPTS
from nea_disco.io.output.run_folder import METRICS, REPORT
from nea_disco.io.problems import Problems
from nea_disco.progress import log
from nea_disco.report import raters, summaries, trust
from nea_disco.report.blocks import MEASURES, NOTES, Cell, Table, counted, with_interval

_WIDTH = 100


def print_figures(found: Figures, which: str, folder: Path, *models: str) -> None:
    """Each system, a trait at a time. `which` says what an essay was, such as "test essay"."""
    for trait, systems in found["traits"].items():
        essays = counted(found["essays"], which)
        say(f"Agreement with the raters on {trait}, for the {found['score_type']} scores of {essays}:")
        say(*summaries.comparison(found | {"traits": {trait: systems}}).without("Trait", "Verdict").lines())
        for row in found["raters"]:
            if row["trait"] == trait:
                where = f", on prompt {row['prompt']}" if row["prompt"] else ""
                say(f"QWK of the second rater against the first{where}: {with_interval(estimate_in(row, 'qwk'))}")
        say("")
    if "ranking" in found:
        say(*summaries.ranking_table(found).captioned_lines())
    shows_scaled = "scaled" in found["score_type"] or summaries.SCALED_QWK in summaries.comparison(found).header
    _print_key(found, [NOTES["scaled"]] if shows_scaled else [])
    _print_verdict(found, folder, *models)


def print_evaluation(found: Figures, folder: Path) -> None:
    system = found["system"]
    shown = dict.fromkeys(("raw", "scaled", found["score_type"]))
    # Of the unrounded kinds of QWK, only those that the verdict goes by are printed.
    unused = {"qwk_continuous", "qwk_within"} - _judged_qwks(found)
    for trait, systems in found["traits"].items():
        by_type = systems[system]["score_types"]
        keys = [key for key in MEASURES if key in by_type["raw"] and key not in unused]
        rows: list[list[Cell]] = [[MEASURES[key], *(estimate_in(by_type[kind], key) for kind in shown)] for key in keys]
        titles = [summaries.score_type_title(system, kind, by_type[kind]) for kind in shown]
        caption = f"Agreement with the raters on {trait}, for {counted(found['essays'], 'essay')}"
        say(*Table("", caption, ("", *titles), rows).captioned_lines())
    if found["periods"]:
        say(*raters.periods_table(found).without_lone_trait().captioned_lines())
    is_refitted = any(systems[system]["score_types"]["scaled"]["refitted"] for systems in found["traits"].values())
    _print_key(found, [NOTES["smd"], NOTES["scaled"], *([NOTES["refitted"]] if is_refitted else [])])
    _print_verdict(found, folder)


def warn_of_left_out(problems: Problems) -> None:
    rows = problems.left_out
    if rows:
        count = counted(len(rows), "row is", "rows are")
        log.warning(f"{count} left out, as the report lists. The first is {rows[0].place}: {rows[0].reason}.")


def _judged_qwks(found: Figures) -> set[str]:
    places = (check["where"] for check in found["checks"] if check["check"] == QWK.name)
    return {"qwk_within" if where.endswith(WITHIN_PROMPTS) else "qwk_continuous" for where in places}


def _kinds_of_qwk(found: Figures) -> Iterator[str]:
    """A sentence for each reason why the printout's QWKs differ."""
    yield NOTES["qwk"]
    yield from (NOTES[key] for key in sorted(_judged_qwks(found)))
    lead = [systems[found["system"]] for systems in found["traits"].values()]
    if any(figures["qwk_trim"] != figures["qwk_continuous"] for figures in lead):
        yield NOTES["trimmed"]


def _print_key(found: Figures, notes: Sequence[str]) -> None:
    """How to read the tables above it. The `notes` are on what only some tables show."""
    if found["traits"]:
        sentences = ["The brackets hold 95% intervals.", NOTES["mse"], *_kinds_of_qwk(found), *notes]
        say(*wrap(" ".join(sentences), _WIDTH), "")


def _print_verdict(found: Figures, folder: Path, *models: str) -> None:
    say(f"Verdict on {summaries.judged_scores(found)}: {found['verdict']}.")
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
