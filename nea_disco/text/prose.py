"""Whether some lines are prose. The test is generous, since a weak writer's may have no capital and no full stop."""

import re

from nea_disco.text.layout import FINISHED, LINE

SALUTATION = re.compile(r"(dear|to|hello|hi|hey|greetings|good (morning|afternoon|evening))\b", re.IGNORECASE)
PLEDGE = re.compile(
    r"""(declaration:\ )?(on\ my\ honou?r,?\ )?I\ (hereby\ )?(declare|confirm|certify|pledge|have\ neither)\b
    .{0,100}\b(my\ own\ (original\ )?work|unauthori[sz]ed\ (aid|help|assistance))\b.{0,120}""",
    re.IGNORECASE | re.VERBOSE,
)
# A line of a form, such as "Name: Pat" or "Submitted on: Friday".
_FIELD = re.compile(
    r"""((student|teacher|candidate|pupil)('s)?|full|first|last|due|file|submission)?\ ?
    (name|surname|student|candidate|author|class|course|module|subject|section|period|block|grade|date|due|teacher
    |instructor|professor|tutor|assignment|id|number|e-?mail|word\ count|essay\ title
    |signed|signature|status|attempt|submitted|marked)
    (\ (by|to|on|at|name|title|code|due))?\ ?[:\t]""",
    re.IGNORECASE | re.VERBOSE,
)
BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
# Lines that run on in mid-sentence count as one.
PASSAGE = re.compile(rf"{LINE.pattern}(?:(?<![.!?:])\s++(?=[a-z]){LINE.pattern})*+")
# In characters. Instructions and references are not looked for in less.
SHORTEST_ESSAY = 150

# Names and titles of works have few of these, and a sentence can hardly do without.
CLAUSE_WORD = re.compile(
    r"\b(i(?!\.)|we|you|they|he|she|it|is|are|was|were|am|has|have|had|will|would|can|could|should|must|do|does|did)\b",
    re.IGNORECASE,
)
_LOWER_CASE_WORD = re.compile(r"(?<!\S)(?!(?:of|the|and|for|by|in|at|an?|de|van|von)\s)[a-z]")
_LONGEST_NAME = 12
_LONGEST_TITLE = 20
_FEWEST_NAMES = 2
# In characters.
SHORT_LINE = 100


def is_prose(text: str) -> bool:
    """Whether it has a line that is a sentence, or that is too long for a name or a label."""
    return any(_is_sentence(line[0]) or _words(line[0]) > _LONGEST_NAME for line in LINE.finditer(text))


def is_name(line: str) -> bool:
    """Whether it could name a person, a school or a course: a few words, with capitals and no verb."""
    return _words(line) <= _LONGEST_NAME and not (_LOWER_CASE_WORD.search(line) or CLAUSE_WORD.search(line))


def is_title(line: str) -> bool:
    """Whether it is short, and is no statement. It may be a question."""
    return _words(line) <= _LONGEST_TITLE and not re.search(r"[.,:]$|[a-z]{4}[.!?] ", line)


def is_field(line: str) -> bool:
    """Whether it is short, and has a label such as "Name:" with no statement after it."""
    is_statement = line.endswith((".", "!")) and _has_clause(line)
    return len(line) <= SHORT_LINE and bool(_FIELD.match(line)) and not is_statement


def is_row(line: str) -> bool:
    """Whether tabs part it into short cells, of which the first is a label and no list's number."""
    label, *cells = line.split("\t")
    is_label = len(label) > 1 and label[0].isupper() and label[-1].isalnum() and not SALUTATION.match(label)
    return bool(cells) and is_label and not says_something(label) and max(map(len, cells)) <= SHORT_LINE


def says_something(line: str) -> bool:
    """Whether it is prose, or has a word that a name would not."""
    return is_prose(line) or bool(CLAUSE_WORD.search(line))


def is_cover(page: str) -> bool:
    """Whether all its lines are short of prose, but for a title. Among names, a phrase may have a full stop."""
    lines = LINE.findall(page)
    prose = [line for line in lines if is_prose(line)]
    if sum(map(is_name, lines)) >= max(len(prose), _FEWEST_NAMES):
        prose = [line for line in prose if len(line) > SHORT_LINE or _has_clause(line)]
    return bool(lines) and len(prose) <= 1 and all(map(is_title, prose))


def _has_clause(line: str) -> bool:
    return bool(CLAUSE_WORD.search(line)) and not line.istitle()


def _is_sentence(line: str) -> bool:
    return bool(FINISHED.search(line[-8:])) and _words(line) > 1 and not is_name(line)


def _words(line: str) -> int:
    """The count stops where it no longer matters."""
    return len(line.split(maxsplit=_LONGEST_TITLE))
