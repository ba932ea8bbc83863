"""The flags that describe a way to train a scorer, and the same settings in --system, --grid and a TOML file."""

import argparse
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

from nea_disco.cli.options import add_original, add_recipe_arguments, encoder_of, names, whole, with_schedule_flags
from nea_disco.config import COHERENCE_SOURCES, OUR_SYSTEM, SCORER_PRESETS, Grid, System, with_order_traits
from nea_disco.errors import ConfigError, NeaDiscoError
from nea_disco.pretrained import NAMES, starting_files

# For each setting, the values to choose among.
Choices = dict[str, list[str]]

_SWITCHES = ("freeze-encoder", "pfe", "prompt-encoder", "local-coherence", "coherence-alone")
_FILES = ("encoder", "embeddings")
_RECIPE = ("preset", "hidden-units", "coherence-of", "order-traits", "epochs", "batch-size", "dropout", "clip-norm")
_SETTINGS = (*_FILES, *_SWITCHES, *_RECIPE)
_MOST_LINES, _MOST_POINTS = 10_000, 1000


def add_system_arguments(add: Callable[..., object], repeatable: bool = False) -> None:
    add(
        "--encoder",
        action="append" if repeatable else "store",
        metavar="FILE|shipped|none",
        help="an encoder.h5 to start from (default: shipped; none with a published --preset or with --embeddings)"
        + "; repeat it for a system each" * repeatable,
    )
    add_original(add)
    add("--freeze-encoder", action="store_true", help="train only the head and the branches")
    add("--pfe", action="store_true", help="add the paragraph-function branch")
    add("--prompt-encoder", action="store_true", help="add the prompt branch; needs each essay's prompt")
    add("--local-coherence", action="store_true", help="add Mesgar and Strube's local coherence branch")
    add("--coherence-of", choices=COHERENCE_SOURCES, help="add that branch, reading these (default: states)")
    add("--coherence-alone", action="store_true", help="with a published preset, that branch replaces the mean state")
    add(
        "--order-traits",
        type=names,
        metavar="COL,...|none",
        help="the traits trained to resist shuffling and padding "
        "(default: the only one, or those named like cohesion, coherence or organization)",
    )
    add(
        "--hidden-units",
        type=whole(0, 10**5),
        metavar="N",
        help=f"with --preset paper, the size of z; 0 for none (default: {SCORER_PRESETS['paper'].head.hidden_units})",
    )


def system_of(args: argparse.Namespace) -> System:
    recipe = with_schedule_flags(SCORER_PRESETS[args.preset], args)
    if args.hidden_units is not None:
        if args.hidden_units and not recipe.head.sigmoid:
            raise ConfigError("--hidden-units needs --preset paper: the default head is linear, to start from ridge.")
        recipe = replace(recipe, head=replace(recipe.head, hidden_units=args.hidden_units))
    if args.coherence_alone and not recipe.head.sigmoid:
        raise ConfigError(
            "--coherence-alone needs --preset mesgar or paper: the default head starts from the mean state."
        )
    if args.local_coherence or args.coherence_of or args.coherence_alone:
        source = args.coherence_of or COHERENCE_SOURCES[0]
        recipe = replace(
            recipe, head=replace(recipe.head, local_coherence=source, coherence_alone=args.coherence_alone)
        )
    if args.order_traits:
        recipe = with_order_traits(recipe, args.order_traits)
    encoder, embeddings = starting_files(args.encoder, args.embeddings, args.preset)
    return System(recipe, encoder_of(args, encoder), embeddings, args.freeze_encoder, args.pfe, args.prompt_encoder)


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
    base, grid = argparse.Namespace(**vars(args) | {"encoder": encoders[0]}), choices_of(args.grid, ",")
    systems: dict[str, Grid] = {}
    for name, choices in described:
        where = f'{args.systems or "--system"} "{name[:60]}"' if args.system or args.systems else "--grid"
        if name in systems or not re.fullmatch("[^,=]{1,60}", name) or not name.isprintable():
            raise ConfigError(f'{where}: give each system a short name of its own, without "," or "=", as in a:pfe.')
        try:
            systems[name] = _grid(base, grid | choices)
        except (NeaDiscoError, argparse.ArgumentError) as error:
            raise ConfigError(f"{where}: {error}" if choices or grid else str(error)) from None
    if all(system.encoder for own in systems.values() for system in own.values()):
        return systems
    # Word vectors are for the systems that start from nothing.
    return {
        name: {point: replace(system, embeddings=None) if system.encoder else system for point, system in own.items()}
        for name, own in systems.items()
    }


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
    return {
        _key(key): (value.split(separator) if separator else [value]) if has else ["true"] for key, has, value in parts
    }


def _read_toml(path: str) -> list[tuple[str, Choices]]:
    """A table is a system, and a list is a grid. Paths start from the file's folder."""
    from nea_disco.io.sources import text_lines

    try:
        whole_file = tomllib.loads("\n".join(line.rstrip("\r\n") for line in islice(text_lines(path), _MOST_LINES)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: this is not valid TOML ({error}).") from None

    def text(key: str, value: object) -> str:
        if _key(key) in _FILES and str(value) not in NAMES:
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
    add_system_arguments(parser.add_argument)
    add_recipe_arguments(parser.add_argument)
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
