"""The files that learning platforms write themselves, around what a student typed or handed in."""

import re

from nea_disco.io.documents.rich_text import Extracted
from nea_disco.io.documents.typed import typed_text
from nea_disco.text.set_aside import RECEIPT

NO_ESSAY_IN_RECEIPT = "this is Blackboard's receipt, and no essay was typed into it. Look for the student's own file"
# Canvas heads this page with the assignment's name and the student's.
CANVAS_PAGE = re.compile(r"_\d+_(text|link)\b[^/]*\.html?$")

_RECEIPT_START = re.compile(r"\s*+(?:[\w ]+:.*\n\s*+){2,12}?Submission Field:")
_RECEIPT_END = re.compile(r"^(Comments|Files):\s*$", re.MULTILINE)
_NOTHING_TYPED = re.compile(r"\s*(There is no student submission text.*)?\s*")


def receipt_text(text: str) -> Extracted | None:
    """The essay that was typed into one of Blackboard's receipts, or None if this text is no receipt."""
    start = _RECEIPT_START.match(text)
    if start is None:
        return None
    end = _RECEIPT_END.search(text, start.end())
    cut = end.start() if end else len(text)
    field = text[start.end() : cut]
    typed = typed_text("" if _NOTHING_TYPED.fullmatch(field) else field.strip())
    found = typed if isinstance(typed, Extracted) else Extracted.of([(typed, "")])
    found.set_aside[RECEIPT] = start[0] + text[cut:]
    if not found:
        found.fault = NO_ESSAY_IN_RECEIPT
    return found
