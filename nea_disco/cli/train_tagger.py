"""Train a tagger to find the parts of an essay, such as claims and evidence, from spans that people have labelled."""

import argparse

from nea_disco.cli import options, reading
from nea_disco.cli.outputs import training_run
from nea_disco.config import TaggerConfig
from nea_disco.experiments.settings import tagger_config, tagger_start
from nea_disco.progress import log


def add_arguments(add: options.Flags) -> None:
    add("essays ESSAYS", reading.ESSAYS_HELP)
    reading.add_span_arguments(add, required=True)
    dev = "development essays, which set how sure the tagger must be of a span and calibrate its ratings"
    add("--dev ESSAYS", f"{dev} (default: a tenth of the essays that have spans)")
    add("--test ESSAYS", "measure the tagger on these essays (default: on the development essays)")
    start = (
        "what to start from: a tagger.h5 or encoder.h5, a shipped tagger (argument or argument-large), the shipped "
        "encoder, or none for a new encoder (default: argument)"
    )
    add("--encoder FILE|argument|argument-large|shipped|none", start)
    options.add_original(add)
    options.add_language_model(add)
    add("--embeddings FILE", options.EMBEDDINGS_HELP)
    options.add_size_arguments(add, TaggerConfig().encoder, "(default: {})")
    reading.add_rubric_arguments(add, meaning="also learn from these columns of scores, which may have gaps")
    reading.add_reading_arguments(add, joins=True, skip_help=reading.LEAVE_OUT_HELP, splits=True)
    training = add.group("training")
    usual = TaggerConfig().schedule
    training("--out DIR", options.OUT_HELP, required=True)
    options.add_schedule_arguments(training, usual, str(usual.epochs), "(default: {})")
    options.add_run_arguments(training)


def run(args: argparse.Namespace) -> None:
    new = options.new_encoder_of(args)
    encoder = tagger_start(args.encoder, args.original, new)
    rubric = reading.rubric_of(args, args.score) if args.score else None
    config = tagger_config(TaggerConfig(), encoder, new, options.schedule_flags(args))

    from nea_disco.experiments.tagging import TaggerJob, train_tagger
    from nea_disco.io.output.run_folder import REPORT
    from nea_disco.report.spans import span_tables

    paths = args.essays, args.spans, args.effectiveness, args.dev, args.test, encoder, args.embeddings
    layout = reading.layout_of(args, rubric.columns if rubric else ())
    job = TaggerJob(*paths, rubric, layout, args.skip_bad_rows, args.language_model)
    with training_run(args) as folder:
        found = train_tagger(job, config, folder, args.seed)
    if found:
        options.say(f"On {found['essays']:,} {found['measured_on']} essays, with 95% intervals.")
        tables = span_tables(found) if found["essays"] else []
        options.say(*(line for table in tables for line in table.captioned_lines()))
        log.info(f"Wrote {folder.folder / 'tagger.h5'} and {folder.folder / REPORT}")
