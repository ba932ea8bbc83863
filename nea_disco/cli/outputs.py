"""The flags for a table that is written, and the checks that no output takes the place of an input."""

import argparse
import os
import re
from collections.abc import Iterator
from pathlib import Path

from nea_disco.cli.options import Flags
from nea_disco.errors import OutputError
from nea_disco.io.files import check_out_folder, recorded_command

_INPUTS = (
    "essays table scores prompts spans effectiveness train tune dev test target folds ratings drafts systems before "
    "model encoder original embeddings emb vocab_path indicators exclude"
)
# What the commands write into a folder. A model is replaced only with --overwrite, which is there for that.
_WRITTEN = re.compile(
    r"(predictions|history|left-out)\.csv|(metrics|settings|model_arch)\.json|(report|explanation|index)\.html|log\.txt"
    r"|(tables|preds|students)/[^/]+|fold_\d+/(train|dev|test)\.tsv"
)


def add_table_output(add: Flags, holds: str) -> None:
    add("--out FILE", f"the .csv, .tsv, .xlsx, .json or .jsonl to write, {holds} (default: CSV on standard output)")
    add("--bom", "start a CSV with a byte-order mark, without which Excel garbles accented letters")


def check_inputs_stay(args: argparse.Namespace) -> None:
    out = getattr(args, "out", None) or getattr(args, "out_dir", None)
    if not out or not os.path.exists(out):
        return
    is_folder, written = os.path.isdir(out), [Path(out)]
    if is_folder:
        files = (path for pattern in ("*", "*/*") for path in Path(out).glob(pattern))
        written = [path for path in files if _WRITTEN.fullmatch(path.relative_to(out).as_posix())]
    for given in _inputs(args):
        for path in written:
            if path.is_file() and os.path.samestat(given, path.stat()):
                raise OutputError(f"{path}: this is one of the input files, and would be lost. Give another --out.")


def _inputs(args: argparse.Namespace) -> Iterator[os.stat_result]:
    from nea_disco.io.folders import files_to_read, folder_files

    for value in filter(None, map(vars(args).get, _INPUTS.split())):
        # --folds may be a number.
        for path in map(Path, map(str, value if isinstance(value, list) else [value])):
            if str(path) == "-":
                yield os.fstat(0)
            paths = (
                [path / name for name in files_to_read(folder_files(path))] if path.is_dir() else [path, *path.parents]
            )
            yield from (one.stat() for one in paths if one.is_file())


def check_report_folder(folder: Path) -> None:
    """For a command that writes a report and trains nothing."""
    check_out_folder(folder)
    if command := recorded_command(folder):
        raise OutputError(f"{folder} holds a run of {command}, whose report would be lost. Give another --out.")
