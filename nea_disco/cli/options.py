"""What the commands share: the training flags, and tables for the terminal."""

import argparse
import os
from collections.abc import Callable, Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar

from nea_disco.config import DEFAULT_SEED, DEVICES, PRECISIONS, SCORER_PRESETS, Config, PathLike, with_schedule
from nea_disco.errors import OutputError
from nea_disco.io.files import check_out_folder, recorded_command
from nea_disco.pretrained import with_original

T = TypeVar("T")


def names(text: str) -> tuple[str, ...]:
    """A comma-separated list, without repeats."""
    parts = tuple(part.strip() for part in text.split(","))
    if not all(parts) or len({part.casefold() for part in parts}) < len(parts):
        raise argparse.ArgumentTypeError(f'"{text}" is not a list of different names with commas between them')
    return parts


def number(kind: type, low: float, below: float, wanted: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if low <= (value := kind(text)) < below:
                return value  # type: ignore[no-any-return]
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f'"{text}" is not {wanted}')

    return parse


def whole(low: int, below: int = 10**6) -> Callable[[str], float]:
    return number(int, low, below, f"a whole number from {low:,} to {below - 1:,}")


def add_precision(add: Callable[..., object]) -> None:
    add(
        "--precision",
        choices=PRECISIONS,
        default=PRECISIONS[0],
        help="of the LSTM's products on a CPU; bfloat16 is slower unless the processor has it (default: %(default)s)",
    )


def add_seed(add: Callable[..., object]) -> None:
    said = "decides all that is random (default: %(default)s)"
    add("--seed", type=whole(0, 2**32), default=DEFAULT_SEED, metavar="N", help=said)


def add_recipe_arguments(add: Callable[..., object], presets: Collection[str] = SCORER_PRESETS) -> None:
    published = "that of Mim et al. 2019" + ", or of Mesgar and Strube 2018" * ("mesgar" in presets)
    add("--preset", choices=presets, default="default", help=f"our recipe (default), {published}")
    add(
        "--embeddings",
        metavar="FILE",
        help="word vectors: GloVe, word2vec, fastText .vec or NEA's (default: learn them from the essays)",
    )
    rate, norm = number(float, 0, 1, "a rate from 0 to below 1"), number(float, 1e-9, 1e9, "a number above 0")
    add("--epochs", type=whole(1), metavar="N", help="the most epochs in each stage")
    add("--batch-size", type=whole(2), metavar="N", help="the texts in a batch, over all devices together")
    add("--dropout", type=rate, metavar="RATE", help="dropout on each LSTM's inputs")
    add("--clip-norm", type=norm, metavar="NORM", help="the cap on the gradient's norm")


def add_training_arguments(parser: argparse.ArgumentParser, presets: Collection[str] = SCORER_PRESETS) -> None:
    add = parser.add_argument_group("training").add_argument
    add("--out", required=True, metavar="DIR", help="the folder for the results, settings.json and history.csv")
    add_recipe_arguments(add, presets)
    add_seed(add)
    add_precision(add)
    add("--resume", action="store_true", help="go on from the last checkpoint in DIR")
    add("--overwrite", action="store_true", help="replace the run in DIR")


def with_schedule_flags(settings: Config, args: argparse.Namespace) -> Config:
    flags = ("epochs", "batch_size", "dropout", "clip_norm", "precision")
    return with_schedule(settings, {name: getattr(args, name) for name in flags if getattr(args, name) is not None})


def check_output(out: str | None, *inputs: str | None) -> None:
    if (
        out
        and os.path.exists(out)
        and any(path and os.path.exists(path) and os.path.samefile(out, path) for path in inputs)
    ):
        raise OutputError(f"--out {out}: this is one of the input files, and would be lost. Give another name.")


def check_report_folder(folder: Path, *inputs: str | None) -> None:
    """For a command that writes a report and trains nothing."""
    check_out_folder(folder)
    if command := recorded_command(folder):
        raise OutputError(f"{folder} holds a run of {command}, whose report would be lost. Give another --out.")
    check_output(str(folder / "metrics.json"), *inputs)


def peeked(items: Iterator[T]) -> tuple[T, Iterator[T]]:
    """The first item, and all of them."""
    first = next(items)
    return first, chain([first], items)


def add_engine_arguments(add: Callable[..., object]) -> None:
    add("--device", choices=DEVICES, default=DEVICES[0], help="a GPU is used through TensorFlow (default: %(default)s)")
    add_precision(add)


def add_original(add: Callable[..., object]) -> None:
    said = "for an --encoder that Keras has saved, the encoder.h5 that it was tuned from"
    add("--original", metavar="FILE", help=f"{said} (default: the one in its folder, or the shipped one)")


def encoder_of(args: argparse.Namespace, path: PathLike | None) -> PathLike | None:
    """The path, with any --original."""
    return with_original(path, args.original) if path and args.original else path
