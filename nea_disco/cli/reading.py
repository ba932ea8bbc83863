"""The flags that say how to read essays and scores."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nea_disco.cli.options import Flags, names, number
from nea_disco.config import SCORE_TYPES, ReportConfig
from nea_disco.errors import ConfigError

if TYPE_CHECKING:
    from nea_disco.io.essays import Layout
    from nea_disco.io.labels.rubric import Rubric

ESSAYS_HELP = (
    "a table (CSV, TSV, a workbook, JSON, Parquet), a document (text, Word, OpenDocument, PDF, RTF, HTML, Markdown), "
    "a folder or zip of documents, or - for standard input"
)
FOLDS_HELP = "ready-made folds: the ICLE corpus's file of folds, or NEA's folder of fold_0/train_ids.txt and the rest"
LEAVE_OUT_HELP = "go on without rows that cannot be used, and list them in left-out.csv"
LISTED_HELP = "go on without rows that cannot be read; the report lists them"
TRAITS_HELP = "the raters' scores: a column for each trait, or NAME=COL+COL if each rater has a column"
BY_NAME = "(default: found by its name)"
# The exit status under --require-pass. An error has 1, and a mistake in the flags 2.
NOT_PASSED = 3

_LISTS_OF_COLUMNS = ("score", "human", "machine", "second_human", "keep", "group", "order_traits")


class _WholeName(str):
    """A column's own name, in which "=" and "+" mean nothing."""


def join_column_names(args: argparse.Namespace) -> None:
    """A name such as "Grade/10,00" was split as a list. The input's header tells which parts belong together."""
    lists = {flag: parts for flag in _LISTS_OF_COLUMNS if (parts := getattr(args, flag, None))}
    if not any(len(parts) > 1 or "=" in parts[0] or "+" in parts[0] for parts in lists.values()):
        return
    from nea_disco.io.tables.table import header_of

    wanted = [name for parts in lists.values() for name in (*parts, ",".join(parts))]
    given = filter(None, map(vars(args).get, ("essays", "table", "scores")))
    paths = [path for one in given for path in (one if isinstance(one, list) else [one])]
    tables = [header_of(path, wanted, getattr(args, "sheet", None), getattr(args, "encoding", None)) for path in paths]
    for flag, parts in lists.items():
        joined = []
        while parts:
            runs = ((size, ",".join(parts[:size])) for size in range(1, len(parts) + 1))
            titles = ((size, title) for size, name in runs for table in tables for title in table.titles(name))
            size, title = next(titles, (1, None))
            joined.append(parts[0] if title is None else _WholeName(parts[0] if size == 1 else title))
            parts = parts[size:]
        setattr(args, flag, joined)


def add_reading_arguments(add: Flags, joins: bool, skip_help: str | None = None, splits: bool = False) -> None:
    """A command that `splits` its essays also takes their writers."""
    add = add.group("reading")
    add("--text-column COL", f"the column of the essays {BY_NAME}")
    add("--id-column COL|none", f"the column of the essays' ids, or none to number the essays {BY_NAME}")
    add("--rater-column COL", f"the column of the raters' names, if an essay has a row for each rater {BY_NAME}")
    add_file_arguments(add)
    if splits:
        add_writer_column(add)
    if joins:
        add("--prompt-column COL|none", f"the column of the prompts, the tasks that the writers were set {BY_NAME}")
        add("--scores TABLE", "a separate table of scores or other columns, joined to the essays by id")
        add_prompts_table(add)
    else:
        add.parser.set_defaults(prompt_column=None, scores=None, prompts=None)
    if skip_help:
        add("--skip-bad-rows", skip_help)


def add_file_arguments(add: Flags) -> None:
    add("--sheet NAME", "the sheet to read, if a workbook has several")
    add("--encoding NAME", "the encoding of text files, such as windows-1250 (default: detected)")


def add_prompts_table(add: Flags) -> None:
    add("--prompts TABLE", "a separate table of prompts, joined to the essays by a column that both tables have")


def add_writer_column(add: Flags) -> None:
    add("--writer-column COL|none", f"the column of the writers; one writer's essays are kept together {BY_NAME}")


def add_include_essays(add: Flags, which: str) -> None:
    add("--include-essays", f"put the text of {which} in the report, which otherwise holds no student's text")


def add_prompt(add: Flags) -> None:
    add("--prompt TEXT", "the prompt, in place of any in the file; an essay that does not answer it is flagged")


def add_cut(add: Flags, purpose: str) -> None:
    add(
        "--cut [TRAIT=]SCORE,...",
        f"the pass mark, or several boundaries between grades; {purpose}",
        type=_cuts,
        default=(),
    )


def _cuts(text: str) -> tuple[tuple[str, float], ...]:
    parts = (part.rpartition("=") for part in text.split(","))
    score = number(float, -1e9, 1e9, "a score")
    return tuple((trait.strip(), score(cut)) for trait, _, cut in parts)


def layout_of(args: argparse.Namespace, wanted: Sequence[str] = ()) -> "Layout":
    from nea_disco.io.essays import Layout

    columns = args.text_column, args.id_column, args.prompt_column, args.rater_column
    return Layout(
        *columns,
        sheet=args.sheet,
        encoding=args.encoding,
        scores=args.scores,
        prompts=args.prompts,
        wanted=wanted,
        prompt=getattr(args, "prompt", None),
        writer_column=getattr(args, "writer_column", None),
    )


def add_rubric_arguments(add: Flags, trains: bool = False, meaning: str = TRAITS_HELP) -> None:
    add = add.group("scores")
    add("--score COL,...", meaning, type=names, required=trains)
    add_scale_arguments(add)
    if trains:
        add("--rank-within COL", "learn only to rank the texts that share a value of COL; such texts share a fold")


def add_span_arguments(add: Flags, required: bool = False) -> None:
    columns = "essay_id, discourse_type, start, end, and effectiveness if they are rated"
    add("--spans TABLE", f"a table of labelled spans, with a row for each and the columns {columns}", required=required)
    add("--effectiveness TABLE", "the rated spans, if they are in a table of their own")


def add_combine(add: Flags) -> None:
    add("--combine", "how several raters' ratings make one score", choices=("mean", "sum"), default="mean")


def add_scale_arguments(add: Flags) -> None:
    add_combine(add)
    how_many = "give one scale for all the traits, one for each trait, or PROMPT=SCALE for each prompt"
    add("--scale LOW:HIGH:STEP,...", f"the possible scores, such as 1:5:0.5; {how_many} (default: inferred)")
    add(
        "--levels LOW,...,HIGH",
        "the labels from the lowest, if the scores are labels such as D,C,B,A",
        type=names,
        default=(),
    )
    add("--scale-by COL|none", "each value of this column has its own scale (default: essay_set, in the ASAP corpus)")


def rubric_of(args: argparse.Namespace, scores: Sequence[str], exact_columns: bool = False) -> "Rubric":
    """With `exact_columns`, a trait is read from the very column that is named, and no raters' columns are sought."""
    from nea_disco.io.labels.ratings import Trait
    from nea_disco.io.labels.rubric import Rubric
    from nea_disco.io.labels.scales import parse_scale

    seconds = getattr(args, "second_human", None) or [""] * len(scores)
    if len(seconds) != len(scores):
        raise ConfigError(f"--second-human names {len(seconds)} columns for {len(scores)} traits. Give one a trait.")
    traits = []
    for text, second in zip(scores, seconds, strict=True):
        name, _, columns = (text, "", "") if isinstance(text, _WholeName) else text.partition("=")
        listed = columns.split("+") if columns else ([name.strip()] if exact_columns else [])
        others = [second] if isinstance(second, _WholeName) else second.split("+") if second else []
        traits.append(Trait(name.strip(), listed, others))
    parts = [] if args.scale is None else [text.rpartition("=") for text in args.scale.split(",")]
    scales = [parse_scale(scale) for prompt, _, scale in parts if not prompt]
    by_prompt = {prompt.strip(): parse_scale(scale) for prompt, _, scale in parts if prompt}
    return Rubric(
        traits, scales, args.combine, args.scale_by, by_prompt, getattr(args, "rank_within", None), args.levels
    )


def add_score_type(add: Flags, purpose: str) -> None:
    kinds = "raw as the model gives them, scaled to spread as the raters' do, or rounded to the scale's points"
    add("--score-type", f"the scores {purpose}: {kinds}", choices=SCORE_TYPES, default=SCORE_TYPES[0])


def add_report_arguments(add: Flags) -> None:
    add = add.group("report")
    second = "a second rater's scores, or COL+COL for the two ratings behind a final score"
    add("--second-human COL,...", f"{second}; the report then sets the machine beside the raters", type=names)
    groups = "columns that divide the writers into groups, such as gender; the report checks fairness to each group"
    add("--group COL,...", groups, type=names, action="extend", default=[])
    add_cut(add, "the report shows each group's pass rate, and what is gained by reviewing the essays near a cut")
    add_score_type(add, "that the verdict is on")
    add_include_essays(add, "the essays with the largest disagreements")
    add("--require-pass", f"exit with status {NOT_PASSED} after writing the report, unless the scorer passes")


def report_of(args: argparse.Namespace) -> ReportConfig:
    return ReportConfig(
        score_type=args.score_type,
        subgroups=tuple(args.group),
        against=getattr(args, "against", None),
        cuts=args.cut,
        includes_essays=args.include_essays,
    )
