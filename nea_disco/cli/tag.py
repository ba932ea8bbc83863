"""Find the parts of each essay's argument, such as its claims and evidence, and rate them."""

import argparse
from collections.abc import Iterator
from itertools import chain

from nea_disco.cli.options import Flags, add_language_model_folder
from nea_disco.cli.outputs import add_table_output, check_out_table
from nea_disco.cli.reading import ESSAYS_HELP, add_reading_arguments, layout_of
from nea_disco.pretrained import tagger_to_use
from nea_disco.progress import log, progress


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", ESSAYS_HELP)
    model = "a tagger.h5 from train-tagger, a scorer that carries one, or a shipped one: argument or argument-large"
    add("--model FILE|NAME", f"{model} (default: argument)")
    add_language_model_folder(add)
    add("--spans TABLE", "rate only these spans; the table has the columns essay_id, discourse_type, start and end")
    add_table_output(add, "with one row for each span")
    add_reading_arguments(add, joins=False, skip_help="warn of the rows that cannot be read, and go on")


def run(args: argparse.Namespace) -> None:
    from nea_disco.inference import load_tagger
    from nea_disco.io.essays import essay_parts
    from nea_disco.io.output.writing import write_or_print
    from nea_disco.io.problems import Problems
    from nea_disco.scoring.span_table import COLUMNS, Row, found_rows, rated_rows

    check_out_table(args)
    problems = Problems(args.skip_bad_rows)
    bare = list[str]()
    rest = (essays.readable(problems) for essays in essay_parts(args.essays, layout_of(args)))
    # A fault in the file's first part shows before any work is done.
    parts = chain([next(rest)], rest)
    tagger = load_tagger(tagger_to_use(args.model))

    def found() -> Iterator[Row]:
        for essays in parts:
            for name, rows in zip(essays.ids, found_rows(tagger, essays.ids, essays.documents), strict=True):
                bare.extend([] if rows else [name])
                yield from rows

    def rated() -> list[Row]:
        every = list(parts)
        ids, documents = ([*chain(*(getattr(essays, name) for essays in every))] for name in ("ids", "documents"))
        return rated_rows(tagger, ids, documents, args.spans, problems)

    write_or_print(args.out, COLUMNS, progress(rated() if args.spans else found(), "Tagged", unit="span"), args.bom)
    for row in problems.left_out:
        log.warning(f"{row.place}: {row.reason}")
    if bare:
        log.warning(f"no span was found in these essays, so they have no row: {', '.join(bare)}.")
