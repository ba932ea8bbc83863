"""Sentence boundaries that rely on neither a capital nor a space after the full stop, since learners omit both."""

import re
from collections.abc import Iterator

_CANDIDATE = re.compile(
    r"""
    \b(?:(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr)|(?i:mrs?|dr|vs|cf|approx)|[A-HJ-Z](?=\.\ [A-Z][a-z]))\.(?![.!?])  # Dr.  J.
    | \b(?:e\.g|i\.e)\.(?![.!?]) | \bU\.S\.(?=A\b)
    | (?<![\w'])[A-Za-z]\.(?=[A-Za-z]\b(?!['\ ]\w)|(?<=[A-Z]\.)[B-HJ-Z]\b|(?<=[ap]\.)m\b)  # inside U.S.A and p.m
    | \d\.(?=\d)
    | \.(?=(?:com|org|net|edu|gov)\b) | \bwww\.
    | (?P<end>[.!?](?:\ ?[.!?])*(?:\ ?[)\]]|["'](?!\w)(?:\ ?[.!?])*)*)
    """,
    re.VERBOSE,
)
_MARK = re.compile("[.!?]")
# No candidate has more characters before its first mark than "approx." has.
_LONGEST_LEAD = 6
_WEAK_END = re.compile(r"""(?:\b(?:etc|ect|[A-Za-z]\.[A-Za-z])\.|\.\.|["')\]])$""")
_FOLLOWING = re.compile(r" ?(.?)")
_WORD = re.compile(r"[^\W\d]")


def sentences(paragraph: str) -> list[str]:
    """The sentences of one clean paragraph. Joined, they give back all its tokens."""
    cuts = [0]
    word = _WORD.search(paragraph)
    for match in _candidates(paragraph):
        cut = match.end()
        # A sentence holds a word, so the "1." of a list and stray marks stay with a neighbour.
        if match["end"] and word and word.start() < cut and not _goes_on(paragraph, cut):
            cuts.append(cut)
            word = _WORD.search(paragraph, cut)
    if len(cuts) > 1 and not word:
        cuts.pop()
    return [paragraph[start:end].strip() for start, end in zip(cuts, [*cuts[1:], len(paragraph)], strict=True)]


def _candidates(paragraph: str) -> Iterator[re.Match[str]]:
    """What `finditer` would give. Trying the pattern only near a mark is several times as fast."""
    end = 0
    while (mark := _MARK.search(paragraph, end)) and (
        match := _CANDIDATE.search(paragraph, max(end, mark.start() - _LONGEST_LEAD))
    ):
        end = match.end()
        yield match


def _goes_on(paragraph: str, cut: int) -> bool:
    """Whether the sentence continues past this mark, as in `"Why?" he asked` and `pens, etc. are`."""
    match = _FOLLOWING.match(paragraph, cut)
    following = match[1] if match else ""
    return following in (",", ";") or (following.islower() and bool(_WEAK_END.search(paragraph, max(cut - 5, 0), cut)))
