"""Measure a machine's scores against the raters' scores, and write a report with a verdict."""

import argparse
from dataclasses import asdict
from pathlib import Path

from nea_disco import __version__
from nea_disco.cli import reading
from nea_disco.cli.options import Flags, names
from nea_disco.cli.outputs import report_folder
from nea_disco.pretrained import scorer_to_use


def add_arguments(add: Flags) -> None:
    formats = "CSV, TSV, a workbook, JSON or Parquet"
    add("table TABLE", f"a table of the machine's scores ({formats}), or - for standard input")
    add("--human COL,...", reading.TRAITS_HELP, type=names, required=True)
    add("--machine COL,...", "the machine's scores of the same traits, in the same order", type=names, required=True)
    add("--out DIR", "the folder for report.html, its tables and metrics.json", required=True)
    add(
        "--scores TABLE",
        "a separate table of the raters' scores or of other columns, joined to TABLE by the essays' ids",
    )
    add("--model FILE|NAME", "the scorer that gave the machine's scores; the essays that it learned from are left out")
    add("--period COL", "a column of dates, or of labels such as Spring 2026; the report plots agreement over time")
    reading.add_scale_arguments(add.group("scores"))
    reading.add_report_arguments(add)
    add = add.group("reading")
    add("--id-column COL", f"the column of the essays' ids {reading.BY_NAME}")
    add("--text-column COL", f"the column of the essays, if there is one {reading.BY_NAME}")
    add("--words-column COL", f"a column of word counts, to use in place of the essays {reading.BY_NAME}")
    add(
        "--rater-column COL|none",
        f"the column of the raters' names; an essay may have a row for each {reading.BY_NAME}",
    )
    add("--prompt-column COL|none", f"the column of the prompts; agreement is judged within them {reading.BY_NAME}")
    reading.add_prompts_table(add)
    reading.add_writer_column(add)
    reading.add_file_arguments(add)
    add("--skip-bad-rows", reading.LISTED_HELP)


def run(args: argparse.Namespace) -> int:
    from nea_disco.cli.printing import exit_status, print_evaluation, warn_of_left_out
    from nea_disco.evaluation.tables import EvaluationJob, read_evidence
    from nea_disco.experiments.fingerprints import fingerprint
    from nea_disco.inference import read_scorer
    from nea_disco.io.output.files import write_json
    from nea_disco.io.problems import Problems
    from nea_disco.report.assembly import ReportContext, write_evaluation
    from nea_disco.report.blocks import counted

    folder = Path(args.out)
    problems = Problems(args.skip_bad_rows)
    outputs = report_folder(args)
    rubric = reading.rubric_of(args, args.human, exact_columns=not args.scores)
    job = EvaluationJob(
        table=args.table,
        layout=reading.layout_of(args, [*rubric.columns, *args.machine]),
        rubric=rubric,
        machine=args.machine,
        report=reading.report_of(args),
        words_column=args.words_column,
        period_column=args.period,
        scorer=read_scorer(scorer_to_use(args.model)) if args.model else None,
    )
    evidence = read_evidence(job, problems)
    warn_of_left_out(problems)
    source = "standard input" if args.table == "-" else Path(args.table).name
    about = f"This report is on {counted(len(evidence.ids), 'essay')} of {source}. "
    columns = "columns" if len(args.machine) > 1 else "column"
    about += f"The machine's scores are in the {columns} {', '.join(args.machine)}."
    title = f"Evaluation of {', '.join(trait.name for trait in evidence.traits)}"
    tables = {name: fingerprint(path) for name in ("table", "scores", "prompts") if (path := getattr(args, name))}
    settings = {"rubric": asdict(rubric), "machine": args.machine, "period": args.period, "report": asdict(job.report)}
    model = {"model": job.scorer.fingerprint} if job.scorer else {}
    more = {"provenance": {"release": __version__, "command": "evaluate", **tables, **settings, **model}}
    with outputs.writing() as staging:
        found = write_evaluation(staging, evidence, ReportContext(title, about, problems, figures=more))
        write_json(staging / "metrics.json", found)
    print_evaluation(found, folder)
    return exit_status(found, folder, args.require_pass)
