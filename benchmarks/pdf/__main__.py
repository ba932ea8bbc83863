"""Counts the printed essays that each reader gets back: `python -m benchmarks.pdf ESSAYS.csv FOLDER`.

The PDFs are kept in the folder, and are printed only if they are not there. To compare a library, install it in an
environment of its own and name that Python: `--peer pdftext=PYTHON` or `--peer pdfminer=PYTHON`.
"""

import argparse
import json
import logging
import subprocess
import time
from pathlib import Path

import pandas as pd

from benchmarks import hardware
from benchmarks.pdf.printing import LAYOUTS, print_all
from nea_disco.io.cells import document_of
from nea_disco.io.documents.rich_text import Extracted
from nea_disco.io.essays import read_essays
from nea_disco.text.cleaning import PARAGRAPH_BREAK, clean
from nea_disco.text.document import Document


def printed(texts: list[str], folder: Path) -> pd.DataFrame:
    """A row for each PDF, with its `layout`, its `path`, and the text that is `wanted` from it."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number, (name, layout) in enumerate(LAYOUTS.items()):
        paths = [folder / f"{number:02}-{essay:03}.pdf" for essay in range(len(texts))]
        essays = dict(zip(paths, texts, strict=True))
        missing = {path: (text.split(PARAGRAPH_BREAK), layout) for path, text in essays.items() if not path.exists()}
        if missing:
            print_all(missing)
        rows += [(name, path, as_document(text).text) for path, text in essays.items()]
    return pd.DataFrame(rows, columns=["layout", "path", "wanted"])


def as_document(text: str) -> Document:
    """What becomes of a text that a reader gives, once the rules for every format have run on it."""
    return document_of(Extracted.of([(text, "")]))


def read_by_us(paths: list[Path]) -> tuple[list[Document], float]:
    start = time.process_time()
    documents = [read_essays(path).documents[0] for path in paths]
    return documents, time.process_time() - start


def read_by_peer(peer: str, paths: list[Path]) -> tuple[list[Document], float]:
    library, python = peer.split("=", 1)
    command = [python, str(Path(__file__).with_name("peers.py")), library, *map(str, paths)]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return [as_document(text) for text in found["texts"]], found["seconds"]


def counts(files: pd.DataFrame, documents: list[Document]) -> pd.DataFrame:
    """An essay whose text is the same gets the same scores."""
    pairs = list(zip(documents, files["wanted"], strict=True))
    outcomes = {
        "same text": [document.text == wanted for document, wanted in pairs],
        "same words": [document.text.split() == wanted.split() for document, wanted in pairs],
        "flagged": [document.has_unclear_paragraphs for document in documents],
        "wrong, no flag": [
            document.text != wanted and not document.has_unclear_paragraphs for document, wanted in pairs
        ],
    }
    table = pd.DataFrame(outcomes).groupby(files["layout"], sort=False).sum()
    table.loc["All"] = table.sum()
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=20, help="how many essays to draw")
    parser.add_argument("--peer", action="append", default=[], metavar="LIBRARY=PYTHON")
    options = parser.parse_args()
    # Most files would bring a warning of what is set aside.
    logging.disable(logging.WARNING)
    drawn = pd.Series(read_essays(options.essays).texts).sample(options.count, random_state=0)
    files = printed([clean(text) for text in drawn], options.folder)
    paths = list(files["path"])
    readers = {"nea-disco": read_by_us(paths)} | {peer: read_by_peer(peer, paths) for peer in options.peer}
    print(hardware.described())
    for name, (documents, seconds) in readers.items():
        print(f"\n{name.partition('=')[0]}: {1000 * seconds / len(paths):.0f} ms a file")
        print(counts(files, documents).to_string())


if __name__ == "__main__":
    main()
