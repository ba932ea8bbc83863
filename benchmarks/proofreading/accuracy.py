"""How often the proofreader's marks and suggestions are right, and how often it marks edited prose."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.commands import parser_for_corpora
from benchmarks.proofreading.corpora import Corrected, edited_prose, jfleg, realec
from nea_disco.inference import load_mistake_finder
from nea_disco.proofreading.finder import MistakeFinder
from nea_disco.proofreading.mistake import Kind, Mistake
from nea_disco.proofreading.sentence import words_of
from nea_disco.text.document import Document


def _document(tokens: Sequence[str]) -> Document:
    return Document(" ".join(tokens))


def covered(tokens: Sequence[str], mistake: Mistake) -> range:
    """The places of the tokens that a mark touches, in a text of those tokens with a space between them."""
    text = " ".join(tokens)
    return range(text.count(" ", 0, mistake.start), text.count(" ", 0, mistake.end) + 1)


def realec_words(finder: MistakeFinder, corpora: Path) -> pd.DataFrame:
    """A row a token: its sentence's number, whether people marked it, and our mark's kind and number."""
    sentences = realec(corpora)
    found = finder.find([_document([token for token, _ in sentence]) for sentence in sentences])
    rows = []
    for number, (sentence, mistakes) in enumerate(zip(sentences, found, strict=True)):
        tokens = [token for token, _ in sentence]
        marks = {place: (one.kind, one.start) for one in mistakes for place in covered(tokens, one)}
        rows += [(number, is_wrong, *marks.get(place, (None, None))) for place, (_, is_wrong) in enumerate(sentence)]
    return pd.DataFrame(rows, columns=["sentence", "is_wrong", "kind", "start"])


def detection(words: pd.DataFrame) -> dict[str, float]:
    is_marked = words["kind"].notna()
    precision, recall, f_half, _ = precision_recall_fscore_support(
        words["is_wrong"], is_marked, beta=0.5, average="binary"
    )
    marks = words[is_marked].drop_duplicates(["sentence", "start"])
    return {
        "precision": precision,
        "recall": recall,
        "F0.5": f_half,
        "not spelling": np.mean(marks["kind"] != Kind.SPELLING),
    }


def judged(sentence: Corrected, mistake: Mistake) -> tuple[bool, bool]:
    """Whether any of the people changed the marked words, and whether any made the suggested change.

    A suggestion counts if it brings the sentence nearer to a correction by as many edits of words as it makes.
    """
    text = " ".join(sentence.words)
    mended = words_of(text[: mistake.start] + mistake.suggestion + " " + text[mistake.end :])
    places = set(covered(sentence.words, mistake))
    is_right = any(places & set(_changed(sentence.words, correction)) for correction in sentence.corrections)
    edits = Levenshtein.distance(sentence.words, mended)
    gains = (
        Levenshtein.distance(sentence.words, one) - Levenshtein.distance(mended, one) for one in sentence.corrections
    )
    return is_right, edits in gains


def _changed(words: Sequence[str], correction: Sequence[str]) -> Iterator[int]:
    """A gap counts on the next word."""
    for operation, start, end, _, _ in SequenceMatcher(None, words, correction, autojunk=False).get_opcodes():
        if operation != "equal":
            yield from range(start, max(end, start + 1))


def jfleg_marks(finder: MistakeFinder, corpora: Path, split: str) -> pd.DataFrame:
    """A row a mark."""
    sentences = jfleg(corpora, split)
    found = finder.find([_document(sentence.words) for sentence in sentences])
    rows = [
        (
            one.kind,
            one.text,
            one.suggestion,
            bool(one.suggestion) or one.kind == Kind.EXTRA_WORD,
            *judged(sentence, one),
        )
        for sentence, mistakes in zip(sentences, found, strict=True)
        for one in mistakes
    ]
    return pd.DataFrame(rows, columns=["kind", "text", "suggestion", "has_suggestion", "is_right", "is_theirs"])


def suggestions(marks: pd.DataFrame) -> dict[str, float]:
    right = marks[marks["is_right"] & marks["has_suggestion"]]
    shares = {
        "right": marks["is_right"],
        "with a suggestion": marks["has_suggestion"],
        "is people's": right["is_theirs"],
    }
    return {"marks": len(marks)} | {name: column.mean() for name, column in shares.items()}


def marks_per_thousand_words(finder: MistakeFinder, texts: Sequence[str]) -> float:
    marks = sum(map(len, finder.find(list(map(Document, texts)))))
    return 1000 * marks / sum(len(text.split()) for text in texts)


def _show(title: str, rows: dict[str, dict[str, float]]) -> None:
    print(f"\n{title}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)


def main() -> None:
    parser = parser_for_corpora(__doc__)
    parser.add_argument("--model", help="as for nea-disco proofread")
    args = parser.parse_args()
    finder = load_mistake_finder(args.model)

    words = realec_words(finder, args.corpora)
    halves = {
        "all": words,
        "even sentences": words[words["sentence"] % 2 == 0],
        "odd": words[words["sentence"] % 2 == 1],
    }
    _show("REALEC, by word", {name: detection(half) for name, half in halves.items()})
    by_kind = words.groupby("kind")["is_wrong"]
    _show("REALEC, by kind", {str(kind): {"words": len(own), "precision": own.mean()} for kind, own in by_kind})

    marks = jfleg_marks(finder, args.corpora, "test")
    groups = [("all", marks), ("not spelling", marks[marks["kind"] != Kind.SPELLING]), *marks.groupby("kind")]
    _show("JFLEG's test sentences", {str(name): suggestions(own) for name, own in groups})

    prose = edited_prose(args.corpora).items()
    _show(
        "Edited prose", {name: {"marks in 1,000 words": marks_per_thousand_words(finder, own)} for name, own in prose}
    )


if __name__ == "__main__":
    main()
