"""The flags that say how to read essays and scores."""

import argparse
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from nea_disco.cli.options import names
from nea_disco.config import SCORE_TYPES, ReportConfig
from nea_disco.errors import ConfigError

if TYPE_CHECKING:
    from nea_disco.io.essays import Layout
    from nea_disco.io.rubric import Rubric

ESSAYS_HELP = "a table (CSV, TSV, xlsx, JSON, Parquet), a .txt or .docx file, a folder or zip of those, or - for stdin"
FOLDS_HELP = "the essays' folds: ICLE's file, or NEA's folder"
LEAVE_OUT_HELP = "go on without rows that cannot be used, and list them in DIR/left-out.csv"


def add_reading_arguments(parser: argparse.ArgumentParser, joins: bool, skip_help: str | None) -> None:
    add = parser.add_argument_group("reading").add_argument
    add("--text-column", metavar="COL", help="the essays' column (default: found by its name)")
    add("--id-column", metavar="COL|none", help="the ids' column (default: found by its name)")
    add("--rater-column", metavar="COL", help="the raters' column, if each has a row (default: found by its name)")
    add("--sheet", metavar="NAME", help="the sheet to read, of a workbook with several")
    if joins:
        add("--prompt-column", metavar="COL", help="the prompts' column (default: found by its name)")
        add("--scores", metavar="TABLE", help="scores or other columns, joined to the essays by id")
        add("--prompts", metavar="TABLE", help="prompts, joined by the essay's id or the prompt's")
    else:
        parser.set_defaults(prompt_column=None, scores=None, prompts=None)
    if skip_help:
        add("--skip-bad-rows", action="store_true", help=skip_help)


def layout_of(args: argparse.Namespace, wanted: Sequence[str] = ()) -> "Layout":
    from nea_disco.io.essays import Layout

    columns = args.text_column, args.id_column, args.prompt_column, args.rater_column
    return Layout(*columns, args.sheet, args.scores, args.prompts, wanted)


def add_rubric_arguments(parser: argparse.ArgumentParser, required: bool) -> None:
    add = parser.add_argument_group("scores").add_argument
    add(
        "--score",
        type=names,
        required=required,
        metavar="COL,...",
        help="each trait's column, or NAME=COL+COL for raters'",
    )
    add_scale_arguments(add)
    if required:
        add("--rank-within", metavar="COL", help="learn to rank the texts that share a value of COL, and split by it")


def add_scale_arguments(add: Callable[..., object]) -> None:
    add("--combine", choices=("mean", "sum"), default="mean", help="of several ratings (default: %(default)s)")
    add(
        "--scale",
        metavar="LOW:HIGH:STEP,...",
        help="such as 1:5:0.5; one for all traits, one each, or PROMPT=SCALE for each prompt (default: inferred)",
    )
    add("--scale-by", metavar="COL|none", help="a scale for each value of this column (default: ASAP's essay_set)")


def rubric_of(args: argparse.Namespace, scores: Sequence[str], own_columns: bool = False) -> "Rubric":
    """With `own_columns`, a trait is read from the very column that is named, and no raters' columns are sought."""
    from nea_disco.io.ratings import Trait
    from nea_disco.io.rubric import Rubric
    from nea_disco.io.scales import parse_scale

    seconds = getattr(args, "second_human", None) or [""] * len(scores)
    if len(seconds) != len(scores):
        raise ConfigError(f"--second-human names {len(seconds)} columns for {len(scores)} traits. Give one a trait.")
    traits = []
    for (name, _, columns), second in zip((text.partition("=") for text in scores), seconds, strict=True):
        listed = columns.split("+") if columns else [name.strip()] * own_columns
        traits.append(Trait(name.strip(), listed, second.split("+") if second else ()))
    parts = [] if args.scale is None else [text.rpartition("=") for text in args.scale.split(",")]
    scales = [parse_scale(scale) for prompt, _, scale in parts if not prompt]
    by_prompt = {prompt.strip(): parse_scale(scale) for prompt, _, scale in parts if prompt}
    return Rubric(traits, scales, args.combine, args.scale_by, by_prompt, getattr(args, "rank_within", None))


def add_score_type(add: Callable[..., object], said: str) -> None:
    add("--score-type", choices=SCORE_TYPES, default=SCORE_TYPES[0], help=f"{said} (default: %(default)s)")


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("report").add_argument
    add(
        "--second-human",
        type=names,
        metavar="COL,...",
        help="a second rater's scores, or COL+COL for the two ratings behind a final score; adds PRMSE",
    )
    add("--group", type=names, action="extend", default=[], metavar="COL,...", help="columns of subgroups to compare")
    add_score_type(add, "the scores that the verdict is on")


def report_of(args: argparse.Namespace) -> ReportConfig:
    return ReportConfig(args.score_type, tuple(args.group), getattr(args, "against", None))
