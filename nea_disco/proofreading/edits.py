"""The edits that the grammar head can name, one a word, as in GECToR (Omelianchuk et al. 2020)."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from nea_disco.proofreading.lexicon import Form, inflected, names, word_frequencies
from nea_disco.proofreading.mistake import Kind
from nea_disco.proofreading.sentence import Correction, capitalised, in_case_of, spaced


class Action(StrEnum):
    KEEP = "keep"
    # The word is wrong in a way that no other action names.
    REWORD = "reword"
    DELETE = "delete"
    INSERT = "insert"
    REPLACE = "replace"
    INFLECT = "inflect"
    # The word should begin a sentence, or is a comma that should end one.
    SPLIT = "split"


class Edit(NamedTuple):
    """`argument` is the word to insert before this one or to put in its place, or the form that it should take."""

    action: Action
    argument: str = ""


KEEP = Edit(Action.KEEP)
REWORD = Edit(Action.REWORD)
ARTICLES = ("the", "a", "an")
PREPOSITIONS = ("of", "in", "to", "for", "on", "with", "at", "by", "from", "about", "into", "as", "during", "among")
# The forms in each differ only in the subject that they go with.
AGREEING = (("is", "are", "am"), ("was", "were"), ("has", "have"), ("does", "do"), ("doesn't", "don't"))
AUXILIARIES = (*(verb for verbs in AGREEING for verb in verbs), "be", "been", "being", "had", "did", "didn't")
_NUMBERED = ("this", "these", "that", "those", "other", "others", "another", "much", "many")
_PRESENT = {Form.BASE, Form.THIRD_PERSON}


def edited(word: str, edit: Edit) -> str | None:
    """What stands in the word's place after a replacement or an inflection, if that changes it."""
    new = inflected(word.lower(), Form(edit.argument)) if edit.action == Action.INFLECT else edit.argument
    return in_case_of(word, new) if new and new != word.lower() else None


def correction_of(words: Sequence[str], place: int, edit: Edit) -> Correction | None:
    """None if the edit cannot be made at this place, or would change a name."""
    word = words[place]
    following = words[place + 1] if place + 1 < len(words) else ""
    may_change = word.islower() or (place == 0 and word.istitle() and word.lower() not in names())
    match edit.action:
        case Action.INSERT:
            pair = [capitalised(edit.argument), _uncapitalised(word)] if place == 0 else [edit.argument, word]
            return Correction(place, place + 1, _kind_of_gap(edit.argument), "".join(spaced(pair)))
        case Action.DELETE if may_change:
            return Correction(place, place + 1, Kind.EXTRA_WORD, "")
        case Action.SPLIT if word == "," and following:
            return Correction(place, place + 2, Kind.RUN_ON, f". {capitalised(following)}")
        case Action.SPLIT if place and words[place - 1].isalnum():
            return Correction(place - 1, place + 1, Kind.RUN_ON, f"{words[place - 1]}. {capitalised(word)}")
        case Action.REPLACE if {word.lower(), edit.argument} == {"a", "an"}:
            # A rule knows this better.
            return None
        case Action.REPLACE | Action.INFLECT if may_change and (new := edited(word, edit)):
            return Correction(place, place + 1, _kind_of_change(word.lower(), edit), new)
    return None


def _uncapitalised(word: str) -> str:
    """A word that is in no list may be a name."""
    is_name = word == "I" or word.lower() in names() or word.lower() not in word_frequencies()
    return word.lower() if word.istitle() and not is_name else word


def _kind_of_gap(word: str) -> Kind:
    if word in ARTICLES:
        return Kind.ARTICLE
    # "To" goes with a verb as often as with a noun.
    return Kind.PREPOSITION if word in PREPOSITIONS and word != "to" else Kind.MISSING_WORD


def _kind_of_change(word: str, edit: Edit) -> Kind:
    new = edit.argument
    if edit.action == Action.INFLECT:
        if new in (Form.SINGULAR, Form.PLURAL):
            return Kind.PLURAL
        is_present = any(inflected(word, form) == word for form in _PRESENT)
        return Kind.AGREEMENT if is_present and new in _PRESENT else Kind.VERB_FORM
    if any(word in verbs and new in verbs for verbs in AGREEING):
        return Kind.AGREEMENT
    if word.replace("'", "") == new.replace("'", ""):
        return Kind.APOSTROPHE
    groups = {Kind.ARTICLE: ARTICLES, Kind.PREPOSITION: PREPOSITIONS, Kind.VERB_FORM: AUXILIARIES}
    groups[Kind.PLURAL] = _NUMBERED
    return next((kind for kind, group in groups.items() if word in group and new in group), Kind.CONFUSED_WORD)
