"""Characters that some program has garbled: by a wrong encoding, as HTML's entities, or as a PDF's ligatures."""

import re
from collections.abc import Iterator

import ftfy
from rapidfuzz.distance import Levenshtein

from nea_disco.text.document import Markup

# The repairs that are turned off are left to `text.cleaning`, because a saved model depends on its rules.
_CONFIG = ftfy.TextFixerConfig(
    unescape_html=True,
    fix_c1_controls=False,
    fix_character_width=False,
    uncurl_quotes=False,
    fix_line_breaks=False,
    fix_surrogates=False,
    remove_control_chars=False,
    normalization=None,
    explain=False,
)
# A line, or some hundred words of a long one, since aligning two texts takes the square of their length.
_STRETCH = re.compile(r"[^\n]{1,2000}[^ \n]{0,100} ?")


def repairs(text: str) -> Iterator[Markup]:
    """What ftfy changes, each at its place in the text."""
    for stretch in _STRETCH.finditer(text):
        right = ftfy.fix_text(stretch[0], _CONFIG)
        if right == stretch[0]:
            continue
        done = done_right = 0
        for alike in Levenshtein.opcodes(stretch[0], right).as_matching_blocks():
            if (alike.a, alike.b) != (done, done_right):
                yield Markup(stretch.start() + done, stretch.start() + alike.a, right[done_right : alike.b])
            done = alike.a + alike.size
            done_right = alike.b + alike.size
