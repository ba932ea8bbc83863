"""Whole processes of `score`, beside loading TensorFlow and beside another checkout; and text analysis, beside NLTK."""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import NEA_DISCO, Cost, cost
from benchmarks.hardware import described
from nea_disco.features.corpus import analyse
from nea_disco.io.essays import essay_documents
from nea_disco.io.output.writing import write_table
from nea_disco.text.document import Document

_SCORED = 5000
_ANALYSED = 2000
_REPEATS = 3


def _timed(work: Callable[[], object]) -> Cost:
    start = time.perf_counter()
    work()
    return Cost(time.perf_counter() - start, np.nan)


def _compare(name: str, ours: Callable[[], Cost], peer_name: str, peer: Callable[[], Cost]) -> None:
    """In turns, after one turn each to fill the disk's cache."""
    turns = np.array([[astuple(ours()), astuple(peer())] for _ in range(1 + _REPEATS)])[1:]
    sides = [f"{seconds:.2f} | {peak:,.0f}".replace("nan", "") for seconds, peak in np.median(turns, axis=0)]
    ratios = turns[:, 0, 0] / turns[:, 1, 0]
    ratio = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
    print(f"| {name} | {sides[0]} | {peer_name} | {sides[1]} | {ratio} |", flush=True)


def _compare_analysis(texts: list[str]) -> None:
    # Only now: a child process's peak memory counts from its parent's, and NLTK is large.
    from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer

    sentences = PunktSentenceTokenizer().tokenize
    words = NLTKWordTokenizer().tokenize
    ours = partial(_timed, lambda: analyse(map(Document, texts)))
    theirs = partial(_timed, lambda: [words(sentence) for text in texts for sentence in sentences(text)])
    _compare(f"Cleaning and tokenizing {len(texts):,} essays", ours, "NLTK's tokenizers", theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="a CSV file of real essays")
    parser.add_argument(
        "--peer", required=True, metavar="DIR", help="a checkout of another commit, with its own scorer"
    )
    args = parser.parse_args()
    texts = [document.raw for document in islice(essay_documents([args.essays]), _SCORED)]
    print(f"{described()}\n\n| Work | Seconds | Peak MB | Peer | Seconds | Peak MB | Ratio of times |")
    print("|---" * 7 + "|")
    with TemporaryDirectory() as folder:
        one = Path(folder, "one.csv")
        write_table(one, ["text"], [texts[:1]])
        many = Path(folder, "many.csv")
        write_table(many, ["text"], ([text] for text in texts))
        score = partial(cost, [*NEA_DISCO, "score", one])
        importing = partial(cost, [sys.executable, "-c", "import tensorflow, keras"])
        _compare("`score` on one essay", score, "`import tensorflow, keras`", importing)
        score = partial(cost, [*NEA_DISCO, "score", many])
        peer = partial(cost, [sys.executable, Path(args.peer, "bin/score.py"), many])
        _compare(f"`score` on {len(texts):,} essays", score, Path(args.peer).name, peer)
        for name, *flags in (["tag"], ["score", "--model", "argument"]):
            reading = partial(cost, [*NEA_DISCO, name, many, *flags])
            _compare(f"`{' '.join([name, *flags])}` on the same", reading, "a plain `score`", score)
    _compare_analysis(texts[:_ANALYSED])


if __name__ == "__main__":
    main()
