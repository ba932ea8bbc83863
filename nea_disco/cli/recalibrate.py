"""Fit a scorer's scaled scores, grades and ranges to fresh scores from raters, for a new prompt or new raters."""

import argparse

from nea_disco.cli import reading
from nea_disco.cli.options import Flags, add_language_model_folder, say
from nea_disco.cli.outputs import check_out_file
from nea_disco.cli.trained import SCORER_HELP, add_raters_scores
from nea_disco.pretrained import scorer_to_use
from nea_disco.progress import log


def add_arguments(add: Flags) -> None:
    add("model MODEL", SCORER_HELP)
    add("essays ESSAYS", f"essays that the scorer was not trained on: {reading.ESSAYS_HELP}")
    add("--out FILE", "the .h5 file to write; MODEL stays as it is", required=True)
    add_raters_scores(add, required=True)
    forms = "one for all traits, one for each, or PROMPT=SCALE if the scorer has a scale for each prompt"
    add("--scale LOW:HIGH:STEP,...", f"the raters' scale, if it is not the scorer's: {forms}")
    reading.add_prompt(add)
    add_language_model_folder(add)
    reading.add_reading_arguments(add, joins=True, skip_help="go on without rows that cannot be used", splits=True)


def run(args: argparse.Namespace) -> None:
    from nea_disco.experiments.marks import essays_with_text
    from nea_disco.experiments.recalibrating import recalibrate
    from nea_disco.inference import load_scorer
    from nea_disco.io.output.files import write_bytes
    from nea_disco.io.problems import Problems
    from nea_disco.model_file.writing import model_bytes
    from nea_disco.report.comparison import conclusion, paired_table

    check_out_file(args)
    scorer = load_scorer(scorer_to_use(args.model))
    args.scale_by = scorer.spec.scales.column
    rubric = reading.rubric_of(args, args.score)
    problems = Problems(args.skip_bad_rows)
    essays = essays_with_text(args.essays, reading.layout_of(args, rubric.columns), problems)
    model, gains = recalibrate(scorer, essays, rubric, problems)
    write_bytes(args.out, model_bytes(model))

    for row in problems.left_out:
        log.warning(f"{row.place}: {row.reason}")
    say("These figures are out of fold: each essay is scored by a calibration that was fitted without it.")
    say(*paired_table(gains).lines(), "The brackets hold 95% intervals.", "")
    say(*(f"{title}, on {gain['measured_essays']:,} essays: {conclusion(gain)}" for title, gain in gains))
    log.info(f"Wrote {args.out}, with the fingerprint {model.fingerprint}.")
    log.info("Only its scaled scores, grades and ranges are recalibrated, so score with --score-type scaled.")
    if not args.scale_by:
        log.info(f"The new calibration applies to every prompt. Keep {args.model} for the old prompts and raters.")
