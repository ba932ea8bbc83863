"""Commands as measured processes, and the arguments that benchmarks share."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from resource import struct_rusage

NEA_DISCO = (sys.executable, "-m", "nea_disco")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float


def cost(command: Sequence[object], by_cpu: bool = False) -> Cost:
    """Run the command, which must succeed. Its seconds are those on the clock, or else the processor's."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"error: this failed: {process.args!r}")
    return Cost(usage.ru_utime + usage.ru_stime if by_cpu else time.perf_counter() - start, peak_megabytes(usage))


def peak_megabytes(usage: "struct_rusage") -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def parser_for_corpora(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, help="the folder of the corpora, as in docs/results.md")
    return parser


def parser_for_a_split(description: str | None) -> argparse.ArgumentParser:
    parser = parser_for_corpora(description)
    parser.add_argument("--split", choices=("dev", "test"), required=True)
    return parser


def add_language_model(parser: argparse.ArgumentParser) -> None:
    """`flags` are then what a training command needs."""
    flags = ["--language-model", "roberta-base"]
    meaning = "train scorers that read the language model"
    parser.add_argument("--large", dest="flags", action="store_const", const=flags, default=[], help=meaning)


def run(*argv: object) -> None:
    """A training command of ours, which goes on from wherever an earlier call stopped."""
    # Its tables go with its progress, apart from the benchmark's own.
    if subprocess.run([*NEA_DISCO, *map(str, argv), "--resume"], stdout=sys.stderr, check=False).returncode:
        sys.exit(f"error: this failed: {' '.join(map(str, argv))}")
