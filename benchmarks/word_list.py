"""Make the package's list of English words. symspellpy's lacks some American forms, and pyspellchecker's British ones.

Saved scorers rest on the list, so one from other releases of these needs a block of another name.
"""

import gzip
from importlib.resources import files

from spellchecker import SpellChecker

from nea_disco.text.spelling import WORD_LIST, can_be_checked


def main() -> None:
    lines = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig").splitlines()
    words = {line.split()[0] for line in lines} | set(SpellChecker("en"))
    WORD_LIST.write_bytes(gzip.compress("\n".join(sorted(filter(can_be_checked, words))).encode(), mtime=0))


if __name__ == "__main__":
    main()
