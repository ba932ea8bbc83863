"""What is handed in with an essay and is no part of it.

An essay is a run of prose paragraphs, with any title, greeting and signature. Around that may stand a heading, a
template's instructions, references and notes. Prose is set aside only under a label or a mark that says what it is.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from nea_disco.text.document import Markup
from nea_disco.text.layout import LINE
from nea_disco.text.prose import CLAUSE_WORD, SALUTATION, is_name, is_prose, is_title

HEADING = "heading"
INSTRUCTIONS = "instructions"
REFERENCES = "references"
WORD_COUNT = "word count"
FOOTNOTES = "footnotes"
COMMENTS = "comments"
DECLARATION = "declaration"
# Those that only the readers of documents find.
HIDDEN_TEXT = "hidden text"
STRUCK_OUT = "struck-out text"
TEXT_BOX = "text box"
TABLE = "table"
PAGE_HEADING = "page heading"
RECEIPT = "receipt"

LINK_ONLY = "this is a link to a web page, and not an essay. Open the link, and save the essay as a file"

# Markdown's: settings in YAML or TOML, between two rules.
FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)\r?\n[\w-]+ ?[:=].*\n(?>(?:[\w -]{1,30}[:=]|[ \t#\[-]).*\n|\r?\n){0,100}?(?:\1|\.\.\.)(?=\s)"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
_LABELLED = re.compile(
    r"""((student|teacher|candidate|pupil)('s)?|full|first|last|due)?\ ?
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
_PLEDGE = re.compile(
    r"""(declaration:\ )?(on\ my\ honou?r,?\ )?I\ (hereby\ )?(declare|confirm|certify|pledge|have\ neither)\b
    .{0,100}\b(my\ own\ (original\ )?work|unauthori[sz]ed\ (aid|help|assistance))\b.{0,120}""",
    re.IGNORECASE | re.VERBOSE,
)
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[a-z]")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r\r")
_MOST_LINES = 40
_LONGEST_LINE = 100
_MOST_LOWER_CASE = 3
# A title and a subtitle are two.
_FEWEST_COVER_LINES = 3

_TASK_LABEL = re.compile(
    r"((essay|writing|your) )?((?P<rules>directions|instructions)|prompt|task|question|assignment)( \d)?\s*(:\s*|$)",
    re.IGNORECASE,
)
# An order that speaks of the writing itself.
_ORDER = re.compile(
    r"""(^\W{0,3}(\d\W{1,2})?|[.?]\ )(please\ )?(in\ [^,.]{1,40},\ )?
    (write|type|read|answer|use|include|check|proofread|be\ sure|make\ sure|remember\ to|support|state|explain|delete
    |your(?=\ (essay|answer|response)\ (should|must)))\b[^.?!]{0,80}?
    \b(essay|paragraphs?|\d+\ words|your\ (answer|response|spelling|position)|these\ instructions)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""^[^\S\n]*+[\[(<]?(please\ )?
    (click(\ or\ tap)?\ here\ to\ enter\ [\w ]{1,20}
    | (write|type|insert|enter|paste|begin|start)(\ (writing|typing))?
      \ (?P<what>(your|the|text|title|name)\b[\w ]{0,30}?)
      \ (here|below(\ this\ line)?|(in|on)\ the\ (box|space|lines)(\ below|\ provided)?)
    )[.:\u2026]{0,3}[\])>]?[^\S\n]*$""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_WHOLE_ESSAY = re.compile(r"(your|the) (essay|answer|response)", re.IGNORECASE)

_REFERENCES = re.compile(
    r"""[\r\n][^\S\r\n]*+(works?\ (cited|consulted)|bibliography|references?|citations|sources|(foot|end)?notes)
    (\ (list|page|cited|used))?[^\S\r\n]*+(:|(?=[\r\n])|\Z)""",
    re.IGNORECASE | re.VERBOSE,
)
_CITED = re.compile(r"\b(1[5-9]|20)\d\d\b|https?:|www\.|\bn\. ?d\.|\b(pp?\.|pages?) ?\d|\. ?(com|org|gov|edu)\b")
# An entry that needs no title above it: in APA's style, in MLA's, or a bare address.
_ENTRY = re.compile(
    r"""\W{0,3}(\d\d?\W{1,3})?
    ([A-Z][\w'-]+,\ [A-Z]\.[^()]{0,120}\((\d{4}|n\.\ ?d\.)[^()]{0,20}\)\.
    | [A-Z][\w'-]+,\ [A-Z]\w+(\ [A-Z]\w*)?(,\ et\ al)?\.\ ["\u201c].{0,300}\b(19|20)\d\d\b
    | https?://\S+$)""",
    re.VERBOSE,
)
# Lines that run on in mid-sentence count as one.
_PASSAGE = re.compile(rf"{LINE.pattern}(?:(?<![.!?:])\s++(?=[a-z]){LINE.pattern})*+")
# A quoted title, or a piece of a web address.
_BORROWED = re.compile(r"""["\u201c][^"\u201c\u201d]*+["\u201d]?|(?<!\S)[^\s/]*+/\S*""")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+(?=[\s,'\u2019])")
# An entry more often ends in a year, a page or an address.
_LAST_WORD = re.compile(r"[^\s.] [^\W\d]+[.!?\s]*$")
_WORD_COUNT = re.compile(r"[(\[]?((total )?word(s| count):? ?[\d,]+( words)?|[\d,]+ words)[)\].]?", re.IGNORECASE)
_MARKING = re.compile(
    r"((teacher|tutor|marker|instructor)(['\u2019]s)? (comments?|feedback|notes?)\s*:|(grade|mark|score) ?:.{0,12}$)",
    re.IGNORECASE,
)
_SHORTEST_ESSAY = 150
_MOST_CAPITALISED = 0.4
_FEWEST_WORDS = 4

# Google Docs letters its comments and numbers its footnotes. Markdown's have a caret.
_MARK = re.compile(r"\[(?:\^[\w-]{1,20}|[a-z]{1,2}|\d{1,3})\]|[\u00b9\u00b2\u00b3\u2070\u2074-\u2079]+")
_NOTE = re.compile(rf"^(?:[_-]{{3,}}\s*\n)?(?P<mark>{_MARK.pattern}).*(?:\n[ \t]+\S.*)*", re.MULTILINE)


def around_essay(text: str) -> tuple[list[Markup], int, int]:
    """What is set aside, and the start and end of the essay between. The markup may overlap."""
    found = list(_opening(text))
    start = max((markup.end for markup in found), default=0)
    found += [Markup(*line.span(), part=INSTRUCTIONS) for line in _PLACEHOLDER.finditer(text, start)]
    found += _notes(text, start)
    found += _closing(text, start, _end(text, found))
    found += _references(text, start, _end(text, found))
    return _joined(text, found), start, max(start, _end(text, found))


def is_instruction(paragraph: str) -> bool:
    """Whether it tells the writer what to write."""
    return bool(_ORDER.search(paragraph))


def _joined(text: str, found: list[Markup]) -> list[Markup]:
    """In order, with neighbours of one part as one."""
    joined = list[Markup]()
    for markup in sorted(found):
        if joined and joined[-1].part == markup.part and not text[joined[-1].end : markup.start].strip():
            joined[-1] = joined[-1]._replace(end=max(markup.end, joined[-1].end))
        else:
            joined.append(markup)
    return joined


def _end(text: str, found: list[Markup]) -> int:
    """Where the markup that runs on to the text's end begins."""
    end = len(text)
    for markup in sorted(found, key=lambda markup: -markup.end):
        if LINE.search(text, markup.end, end):
            break
        end = min(end, markup.start)
    return end


def _opening(text: str) -> Iterator[Markup]:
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


def _heading_end(text: str, start: int) -> int:
    """After the last of the opening lines that gives a date, a class or a teacher, or has a label such as "Name:".

    Lines of names that give none of these are a heading if they are too many for a title, unless a letter follows.
    """
    end = start
    has_title = False
    names = list[re.Match[str]]()
    lines = islice(LINE.finditer(text, start), _MOST_LINES + 1)
    for line, below in pairwise(lines):
        is_short = len(line[0]) <= _LONGEST_LINE
        if (is_short and _LABELLED.match(line[0])) or _PLEDGE.fullmatch(line[0]):
            end = line.end()
        elif not is_short or line[0][-1] in ".,!?" or len(_LOWER_CASE_WORD.findall(line[0])) > _MOST_LOWER_CASE:
            if has_title or not is_title(line[0]) or below[0][0].islower() or SALUTATION.match(line[0]):
                break
            has_title = True
        elif _DETAIL.search(line[0]):
            end = line.end()
        elif end > start and not _BLANK_LINE.search(text, end, line.start()):
            # The rest of a block of lines, if a blank line closes it.
            end = line.end() if _BLANK_LINE.search(text, line.end(), below.start()) else end
        names.append(line)
    return max(end, _cover_end(text, [line for line in names if line.start() >= end]))


def _cover_end(text: str, lines: list[re.Match[str]]) -> int:
    """Of these opening lines, all must be names but for a title. A title below the names stays."""
    names = [line for line in lines if is_name(line[0])]
    if not names or len(lines) - len(names) > 1 or not all(is_title(line[0]) for line in lines):
        return 0
    cover = [line[0] for line in lines if line.end() <= names[-1].end()]
    following = LINE.search(text, lines[-1].end())
    is_letter = following is None or any(SALUTATION.match(line[0]) for line in (*lines, following))
    is_cover = len(cover) >= _FEWEST_COVER_LINES and not is_letter and is_prose(text[names[-1].end() :])
    return names[-1].end() if is_cover else 0


def _instructions_end(text: str, start: int) -> int:
    """After "Write your essay here", or else after a paragraph such as "Directions: ..." and the orders below it.

    Writers also put "Prompt" above their own words, so such a label needs an order or a question with it.
    """
    dividers = [line for line in _PLACEHOLDER.finditer(text, start) if _WHOLE_ESSAY.fullmatch(line["what"] or "")]
    if len(dividers) == 1 and _holds_an_essay(text[dividers[0].end() :]):
        return dividers[0].end()
    end = start
    has_label = False
    for at, passage in enumerate(islice(_PASSAGE.finditer(text, start), _MOST_LINES)):
        label = _TASK_LABEL.match(passage[0])
        has_label |= label is not None
        words = passage[0][label.end() :] if label else passage[0]
        is_labelled = label and words and (label["rules"] or words.endswith("?"))
        if is_labelled or (has_label and is_instruction(words)):
            end = passage.end()
        elif words and (at or not is_title(words)):
            break
    return end if end > start and _holds_an_essay(text[end:]) else start


def _holds_an_essay(text: str) -> bool:
    return len(text.strip()) >= _SHORTEST_ESSAY and is_prose(text)


def _notes(text: str, start: int) -> Iterator[Markup]:
    """Lines that start with a mark which stands earlier in the essay too, and those marks."""
    if not _MARK.search(text, start):
        return
    lines = list(_NOTE.finditer(text, start))
    openings = {line.start("mark") for line in lines}
    marks = [mark for mark in _MARK.finditer(text, start + 1) if mark.start() not in openings]
    # One that stands between spaces may number an item of a list.
    anchors = [mark for mark in marks if text[mark.start() - 1] + text[mark.end() : mark.end() + 1] != "  "]
    firsts = {mark[0]: mark.start() for mark in reversed(anchors)}
    notes = [line for line in lines if firsts.get(line["mark"], len(text)) < line.start()]
    for note, following in zip(notes, [*notes[1:], None], strict=False):
        is_comment = note["mark"][1:-1].isalpha()
        # A note of several paragraphs reaches to the next, unless the essay goes on between them.
        end = following.start() if following and firsts[following["mark"]] < note.start() else note.end()
        if is_comment and not following and not _BLANK_LINE.search(text.rstrip(), note.start()):
            end = len(text)
        yield Markup(note.start(), end, part=COMMENTS if is_comment else FOOTNOTES)
    noted = {note["mark"] for note in notes}
    yield from (Markup(*mark.span()) for mark in marks if mark[0] in noted)


def _closing(text: str, start: int, end: int) -> Iterator[Markup]:
    """The last lines, for as long as each shows by itself that it is no part of the essay."""
    for line in reversed(list(LINE.finditer(text, start, end))):
        if line.start() < start + _SHORTEST_ESSAY:
            return
        if _WORD_COUNT.fullmatch(line[0]):
            yield Markup(*line.span(), part=WORD_COUNT)
        elif _MARKING.match(line[0]):
            yield Markup(*line.span(), part=COMMENTS)
        elif _PLEDGE.fullmatch(line[0]):
            yield Markup(*line.span(), part=DECLARATION)
        elif _ENTRY.match(line[0]):
            yield Markup(*line.span(), part=REFERENCES)
        else:
            return


def _references(text: str, start: int, end: int) -> Iterator[Markup]:
    """The entries under a title such as "Works Cited". Any prose among them or below them stays."""
    title = _REFERENCES.search(text, start + _SHORTEST_ESSAY, end + 1)
    if title is None:
        return
    passages = list(_PASSAGE.finditer(text, title.end(), end))
    is_in_the_list = True
    for at, passage in enumerate(passages):
        is_beside_the_title = not at and "\n" not in text[title.end() : passage.start()]
        is_entry = (is_beside_the_title and not CLAUSE_WORD.search(passage[0])) or not _is_writing(passage[0])
        is_in_the_list = is_entry and (is_in_the_list or bool(_CITED.search(passage[0])))
        if is_in_the_list:
            yield Markup(passage.start() if at else title.start(), passage.end(), part=REFERENCES)
    if not passages:
        yield Markup(*title.span(), part=REFERENCES)


def _is_writing(passage: str) -> bool:
    """Whether a passage below the title of the references is the writer's prose, and no entry."""
    own = _BORROWED.sub(" ", passage)
    has_clause = bool(CLAUSE_WORD.search(own))
    if own == passage and not _CITED.search(passage):
        return is_prose(passage) or (has_clause and not passage.istitle())
    if _ENTRY.match(passage) or not (has_clause or _LAST_WORD.search(own[-_LONGEST_LINE:])):
        return False
    words = _PLAIN_WORD.findall(own)
    capitalised = sum(word.istitle() for word in words)
    return len(words) >= _FEWEST_WORDS and capitalised < _MOST_CAPITALISED * len(words)
