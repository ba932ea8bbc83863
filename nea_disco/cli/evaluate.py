"""Measure a machine's scores against people's, and write a report."""

import argparse
from pathlib import Path

from nea_disco import __version__
from nea_disco.cli import reading
from nea_disco.cli.options import Flags, names
from nea_disco.cli.outputs import report_folder
from nea_disco.pretrained import scorer_to_use
from nea_disco.progress import log


def add_arguments(add: Flags) -> None:
    add("table TABLE", "a table with a row for each essay (CSV, TSV, xlsx, JSON, Parquet), or - for stdin")
    add("--human COL,...", reading.TRAITS_HELP, type=names, required=True)
    add("--machine COL,...", "the machine's scores of the same traits, in the same order", type=names, required=True)
    add("--out DIR", "the folder for report.html, its tables and metrics.json", required=True)
    scorer = "the scorer that gave those scores; the essays that it learned from are left out"
    add("--model FILE|argument|language", scorer)
    reading.add_scale_arguments(add.group("scores"))
    reading.add_report_arguments(add)
    add = add.group("reading")
    add("--id-column COL", f"the ids' column {reading.BY_NAME}")
    add("--text-column COL", f"the essays' column, if there is one {reading.BY_NAME}")
    add("--words-column COL", f"the word counts' column, in place of the essays {reading.BY_NAME}")
    add("--prompt-column COL|none", f"the prompts' column; the verdict is on agreement within them {reading.BY_NAME}")
    reading.add_writer_column(add)
    add("--sheet NAME", "the sheet to read, of a workbook with several")
    add("--skip-bad-rows", reading.LISTED_HELP)


def run(args: argparse.Namespace) -> None:
    from nea_disco.cli.printing import print_evaluation
    from nea_disco.evaluation.rows import Columns
    from nea_disco.evaluation.tables import EvaluationJob, read_evidence
    from nea_disco.experiments.fingerprints import fingerprint
    from nea_disco.inference import read_scorer
    from nea_disco.io.output.files import write_json
    from nea_disco.io.problems import Problems
    from nea_disco.report.assembly import ReportContext, write_evaluation

    folder = Path(args.out)
    problems = Problems(args.skip_bad_rows)
    outputs = report_folder(args)
    columns = Columns(
        machine=args.machine,
        id=args.id_column,
        text=args.text_column,
        words=args.words_column,
        prompt=args.prompt_column,
        writer=args.writer_column,
        sheet=args.sheet,
    )
    rubric = reading.rubric_of(args, args.human, exact_columns=True)
    scorer = read_scorer(scorer_to_use(args.model)) if args.model else None
    job = EvaluationJob(args.table, rubric=rubric, columns=columns, report=reading.report_of(args), scorer=scorer)
    evidence = read_evidence(job, problems)
    rows = problems.left_out
    if rows:
        log.warning(f"{len(rows):,} rows are left out, as the report lists. {rows[0].place}: {rows[0].reason}.")
    source = "standard input" if args.table == "-" else Path(args.table).name
    about = f"{len(evidence.ids):,} essays of {source}. The machine's scores are those of {', '.join(args.machine)}."
    title = f"Evaluation of {', '.join(trait.name for trait in evidence.traits)}"
    more = {"provenance": {"release": __version__, "command": "evaluate", "table": fingerprint(args.table)}}
    with outputs.writing() as staging:
        found = write_evaluation(staging, evidence, ReportContext(title, about, problems, figures=more))
        write_json(staging / "metrics.json", found)
    print_evaluation(found, folder)
