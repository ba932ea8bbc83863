"""`nea-disco COMMAND`. A command imports nothing heavy until it runs, so `--help` is instant."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from nea_disco import __version__
from nea_disco.cli.language_model import language_model_settings
from nea_disco.cli.options import Flags
from nea_disco.cli.process import tune_process
from nea_disco.cli.reading import join_column_names
from nea_disco.errors import DiskFull, NeaDiscoError, RunInterrupted, on_command_line
from nea_disco.progress import log

_NAMES = (
    "serve feedback score tag proofread explain check train-scorer train-tagger crossval evaluate compare "
    "recalibrate probe pretrain encode export reproduce train-nea cut-folds average-nea"
)
_PREDICTING = ("serve", "feedback", "score", "tag", "proofread", "encode", "explain", "probe", "compare", "recalibrate")
_COMMANDS = {name: import_module(f"{__package__}.{name.replace('-', '_')}") for name in _NAMES.split()}


class _Notes(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
        return prefix + record.getMessage()


def _parser() -> argparse.ArgumentParser:
    about = "Score essays and give feedback on them, or train and check a scorer of your own."
    parser = argparse.ArgumentParser(prog="nea-disco", description=about, epilog="Each command has its own --help.")
    parser.add_argument("--version", action="version", version=f"nea-disco {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(Flags(commands.add_parser(name, help=module.__doc__, description=module.__doc__)))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status."""
    args = _parser().parse_args(argv)
    tune_process(only_predicts=args.command in _PREDICTING)
    how_to_go_on = " Add --resume to the same command to go on." if "resume" in args else ""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that lacks a letter of a column's name must not cost the results.
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_Notes())
    level = log.level
    propagate = log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    spelling = on_command_line.set(True)
    try:
        join_column_names(args)
        with language_model_settings(args):
            status: int | None = _COMMANDS[args.command].run(args)
        sys.stdout.flush()
        return status or 0
    except DiskFull as error:
        log.error(f"{error} Make room.{how_to_go_on}")
    except NeaDiscoError as error:
        log.error(f"{error}{how_to_go_on * isinstance(error, RunInterrupted)}")
    except MemoryError:
        log.error("out of memory. Close other programs, or split the input.")
    except BrokenPipeError:
        # The reader of our output has gone, as with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        log.error(f"{error.filename or 'standard output'}: {error.strerror}.")
    except KeyboardInterrupt:
        log.error(f"interrupted.{how_to_go_on}")
        return 130
    finally:
        on_command_line.reset(spelling)
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
    return 1
