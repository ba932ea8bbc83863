"""Paragraph functions: Introduction, Body, Rebuttal or Conclusion, after Persing, Davis and Ng (2010).

Sentences get a label by keywords and position, and then vote. docs/method.md gives the rules and where ours differ.
"""

import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from nea_disco.text.indicators import Indicators, built_in_indicators
from nea_disco.text.stems import stem

FUNCTION_NAMES = {"I": "Introduction", "B": "Body", "R": "Rebuttal", "C": "Conclusion"}
PARAGRAPH_FUNCTIONS = "IBCR"

Sentence = Sequence[str]

_TRANSITION_SENSES = ("addition", "sequence", "contrast", "example", "restatement")
_PROMPT_POINTS = 2.5
_EDGE = 3


@dataclass(frozen=True)
class ParagraphFunctionRules:
    """The word lists and weights, as plain data. A scorer stores its own, so later edits here leave it as it was."""

    keywords: dict[str, list[str]]
    votes: dict[str, str]
    transitions: list[str]
    stop_words: list[str]
    position_votes: float = 2.5

    def functions(self, paragraphs: Sequence[Sequence[Sentence]], prompt: Sentence = ()) -> str:
        """One letter a paragraph."""
        topic = frozenset(self._content([token.lower() for token in prompt]))
        places = ["I", *["BR"] * (len(paragraphs) - 2), "C"]
        return "".join(map(self._function, (self.sentence_labels(part, topic) for part in paragraphs), places))

    def sentence_labels(self, paragraph: Sequence[Sentence], topic: frozenset[str] = frozenset()) -> list[str | None]:
        """Each sentence's label, or None where its words give no label a whole point. `topic` holds stems."""
        labels: list[str | None] = []
        for number, sentence in enumerate(paragraph):
            tokens = [token.lower() for token in sentence]
            present = set(tokens)
            points: dict[str, float] = {label: len(present & set(words)) for label, words in self.keywords.items()}
            points["transition"] += len({phrase for _, phrase in self._transitions.find(tokens)})
            if topic and (content := self._content(tokens)):
                points["prompt"] += _PROMPT_POINTS * sum(word in topic for word in content) / len(content)
            worded = {label for label, value in points.items() if value >= 1}
            points["thesis"] += number == 0
            points["prompt"] += number == 0
            points["conclusion"] += number == len(paragraph) - 1
            labels.append(max((label for label in points if label in worded), key=points.__getitem__, default=None))
        return labels

    def _function(self, labels: Sequence[str | None], place: str) -> str:
        votes: Counter[str] = Counter()
        for number, label in enumerate(labels):
            if label == "main idea" and (number < _EDGE or number >= len(labels) - _EDGE):
                label = "early main idea" if number < _EDGE else "late main idea"
            votes.update(self.votes[label] if label else "")
        totals = {letter: votes[letter] + self.position_votes * (letter in place) for letter in PARAGRAPH_FUNCTIONS}
        winner = max(PARAGRAPH_FUNCTIONS, key=totals.__getitem__)
        return "R" if winner == "B" and totals["R"] == totals["B"] and "rebuttal" in labels else winner

    def _content(self, tokens: Sentence) -> list[str]:
        return [stem(token) for token in tokens if token.isalpha() and token not in self._stop_words]

    @cached_property
    def _transitions(self) -> Indicators:
        return Indicators({tuple(phrase.split()): "transition" for phrase in self.transitions})

    @cached_property
    def _stop_words(self) -> frozenset[str]:
        return frozenset(self.stop_words)


def default_rules() -> ParagraphFunctionRules:
    lists = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    # A phrase that holds a keyword, such as "however", counts for that keyword's label alone.
    keywords = set(chain(*lists["keywords"].values()))
    senses = built_in_indicators().senses
    phrases = (phrase for phrase in senses if senses[phrase] in _TRANSITION_SENSES and keywords.isdisjoint(phrase))
    return ParagraphFunctionRules(transitions=list(map(" ".join, phrases)), **lists)
