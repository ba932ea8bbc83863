"""Show what a new scorer would change: which grades move, and whether it agrees better with raters than the old."""

import argparse
from pathlib import Path

from nea_disco.cli import reading
from nea_disco.cli.options import Flags, add_language_model_folder, names, say
from nea_disco.cli.outputs import report_folder
from nea_disco.cli.trained import SCORER_HELP, add_raters_scores
from nea_disco.pretrained import scorer_to_use
from nea_disco.progress import log

# More tables of old grades against new than this are left to the report.
_MOST_CROSSTABS = 2


def add_arguments(add: Flags) -> None:
    add("old OLD", f"the scorer in use: {SCORER_HELP}")
    add("new NEW", "the scorer that would replace it")
    add("essays ESSAYS", reading.ESSAYS_HELP)
    add("--out DIR", "the folder for report.html, its tables, metrics.json and grades.csv", required=True)
    add_raters_scores(add, required=False)
    add("--group COL,...", "columns of subgroups, to compare within each", type=names, action="extend", default=[])
    reading.add_prompt(add)
    add_language_model_folder(add)
    reading.add_reading_arguments(add, joins=True, skip_help=reading.LISTED_HELP, splits=True)


def run(args: argparse.Namespace) -> None:
    from nea_disco.cli.printing import warn_of_left_out
    from nea_disco.experiments.comparing import GRADES, ComparisonJob, Contender, compare
    from nea_disco.inference import load_scorer
    from nea_disco.io.output.run_folder import REPORT
    from nea_disco.io.problems import Problems
    from nea_disco.report import comparison

    outputs = report_folder(args)
    outputs.check([GRADES])
    rubric = reading.rubric_of(args, args.score) if args.score else None
    job = ComparisonJob(
        essays=args.essays,
        old=Contender(args.old, load_scorer(scorer_to_use(args.old))),
        new=Contender(args.new, load_scorer(scorer_to_use(args.new))),
        rubric=rubric,
        layout=reading.layout_of(args, [*(rubric.columns if rubric else []), *args.group]),
        subgroups=args.group,
    )
    problems = Problems(args.skip_bad_rows)
    with outputs.writing() as staging:
        found = compare(job, staging, problems)

    say(comparison.which_is_which(found), "")
    crosstabs = list(comparison.crosstabs(found))
    tables = [comparison.changes_table(found), *(crosstabs if len(crosstabs) <= _MOST_CROSSTABS else [])]
    for table in tables:
        say(*table.captioned_lines(intervals=False))
    agreement = comparison.paired_table(list(found["traits"].items()))
    if agreement.rows:
        say(*agreement.captioned_lines())
    say(*comparison.summary(found), *found["caveats"])
    warn_of_left_out(problems)
    log.info(f"Wrote {Path(args.out) / REPORT}")
