"""Time and peak memory of the default commands, on a corpus and on one ten times its size."""

import argparse
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import NEA_DISCO, cost
from benchmarks.hardware import described
from nea_disco.io.essays import essay_documents
from nea_disco.io.output.writing import write_table

_LONG_ESSAY_WORDS = 20_000
# With the name of what each writes.
_COMMANDS = {
    "pretrain --epochs 1": "run",
    "score": "scores.csv",
    "score --model argument": "arguments.csv",
    "encode": "vectors.npy",
}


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="a CSV file of real essays")
    parser.add_argument("--size", type=int, default=15_000, help="of the smaller corpus (default: %(default)s)")
    parser.add_argument("--commands", nargs="+", choices=_COMMANDS, default=_COMMANDS, help="only these")
    args = parser.parse_args()
    sizes = args.size, 10 * args.size
    print(f"{described()}; {sizes[0]:,} essays, and then {sizes[1]:,}.\n")
    print("| Command | Seconds | At ten times | Ratio | Peak MB | At ten times |\n|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        corpora = [Path(folder, f"{size}.csv") for size in sizes]
        for size, corpus in zip(sizes, corpora, strict=True):
            write_table(corpus, ["text"], ([text] for text in islice(essays(args.essays), size)))
        for command in args.commands:
            small, large = (
                cost([*NEA_DISCO, *command.split(), corpus, "--out", f"{corpus}-{_COMMANDS[command]}"])
                for corpus in corpora
            )
            times = f"{small.seconds:,.0f} | {large.seconds:,.0f} | {large.seconds / small.seconds:.1f}"
            print(f"| `{command}` | {times} | {small.peak_megabytes:,.0f} | {large.peak_megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
