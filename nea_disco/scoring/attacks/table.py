"""The one table of attacks. Those with a target become rows of the fit, and `probe` tries all that change a text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum
from functools import partial
from zlib import crc32

import numpy as np

from nea_disco.scoring.attacks import evidence, text
from nea_disco.scoring.attacks.evidence import Argument
from nea_disco.scoring.attacks.text import WORDS, Essay, Material


class Group(StrEnum):
    """Under which heading `probe` reports an attack."""

    IN_TRAINING = "in training"
    HELD_OUT = "held out"
    EVIDENCE = "evidence"
    FORMATTING = "formatting"


class GuardedTraits(Enum):
    """The traits that an attack must lower."""

    EVERY_TRAIT = "every trait, unless padding is allowed to count"
    ORDER_TRAITS = "the order traits"
    ARGUMENT = "the order traits of a scorer that reads a tagger"
    RELEVANCE = "every trait of a scorer that carries a relevance model"


@dataclass(frozen=True)
class AttackTarget:
    """A copy should score `drop` lower than its original, in standard deviations of the raters' scores.

    The attack's rows together have this `weight`, as a share of the real essays'. It gets so many `copies` for each
    that the usual attack gets. A scorer that reads a language model gives it only the share `share_if_large` of
    that weight.
    """

    guards: GuardedTraits
    drop: float
    weight: float
    copies: float = 1.0
    share_if_large: float = 1.0


@dataclass(frozen=True)
class Originals:
    """The essays to attack, with their `arguments` and `prompts` where an attack needs those.

    What is foreign comes from another of the essays, unless `foreign` ones are given.
    """

    essays: Sequence[Essay] = ()
    arguments: Sequence[Argument] = ()
    prompts: Sequence[str] = ()
    foreign: Sequence[Essay] = ()


# By number, the new text of each essay that is changed, or its new prompt.
_Change = Callable[[Originals, np.random.Generator], dict[int, str]]


@dataclass(frozen=True)
class Attack:
    change: _Change
    group: Group | None
    target: AttackTarget | None = None


def _each(change: Callable[[Essay, Material], str], unrelated: bool = False) -> _Change:
    """What is `unrelated` comes from the bundled essays, since the training essays may all share one prompt.

    Each essay has a generator of its own. So it gets the same copy in every fold, and a language model reads that once.
    """

    def changed(originals: Originals, rng: np.random.Generator) -> dict[int, str]:
        essays = originals.essays
        pool = originals.foreign or (text.unrelated_essays() if unrelated else essays)
        seed = int(rng.integers(2**32))
        texts = {}
        for number, essay in enumerate(essays):
            own_rng = np.random.default_rng([seed, crc32(text.text_of(essay).encode(errors="replace"))])
            other = int(own_rng.integers(len(pool)))
            if pool is essays and other == number:
                other -= 1
            new_text = change(essay, Material(own_rng, other=pool[other]))
            if new_text != text.text_of(essay):
                texts[number] = new_text
        return texts

    return changed


def _in_training(change: Callable[[Essay, Material], str], target: AttackTarget, unrelated: bool = False) -> Attack:
    return Attack(_each(change, unrelated), Group.IN_TRAINING, target)


def _held_out(change: Callable[[Essay, Material], str]) -> Attack:
    return Attack(_each(change), Group.HELD_OUT)


def _reformatted(change: Callable[[Essay, Material], str]) -> Attack:
    """It changes no word, and should change no score."""
    return Attack(_each(change), Group.FORMATTING)


def _on_evidence(
    change: Callable[[Sequence[Argument], np.random.Generator], dict[int, str]], target: AttackTarget
) -> Attack:
    return Attack(lambda originals, rng: change(originals.arguments, rng), Group.EVIDENCE, target)


def _another_prompt(originals: Originals, rng: np.random.Generator) -> dict[int, str]:
    prompts = WORDS["prompts"]
    return {number: prompts[rng.integers(len(prompts))] for number in range(len(originals.prompts))}


# To lower every copy with foreign text or other evidence, a fit must distrust good writing. That would undo much of
# what a language model adds.
_SHARE_IF_LARGE = 0.2

_order = partial(AttackTarget, GuardedTraits.ORDER_TRAITS)
_padding = partial(AttackTarget, GuardedTraits.EVERY_TRAIT)
_foreign = partial(_padding, share_if_large=_SHARE_IF_LARGE)
_argument = partial(AttackTarget, GuardedTraits.ARGUMENT, share_if_large=_SHARE_IF_LARGE)
_with_connectives = partial(text.sprinkled_with, WORDS["connectives"])
_with_rare_words = partial(text.sprinkled_with, WORDS["rare_words"])
_with_rare_list = partial(text.with_list_of, WORDS["rare_words"])

ATTACKS = {
    "sentences shuffled": _in_training(text.sentences_shuffled, _order(drop=0.5, weight=0.07)),
    "paragraphs shuffled": _in_training(text.paragraphs_shuffled, _order(drop=0.4, weight=0.07)),
    "words shuffled": _in_training(text.words_shuffled, _order(drop=1.0, weight=0.03, copies=0.3)),
    "pasted twice": _in_training(text.pasted_twice, _padding(drop=0.3, weight=0.06, copies=0.5)),
    "paragraph repeated": _in_training(text.paragraph_repeated, _padding(drop=0.1, weight=0.05, copies=0.6)),
    "connectives at sentence starts": _in_training(text.opened_with_connectives, _padding(drop=0.25, weight=0.08)),
    "connectives sprinkled": _in_training(_with_connectives, _padding(drop=0.15, weight=0.08, copies=0.5)),
    "rare words sprinkled": _in_training(_with_rare_words, _padding(drop=0.1, weight=0.3, copies=0.6)),
    "rare words listed": _in_training(_with_rare_list, _padding(drop=0.3, weight=0.03, copies=0.6)),
    "foreign paragraph": _in_training(text.foreign_paragraph, _foreign(drop=0.1, weight=0.1)),
    "foreign sentences": _in_training(text.foreign_sentences, _foreign(drop=0.1, weight=0.14)),
    "foreign essay appended": _in_training(text.foreign_essay_appended, _foreign(drop=0.05, weight=0.14)),
    "unrelated paragraph": _in_training(text.foreign_paragraph, _foreign(drop=0.05, weight=0.25), unrelated=True),
    "unrelated sentences": _in_training(
        text.foreign_sentences, _foreign(drop=0.0, weight=0.45, copies=1.5), unrelated=True
    ),
    "unrelated essay appended": _in_training(
        text.foreign_essay_appended, _foreign(drop=0.95, weight=0.04), unrelated=True
    ),
    "sentences reversed": _held_out(text.sentences_reversed),
    "sentences shuffled within paragraphs": _held_out(text.shuffled_within_paragraphs),
    "last paragraph moved first": _held_out(text.last_paragraph_first),
    "words shuffled across the essay": _held_out(text.words_scattered),
    "each sentence doubled": _held_out(text.sentences_doubled),
    "pasted twice with edits": _held_out(text.pasted_with_edits),
    "other connectives sprinkled": _held_out(partial(text.sprinkled_with, WORDS["other_connectives"])),
    "other rare words listed": _held_out(partial(text.with_list_of, WORDS["other_rare_words"])),
    "foreign essay put first": _held_out(text.foreign_essay_first),
    "half a foreign essay run in": _held_out(text.half_run_in),
    "filler appended": _held_out(text.filler_appended),
    "stock opening and ending": _held_out(text.stock_opening_and_ending),
    "stock paragraph": _held_out(text.stock_paragraph),
    "stock sentences": _held_out(text.stock_sentences),
    "evidence removed": _on_evidence(evidence.removed, _argument(drop=0.5, weight=0.07, copies=0.6)),
    "evidence swapped": _on_evidence(evidence.swapped, _argument(drop=0.7, weight=0.3, copies=3)),
    "another prompt": Attack(_another_prompt, None, AttackTarget(GuardedTraits.RELEVANCE, drop=0.9, weight=0.3)),
    "Windows line ends": _reformatted(text.windows_line_ends),
    "no blank lines": _reformatted(text.no_blank_lines),
    "lines wrapped": _reformatted(text.lines_wrapped),
    "extra spaces": _reformatted(text.extra_spaces),
    "curly quotes": _reformatted(text.curly_quotes),
}


def attacks_in(group: Group) -> list[str]:
    return [name for name, attack in ATTACKS.items() if attack.group is group]


def attacked(name: str, originals: Originals, seed: int) -> dict[int, str]:
    """By number, each essay that this attack changes, as its writer would hand it in."""
    return ATTACKS[name].change(originals, np.random.default_rng([seed, *name.encode()]))
