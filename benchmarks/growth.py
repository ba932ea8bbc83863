"""Time and peak memory of the default commands, on a corpus and on one ten times its size."""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import NEA_DISCO, cost
from benchmarks.hardware import described
from nea_disco.config import PRETRAIN_PRESETS
from nea_disco.io.essays import essay_documents
from nea_disco.io.writing import write_table
from nea_disco.training.checkpoints import Checkpoint

_LONG_ESSAY_WORDS = 20_000


def essays(path: str) -> Iterator[str]:
    """One very long essay, and then the file's, over and over.

    Each copy has a misspelling of its own, so that it is a new essay and the corpus's word list keeps growing.
    """
    long = ""
    for document in essay_documents([path]):
        long += f"{document.text}\n\n"
        if len(long.split()) >= _LONG_ESSAY_WORDS:
            break
    yield long
    rng = random.Random(0)
    while True:
        for text in (document.text for document in essay_documents([path])):
            at = rng.randrange(len(text))
            yield text[:at] + "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=3)) + text[at:]


def pretraining(corpus: Path, out: Path, window: float) -> dict[str, float]:
    """Start `pretrain`, let it train for `window` seconds, and read from its checkpoint how far it got."""
    start, began = time.perf_counter(), []

    def stop_later(process: "subprocess.Popen[bytes]") -> None:
        while not (out / "settings.json").exists():
            if process.poll() is not None:
                sys.exit("error: pretrain has stopped.")
            time.sleep(0.2)
        began.append(time.perf_counter())
        time.sleep(window)
        os.kill(process.pid, signal.SIGTERM)

    spent = cost([*NEA_DISCO, "pretrain", corpus, "--out", out], stop_later)
    updates = Checkpoint.unpacked((out / "checkpoints/corpus.state.npz").read_bytes()).progress.updates
    return {
        "`pretrain`, seconds until it trains": began[0] - start,
        "`pretrain`, essays a second in training": updates
        * PRETRAIN_PRESETS["default"].schedule.batch_size
        / 2
        / window,
        "`pretrain`, peak MB": spent.peak_megabytes,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="a CSV file of real essays")
    parser.add_argument("--encoder", required=True, help="an encoder.h5")
    parser.add_argument("--model", required=True, help="a scorer.h5 that needs no prompts")
    parser.add_argument("--size", type=int, default=15_000, help="of the smaller corpus (default: %(default)s)")
    parser.add_argument("--window", type=float, default=60, help="seconds of training (default: %(default)s)")
    args = parser.parse_args()
    sizes, columns = (args.size, 10 * args.size), []
    for size in sizes:
        with TemporaryDirectory() as name:
            corpus = Path(name, "essays.csv")
            write_table(corpus, ["text"], ([text] for text in islice(essays(args.essays), size)))
            figures = pretraining(corpus, Path(name, "run"), args.window)
            for command, flags in (
                ("score", ["--model", args.model, "--out", Path(name, "scores.csv")]),
                ("encode", ["--encoder", args.encoder, "--out", Path(name, "vectors.npy")]),
            ):
                spent = cost([*NEA_DISCO, command, corpus, *flags])
                figures |= {f"`{command}`, seconds": spent.seconds, f"`{command}`, peak MB": spent.peak_megabytes}
            print(figures, file=sys.stderr)
            columns.append(figures)
    print(f"{described()}\n\n| | {sizes[0]:,} essays | {sizes[1]:,} | Ratio |\n|---|---|---|---|")
    for name, small in columns[0].items():
        print(f"| {name} | {small:,.0f} | {columns[1][name]:,.0f} | {columns[1][name] / small:.2f} |")


if __name__ == "__main__":
    main()
