"""The flags that describe a way to train a scorer, and the same settings in --system, --grid and a TOML file."""

import argparse
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import islice, product
from pathlib import Path

from nea_disco.cli import options, reading
from nea_disco.config import (
    COHERENCE_SOURCES,
    OUR_SYSTEM,
    PFE_SOURCES,
    RELEVANCE_SOURCES,
    ROBERTA_NAMES,
    SCORER_PRESETS,
    Grid,
    System,
)
from nea_disco.errors import ConfigError, NeaDiscoError
from nea_disco.experiments.settings import ScorerSettings
from nea_disco.pretrained import NAMES

# For each setting, the values to choose among.
Choices = dict[str, list[str]]

_SWITCHES = ("freeze-encoder", "pfe", "prompt-encoder", "local-coherence", "coherence-alone")
_FILES = ("encoder", "embeddings", "language-model")
_SCHEDULE = ("epochs", "batch-size", "learning-rate", "dropout", "clip-norm")
_RECIPE = ("preset", "units", "embedding-size", "hidden-units", "coherence-of", "order-traits", *_SCHEDULE)
_SETTINGS = (*_FILES, *_SWITCHES, "pfe-from", "relevance", *_RECIPE)
_MOST_LINES = 10_000
_MOST_POINTS = 1000


def add_system_arguments(add: options.Flags, repeatable: bool = False) -> None:
    encoder = (
        "what to start from: an encoder.h5, shipped for our encoder, none for a new one, or a tagger such as argument"
        " or argument-large, which adds features of the argument's parts"
        " (default: shipped; none with a published --preset, --embeddings, --units or --embedding-size)"
    )
    if repeatable:
        encoder += "; repeat it to compare several"
    add("--encoder FILE|NAME|none", encoder, action="append" if repeatable else "store")
    options.add_original(add)
    options.add_language_model(add)
    add("--freeze-encoder", "keep the encoder's weights as they are, and train only the rest")
    add("--pfe", "also read each paragraph's function: introduction, body, rebuttal or conclusion")
    source = "what labels the paragraphs for --pfe; the shipped tagger is for non-commercial use"
    add("--pfe-from", f"{source} (default: tagger; rules with a published --preset)", choices=PFE_SOURCES)
    add("--prompt-encoder", "also read the prompt, which each essay then needs, and mark off-topic essays down")
    source = "the model that finds off-topic essays for --prompt-encoder; the shipped one is for non-commercial use"
    add("--relevance", f"{source} (default: shipped; none with a published --preset)", choices=RELEVANCE_SOURCES)
    add("--local-coherence", "also read how alike neighbouring sentences are (Mesgar and Strube 2018)")
    source = "turn on --local-coherence, and compare the LSTM's states (the default) or the word vectors"
    add("--coherence-of", source, choices=COHERENCE_SOURCES)
    add("--coherence-alone", "use --local-coherence in place of the essay's vector; needs --preset paper or mesgar")
    usual = "the only trait, or those named like cohesion, coherence or organization; none with a published --preset"
    traits = (
        "the traits whose scores should fall when an essay is shuffled; none also turns off the training against"
        f" padded essays (default: {usual})"
    )
    add("--order-traits COL,...|none", traits, type=options.names)
    paper_head = SCORER_PRESETS["paper"].trained_head
    assert paper_head is not None
    units = f"the hidden layer's size with --preset paper (default: {paper_head.hidden_units})"
    add("--hidden-units N", f"{units}; 0 for no such layer", type=options.whole_number_for("hidden_units"))


def add_scorer_groups(add: options.Flags) -> None:
    """The rest of the flags of a command that trains scorers."""
    reading.add_rubric_arguments(add, trains=True)
    reading.add_report_arguments(add)
    reading.add_reading_arguments(add, joins=True, skip_help=reading.LEAVE_OUT_HELP, splits=True)
    options.add_training_arguments(add)


def system_of(args: argparse.Namespace) -> System:
    given = {
        setting.name: getattr(args, setting.name) for setting in fields(ScorerSettings) if setting.name != "schedule"
    }
    return ScorerSettings(**given, schedule=options.schedule_flags(args)).system()


def systems_of(args: argparse.Namespace) -> dict[str, Grid]:
    """A system's own settings come before those that its file shares, then --grid, then the plain flags."""
    encoders = list(dict.fromkeys(args.encoder or [None]))
    if sum((len(encoders) > 1, bool(args.system), bool(args.systems))) > 1:
        raise ConfigError("Describe the systems in one way: by several --encoder, by --system, or by --systems.")
    described: list[tuple[str, Choices]] = [(OUR_SYSTEM, {})]
    if len(encoders) > 1:
        described = [(name, {"encoder": [path]}) for name, path in zip(_names_of(encoders), encoders, strict=True)]
    elif args.system:
        parts = (text.partition(":") for text in args.system)
        described = [(name.strip(), choices_of(filter(None, settings.split(",")), None)) for name, _, settings in parts]
    elif args.systems:
        described = _read_toml(args.systems)
    base = argparse.Namespace(**vars(args) | {"encoder": encoders[0]})
    grid = choices_of(args.grid, ",")
    systems: dict[str, Grid] = {}
    for name, choices in described:
        where = f'{args.systems or "--system"} "{name[:60]}"' if args.system or args.systems else "--grid"
        if name in systems or not re.fullmatch("[^,=]{1,60}", name) or not name.isprintable():
            raise ConfigError(f'{where}: give each system a short name of its own, without "," or "=", as in a:pfe.')
        try:
            systems[name] = _grid(base, grid | choices)
        except (NeaDiscoError, argparse.ArgumentError) as error:
            raise ConfigError(f"{where}: {error}" if choices or grid else str(error)) from None
    # Word vectors are for the systems that start from nothing.
    if not all(system.encoder for points in systems.values() for system in points.values()):
        for points in systems.values():
            points |= {point: replace(system, embeddings=None) for point, system in points.items() if system.encoder}
    return systems


def _names_of(encoders: Sequence[str]) -> list[str]:
    """The shortest parts of the paths that tell them apart."""
    paths = [Path(path) for path in encoders]
    short = [path.parent.name if path.stem == "encoder" and path.parent.name else path.stem for path in paths]
    short = [re.sub("[,=]", " ", name)[:50] for name in short]
    return [f"{name} {at}" if short.count(name) > 1 else name for at, name in enumerate(short, 1)]


def _key(text: str) -> str:
    return text.strip().removeprefix("--").replace("_", "-")


def choices_of(settings: Iterable[str], separator: str | None) -> Choices:
    parts = (setting.partition("=") for setting in settings)
    given = {_key(key): value if has_value else "true" for key, has_value, value in parts}
    return {key: value.split(separator) if separator else [value] for key, value in given.items()}


def _read_toml(path: str) -> list[tuple[str, Choices]]:
    """A table is a system, and a list is a grid. Paths start from the file's folder."""
    from nea_disco.io.sources import text_lines

    try:
        whole_file = tomllib.loads("\n".join(line.rstrip("\r\n") for line in islice(text_lines(path), _MOST_LINES)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: this is not valid TOML ({error}).") from None

    def text(key: str, value: object) -> str:
        if _key(key) in _FILES and str(value) not in (*NAMES, *ROBERTA_NAMES):
            return str(Path(path).parent / Path(str(value)).expanduser())
        return str(value).lower() if isinstance(value, bool) else str(value)

    def choices(table: Mapping[str, object]) -> Choices:
        lists = {key: value if isinstance(value, list) else [value] for key, value in table.items()}
        return {_key(key): [text(key, value) for value in values] for key, values in lists.items()}

    shared = choices({key: value for key, value in whole_file.items() if not isinstance(value, dict)})
    tables = [(name, shared | choices(table)) for name, table in whole_file.items() if isinstance(table, dict)]
    if not tables:
        raise ConfigError(f"{path}: no system found. Start each with its name in brackets, such as [plain].")
    return tables


def _grid(base: argparse.Namespace, choices: Choices) -> Grid:
    for key, values in choices.items():
        if key not in _SETTINGS:
            raise ConfigError(f'"{key[:60]}" is not a setting. Choose from: {", ".join(_SETTINGS)}.')
        if not values or not all(values) or (key in _SWITCHES and not set(values) <= {"true", "false"}):
            raise ConfigError(f"{key} needs {'true or false' if key in _SWITCHES else 'a value'}.")
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_system_arguments(options.Flags(parser))
    options.add_recipe_arguments(options.Flags(parser))
    grid = {}
    for number, values in enumerate(product(*choices.values())):  # type: ignore[assignment]
        if number == _MOST_POINTS:
            raise ConfigError(f"the grid has more than {_MOST_POINTS:,} points. Give fewer values.")
        point = dict(zip(choices, values, strict=True))
        switches = {key.replace("-", "_"): value == "true" for key, value in point.items() if key in _SWITCHES}
        flags = [f"--{key}={value}" for key, value in point.items() if key not in _SWITCHES]
        label = " ".join(f"{key}={value}" for key, value in point.items() if len(choices[key]) > 1)
        grid[label] = system_of(parser.parse_args(flags, argparse.Namespace(**vars(base) | switches)))
    return grid
