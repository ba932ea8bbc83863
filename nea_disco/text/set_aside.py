"""What is handed in with an essay and is no part of it: a heading above, and references below."""

import re
from itertools import islice, pairwise

from nea_disco.text.document import Markup

HEADING = "heading"
REFERENCES = "references"
WORD_COUNT = "word count"
# Those that the readers of documents find.
HIDDEN_TEXT = "hidden text"
TEXT_BOX = "text box"
PAGE_HEADING = "page heading"

LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
_LABELLED = re.compile(
    r"""((student|teacher)('s)?|full|first|last|due)?\ ?
    (name|student|author|class|course|subject|section|period|block|grade|date|due|teacher|instructor|professor|tutor
    |assignment|id|number|e-?mail|word\ count|submitted\ (by|to))\ ?[:\t]""",
    re.IGNORECASE | re.VERBOSE,
)
_DETAIL = re.compile(
    rf"""\b(\d\d?[/.-]\d\d?[/.-]\d\d(\d\d)? | \d{{4}}[/.-]\d\d?[/.-]\d\d? | {_MONTH}\ {_DAY},?\ \d{{4}}
    | {_DAY}\ (of\ )?{_MONTH},?\ \d{{4}} | (period|block|hour|grade|class|room|section|year)\ \d\d?[a-z]?
    | {_DAY}\ (period|block|hour|grade) | (engl?|english|ela|esl|history|composition)\ ?(\d{{1,4}}[a-z]?|i+|iv)
    )\b | ^(mrs?|ms|miss|dr|prof|professor)\b\.?\ \w+(\ \w+)?$
    | ^({_MONTH}\ {_DAY}|{_DAY}\ {_MONTH}|(ap\ |honors\ )?english(\ language\ arts)?|ela|language\ arts)$""",
    re.IGNORECASE | re.VERBOSE,
)
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[a-z]")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r\r")
_MOST_LINES = 8
_LONGEST_LINE = 100
_MOST_LOWER_CASE = 3

_REFERENCES = re.compile(
    r"""[\r\n][^\S\r\n]*(works?\ (cited|consulted)|bibliography|references?|citations|sources)
    (\ (list|page|cited|used))?[^\S\r\n]*[:\r\n]""",
    re.IGNORECASE | re.VERBOSE,
)
_CITED = re.compile(r"\b(1[5-9]|20)\d\d\b|https?:|www\.|\bn\.d\.|\bpp?\. ?\d")
_WORD_COUNT = re.compile(r"[\r\n]\s*[(\[]?(word count:? ?[\d,]+( words)?|[\d,]+ words)[)\].]?\s*\Z", re.IGNORECASE)
_SHORTEST_ESSAY = 150
_LONGEST_CITATION = 400


def around_essay(text: str) -> tuple[list[Markup], int, int]:
    """What is set aside, and the start and end of the essay between. A title is part of the essay."""
    start = _heading_end(text)
    end = len(text)
    found = [Markup(0, start, part=HEADING)] if start else []
    count = _WORD_COUNT.search(text, max(start + _SHORTEST_ESSAY, end - _LONGEST_LINE))
    if count:
        end = count.start()
        found.append(Markup(end, len(text), part=WORD_COUNT))
    references = _REFERENCES.search(text, start + _SHORTEST_ESSAY, end)
    # An essay may have a section of prose that is called "Sources".
    if references and end - references.end() < _LONGEST_CITATION * (1 + len(_CITED.findall(text, references.end()))):
        found.append(Markup(references.start(), end, part=REFERENCES))
        end = references.start()
    return found, start, end


def _heading_end(text: str) -> int:
    """After the last of the opening lines that gives a date, a class or a teacher, or has a label such as "Name:"."""
    lines = list(islice(LINE.finditer(text), _MOST_LINES + 1))
    end = 0
    for line, below in pairwise(lines):
        if len(line[0]) > _LONGEST_LINE:
            break
        if _LABELLED.match(line[0]):
            end = line.end()
        elif line[0][-1] in ".,!?" or len(_LOWER_CASE_WORD.findall(line[0])) > _MOST_LOWER_CASE:
            break
        elif _DETAIL.search(line[0]):
            end = line.end()
        elif end and not _BLANK_LINE.search(text, end, line.start()):
            # The rest of a block of lines, if a blank line closes it.
            end = line.end() if _BLANK_LINE.search(text, line.end(), below.start()) else end
    return end
