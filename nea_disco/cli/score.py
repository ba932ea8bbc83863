"""Score essays, with the shipped scorer or your own."""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from nea_disco.cli.options import MODEL_HELP, Flags, add_engine_arguments, names
from nea_disco.cli.outputs import add_table_output
from nea_disco.cli.reading import ESSAYS_HELP, add_reading_arguments, add_score_type, layout_of
from nea_disco.pretrained import scorer_to_use
from nea_disco.progress import log, progress


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", ESSAYS_HELP)
    add("--model FILE|argument", MODEL_HELP)
    add("--keep COL,...", "columns of ESSAYS to copy into the output", type=names, default=())
    add_table_output(add, "with a row an essay")
    add_score_type(add, "to write")
    add_engine_arguments(add)
    add_reading_arguments(add, joins=True, skip_help="flag the rows that cannot be read, and go on")


def run(args: argparse.Namespace) -> None:
    from nea_disco.inference import load_scorer
    from nea_disco.io.essays import Essays, essay_parts
    from nea_disco.io.problems import Problems
    from nea_disco.io.writing import distinct_names, write_or_print
    from nea_disco.runtime.flags import Drift

    problems = Problems(args.skip_bad_rows)

    def kept(essays: Essays) -> list[list[str]]:
        return [essays.column(name, advice="Check --keep.") for name in args.keep]

    # A fault in the file's first part shows before any work is done.
    parts = (essays.readable(problems) for essays in essay_parts(args.essays, layout_of(args, args.keep)))
    kept(first := next(parts))

    scorer = load_scorer(scorer_to_use(args.model), args.precision, args.device)
    drift, flagged = Drift(scorer.spec.profile), Counter[str]()
    header = distinct_names(["essay_id", *scorer.outputs, *scorer.levels([]), "flags", *args.keep])

    def scored(essays: Essays) -> Iterator[list[object]]:
        predictions = scorer.predict(essays.documents, scorer.contexts(essays), args.score_type)
        drift.add(prediction.measures for prediction in predictions)
        columns = [*scorer.levels(predictions).values(), [one.flag_names for one in predictions], *kept(essays)]
        for name, prediction, *cells in zip(essays.ids, predictions, *columns, strict=True):
            flagged.update(flag.name for flag in prediction.flags)
            yield [name, *prediction.scores.values(), *cells]

    rows = (row for essays in chain([first], parts) for row in scored(essays))
    write_or_print(args.out, header, progress(rows, "Scored", unit="essay"), args.bom)
    for row in problems.left_out:
        log.warning(f"{row.place}: {row.reason}")
    if flagged:
        log.warning(f"flagged essays: {', '.join(f'{count:,} {flag}' for flag, count in flagged.items())}.")
    drift.warn()
