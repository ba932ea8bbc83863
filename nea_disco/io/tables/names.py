"""The names that columns usually have. Within each role, the earlier group of names wins over the later."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain

Names = Sequence[Sequence[str]]

TEXT: Names = [["text", "full_text", "essay", "essay_text", "essays", "response", "response_text", "answer", "body"]]
ID: Names = [
    # PERSUADE has both, and a spreadsheet has damaged its essay_id.
    ["essay_id_comp"],
    ["essay_id", "text_id", "text_id_kaggle", "essay_number", "response_id"],
    ["id"],
    ["file", "file_name", "student_id", "candidate_id"],
]
PROMPT: Names = [["prompt_text"], ["prompt"], ["assignment", "question"], ["prompt_name"]]
SOURCE = ["source_text", "source_texts", "passage"]
PROMPT_ID: Names = [["essay_set", "prompt_id"]]
# Any of these tells one prompt's essays from another's. Here and below, an earlier name wins over a later.
ANY_PROMPT = [*PROMPT_ID[0], "prompt_name", "question_id", "task_id", "assignment_id", *chain(*PROMPT)]
WRITER = [
    *(f"{who}{suffix}" for who in ("writer", "student", "author") for suffix in ("_id", "_number", "", "_name")),
    *(
        f"{who}{suffix}"
        for who in ("candidate", "learner", "pupil", "examinee", "participant")
        for suffix in ("_id", "")
    ),
    "user_id",
    "username",
    "email",
    "email_address",
]
RATER: Names = [
    [f"{who}{suffix}" for who in ("rater", "marker", "grader", "examiner")] for suffix in ("", "_name", "_id")
]


def key(title: str) -> str:
    """What is left of a column's name without its case, spaces, quotes and joining marks."""
    folded = unicodedata.normalize("NFKC", title).casefold()
    return "".join(letter for letter in folded if not letter.isspace() and letter not in '"_-\ufeff\u200b')


_USUAL = {key(name) for role in (TEXT, ID, PROMPT, PROMPT_ID) for group in role for name in group}
_LONGEST = 200
_TOTAL = re.compile(r"(grand|overall|class|group)?(totals?|sum|mean|average):?")


def header_merit(row: Sequence[str], wanted: Sequence[str]) -> tuple[int, bool]:
    """How much a row looks like the header: its usual or `wanted` names, and whether it is more than a title."""
    longest = max([_LONGEST, *(len(name) + _LONGEST for name in wanted)])
    keys = {key(cell) for cell in row if len(cell) <= longest}
    return len(keys & (_USUAL | set(map(key, wanted)))), sum(bool(cell.strip()) for cell in row) > 1


def is_total(cells: Sequence[str]) -> bool:
    """Whether the first of these cells that is filled names a row of totals."""
    return bool(_TOTAL.fullmatch(key(next(filter(None, cells), "")[:_LONGEST])))
