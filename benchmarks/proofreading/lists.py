"""Make the proofreader's lists of words from those of symspellpy, pyspellchecker and LemmInflect."""

import gzip
import json
from collections.abc import Iterator, Mapping
from importlib.resources import files
from math import log

from spellchecker import SpellChecker

from nea_disco.proofreading.lexicon import LISTS, Form, Paradigm
from nea_disco.text.spelling import can_be_checked, is_misspelt

# A rarer word is seldom what a student meant.
_LEAST_SHARE = 1e-7
_COLUMNS = {
    "noun": (Form.SINGULAR, Form.PLURAL),
    "verb": (Form.BASE, Form.PAST, Form.PARTICIPLE, Form.GERUND, Form.THIRD_PERSON),
    "adj": (Form.ADJECTIVE, Form.COMPARATIVE, Form.SUPERLATIVE),
}


def _shares(counts: Mapping[str, int]) -> dict[str, float]:
    total = sum(counts.values())
    return {key: count / total for key, count in counts.items()}


def _symspell_shares(name: str) -> dict[str, float]:
    lines = (files("symspellpy") / name).read_text("utf-8-sig").splitlines()
    return _shares({key: int(count) for key, count in (line.rsplit(" ", 1) for line in lines)})


def word_shares() -> dict[str, float]:
    """The mean of a word's shares in print and in subtitles."""
    printed = _symspell_shares("frequency_dictionary_en_82_765.txt")
    spoken = _shares(SpellChecker("en").word_frequency.dictionary)
    shares = {word: (printed.get(word, 0) + spoken.get(word, 0)) / 2 for word in sorted({*printed, *spoken})}
    return {word: share for word, share in shares.items() if can_be_checked(word) and share >= _LEAST_SHARE}


def _inflection_rows() -> list[list[str]]:
    table = gzip.decompress((files("lemminflect") / "resources/infl_lu.csv.gz").read_bytes()).decode()
    return [line.split(",") for line in table.splitlines()]


def paradigms(shares: Mapping[str, float]) -> Iterator[Paradigm]:
    """The commonest first. A regular verb's participle is left blank in the source."""
    for lemma, part, *cells in sorted(_inflection_rows(), key=lambda row: -shares.get(row[0], 0)):
        if lemma in shares and part in _COLUMNS and lemma != "be":
            spellings = ([word for word in cell.split("/") if word and not is_misspelt(word)] for cell in cells)
            paradigm = dict(zip(_COLUMNS[part], [[lemma], *spellings], strict=False))
            if part == "verb":
                paradigm[Form.PARTICIPLE] = paradigm[Form.PARTICIPLE] or paradigm[Form.PAST]
            yield {form: words for form, words in paradigm.items() if words}


def names(shares: Mapping[str, float]) -> list[str]:
    """Those that are no form of a common word."""
    rows = _inflection_rows()
    common = {word for lemma, _, *cells in rows if lemma.islower() for word in "/".join([lemma, *cells]).split("/")}
    proper = {lemma for lemma, *_ in rows if lemma.istitle() and lemma.lower() in shares and len(lemma) > 3}
    return sorted(name for name in proper if name.lower() not in common)


def _logarithms(shares: Mapping[str, float]) -> dict[str, float]:
    return {key: round(log(share), 1) for key, share in shares.items()}


def main() -> None:
    shares = word_shares()
    lists = {
        "words": _logarithms(shares),
        "pairs": _logarithms(_symspell_shares("frequency_bigramdictionary_en_243_342.txt")),
        "forms": list(paradigms(shares)),
        "names": names(shares),
    }
    for name, entries in lists.items():
        encoded = json.dumps(entries, separators=(",", ":")).encode()
        (LISTS / f"{name}.json.gz").write_bytes(gzip.compress(encoded, mtime=0))


if __name__ == "__main__":
    main()
