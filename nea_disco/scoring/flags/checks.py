"""The flags that one essay raises by itself, from its text, its prompt and the way that it was handed in."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from nea_disco.features.corpus import Corpus, analyse
from nea_disco.features.overlap import copied_shares, repeats
from nea_disco.model_file.spec import Profile
from nea_disco.scoring.flags.prose import languages_and_prose
from nea_disco.text.document import Document
from nea_disco.text.set_aside import HIDDEN_TEXT

SAFEGUARDING = "safeguarding"
FORMULAIC = "formulaic"
UNKNOWN_PROMPT = "unknown-prompt"
FEWEST_WORDS = 25
_MOST_UNKNOWN = 0.5
_MOST_CAPITALS = 0.4
_MOST_COPIED = 0.6
# The log-odds of being on the prompt below which an essay is flagged.
OFF_TOPIC_BELOW = -1.5
# Beyond the training essays' 90th percentile: in the share of rare words, and as a multiple of the length.
_FAR_RARER = 0.16
_FAR_LONGER = 3


class Flag(NamedTuple):
    name: str
    reason: str


SHORT = Flag("short", f"The essay has fewer than {FEWEST_WORDS} words, which is too few to judge.")
UNKNOWN_WORDS = Flag("unknown-words", "The model does not know most of the essay's words.")
REPEATED = Flag("repeated", "The essay repeats a paragraph, or much of its text.")
ALL_CAPITALS = Flag("all-capitals", "Most of the essay is in capitals, which the model takes for mistakes.")
HIDDEN = Flag("hidden-text", "The file holds text that a reader cannot see. It was left out.")
UNCLEAR_PARAGRAPHS = Flag("unclear-paragraphs", "The line breaks do not show for certain where the paragraphs are.")
OFF_TOPIC = Flag("off-topic", "The essay has little in common with the prompt, or with others that answer it.")
PROMPT_COPY = Flag("prompt-copy", "Most of the essay is copied from the prompt or its source text.")
NOT_PROSE = Flag("not-prose", "The words do not run as sentences do. It may be a list, noise, code or jumbled text.")
NOT_ARGUMENT = Flag("not-argument", "The text reads as a story or a report, so scores for argument do not apply.")
RARE_WORDS = Flag("unusual", "The essay has far more rare or misspelt words than those that the model learned from.")
VERY_LONG = Flag("unusual", "The essay is far longer than those that the model learned from.")


def flag_for_deductions(deductions: Mapping[str, float]) -> Flag:
    """`off-topic`, for an essay whose traits lost so many points for their relevance."""
    return Flag(OFF_TOPIC.name, f"The essay has little in common with the prompt. {described_deductions(deductions)}")


def described_deductions(deductions: Mapping[str, float]) -> str:
    taken = " and ".join(f"{points:.2f} off {trait}" for trait, points in deductions.items())
    return f"The scorer took {taken or 'nothing off this type of score'} for relevance."


def flag_for_no_scale(column: str | None, group: str) -> Flag:
    return Flag(UNKNOWN_PROMPT, f'The scorer has no scale for {column} "{group[:40]}", and so gives no score.')


def flag_for_no_text(document: Document) -> Flag:
    return Flag("unreadable", document.fault) if document.fault else Flag("empty", "The essay has no text.")


def flags_of_text(corpus: Corpus, documents: Sequence[Document]) -> list[list[Flag]]:
    """For each essay, those that need neither a model nor a prompt."""
    languages, is_prose = languages_and_prose(corpus, documents)
    found = _raised(
        {
            SHORT: corpus.without_marks.lengths < FEWEST_WORDS,
            REPEATED: repeats(corpus).flagged,
            ALL_CAPITALS: _in_capitals(corpus),
            NOT_PROSE: ~is_prose,
        }
    )
    for flags, language, document in zip(found, languages, documents, strict=True):
        if language:
            reason = f'The essay is not in English. It seems to be in the language whose code is "{language}".'
            flags.append(Flag("not-english", reason))
        flags += flags_of_form(document)
    return found


def flags_of_measures(measures: Mapping[str, np.ndarray], profile: Profile) -> list[list[Flag]]:
    """For each essay, from its `essay_measures`. Only a scorer has a `profile`, and early ones none of rare words."""
    unknown = measures["unknown"] > _MOST_UNKNOWN
    checks = {UNKNOWN_WORDS: unknown}
    if profile:
        is_rarer = measures["rare"] > profile.get("rare", profile["unknown"])[1] + _FAR_RARER
        checks[RARE_WORDS] = is_rarer & ~unknown & (measures["words"] >= FEWEST_WORDS)
        checks[VERY_LONG] = (measures["words"] > _FAR_LONGER * profile["words"][1]) & ~checks[RARE_WORDS]
    return _raised(checks)


def flags_of_prompts(corpus: Corpus, given: Sequence[str], log_odds: np.ndarray) -> list[list[Flag]]:
    """For each essay, from the text that its writer was `given`, and the log-odds that it is on its prompt."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(given))}
    sources = np.array([numbers[text] for text in given])
    copied = np.zeros(len(corpus))
    if any(numbers):
        copied = copied_shares(corpus, analyse(map(Document, numbers)), sources)
    return _raised({OFF_TOPIC: log_odds < OFF_TOPIC_BELOW, PROMPT_COPY: copied > _MOST_COPIED})


def flags_of_form(document: Document) -> list[Flag]:
    """From the way that it was handed in."""
    has_hidden_text = any(markup.part == HIDDEN_TEXT for markup in document.markup)
    raised = {HIDDEN: has_hidden_text, UNCLEAR_PARAGRAPHS: document.has_unclear_paragraphs}
    return [flag for flag, is_raised in raised.items() if is_raised]


def in_order(flags: Iterable[Flag]) -> list[Flag]:
    """A disclosure comes first."""
    return sorted(flags, key=lambda flag: flag.name != SAFEGUARDING)


def _raised(checks: Mapping[Flag, np.ndarray]) -> list[list[Flag]]:
    return [list(compress(checks, raised)) for raised in zip(*checks.values(), strict=True)]


def _in_capitals(corpus: Corpus) -> np.ndarray:
    """Neither "I" nor a placeholder such as ASAP's @CAPS1 counts."""
    essays = corpus.without_marks
    is_upper = np.array([len(word) > 1 and word.isupper() and word[0] != "@" for word in corpus.words], bool)
    return essays.shares(is_upper[essays.values]) > _MOST_CAPITALS
