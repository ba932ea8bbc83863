"""Characters that some program has garbled: by a wrong encoding, as HTML's entities, or as a PDF's ligatures."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from operator import eq

from nea_disco.text.document import Markup

_SUSPECT = re.compile(r"[ÂÃ√¬\ufb00-\ufb06Ä-ô\u201a&](?:(?<=[ÂÃ√¬\ufb00-\ufb06])|[^\x00-\x7f]|(?<=&)#?\w{2,8};)")
# With its space, which may once have been the last byte of a character.
_WORD = re.compile(r"[^ \t\r\n]+ ?")
# Windows-1252 has no place for a closing quote's last byte, so programs drop or replace it.
_CLOSING_QUOTE = re.compile(r"â€(?:[?\ufffd]|(?![^\x00-\x7f]))")
# Mac Roman's quotes, dashes, dots, no-break space and é, taken for Windows-1252.
_MAC = re.compile(r"[ÕÓÐÑÉÊŽ](?:(?<=[a-z].)|(?<=[.,!?][ÓÊ])|(?<=IÕ)|(?<= [ÐÑ]) )")


def repairs(text: str) -> Iterator[Markup]:
    if text.isascii() and "&" not in text:
        return
    is_mac = bool(_MAC.search(text))
    if not (is_mac or _SUSPECT.search(text)):
        return
    for word in _WORD.finditer(text):
        if (is_mac or _SUSPECT.search(word[0])) and (right := repaired(word[0], is_mac)) != word[0]:
            start = _alike(word[0][:-1], right)
            end = _alike(word[0][:start:-1], right[start:][::-1])
            yield Markup(word.start() + start, word.end() - end, right[start : len(right) - end])


def _alike(one: str, other: str) -> int:
    """The length of their common start."""
    return sum(takewhile(bool, map(eq, one, other)))


@lru_cache(1024)
def repaired(word: str, is_mac: bool = False) -> str:
    import ftfy

    with suppress(UnicodeError):
        word = word.encode("cp1252").decode("mac_roman") if is_mac else word
    # The rest is for cleaning to do, whose rules a saved model depends on.
    unchanged = dict.fromkeys(("uncurl_quotes", "fix_character_width", "remove_control_chars"), False)
    return ftfy.fix_text(_CLOSING_QUOTE.sub("â€\x9d", word), None, normalization=None, **unchanged)
