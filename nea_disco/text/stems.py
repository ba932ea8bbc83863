"""Word stems by Porter's (1980) algorithm, in NLTK's variant. The tests hold it to NLTK's own.

Saved scorers rest on these stems, and importing NLTK would load SciPy and scikit-learn, which scoring does without.
"""

from functools import lru_cache


def _rules(text: str) -> dict[str, str]:
    return {old: new for old, _, new in (rule.partition(">") for rule in text.split())}


_IRREGULAR = _rules(
    """sky>sky skies>sky dying>die lying>lie tying>tie news>news inning>inning innings>inning outing>outing
    outings>outing canning>canning cannings>canning howe>howe proceed>proceed exceed>exceed succeed>succeed"""
)
_PLURALS = _rules("sses>ss ies>i ss>ss s")
_DOUBLE_SUFFIXES = _rules(
    """ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e ousli>ous ization>ize
    ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble fulli>ful"""
)
_SUFFIXES = _rules("icate>ic ative alize>al iciti>ic ical>ic ful ness")
_LAST_SUFFIXES = _rules("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize")


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """Of a word in lower case."""
    if word in _IRREGULAR or len(word) <= 2:
        return _IRREGULAR.get(word, word)
    word = word[:-1] if len(word) == 4 and word.endswith(("ies", "ied")) else _uninflected(_replaced(word, _PLURALS, 0))
    if len(word) > 2 and word.endswith("y") and _shape(word[:-1]).endswith("c"):
        word = word[:-1] + "i"
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    word = word[:-1] if word.endswith("logi") and _measure(word[:-3]) else _replaced(word, _DOUBLE_SUFFIXES, 1)
    word = _replaced(word, _SUFFIXES, 1)
    word = _replaced(word, {"ion": ""} if word.endswith(("sion", "tion")) else _LAST_SUFFIXES, 2)
    if word.endswith("e") and _measure(word[:-1]) > _ends_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word[:-1]) > 1 else word


def _uninflected(word: str) -> str:
    if word.endswith("ied"):
        return word[: -1 if len(word) == 4 else -2]
    if word.endswith("eed"):
        return _replaced(word, {"eed": "ee"}, 1)
    base = _replaced(word, {"ed": "", "ing": ""}, 0)
    if base == word or "v" not in _shape(base):
        return word
    if base[-2:] == base[-1] * 2 and _shape(base).endswith("c"):
        return base if base[-1] in "lsz" else base[:-1]
    return base + ("e" if base.endswith(("at", "bl", "iz")) or (_measure(base) == 1 and _ends_short(base)) else "")


def _replaced(word: str, rules: dict[str, str], least_measure: int) -> str:
    """By the first rule whose suffix fits, if enough of the word is left."""
    suffix = next(filter(word.endswith, rules), "")
    base = word.removesuffix(suffix)
    return base + rules[suffix] if suffix and _measure(base) >= least_measure else word


def _shape(word: str) -> str:
    """A "c" for each consonant and a "v" for each vowel. A y is a vowel after a consonant."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _ends_short(word: str) -> bool:
    return _shape(word) == "vc" or (_shape(word).endswith("cvc") and word[-1] not in "wxy")
