"""The errors that users are meant to see, and how their messages name an argument."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

on_command_line = ContextVar("on_command_line", default=False)

_OF_READING = ("text_column", "id_column", "prompt_column", "sheet", "encoding")
# Where Python has no argument of that name, or has it on another function than the one that was called.
_IN_PYTHON = {name: f"read_essays's {name}" for name in _OF_READING}
_IN_PYTHON |= {"rater_column": "", "original": "Encoder.load's original"}

# The modules that the markers in requirements.txt leave out, each with its package's name and where it is absent.
_NOT_EVERYWHERE = {
    "tensorflow": ("TensorFlow", "Intel Macs or Windows on Arm"),
    "keras": ("Keras", "Intel Macs or Windows on Arm"),
    "numba": ("Numba", "Intel Macs"),
    "pyarrow": ("PyArrow", "Windows on Arm"),
}


@dataclass(frozen=True)
class Notice:
    """What an error or a warning says, in parts, so that each interface can word it for its own users.

    Anyone can read the `cause`. The `remedy` is for those who give flags or arguments. `setting` names the argument
    that would mend it, for an interface that offers that choice in a way of its own.
    """

    cause: str
    remedy: str = ""
    setting: str = ""

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}" if self.remedy else self.cause


class NeaDiscoError(ValueError):
    """A fault that the user can mend. The message names the place, the cause and the way out."""

    def __init__(self, cause: str, remedy: str = "", setting: str = "") -> None:
        self.notice = Notice(cause, remedy, setting)
        super().__init__(str(self.notice))


class InputError(NeaDiscoError):
    """Essays, scores or another input cannot be used as they are."""


class ConfigError(NeaDiscoError):
    """An argument is invalid, or does not go with another."""


class ModelFileError(NeaDiscoError):
    """A model file is missing, damaged, of the wrong kind, or from a newer release."""


class OutputError(NeaDiscoError):
    """A result cannot be written where it was asked for."""


class DiskFull(OutputError):
    """A file found no room. Once there is some, the same work can go on."""


class FileInUse(OutputError):
    """Another program has a file open, which on Windows keeps it from being replaced. The new results are at `kept`."""

    kept: Path


class MissingPackage(NeaDiscoError, ModuleNotFoundError):
    """The work needs a package that this computer lacks."""


class TrainingError(NeaDiscoError):
    """Training cannot go on: the loss is not finite, memory has run out, or a worker is lost."""


class RunInterrupted(TrainingError):
    """Once its cause is gone, the same run can go on from its checkpoint."""


@contextmanager
def needed_for(purpose: str, remedy: str) -> Iterator[None]:
    """The scope in which to import a package that some computers lack. If it is missing, the error says what for."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _NOT_EVERYWHERE:
            raise
        package, computers = _NOT_EVERYWHERE[error.name]
        cause = f"{purpose} needs {package}, which is not installed. It does not come with nea-disco on {computers}."
        raise MissingPackage(f"{cause} {remedy}") from None


def argument(name: str) -> str:
    """The argument as its user writes it: a flag on the command line, and a keyword in Python."""
    return f"--{name.replace('_', '-')}" if on_command_line.get() else _IN_PYTHON.get(name, name)
