"""A way to declare flags, and the flags that several commands share."""

import argparse
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict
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
    "a scorer.h5 from train-scorer, or the name of a shipped scorer: language rates a learner's English, argument "
    "rates an argument, and language-large and argument-large are slower and more accurate (default: language)"
)
EMBEDDINGS_HELP = (
    "start a new encoder from these word vectors, in the format of GloVe, word2vec, fastText (.vec) or NEA "
    "(default: learn them from the essays)"
)
OUT_HELP = "the folder for the results, the report and the checkpoints"
_SET_BY_PRESET = "(default: {}; another --preset has its own)"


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
    meaning = f"turn off the recurrent dropout of {whose}, which makes an LSTM slow on a GPU by ruling out cuDNN"
    add("--no-recurrent-dropout", meaning)


def add_seed(add: Flags) -> None:
    add("--seed N", "the seed of all random choices", type=whole_number_for("seed"), default=DEFAULT_SEED)


def add_recipe_arguments(add: Flags, presets: Mapping[str, Any] = SCORER_PRESETS) -> None:
    recipes = "the recipe, which sets the model and how it is trained: default is ours; paper follows Mim et al. 2019"
    if "mesgar" in presets:
        recipes += "; mesgar follows Mesgar and Strube 2018"
    add("--preset", recipes, choices=presets, default="default")
    add("--embeddings FILE", EMBEDDINGS_HELP)
    add_size_arguments(add, presets["default"].encoder, _SET_BY_PRESET)
    usual = asdict(presets["default"].later_schedule)
    for name, value in asdict(presets["default"].schedule).items():
        if value != usual[name]:
            usual[name] = f"{usual[name]}, or {value} for a new encoder"
    _add_schedule(add, usual, _SET_BY_PRESET)


def add_size_arguments(add: Flags, ours: EncoderConfig, default: str) -> None:
    units = f"start a new encoder with N LSTM units in each direction {default.format(ours.units)}"
    add("--units N", units, type=whole_number_for("units"))
    width = f"start a new encoder with word vectors of size N {default.format(ours.width)}"
    add("--embedding-size N", width, type=whole_number_for("embedding_size"))


def new_encoder_of(args: argparse.Namespace) -> NewEncoder:
    return NewEncoder(args.embeddings, args.units, args.embedding_size)


def add_schedule_arguments(add: Flags, ours: Schedule, epochs: str, default: str) -> None:
    _add_schedule(add, asdict(ours) | {"epochs": epochs}, default)


def _add_schedule(add: Flags, usual: Mapping[str, object], default: str) -> None:
    """`usual` has the value to show for each field of a `Schedule`, and `default` the words around it."""

    def setting(usage: str, meaning: str, name: str, parse: Callable[[str], float]) -> None:
        add(usage, f"{meaning} {default.format(usual[name])}", type=parse)

    setting("--epochs N", "train for at most N epochs", "epochs", whole_number_for("epochs"))
    size = whole_number_for("batch_size")
    setting("--batch-size N", "the number of texts in a batch, counted over all devices", "batch_size", size)
    step = number(*NUMBERS["learning_rate"], "a rate above 0")
    setting("--learning-rate RATE", "the peak learning rate", "learning_rate", step)
    rate = number(*NUMBERS["dropout"], "a rate from 0 to below 1")
    setting("--dropout RATE", "the dropout rate on each LSTM's inputs", "dropout", rate)
    norm = number(*NUMBERS["clip_norm"], "a number above 0")
    setting("--clip-norm NORM", "clip the gradient's norm to this value", "clip_norm", norm)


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
    meaning = "the number format in which the LSTM trains on a CPU (default: the fastest for this processor)"
    add("--precision", meaning, choices=PRECISIONS)
    add("--resume", "continue an interrupted run from its last checkpoint in the --out folder")
    add("--overwrite", "replace an earlier run in the --out folder")


def schedule_flags(args: argparse.Namespace) -> dict[str, Any]:
    flags = ("epochs", "batch_size", "learning_rate", "dropout", "clip_norm", "precision")
    given = {name: getattr(args, name) for name in flags if getattr(args, name) is not None}
    return given | {"no_recurrent_dropout": "no_recurrent_dropout" in args and args.no_recurrent_dropout}


def add_engine_arguments(add: Flags) -> None:
    add("--device", "where to run the model; gpu needs TensorFlow", choices=DEVICES, default=DEVICES[0])
    add("--precision", "the number format in which the LSTM runs on a CPU", choices=PRECISIONS, default=PRECISIONS[0])


def add_language_model(add: Flags) -> None:
    """For a command that trains."""
    meaning = (
        "add features from a frozen language model, which is more accurate and much slower: roberta-base "
        "(a download of 500 MB), or a folder that holds a model of the same architecture"
    )
    add("--language-model NAME|DIR", meaning)


def add_language_model_folder(add: Flags) -> None:
    """For a command that uses a trained model."""
    meaning = "for a large --model, read its language model from this folder and do not download it"
    add("--language-model DIR", meaning, dest="language_model_folder")


def add_original(add: Flags) -> None:
    meaning = "if Keras saved the --encoder file, the encoder.h5 that it was tuned from, which has the vocabulary"
    add("--original FILE", f"{meaning} (default: the one in the same folder, or else the shipped one)")
