"""Training and encoding speed, beside stock Keras and PyTorch. Each side is a process, and they take turns."""

import argparse
import json
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.hardware import described, has_bfloat16
from benchmarks.shuffles import paragraph_shuffles
from benchmarks.work import RECIPE, Work
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.errors import NeaDiscoError
from nea_disco.experiments.pretraining import Stage, held_out_essays
from nea_disco.features.corpus import analyse
from nea_disco.features.inputs import plan
from nea_disco.io.essays import read_essays
from nea_disco.models.kernels.compilation import FASTEST_PRECISION

# PyTorch encodes no faster in larger batches.
_PEERS_ENCODING_BATCH = 32


@dataclass
class Side:
    """A slow side takes its turn only in `every` so many rounds."""

    name: str
    module: str
    variant: str
    every: int = 1
    turns: dict[int, dict[str, float]] = field(default_factory=dict)

    def seconds(self, job: str, rounds: Iterable[int] | None = None) -> np.ndarray:
        return np.array([self.turns[number][job] for number in rounds or self.turns])


def sampled_work(path: str, count: int) -> Work:
    """An epoch of `pretrain` on so many of the file's essays."""
    documents = read_essays(path).documents
    documents = [documents[at] for at in np.random.default_rng(0).permutation(len(documents))[:count]]
    texts = [document.raw for document in documents]
    corpus = analyse(documents)
    tokenizer = new_tokenizer(corpus, RECIPE.encoder)
    everything = np.arange(len(corpus))
    ids = corpus.ids(tokenizer)
    size = RECIPE.schedule.batch_size // 2
    negatives = paragraph_shuffles(corpus, tokenizer)
    held_out = held_out_essays([Stage("corpus", path, everything)], negatives.corruptible, clusters=everything, seed=0)
    pairs = negatives.batches(np.setdiff1d(everything, held_out), size, np.random.default_rng(0)).dataset()
    to_encode = plan(everything, ids.lengths, _PEERS_ENCODING_BATCH)
    shape = len(tokenizer.vocabulary), RECIPE.encoder.width
    return Work(
        tokenizer.vocabulary,
        np.random.default_rng(0).normal(0, 0.4, shape).astype(np.float32),
        int(ids.lengths.max()),
        texts,
        held_out,
        [negatives.pairs(batch)["tokens"].numpy() for batch in pairs],
        [ids.padded(batch) for batch in to_encode],
    )


def race(sides: list[Side], work: Work, repeats: int, torch_python: str) -> None:
    """Fill in each side's turns. The first round is a warm-up, and each round reverses the order of the last."""
    with TemporaryDirectory() as folder, ExitStack() as running:
        path = Path(folder, "work.pickle")
        path.write_bytes(pickle.dumps(work))
        pipes = []
        for side in sides:
            python = torch_python if side.module == "torch" else sys.executable
            command = [python, "-m", f"benchmarks.side_{side.module}", str(path), side.variant]
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
                bufsize=0,
            )
            pipes.append((side, running.enter_context(process)))
        for side, process in pipes:
            _report(side, process)
        for number in range(repeats + 1):
            for side, process in pipes[:: (-1) ** number]:
                if number and (number - 1) % side.every:
                    continue
                assert process.stdin
                process.stdin.write(b"\n")
                seconds = _report(side, process)
                side.turns |= {number: seconds} if number else {}
                shown = ", ".join(f"{job} {value:.2f} s" for job, value in seconds.items())
                print(f"round {number}, {side.name}: {shown}", file=sys.stderr)


def _report(side: Side, process: "subprocess.Popen[bytes]") -> dict[str, float]:
    line = process.stdout and process.stdout.readline()
    if not line:
        sys.exit(f"error: the side {side.name!r} has stopped.")
    return dict(json.loads(line))


def print_results(sides: list[Side], work: Work) -> None:
    """Each ratio is to our default precision for that job."""
    ours = {side.variant: side for side in sides if side.module == "ours"}
    defaults = {"train": ours[FASTEST_PRECISION], "encode": ours["float32"]}
    print(f"{described()}; {work.tokens('train'):,} tokens an epoch, and {work.tokens('encode'):,} to encode.\n")
    print("| Side | Training | Our default against it | Encoding | Our default against it |\n|---|---|---|---|---|")
    for side in sides:
        cells = [side.name]
        for job, default in defaults.items():
            ratios = side.seconds(job) / default.seconds(job, side.turns)
            against = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
            rate = work.tokens(job) / np.median(side.seconds(job))
            cells += [f"{rate / 1000:.1f}", "the default" if side is default else against]
        print(f"| {' | '.join(cells)} |")
    print("\nThousands of real tokens a second, and the ratio of speeds within a round: median (least to most).")
    waiting = defaults["train"].seconds("wait").sum() / defaults["train"].seconds("train").sum()
    print(f"The trainer waited for its negatives {waiting:.1%} of the time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="a CSV file of real essays")
    parser.add_argument("--torch-python", required=True, help="a Python that has PyTorch")
    parser.add_argument("--size", type=int, default=1500, help="the essays to use (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=5, help="the timed rounds (default: %(default)s)")
    parser.add_argument("--without-keras", action="store_true", help="leave out the two slowest peers")
    parser.add_argument("--bfloat16", action="store_true", help="run bfloat16 even where it has to be emulated")
    args = parser.parse_args()
    precisions = ["float32", "bfloat16"] if args.bfloat16 or has_bfloat16() else ["float32"]
    sides = [Side(f"nea-disco, {kind}", "ours", kind) for kind in (*precisions, "int16")]
    sides += [Side(f"PyTorch, {kind}", "torch", kind) for kind in precisions]
    if not args.without_keras:
        sides += [Side("Stock Keras, by length", "keras", "length", 4), Side("NEA's way", "keras", "longest", 4)]
    try:
        work = sampled_work(args.essays, args.size)
    except NeaDiscoError as error:
        sys.exit(f"error: {error}")
    race(sides, work, args.repeats, args.torch_python)
    print_results(sides, work)
    if len(precisions) == 1:
        print("This processor has no bfloat16 instructions, so no side ran in bfloat16.")


if __name__ == "__main__":
    main()
