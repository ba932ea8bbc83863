"""What the commands share: a way to declare flags, those for training, and checks on the output."""

import argparse
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from nea_disco.config import (
    DEFAULT_SEED,
    DEVICES,
    NUMBERS,
    PRECISIONS,
    SCORER_PRESETS,
    EncoderConfig,
    NewEncoder,
    Schedule,
)
from nea_disco.progress import printable

MODEL_HELP = (
    "a scorer.h5 from train-scorer, or a shipped one: language, of a learner's English (the default); argument, of an "
    "argument's strength; or language-large or argument-large, which are slower and more accurate"
)
EMBEDDINGS_HELP = "word vectors: GloVe, word2vec, fastText .vec or NEA's (default: learned from the essays)"
OUT_HELP = "the folder for the results, settings.json and history.csv"


class Flags:
    """Adds arguments to a parser, or to a `group` of it, in the form in which --help shows them."""

    def __init__(self, parser: argparse.ArgumentParser, group: Any = None) -> None:
        self.parser = parser
        self._group = group or parser

    def __call__(self, usage: str, meaning: str, **options: Any) -> None:
        """`usage` is such as "-o --out DIR". A flag with neither a metavar nor `choices` is a switch."""
        words = usage.split()
        if not words[-1].startswith("-"):
            options["metavar"] = words.pop()
        elif "choices" not in options:
            options["action"] = "store_true"
        if isinstance(options.get("default"), str | int | float):
            meaning += " (default: %(default)s)"
        self._group.add_argument(*words, help=meaning, **options)

    def group(self, title: str) -> "Flags":
        return Flags(self.parser, self.parser.add_argument_group(title))


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line).rstrip())


def names(text: str) -> tuple[str, ...]:
    """A comma-separated list, without repeats."""
    parts = tuple(part.strip() for part in text.split(","))
    # The digits may be the decimals in a column's name.
    words = [part.casefold() for part in parts if not re.fullmatch("0+", part)]
    if not all(parts) or len(set(words)) < len(words):
        raise argparse.ArgumentTypeError(f'"{text}" is not a list of different names with commas between them')
    return parts


def some_of(choices: Collection[str], what: str) -> Callable[[str], tuple[str, ...]]:
    def parse(text: str) -> tuple[str, ...]:
        unknown = [name for name in names(text) if name not in choices]
        if unknown:
            raise argparse.ArgumentTypeError(f'"{unknown[0]}" is not {what}; choose from {", ".join(choices)}')
        return names(text)

    return parse


def number(kind: type, low: float, below: float, wanted: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
            if low <= value < below:
                return value  # type: ignore[no-any-return]
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f'"{text}" is not {wanted}')

    return parse


def whole(low: int, below: int = 10**6) -> Callable[[str], float]:
    return number(int, low, below, f"a whole number from {low:,} to {below - 1:,}")


def whole_number_for(name: str) -> Callable[[str], float]:
    """Within the same bounds as the argument of that name has in Python."""
    _, low, below = NUMBERS[name]
    return whole(int(low), int(below))


def sizes(text: str) -> list[int]:
    return sorted({int(whole(3, 10**8)(part)) for part in text.split(",")})


def add_no_recurrent_dropout(add: Flags, whose: str) -> None:
    add("--no-recurrent-dropout", f"drop nothing of the state of {whose}, so that an LSTM can use cuDNN on a GPU")


def add_seed(add: Flags) -> None:
    add("--seed N", "the seed of all random choices", type=whole_number_for("seed"), default=DEFAULT_SEED)


def add_recipe_arguments(add: Flags, presets: Mapping[str, Any] = SCORER_PRESETS) -> None:
    published = "paper is Mim et al. 2019" + (", and mesgar is Mesgar and Strube 2018" if "mesgar" in presets else "")
    add("--preset", f"the model and how to train it; default is ours, {published}", choices=presets, default="default")
    add("--embeddings FILE", EMBEDDINGS_HELP)
    add_size_arguments(add, presets["default"].encoder, "(default: set by --preset; ours has {})")
    ours = presets["default"].later_schedule
    afresh = presets["default"].schedule
    epochs = f"{ours.epochs}" + (f", or {afresh.epochs} for a new encoder" if afresh.epochs != ours.epochs else "")
    add_schedule_arguments(add, ours, epochs, "(default: set by --preset; ours has {})")


def add_size_arguments(add: Flags, ours: EncoderConfig, default: str) -> None:
    units = f"for a new encoder, the units of each direction's LSTM {default.format(ours.units)}"
    add("--units N", units, type=whole_number_for("units"))
    width = f"for a new encoder, the size of a word's vector {default.format(ours.width)}"
    add("--embedding-size N", width, type=whole_number_for("embedding_size"))


def new_encoder_of(args: argparse.Namespace) -> NewEncoder:
    return NewEncoder(args.embeddings, args.units, args.embedding_size)


def add_schedule_arguments(add: Flags, ours: Schedule, epochs: str, default: str) -> None:
    usual = default.format
    rate = number(*NUMBERS["dropout"], "a rate from 0 to below 1")
    norm = number(*NUMBERS["clip_norm"], "a number above 0")
    add("--epochs N", f"the most epochs in each stage of training {usual(epochs)}", type=whole_number_for("epochs"))
    add(
        "--batch-size N",
        f"the texts in a batch, over all devices together {usual(ours.batch_size)}",
        type=whole_number_for("batch_size"),
    )
    step = number(*NUMBERS["learning_rate"], "a rate above 0")
    add("--learning-rate RATE", f"the optimizer's highest learning rate {usual(ours.learning_rate)}", type=step)
    add("--dropout RATE", f"dropout on each LSTM's inputs {usual(ours.dropout)}", type=rate)
    add("--clip-norm NORM", f"the cap on the gradient's norm {usual(ours.clip_norm)}", type=norm)


def add_training_arguments(add: Flags, presets: Mapping[str, Any] = SCORER_PRESETS) -> None:
    add = add.group("training")
    add("--out DIR", OUT_HELP, required=True)
    add_recipe_arguments(add, presets)
    if "mesgar" in presets:
        add_no_recurrent_dropout(add, "--preset mesgar")
    add_run_arguments(add)


def add_run_arguments(add: Flags, has_seed: bool = True) -> None:
    if has_seed:
        add_seed(add)
    fastest = "the fastest for the processor"
    add("--precision", f"the LSTM's arithmetic in training steps on a CPU (default: {fastest})", choices=PRECISIONS)
    add("--resume", "go on from the last checkpoint in the --out folder")
    add("--overwrite", "replace an earlier run in the --out folder")


def schedule_flags(args: argparse.Namespace) -> dict[str, Any]:
    flags = ("epochs", "batch_size", "learning_rate", "dropout", "clip_norm", "precision")
    given = {name: getattr(args, name) for name in flags if getattr(args, name) is not None}
    return given | {"no_recurrent_dropout": "no_recurrent_dropout" in args and args.no_recurrent_dropout}


def add_engine_arguments(add: Flags) -> None:
    add("--device", "where the model runs; a GPU is used through TensorFlow", choices=DEVICES, default=DEVICES[0])
    add("--precision", "the LSTM's arithmetic on a CPU", choices=PRECISIONS, default=PRECISIONS[0])


def add_language_model(add: Flags) -> None:
    """For a command that trains."""
    meaning = "also read the states of this frozen model: roberta-base, or a folder with a model of its architecture"
    add("--language-model NAME|DIR", f"{meaning}; slower and more accurate")


def add_language_model_folder(add: Flags) -> None:
    """For a command that uses a trained model."""
    meaning = "a folder with the language model that a large model reads, in place of its download"
    add("--language-model DIR", meaning, dest="language_model_folder")


def add_original(add: Flags) -> None:
    meaning = "if you tuned and saved --encoder in Keras, the encoder.h5 that you started from"
    add("--original FILE", f"{meaning} (default: the one in its folder, or the shipped one)")
