"""Test whether a scorer or an encoder notices shuffled text and missing evidence, and whether padding fools it."""

import argparse
from pathlib import Path

from nea_disco.cli import reading
from nea_disco.cli.options import MODEL_HELP, Flags, add_language_model_folder, add_original, add_seed, say, whole
from nea_disco.cli.outputs import report_folder
from nea_disco.errors import ConfigError
from nea_disco.pretrained import encoder_to_use, scorer_to_use
from nea_disco.progress import log


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", f"ten or more essays that the model has not seen: {reading.ESSAYS_HELP}")
    add_either = Flags(add.parser, add.parser.add_mutually_exclusive_group())
    add_either("--model FILE|NAME", MODEL_HELP)
    add_language_model_folder(add)
    add_either("--encoder FILE|shipped", "an encoder.h5 from pretrain, to test in place of a scorer")
    add_original(add)
    add("--out DIR", "the folder for report.html, its tables and metrics.json", required=True)
    add("--ratings TABLE", "a table of texts that raters have scored for coherence, such as the CoheSentia corpus")
    add("--rating-column COL", "the column of the scores in --ratings", default="coherence")
    reading.add_span_arguments(add)
    add("--drafts TABLE", "a table of scored drafts, such as ArgRewrite, with the columns writer, draft and text")
    add("--draft-column COL", "the column of the scores in --drafts", default="total")
    add("--most-essays N", "if there are more essays, use a random sample of this many", type=whole(10), default=2000)
    add_seed(add)
    reading.add_include_essays(add, "a few essays and their nearest neighbours")
    scores = "the raters' scores, to compare with the model's scores and vectors (default: the scorer's traits)"
    reading.add_rubric_arguments(add, meaning=scores)
    reading.add_reading_arguments(add, joins=True, skip_help=reading.LISTED_HELP)


def run(args: argparse.Namespace) -> None:
    folder = Path(args.out)
    rubric = reading.rubric_of(args, args.score) if args.score else None
    outputs = report_folder(args)
    if args.effectiveness and not args.spans:
        raise ConfigError("--effectiveness goes with --spans. If one table has all the spans, give it as --spans.")

    from nea_disco.evaluation.probes.contents import with_random_bilstm
    from nea_disco.experiments.probing import ProbeJob, probe
    from nea_disco.inference import load_encoder, load_scorer, untrained
    from nea_disco.io.output.run_folder import REPORT
    from nea_disco.report import probes
    from nea_disco.report.blocks import counted

    path = scorer_to_use(args.model) if args.encoder is None else encoder_to_use(args.encoder)
    job = ProbeJob(
        essays=args.essays,
        model=path,
        most_essays=args.most_essays,
        layout=reading.layout_of(args, rubric.columns if rubric else ()),
        skip_bad_rows=args.skip_bad_rows,
        rubric=rubric,
        ratings=args.ratings,
        rating_column=args.rating_column,
        seed=args.seed,
        spans=args.spans,
        effectiveness=args.effectiveness,
        drafts=args.drafts,
        draft_column=args.draft_column,
        includes_essays=args.include_essays,
    )
    model = load_scorer(path) if args.encoder is None else load_encoder(encoder_to_use(path, args.original))
    # Only Keras can build the networks of NEA.
    baseline = (untrained if model.model.nea else with_random_bilstm)(model.model, args.seed)
    with outputs.writing() as staging:
        found = probe(job, model, baseline, staging)
    if found["left_out"]:
        log.warning(f"{counted(found['left_out'], 'row is', 'rows are')} left out, as the report lists.")
    for table in probes.main_tables(found):
        say(*table.without_lone_trait().captioned_lines(intervals=False))
    say(*probes.summary(found))
    log.info(f"Wrote {folder / REPORT} and {folder / 'metrics.json'}")
