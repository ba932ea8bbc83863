"""Short hashes, by which a model recognises the essays that it learned from without holding any of their text."""

import re
from hashlib import blake2b

_NOT_A_LETTER = re.compile(r"[\W_]+")


def essay_hash(text: str) -> str:
    """The same for any spacing, punctuation and case. Model files store these, so the rule must not change."""
    letters = _NOT_A_LETTER.sub("", text.casefold())
    return blake2b(letters.encode(errors="replace"), digest_size=6).hexdigest()
