"""What stands below an essay: references, a word count, a declaration or a marker's comment."""

import re
from collections.abc import Iterator
from itertools import pairwise

from nea_disco.text.document import Markup
from nea_disco.text.layout import LINE
from nea_disco.text.prose import (
    CLAUSE_WORD,
    PASSAGE,
    PLEDGE,
    SHORTEST_ESSAY,
    is_field,
    is_prose,
    is_row,
    says_something,
)
from nea_disco.text.set_aside import CLOSING_DETAILS, COMMENTS, DECLARATION, REFERENCES, TABLE, WORD_COUNT

_REFERENCES = re.compile(
    r"""[\r\n][^\S\r\n]*+(works?\ (cited|consulted)|bibliography|references?|citations|sources|(foot|end)?notes)
    (\ (list|page|cited|used))?[^\S\r\n]*+(:|(?=[\r\n])|\Z)""",
    re.IGNORECASE | re.VERBOSE,
)
_CITED = re.compile(r"\b(1[5-9]|20)\d\d\b|https?:|www\.|\bn\. ?d\.|\b(pp?\.|pages?) ?\d|\. ?(com|org|gov|edu)\b")
# An entry that needs no title above it: in APA's style, in MLA's, or a bare address.
_ENTRY = re.compile(
    r"""\W{0,3}(\d\d?\W{1,3})?
    ([A-Z][\w'-]++(\ ?([A-Z][\w'-]*+|[.,&]|and|of|for|et\ al)){1,60}+\ ?\((\d{4}|n\.\ ?d\.)[^()]{0,20}\)\.
    | [A-Z][\w'-]+,\ [A-Z]\w+(\ [A-Z]\w*)?(,\ et\ al)?\.\ ["\u201c].{0,300}\b(19|20)\d\d\b
    | https?://\S+$)""",
    re.VERBOSE,
)
# A quoted title, or a piece of a web address.
_BORROWED = re.compile(r"""["\u201c][^"\u201c\u201d]*+["\u201d]?|(?<!\S)[^\s/]*+/\S*""")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+(?=[\s,'\u2019])")
# An entry more often ends in a year, a page or an address.
_LAST_WORD = re.compile(r"[^\s.] [^\W\d]++[.!?\s]*+$")
_WORD_COUNT = re.compile(r"[(\[]?((total )?word(s| count):? ?[\d,]+( words)?|[\d,]+ words)[)\].]?", re.IGNORECASE)
_COMMENTS_LABEL = re.compile(
    r"(teacher|tutor|marker|instructor)(['\u2019]s)? (comments?|feedback|notes?)\s*:", re.IGNORECASE
)
_MARKING = re.compile(
    rf"{_COMMENTS_LABEL.pattern}|(grade|mark|score) ?:.{{0,12}}$|(marking |grading )?rubric:?$", re.IGNORECASE
)
# The share of a sentence's words, by whether it has one such as "we" or "is".
_MOST_CAPITALISED = {False: 0.4, True: 0.6}
_FEWEST_WORDS = 4
# In words, as "the town council's own website".
_LONGEST_SOURCE = 5


def last_lines(text: str, start: int, end: int) -> Iterator[Markup]:
    """The last lines, for as long as each shows by itself that it is no part of the essay."""
    lines = list(LINE.finditer(text, start, end))
    # An essay may itself be typed into a table's rows. Below any other, rows of sentences are a rubric.
    is_all_a_form = not any(len(line[0]) > SHORTEST_ESSAY and "\t" not in line[0] for line in lines)
    for line, above in pairwise(reversed(lines)):
        if line.start() < start + SHORTEST_ESSAY:
            return
        if _WORD_COUNT.fullmatch(line[0]):
            yield Markup(*line.span(), part=WORD_COUNT)
        elif _MARKING.match(line[0]) or _COMMENTS_LABEL.fullmatch(above[0]):
            yield Markup(*line.span(), part=COMMENTS)
        elif PLEDGE.fullmatch(line[0]):
            yield Markup(*line.span(), part=DECLARATION)
        elif _ENTRY.match(line[0]):
            yield Markup(*line.span(), part=REFERENCES)
        elif is_row(line[0]) and (not says_something(line[0]) or (is_row(above[0]) and not is_all_a_form)):
            yield Markup(*line.span(), part=TABLE)
        elif is_field(line[0]) and not says_something(line[0]):
            yield Markup(*line.span(), part=CLOSING_DETAILS)
        else:
            return


def references(text: str, start: int, end: int) -> Iterator[Markup]:
    """The entries under a title such as "Works Cited". Any prose among them or below them stays."""
    title = _REFERENCES.search(text, start + SHORTEST_ESSAY, end + 1)
    if title is None:
        return
    passages = list(PASSAGE.finditer(text, title.end(), end))
    is_in_the_list = True
    for at, passage in enumerate(passages):
        is_beside_the_title = not at and "\n" not in text[title.end() : passage.end()]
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
    if not _CITED.search(passage):
        words = passage.split()
        is_lower_case = 2 * sum(word.istitle() for word in words) < len(words)
        is_sentence = is_lower_case and (is_prose(passage) or len(words) > _LONGEST_SOURCE)
        return is_sentence or (has_clause and not passage.istitle())
    if _ENTRY.match(passage) or not (has_clause or _LAST_WORD.search(own)):
        return False
    words = _PLAIN_WORD.findall(own)
    capitalised = sum(word.istitle() for word in words)
    return len(words) >= _FEWEST_WORDS and capitalised < _MOST_CAPITALISED[has_clause] * len(words)
