"""Score essays, with a shipped scorer or your own."""

import argparse
import pickle
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from tempfile import SpooledTemporaryFile

from nea_disco.cli.options import MODEL_HELP, Flags, add_engine_arguments, add_language_model_folder, names
from nea_disco.cli.outputs import add_table_output, check_out_table
from nea_disco.cli.reading import ESSAYS_HELP, add_cut, add_prompt, add_reading_arguments, add_score_type, layout_of
from nea_disco.pretrained import scorer_to_use
from nea_disco.progress import log, printable, progress

_MOST_IN_MEMORY = 2**22
_MOST_NAMED = 10


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", ESSAYS_HELP)
    add("--model FILE|NAME", MODEL_HELP)
    add_language_model_folder(add)
    add("--keep COL,...", "columns of ESSAYS to copy into the output", type=names, default=())
    add_table_output(add, "with a row for each essay")
    add_prompt(add)
    add("--details", "also write each score's 80%% range and grade, the flags' reasons, and which essays to review")
    add_cut(add, "essays near one are marked for review. It implies --details")
    amount = "a count such as 50, or a share such as 0.1 or 10%%"
    add("--review N", f"mark only the N essays that most need a person, and rank them: {amount}. It implies --details")
    add_score_type(add, "to write")
    add_engine_arguments(add)
    add_reading_arguments(add, joins=True, skip_help="flag the rows that cannot be read, and go on")


def run(args: argparse.Namespace) -> None:
    from nea_disco.inference import load_scorer
    from nea_disco.io.essays import Essays, essay_parts
    from nea_disco.io.output.writing import distinct_names, write_or_print
    from nea_disco.io.problems import Problems
    from nea_disco.scoring.batch import Batch
    from nea_disco.scoring.flags.checks import OFF_TOPIC, SAFEGUARDING
    from nea_disco.scoring.flags.drift import Drift
    from nea_disco.scoring.flags.new_prompts import NewPrompts
    from nea_disco.scoring.flags.safeguarding import FOLLOW_PROCEDURE
    from nea_disco.scoring.review import Quota
    from nea_disco.scoring.score_table import TRAINED_ON_COLUMN, Row, ScoreTable

    quota = None if args.review is None else Quota.of(args.review)
    check_out_table(args)
    problems = Problems(args.skip_bad_rows)

    def kept(essays: Essays) -> list[list[str]]:
        return [essays.column(name, advice="Check --keep.") for name in args.keep]

    # A fault in the file's first part shows before any work is done.
    parts = (essays.readable(problems) for essays in essay_parts(args.essays, layout_of(args, args.keep)))
    first = next(parts)
    kept(first)

    scorer = load_scorer(scorer_to_use(args.model), args.precision, args.device)
    table = ScoreTable(scorer, args.details, args.cut, quota)
    drift = Drift(scorer.spec.profile)
    new_prompts = NewPrompts(scorer.model)
    flagged = Counter[str]()
    ids: list[str] = []
    batch = Batch(scorer.model)
    # Kept columns are for setting the scores beside people's, which is unfair where the scorer learned from those.
    trained_on: list[bool] = []

    # The rows wait on disk, since the last essay may be the first one's near-copy, or outrank it for review.
    with SpooledTemporaryFile(_MOST_IN_MEMORY) as waiting:
        for essays in progress(chain([first], parts), "Scored", unit="part"):
            predictions = batch.add(scorer.predict(essays.documents, scorer.contexts(essays), args.score_type))
            drift.add(prediction.measures for prediction in predictions)
            new_prompts.add(predictions)
            ids.extend(essays.ids)
            trained_on.extend(map(scorer.model.has_learned_from, essays.texts if args.keep else ()))
            for prediction, *cells in zip(predictions, *kept(essays), strict=True):
                pickle.dump((table.row(prediction), cells), waiting)
        copies = batch.duplicates(ids)
        last_columns = {TRAINED_ON_COLUMN: trained_on} if any(trained_on) else {}

        def finished_rows() -> Iterator[tuple[Row, list[str]]]:
            waiting.seek(0)
            for at in range(len(ids)):
                row, cells = pickle.load(waiting)
                row.flags.extend([copies[at]] if at in copies else [])
                yield row, cells

        ranks = table.ranks(row for row, _ in finished_rows())

        def rows() -> Iterator[list[object]]:
            for at, (row, cells) in enumerate(finished_rows()):
                flagged.update(flag.name for flag in row.flags)
                last_cells = (column[at] for column in last_columns.values())
                yield [ids[at], *table.cells(row, ranks.get(at)), *cells, *last_cells]

        header = distinct_names(["essay_id", *table.header, *args.keep, *last_columns])
        write_or_print(args.out, header, rows(), args.bom)
    for at in [] if args.details else sorted(copies)[:_MOST_NAMED]:
        log.warning(printable(f'essay "{ids[at]}": {copies[at].reason}'))
    if last_columns:
        log.info(f"The scorer learned from {sum(trained_on):,} of these essays. The column {header[-1]} marks them.")
    for row in problems.left_out:
        log.warning(f"{row.place}: {row.reason}")
    if flagged:
        log.warning(f"flagged essays: {', '.join(f'{count:,} {flag}' for flag, count in flagged.items())}.")
    if flagged[SAFEGUARDING]:
        log.warning(f"a writer may be in danger: read the essays flagged {SAFEGUARDING} today. {FOLLOW_PROCEDURE}")
    if 2 * flagged[OFF_TOPIC.name] > len(ids) > 1:
        log.warning("most of the essays are off-topic. Check the prompt, and give it in full rather than as a title.")
    drift.warn()
    new_prompts.warn()
    if scorer.model.calibration_essays and "scaled" not in args.score_type:
        log.warning("this scorer was recalibrated, which does not move its raw scores. Give --score-type scaled.")
