"""The flags that say how to read essays and scores."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nea_disco.cli.options import names

if TYPE_CHECKING:
    from nea_disco.reading.essays import Layout
    from nea_disco.reading.rubric import Rubric

ESSAYS_HELP = "a table (CSV, TSV, xlsx, JSON, Parquet), a .txt or .docx file, a folder or zip of those, or - for stdin"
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
    from nea_disco.reading.essays import Layout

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
    add("--combine", choices=("mean", "sum"), default="mean", help="of several ratings (default: %(default)s)")
    add(
        "--scale",
        metavar="LOW:HIGH:STEP,...",
        help="such as 1:5:0.5; one for all traits, or one each (default: inferred)",
    )
    add("--scale-by", metavar="COL|none", help="a scale for each value of this column (default: ASAP's essay_set)")
    add("--folds", metavar="FILE", help="the essays' folds, in ICLE's form")


def rubric_of(args: argparse.Namespace) -> "Rubric":
    from nea_disco.corpus.scales import parse_scale
    from nea_disco.reading.ratings import Trait
    from nea_disco.reading.rubric import Rubric

    parts = (text.partition("=") for text in args.score)
    traits = [Trait(name.strip(), columns.split("+") if columns else ()) for name, _, columns in parts]
    scales = [] if args.scale is None else [parse_scale(text) for text in args.scale.split(",")]
    return Rubric(traits, scales, args.combine, args.scale_by)
