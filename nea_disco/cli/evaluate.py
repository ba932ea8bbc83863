"""Measure a machine's scores against people's, and write a report."""

import argparse
from pathlib import Path

from nea_disco import __version__
from nea_disco.cli import reading
from nea_disco.cli.options import Flags, names
from nea_disco.cli.outputs import check_report_folder
from nea_disco.progress import log

_NOT_HELD_OUT = "The scaled scores below are fitted to these very essays, so they show only what scaling could do."


def add_arguments(add: Flags) -> None:
    add("table TABLE", "a table with a row for each essay (CSV, TSV, xlsx, JSON, Parquet), or - for stdin")
    add("--human COL,...", reading.TRAITS_HELP, type=names, required=True)
    add("--machine COL,...", "the machine's scores of the same traits, in the same order", type=names, required=True)
    add("--out DIR", "the folder for report.html, its tables and metrics.json", required=True)
    reading.add_scale_arguments(add.group("scores"))
    reading.add_report_arguments(add)
    add = add.group("reading")
    add("--id-column COL", f"the ids' column {reading.BY_NAME}")
    add("--text-column COL", f"the essays' column, if there is one {reading.BY_NAME}")
    add("--words-column COL", f"the word counts' column, in place of the essays {reading.BY_NAME}")
    add("--sheet NAME", "the sheet to read, of a workbook with several")
    add("--skip-bad-rows", reading.LISTED_HELP)


def run(args: argparse.Namespace) -> None:
    from nea_disco.cli.printing import print_evaluation
    from nea_disco.evaluation.tables import Columns, read_evidence
    from nea_disco.io.files import write_json
    from nea_disco.io.problems import Problems
    from nea_disco.report.assembly import ReportContext, write_evaluation
    from nea_disco.training.fingerprints import fingerprint

    folder, problems = Path(args.out), Problems(args.skip_bad_rows)
    check_report_folder(folder)
    columns = Columns(args.machine, args.id_column, args.text_column, args.words_column, args.sheet)
    rubric = reading.rubric_of(args, args.human, exact_columns=True)
    evidence = read_evidence(args.table, rubric, columns, reading.report_of(args), problems)
    if rows := problems.left_out:
        log.warning(f"{len(rows):,} rows are left out, as the report lists. {rows[0].place}: {rows[0].reason}.")
    source = "standard input" if args.table == "-" else Path(args.table).name
    about = f"{len(evidence.ids):,} essays of {source}. The machine's scores are those of {', '.join(args.machine)}."
    title = f"Evaluation of {', '.join(trait.name for trait in evidence.traits)}"
    caveats = [_NOT_HELD_OUT] * any(not trait.systems[evidence.lead].is_held_out for trait in evidence.traits)
    more = {"provenance": {"release": __version__, "command": "evaluate", "table": fingerprint(args.table)}}
    found = write_evaluation(folder, evidence, ReportContext(title, about, problems, caveats, figures=more))
    write_json(folder / "metrics.json", found)
    print_evaluation(found, folder)
