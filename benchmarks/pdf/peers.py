"""Reads PDFs by a library's layout analysis, in that library's environment: `python peers.py LIBRARY FILE...`.

It prints JSON: each file's text, with a paragraph for each block that the library finds, and the processor's seconds.
"""

import json
import sys
import time
from collections.abc import Iterator


def pdftext_blocks(path: str) -> Iterator[str]:
    from pdftext.extraction import dictionary_output

    for page in dictionary_output(path, disable_links=True):
        for block in page["blocks"]:
            yield " ".join("".join(span["text"] for span in line["spans"]) for line in block["lines"])


def pdfminer_blocks(path: str) -> Iterator[str]:
    """This is the layout analysis that pdfplumber offers."""
    from pdfminer.high_level import extract_pages
    from pdfminer.layout import LTTextBox

    for page in extract_pages(path):
        yield from (box.get_text() for box in page if isinstance(box, LTTextBox))


if __name__ == "__main__":
    blocks = {"pdftext": pdftext_blocks, "pdfminer": pdfminer_blocks}[sys.argv[1]]
    start = time.process_time()
    texts = ["\n\n".join(" ".join(block.split()) for block in blocks(path)) for path in sys.argv[2:]]
    json.dump({"texts": texts, "seconds": time.process_time() - start}, sys.stdout)
