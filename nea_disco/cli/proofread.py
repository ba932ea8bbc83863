"""Find mistakes of spelling and grammar, and suggest corrections."""

import argparse
from itertools import chain

from nea_disco.cli.options import Flags, add_language_model_folder
from nea_disco.cli.outputs import add_table_output, check_out_table
from nea_disco.cli.reading import ESSAYS_HELP, add_reading_arguments, layout_of
from nea_disco.progress import log, progress


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", ESSAYS_HELP)
    model = "find more mistakes of grammar with language-large, or with any other scorer that uses roberta-base"
    add("--model FILE|NAME", f"{model} (default: use only word lists and rules, which need no download)")
    add_language_model_folder(add)
    add_table_output(add, "with a row for each mistake")
    add_reading_arguments(add, joins=False, skip_help="skip the rows that cannot be read, with a warning for each")


def run(args: argparse.Namespace) -> None:
    from nea_disco.inference import load_mistake_finder
    from nea_disco.io.essays import essay_parts
    from nea_disco.io.output.writing import write_or_print
    from nea_disco.io.problems import Problems
    from nea_disco.proofreading.table import COLUMNS, mistake_rows

    check_out_table(args)
    problems = Problems(args.skip_bad_rows)
    parts = (essays.readable(problems) for essays in essay_parts(args.essays, layout_of(args)))
    # The first part is read before the model, so that a fault in it shows before any download.
    first = next(parts)
    finder = load_mistake_finder(args.model)
    rows = (row for essays in chain([first], parts) for row in mistake_rows(finder, essays.ids, essays.documents))
    write_or_print(args.out, COLUMNS, progress(rows, "Found", unit="mistake"), args.bom)
    for row in problems.left_out:
        log.warning(f"{row.place}: {row.reason}")
