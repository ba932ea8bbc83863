"""Learners' mistakes, planted in correct sentences. Each word comes with the edit that would mend it."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from nea_disco.proofreading.edits import ARTICLES, AUXILIARIES, KEEP, PREPOSITIONS, REWORD, Action, Edit, edited
from nea_disco.proofreading.lexicon import Form, forms_of, inflected, names
from nea_disco.proofreading.sentence import capitalised, in_case_of, words_of

# The rates are chances for each word that could go wrong in that way, in a sentence of middling quality.
# For each right word: how often another is written for it, and those others. The likelier ones are repeated.
_CONFUSIONS = {
    "the": (0.012, "a a an this their"),
    "a": (0.07, "the the an"),
    "an": (0.2, "a a the"),
    "of": (0.05, "in in for for from to on about at with by"),
    "in": (0.13, "on on on at at of to for into with by from"),
    "to": (0.025, "for for for in at with on of too"),
    "for": (0.14, "to to to of of in on at with by from about"),
    "on": (0.25, "in in in in at at to of for with from about"),
    "with": (0.12, "to by in of for on at from about"),
    "at": (0.25, "in in in on on to for of"),
    "by": (0.15, "with with from on in of for to at"),
    "from": (0.15, "of of in by to for with at on"),
    "about": (0.15, "of on for in with to"),
    "into": (0.2, "in in to on"),
    "as": (0.04, "like how that than"),
    "during": (0.1, "while at on"),
    "among": (0.2, "between in of"),
    "is": (0.09, "are are are are be it has"),
    "are": (0.17, "is is is is is be have"),
    "am": (0.08, "is are"),
    "was": (0.12, "were were were is be been"),
    "were": (0.25, "was was was are"),
    "has": (0.25, "have have have have is"),
    "have": (0.09, "has has has having are had"),
    "had": (0.08, "have has"),
    "does": (0.25, "do"),
    "do": (0.08, "does does doing are did"),
    "did": (0.08, "do does"),
    "doesn't": (0.3, "don't"),
    "don't": (0.1, "doesn't doesn't not no"),
    "didn't": (0.08, "don't"),
    "be": (0.08, "is are being been"),
    "been": (0.12, "be being"),
    "being": (0.2, "be be been"),
    "this": (0.03, "these"),
    "these": (0.25, "this"),
    "that": (0.012, "what what those"),
    "those": (0.15, "that"),
    "other": (0.08, "others another"),
    "others": (0.2, "other"),
    "another": (0.12, "other"),
    "many": (0.08, "much"),
    "much": (0.08, "many"),
    "who": (0.08, "which which what"),
    "which": (0.05, "what who witch"),
    "their": (0.08, "there there there they them they're"),
    "there": (0.08, "their their they it"),
    "they're": (0.25, "there their"),
    "they": (0.015, "the their them there"),
    "them": (0.03, "they then their"),
    "your": (0.06, "you you you're"),
    "you're": (0.3, "your"),
    "its": (0.2, "it's it's it"),
    "it's": (0.25, "its"),
    "than": (0.2, "then then then that"),
    "then": (0.06, "than"),
    "too": (0.3, "to"),
    "where": (0.1, "were"),
    "whether": (0.15, "weather"),
    "lose": (0.25, "loose"),
    "affect": (0.25, "effect"),
    "effect": (0.15, "affect"),
    "live": (0.08, "life leave"),
    "life": (0.05, "live"),
    "know": (0.04, "now no"),
    "think": (0.03, "thing"),
    "thing": (0.04, "think"),
    "things": (0.03, "thinks"),
    "want": (0.02, "what went"),
    "choose": (0.08, "choice chose"),
    "through": (0.08, "threw though trough"),
    "not": (0.02, "no"),
}
_DROPPED = {"the": 0.13, "a": 0.2, "an": 0.2, "to": 0.05, "of": 0.035, "it": 0.07, "is": 0.06, "are": 0.07, "be": 0.07}
_DROPPED |= dict.fromkeys(("in", "for", "on", "with", "at", "about", "from", "by", "as"), 0.035)
_DROPPED |= dict.fromkeys(
    ("they", "you", "we", "there", "was", "were", "have", "has", "do", "who", "that", "and"), 0.02
)
# For each right form: how often each other one is written for it.
_MISFORMED = {
    Form.SINGULAR: {Form.PLURAL: 0.022},
    Form.PLURAL: {Form.SINGULAR: 0.09},
    Form.BASE: {Form.THIRD_PERSON: 0.035, Form.GERUND: 0.03, Form.PAST: 0.025},
    Form.THIRD_PERSON: {Form.BASE: 0.28, Form.GERUND: 0.02},
    Form.PAST: {Form.BASE: 0.07, Form.GERUND: 0.01, Form.PARTICIPLE: 0.02},
    Form.PARTICIPLE: {Form.BASE: 0.14, Form.GERUND: 0.03, Form.PAST: 0.04, Form.THIRD_PERSON: 0.01},
    Form.GERUND: {Form.BASE: 0.13, Form.PAST: 0.015},
}
_MODALS = set(words_of("can could will would should must may might cannot can't won't don't doesn't didn't"))
_SUBJECTS = set(words_of("i you we they he she it who which"))
_BEFORE_VERB = _MODALS | _SUBJECTS | set(words_of("to not also just always never often really even still people"))
_DETERMINERS = set(words_of("the a an my your his her its our their some any many every each no these those"))
_OBJECTS = _DETERMINERS | set(words_of("me you him it us them"))
_BEFORE_NOUN = _DETERMINERS | set(PREPOSITIONS) - {"to"}
_SMALL = (
    _BEFORE_VERB - {"people"} | _BEFORE_NOUN | _OBJECTS | {*AUXILIARIES, *words_of("and or but so if that this there")}
)
_NOUN_FORMS = {Form.SINGULAR, Form.PLURAL}
_VERB_FORMS = _MISFORMED.keys() - _NOUN_FORMS
# Each sentence's rates are multiplied by one of these.
_QUALITIES = (0.3, 0.7, 1.0, 1.5, 2.2)

NAMED_EDITS = (
    *(KEEP, REWORD, Edit(Action.DELETE), Edit(Action.SPLIT)),
    *(Edit(Action.INFLECT, form) for form in _MISFORMED),
    *(Edit(Action.INSERT, word) for word in _DROPPED),
    *(Edit(Action.REPLACE, word) for word in _CONFUSIONS),
)

Labelled = list[tuple[str, Edit]]


class _Slip(NamedTuple):
    """What a learner might write for one word or two, and how often."""

    rate: float
    written: Labelled
    covers: int = 1


def planted(words: Sequence[str], rng: Random) -> Labelled:
    """The first word's capital goes to whichever word comes first afterwards."""
    has_capital = words[0].istitle() and _is_common(words[0].lower())
    words = [words[0].lower() if has_capital else words[0], *words[1:]]
    quality = rng.choice(_QUALITIES)
    labelled: Labelled = []
    place = 0
    while place < len(words):
        slips = _slips(words, place, rng)
        slip = next((slip for slip in slips if rng.random() < quality * slip.rate), _Slip(1, [(words[place], KEEP)]))
        labelled += slip.written
        place += slip.covers
    if has_capital:
        labelled[0] = capitalised(labelled[0][0]), labelled[0][1]
    return labelled


def run_on(first: Labelled, second: Labelled, rng: Random) -> Labelled:
    """Two sentences as one, with a comma or with nothing between them."""
    (opening, edit), *rest = second
    opening = opening.lower() if _is_common(opening.lower()) else opening
    joint = [(",", Edit(Action.SPLIT)), (opening, edit)] if rng.random() < 0.4 else [(opening, Edit(Action.SPLIT))]
    return [*first[:-1], *joint, *rest]


def _is_common(word: str) -> bool:
    return word != "i" and word not in names() and (word in _SMALL or word in _CONFUSIONS or bool(forms_of(word)))


def _slips(words: Sequence[str], place: int, rng: Random) -> Iterator[_Slip]:
    word = words[place]
    before = words[place - 1].lower() if place else ""
    after = words[place + 1] if place + 1 < len(words) else ""
    if word in _CONFUSIONS:
        rate, others = _CONFUSIONS[word]
        yield _Slip(rate, [(rng.choice(others.split()), Edit(Action.REPLACE, word))])
    if word in _DROPPED and after:
        yield _Slip(_DROPPED[word], [(after, Edit(Action.INSERT, word))], covers=2)
    form = _form_in_context(before, word, after)
    if form:
        mend = Edit(Action.INFLECT, form)
        for wrong_form, rate in _MISFORMED[form].items():
            wrong = inflected(word, wrong_form)
            if wrong and edited(wrong, mend) == word:
                yield _Slip(rate, [(wrong, mend)])
    for rate, extras in _extras(before, word, form):
        yield _Slip(rate, [(rng.choice(extras), Edit(Action.DELETE)), (word, KEEP)])
    if word.islower() and after.islower():
        yield _Slip(0.003, [(after, REWORD), (word, REWORD)], covers=2)
    if word.isalpha() and word.lower() not in _SMALL:
        yield _Slip(0.008, [(in_case_of(word, rng.choice(words).lower()), REWORD)])


def _extras(before: str, word: str, form: Form | None) -> Iterator[tuple[float, Sequence[str]]]:
    """The needless words that learners put before this one."""
    is_nominal = form in _NOUN_FORMS or word.istitle() or (Form.ADJECTIVE in forms_of(word) and word not in _SMALL)
    follows_verb = bool(forms_of(before) & _VERB_FORMS) and before not in _SMALL
    if is_nominal and word != "I" and (follows_verb or before in ("", ",", "and", "that", *PREPOSITIONS, *AUXILIARIES)):
        yield 0.07, ("the", "the", "the", "a", "a")
    if form == Form.BASE and before != "to":
        yield (0.04, ("to", "to", "be")) if before in _MODALS else (0.025, ("to", "are", "are", "is"))
    if form in (Form.THIRD_PERSON, Form.PAST):
        yield 0.03, ("is", "was", "it", "are") if form == Form.PAST else ("is", "is", "it")
    if follows_verb and (word in _OBJECTS or is_nominal):
        yield 0.04, ("to", "to", "of", "for", "about", "with", "on", "in", "at")
    if word in ("is", "are", "can", "will") and before not in _SMALL and before.isalpha():
        yield 0.025, ("it",) if word == "is" else ("they",)
    if word.isalpha():
        yield 0.003, (*ARTICLES, *PREPOSITIONS[:6], "that", "is", "it", "of", "be", "more", "so")


def _form_in_context(before: str, word: str, after: str) -> Form | None:
    """Guessed from the word's neighbours, and None when in doubt."""
    forms = set() if word in _SMALL else forms_of(word)
    as_noun, as_verb = forms & _NOUN_FORMS, forms & _VERB_FORMS
    if as_verb & {Form.PAST, Form.PARTICIPLE} and Form.BASE not in as_verb and before not in _DETERMINERS:
        is_past = Form.PAST in as_verb and before not in AUXILIARIES and (before in _SUBJECTS or after in _OBJECTS)
        return Form.PAST if is_past or Form.PARTICIPLE not in as_verb else Form.PARTICIPLE
    if Form.GERUND in as_verb:
        return None if as_noun and before in _DETERMINERS else Form.GERUND
    if Form.ADJECTIVE in forms and before not in _BEFORE_VERB:
        return None
    earlier = set() if before in _SMALL else forms_of(before)
    agrees = {Form.BASE: Form.PLURAL, Form.THIRD_PERSON: Form.SINGULAR}
    follows_subject = any(agrees.get(form) in earlier for form in as_verb) and Form.ADJECTIVE not in earlier
    is_verb = not as_noun or before in _BEFORE_VERB or (before not in _BEFORE_NOUN and after in _OBJECTS)
    is_verb |= Form.ADJECTIVE not in earlier and (
        before.endswith("ly") or (follows_subject and after in ("to", "that"))
    )
    if as_verb and is_verb:
        return next((form for form in agrees if form in as_verb), None)
    is_noun = not as_verb or before in _BEFORE_NOUN or Form.ADJECTIVE in earlier or after in ("of", *AUXILIARIES)
    if as_noun and is_noun:
        return Form.SINGULAR if Form.SINGULAR in as_noun else Form.PLURAL
    return None
