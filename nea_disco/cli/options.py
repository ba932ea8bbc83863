"""What the commands share: the training flags, and tables for the terminal."""

import argparse
import os
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TypeVar

from nea_disco.errors import NeaDiscoError
from nea_disco.settings import DEFAULT_SEED, PRECISIONS, PRETRAIN_PRESETS, Settings, with_schedule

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


def add_recipe_arguments(add: Callable[..., object]) -> None:
    add(
        "--preset", choices=PRETRAIN_PRESETS, default="default", help="our recipe (default), or that of Mim et al. 2019"
    )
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


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("training").add_argument
    add("--out", required=True, metavar="DIR", help="the folder for the results, settings.json and history.csv")
    add_recipe_arguments(add)
    add(
        "--seed",
        type=whole(0, 2**32),
        default=DEFAULT_SEED,
        metavar="N",
        help="decides all that is random (default: %(default)s)",
    )
    add_precision(add)
    add("--resume", action="store_true", help="go on from the last checkpoint in DIR")
    add("--overwrite", action="store_true", help="replace the run in DIR")


def with_schedule_flags(settings: Settings, args: argparse.Namespace) -> Settings:
    flags = ("epochs", "batch_size", "dropout", "clip_norm", "precision")
    return with_schedule(settings, {name: getattr(args, name) for name in flags if getattr(args, name) is not None})


def check_output(out: str | None, *inputs: str | None) -> None:
    if (
        out
        and os.path.exists(out)
        and any(path and os.path.exists(path) and os.path.samefile(out, path) for path in inputs)
    ):
        raise NeaDiscoError(f"--out {out}: this is one of the input files, and would be lost. Give another name.")


def peeked(items: Iterator[T]) -> tuple[T, Iterator[T]]:
    """The first item, and all of them."""
    first = next(items)
    return first, chain([first], items)
