"""The wait for one essay's score, beside loading TensorFlow; and the text analysis, beside NLTK's tokenizers."""

import argparse
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer

from benchmarks.commands import NEA_DISCO, cost
from benchmarks.hardware import described
from nea_disco.data.corpus import analyse
from nea_disco.io.essays import essay_texts
from nea_disco.io.writing import write_table
from nea_disco.text.cleaning import clean

_ESSAYS, _REPEATS = 2000, 5


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _compare(name: str, ours: Callable[[], object], peer_name: str, peer: Callable[[], object]) -> None:
    seconds = np.array([[_seconds(ours), _seconds(peer)] for _ in range(_REPEATS)])
    own, theirs = np.median(seconds, axis=0)
    print(f"| {name} | {own:.1f} | {peer_name} | {theirs:.1f} | {np.median(seconds[:, 0] / seconds[:, 1]):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="a CSV file of real essays")
    parser.add_argument("--model", required=True, help="a scorer.h5 that needs no prompts")
    args = parser.parse_args()
    texts = list(islice(essay_texts([args.essays]), _ESSAYS))
    print(f"{described()}\n\n| Work | Seconds | Peer | Seconds | Ratio |\n|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        write_table(Path(folder, "one.csv"), ["text"], [texts[:1]])
        _compare(
            "`score` on one essay, from command to exit",
            lambda: cost([*NEA_DISCO, "score", Path(folder, "one.csv"), "--model", args.model]),
            "`import tensorflow, keras`",
            lambda: cost([sys.executable, "-c", "import tensorflow, keras"]),
        )
    sentences, words = PunktSentenceTokenizer().tokenize, NLTKWordTokenizer().tokenize
    _compare(
        f"Cleaning {len(texts):,} essays and finding their sentences and tokens",
        lambda: analyse(map(clean, texts)),
        "NLTK's tokenizers",
        lambda: [words(sentence) for text in texts for sentence in sentences(text)],
    )


if __name__ == "__main__":
    main()
