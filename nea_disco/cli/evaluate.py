"""Measure a machine's scores against people's, and write a report."""

import argparse
from pathlib import Path

from nea_disco.cli.options import check_report_folder, names
from nea_disco.cli.printing import print_evaluation
from nea_disco.cli.reading import add_report_arguments, add_scale_arguments, report_of, rubric_of

_OWN_RESCALING = "The scaled scores below are fitted to these very essays, so they show only what scaling could do."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", metavar="TABLE", help="a row an essay (CSV, TSV, xlsx, JSON, Parquet), or - for stdin")
    add("--human", type=names, required=True, metavar="COL,...", help="people's scores, or NAME=COL+COL for raters'")
    add("--machine", type=names, required=True, metavar="COL,...", help="the machine's scores of the same traits")
    add("--out", required=True, metavar="DIR", help="the folder for report.html, its tables and metrics.json")
    add_scale_arguments(parser.add_argument_group("scores").add_argument)
    add_report_arguments(parser)
    add = parser.add_argument_group("reading").add_argument
    add("--id-column", metavar="COL", help="the ids' column (default: found by its name)")
    add("--text-column", metavar="COL", help="the essays' column, if there is one (default: found by its name)")
    add("--words-column", metavar="COL", help="the word counts, in place of the essays (default: found by its name)")
    add("--sheet", metavar="NAME", help="the sheet to read, of a workbook with several")
    add("--skip-bad-rows", action="store_true", help="go on without rows that cannot be read; the report lists them")


def run(args: argparse.Namespace) -> None:
    from nea_disco.evaluation.tables import Columns, read_evidence
    from nea_disco.io.files import write_json
    from nea_disco.io.problems import Problems
    from nea_disco.progress import log
    from nea_disco.report.assembly import ReportContext, write_evaluation

    folder, problems = Path(args.out), Problems(args.skip_bad_rows)
    check_report_folder(folder, args.table)
    columns = Columns(args.machine, args.id_column, args.text_column, args.words_column, args.sheet)
    evidence = read_evidence(
        args.table, rubric_of(args, args.human, own_columns=True), columns, report_of(args), problems
    )
    if problems.left_out:
        first = problems.left_out[0]
        log.warning(
            f"{len(problems.left_out):,} rows are left out, as the report lists. {first.place}: {first.reason}."
        )
    source = "standard input" if args.table == "-" else Path(args.table).name
    about = f"{len(evidence.ids):,} essays of {source}. The machine's scores are those of {', '.join(args.machine)}."
    title = f"Evaluation of {', '.join(trait.name for trait in evidence.traits)}"
    caveats = [_OWN_RESCALING] * any(not trait.systems[evidence.lead].is_held_out for trait in evidence.traits)
    found = write_evaluation(folder, evidence, ReportContext(title, about, problems, caveats))
    write_json(folder / "metrics.json", found)
    print_evaluation(found, folder)
