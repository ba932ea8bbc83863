"""What stands above an essay: a heading or a cover, and a template's instructions."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from nea_disco.text.document import Markup
from nea_disco.text.layout import LINE
from nea_disco.text.prose import (
    BLANK_LINE,
    PASSAGE,
    PLEDGE,
    SALUTATION,
    SHORT_LINE,
    SHORTEST_ESSAY,
    is_field,
    is_name,
    is_prose,
    is_row,
    is_title,
    says_something,
)
from nea_disco.text.set_aside import HEADING, INSTRUCTIONS

# Markdown's: settings in YAML or TOML, between two rules.
FRONT_MATTER = re.compile(
    r"""\s*+(---|\+\+\+)\s*?\n[\w-]+\ ?[:=].*\n
    (?>(?:[\w -]{1,30}[:=]|[ \t#\[-]).*\n|\r?\n){0,100}?(?:\1|\.\.\.)(?=\s)""",
    re.VERBOSE,
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
_RECEIPT = re.compile(
    r"(this receipt (acknowledges|confirms)"
    r"|your (submission|paper|assignment) (has been|was) (received|submitted)).{0,200}",
    re.IGNORECASE,
)
_DETAIL = re.compile(
    rf"""\b(\d\d?[/.-]\d\d?[/.-]\d\d(\d\d)? | \d{{4}}[/.-]\d\d?[/.-]\d\d? | {_MONTH}\ {_DAY},?\ \d{{4}}
    | {_DAY}\ (of\ )?{_MONTH},?\ \d{{4}} | (period|block|hour|grade|class|room|section|year)\ \d\d?[a-z]?
    | {_DAY}\ (period|block|hour|grade) | (engl?|english|ela|esl|history|composition)\ ?(\d{{1,4}}[a-z]?|i+|iv)
    )\b | ^(mrs?|ms|miss|dr|prof|professor)\b\.?\ \w+(\ \w+)?$
    | ^({_MONTH}\ {_DAY}|{_DAY}\ {_MONTH}|(ap\ |honors\ )?english(\ language\ arts)?|ela|language\ arts)$""",
    re.IGNORECASE | re.VERBOSE,
)
_DATED_SENTENCE = re.compile(r"(?i:on|in|since|after|before|during|it was) .* [a-z]+")

_LOWER_CASE_WORD = re.compile(r"(?<!\S)[a-z]")
_MOST_LINES = 40
_MOST_LOWER_CASE = 3
# A title and a subtitle are two.
_FEWEST_COVER_LINES = 3

_TASK_LABEL = re.compile(
    r"((essay|writing|your) )?((?P<rules>directions|instructions)|prompt|task|question|assignment)( \d)?\s*(:\s*|$)",
    re.IGNORECASE,
)
# An order that speaks of the writing itself.
_ORDER = re.compile(
    r"""(^\W{0,3}(\d\W{1,2})?|[.?]\ )(please\ |then\ |now,?\ )?(in\ [^,.]{1,40},\ )?
    (write|type|read|answer|use|include|check|proofread|be\ sure|make\ sure|remember\ to|support|state|explain|delete
    |your(?=\ (essay|answer|response)\ (should|must)))\b[^.?!]{0,80}?
    \b(essay|paragraphs?|\d+\ words|your\ (answer|response|spelling|position)|these\ instructions)\b""",
    re.IGNORECASE | re.VERBOSE,
)
# Any order. A writer gives these too, so one counts only below a label such as "Directions".
_ANY_ORDER = re.compile(
    r"""(^\W{0,3}(\d\W{1,2})?|[.?]\ )(please\ )?(do\ not\ )?
    (write|use|include|check|give|cite|submit|save|add|answer|read|discuss|describe|explain|support|avoid|keep)
    \ (an?|the|your|at\ least|all|each|both|one|two|three|\d+|why|whether|reasons|examples|evidence)
    \b[^.?!]{0,100}\.?$""",
    re.IGNORECASE | re.VERBOSE,
)
_WRITER = re.compile(r"\b(i|we|my|our)\b", re.IGNORECASE)
_SECTION = r"(introduction|(body\ )?paragraph|body|conclusion|thesis(\ statement)?|counter-?(claim|argument))"
# A line that a template leaves: a section's label, a box to tick, or a place to write in.
PLACEHOLDER = re.compile(
    rf"""^[^\S\n]*+({_SECTION}(\ \#?\d|(\ \#?\d)?\ \([^()\n]{{1,100}}\)):?
    | [\u2610-\u2612].{{0,150}} | checklist:? | end\ of\ (paper|test|exam|examination|questions?)
    | continue\ your\ (answer|essay|response)\ (on|over)[\w ]{{0,30}}\.?
    | \[((your|insert|type|write|enter|paste|add|state|restate|explain)\ [^\]\n]{{1,200}}|[a-z]{{4,20}}(\ \w+)?)\]
    | [\[(<]?(please\ )?
    (click(\ or\ tap)?\ here\ to\ enter\ [\w ]{{1,20}}
    | (write|type|insert|enter|paste|begin|start)(\ (writing|typing))?
      \ (your|the|text|title|name)\b[\w ]{{0,30}}?
      \ (here|below(\ this\ line)?|(in|on)\ the\ (box|space|lines)(\ below|\ provided)?)
    )[.:\u2026]{{0,3}}[\])>]?)[^\S\n]*$""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
# One that the writer types below, and not in place of.
_DIVIDER = re.compile(r"(essay|answer|response) (here:|.*below)", re.IGNORECASE)


def opening(text: str) -> Iterator[Markup]:
    """The heading, and the instructions. These may have another heading below them."""
    front_matter = FRONT_MATTER.match(text)
    start = _heading_end(text, front_matter.end() if front_matter else 0)
    if start:
        yield Markup(0, start, part=HEADING)
    end = _instructions_end(text, start)
    if end > start:
        yield Markup(start, end, part=INSTRUCTIONS)
        if (last := _heading_end(text, end)) > end:
            yield Markup(end, last, part=HEADING)


def is_instruction(paragraph: str) -> bool:
    """Whether it tells the writer what to write, or has a label that says so."""
    label = _TASK_LABEL.match(paragraph)
    return bool(_ORDER.search(paragraph)) or (label is not None and label.end() < len(paragraph))


def _is_order(passage: str) -> bool:
    return bool(_ORDER.search(passage) or (_ANY_ORDER.search(passage) and not _WRITER.search(passage)))


def _heading_end(text: str, start: int) -> int:
    """After the last of the opening lines that gives a date, a class or a teacher, or has a label such as "Name:".

    Lines of names that give none of these are a heading if they are too many for a title, unless a letter follows.
    """
    end = start
    has_title = False
    opening = list[re.Match[str]]()
    lines = islice(LINE.finditer(text, start), _MOST_LINES + 1)
    for line, below in pairwise(lines):
        is_short = len(line[0]) <= SHORT_LINE
        is_table = is_row(line[0]) and not says_something(line[0]) and _holds_an_essay(text[line.end() :])
        if is_table or is_field(line[0]) or PLEDGE.fullmatch(line[0]) or _RECEIPT.fullmatch(line[0]):
            end = line.end()
        elif not is_short or line[0][-1] in ".,!?" or len(_LOWER_CASE_WORD.findall(line[0])) > _MOST_LOWER_CASE:
            if has_title or not is_title(line[0]) or below[0][0].islower() or SALUTATION.match(line[0]):
                break
            has_title = True
        elif _DETAIL.search(line[0]) and not _DATED_SENTENCE.fullmatch(line[0]):
            end = line.end()
        elif end > start and not BLANK_LINE.search(text, end, line.start()):
            # The rest of a block of lines, if a blank line closes it.
            end = line.end() if BLANK_LINE.search(text, line.end(), below.start()) else end
        opening.append(line)
    return max(end, _cover_end(text, [line for line in opening if line.start() >= end]))


def _cover_end(text: str, lines: list[re.Match[str]]) -> int:
    """Of these opening lines, all must be names but for a title. A title below the names stays."""
    names = [line for line in lines if is_name(line[0]) and line[0].lower() not in ("introduction", "abstract")]
    if not names or len(lines) - len(names) > 1 or not all(is_title(line[0]) for line in lines):
        return 0
    cover = [line[0] for line in lines if line.end() <= names[-1].end()]
    following = LINE.search(text, lines[-1].end())
    is_letter = following is None or any(SALUTATION.match(line[0]) for line in (*lines, following))
    is_cover = len(cover) >= _FEWEST_COVER_LINES and not is_letter and is_prose(text[names[-1].end() :])
    return names[-1].end() if is_cover else 0


def _instructions_end(text: str, start: int) -> int:
    """After "Write your essay here:", or else after a paragraph such as "Directions: ..." and the orders below it.

    Writers also put "Prompt" above their own words, so such a label needs an order or a question with it.
    """
    dividers = [line for line in PLACEHOLDER.finditer(text, start) if _DIVIDER.search(line[0])]
    if len(dividers) == 1 and _holds_an_essay(text[dividers[0].end() :]):
        return dividers[0].end()
    end = start
    has_label = False
    for at, passage in enumerate(islice(PASSAGE.finditer(text, start), _MOST_LINES)):
        label = _TASK_LABEL.match(passage[0])
        has_label |= label is not None
        words = passage[0][label.end() :] if label else passage[0]
        is_labelled = label and words and (label["rules"] or words.endswith("?"))
        if is_labelled or (has_label and _is_order(words)):
            end = passage.end()
        elif words and (at or not is_title(words)):
            break
    return end if end > start and _holds_an_essay(text[end:]) else start


def _holds_an_essay(text: str) -> bool:
    return len(text.strip()) >= SHORTEST_ESSAY and is_prose(text)
