"""Changes to a trained vocabulary, so that neither British spelling nor a person's name moves a score."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nea_disco.model_file.contents import ModelFile
from nea_disco.text.spelling import is_misspelt
from nea_disco.text.tokenizer import UNKNOWN

# From American to British. A rule counts only where the word list has what it gives.
_RULES = (
    (r"(?<=\w\w)or(?=(s|ed|ing|ite|ites|able|ably|ful|less|hood|hoods|al|er|ers)?$)", "our"),
    (r"(?<=\w\w[iy])z(?=e|ing|a)", "s"),
    (r"(?<=[tb])er(?=s?$)", "re"),
    (r"(?<=[tb])ered$", "red"),
    (r"(?<=[eao])l(?=ed$|ing$|[eo]rs?$|ous$)", "ll"),
    (r"(?<=[fc]en)se(?=s?$)", "ce"),
    (r"(?<=practi)c(?=ed|es|ing)", "s"),
    (r"(?<=\w[aio])ll(?=ment$|ful$)|(?<=fulfi)ll$|(?<=enro)ll$", "l"),
    (r"(?<=program)(?=s?$)", "me"),
)
_IRREGULAR = {"gray": "grey", "math": "maths", "mom": "mum", "moms": "mums"}
# The rules would give another word for these.
_NO_VARIANTS = {"outer", "scoring"}
# Those of the shipped vocabulary that are no other word. It has many more men's than women's, and mostly English ones.
_GIVEN_NAMES = (
    "Abraham Albert Andrew Antanas Arturo Barack Bob Carlos Charles David Doug Edgar Elisabeth Elizabeth Enrique "
    "George Heidrun James Jim Jimmy John Jordan Kobe Leonardo Luke Martin Michael Micheal Mimi Mitt Nick Nicu Paul "
    "Ralph Richard Robert Sally Scott Sebastian Sergey Steve Thomas Werner Winston"
)


def _variants(word: str) -> Iterator[str]:
    if word in _IRREGULAR:
        yield _IRREGULAR[word]
    elif word.isascii() and word.isalpha() and not is_misspelt(word) and word not in _NO_VARIANTS:
        changed = (re.sub(pattern, ending, word) for pattern, ending in _RULES)
        yield from (variant for variant in changed if variant != word and not is_misspelt(variant))


def british_words(vocabulary: tuple[str, ...]) -> dict[str, int]:
    """Each that the vocabulary lacks, with the id of its American form."""
    found = {}
    for number, word in enumerate(vocabulary):
        for variant in _variants(word.lower()):
            found[variant.upper() if word.isupper() else word[0] + variant[1:]] = number
    known = set(vocabulary)
    return {word: number for word, number in found.items() if word not in known}


def with_british_words(model: ModelFile) -> ModelFile:
    """Each gets the vector of its American form. As an unknown word, it would be taken for a slip."""
    added = british_words(model.tokenizer.vocabulary)
    vectors = np.vstack([model.word_vectors, model.word_vectors[list(added.values())]])
    tokenizer = replace(model.tokenizer, vocabulary=(*model.tokenizer.vocabulary, *added))
    return replace(model, tokenizer=tokenizer, encoder=model.encoder | {"embedding": [vectors]})


def without_given_names(model: ModelFile) -> ModelFile:
    """Each is read as an unknown word, as all other names are."""
    vectors = model.word_vectors.copy()
    vectors[model.tokenizer.ids(_GIVEN_NAMES.split())] = vectors[UNKNOWN]
    return replace(model, encoder=model.encoder | {"embedding": [vectors]})
