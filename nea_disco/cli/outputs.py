"""A command's --out. It is checked before any work is done, and never takes the place of an input."""

import argparse
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nea_disco.cli.options import Flags
from nea_disco.errors import OutputError

if TYPE_CHECKING:
    from nea_disco.experiments.run import Run
    from nea_disco.io.output.folder import Inputs, OutputFolder

_INPUTS = (
    "essays table scores prompts spans effectiveness train tune dev test target folds ratings drafts systems before "
    "model old new encoder original embeddings emb vocab_path indicators exclude"
)


def add_table_output(add: Flags, holds: str) -> None:
    add("--out FILE", f"the .csv, .tsv, .xlsx, .json or .jsonl to write, {holds} (default: CSV on standard output)")
    add("--bom", "start a CSV with a byte-order mark, without which Excel garbles accented letters")


def check_out_file(args: argparse.Namespace) -> None:
    """For a command that writes one file, or else to standard output."""
    from nea_disco.io.output.folder import check_output_file

    if args.out:
        check_output_file(Path(args.out), inputs_of(args))


def check_out_table(args: argparse.Namespace) -> None:
    from nea_disco.io.output.writing import table_suffix

    check_out_file(args)
    table_suffix(args.out or "")


def out_folder(args: argparse.Namespace, names: Sequence[str]) -> "OutputFolder":
    """For a command that writes into a folder and trains nothing. `names` are those of its files that it knows now."""
    from nea_disco.io.output.folder import OutputFolder

    outputs = OutputFolder(Path(args.out), args.command, inputs_of(args))
    outputs.check(names)
    return outputs


def report_folder(args: argparse.Namespace) -> "OutputFolder":
    """For a command that writes a report and trains nothing."""
    from nea_disco.io.output.run_folder import METRICS, REPORT, recorded_command

    command = recorded_command(Path(args.out))
    if command:
        raise OutputError(f"{args.out} holds a run of {command}, whose report would be lost. Give another --out.")
    return out_folder(args, [REPORT, METRICS])


def training_run(args: argparse.Namespace, replaces: str | None = None) -> "Run":
    from nea_disco.experiments.run import Run

    folder = args.out if "out" in args else args.out_dir
    return Run(folder, resume=args.resume, overwrite=args.overwrite, replaces=replaces, inputs=inputs_of(args))


def inputs_of(args: argparse.Namespace) -> "Inputs":
    from nea_disco.io.output.folder import identity

    values = filter(None, map(vars(args).get, _INPUTS.split()))
    # --folds may be a number.
    paths = (str(path) for value in values for path in (value if isinstance(value, list) else [value]))
    return {identity(status) for path in paths for status in _files_read(path)}


def _files_read(given: str) -> Iterator[os.stat_result]:
    from nea_disco.io.folders import files_to_read, folder_files

    if given == "-":
        yield os.fstat(0)
        return
    path = Path(given)
    if os.path.isdir(path):
        candidates = [path / name for name in files_to_read(folder_files(path))]
    else:
        # A file within a zip is named as if the zip were a folder.
        candidates = [path, *path.parents]
    yield from (one.stat() for one in candidates if os.path.isfile(one))
