"""Footnotes and endnotes, which are known by their marks: a note starts with a mark that the text above has."""

import re
import unicodedata

from nea_disco.io.documents.pdf.parts import SMALLER, Column, Line, Word
from nea_disco.text.set_aside import FOOTNOTES

_MARK = r"\d{1,3}|[ivx]{1,5}|[*\u2020\u2021]{1,3}"
_RAISED_MARKS = re.compile(rf"\[?({_MARK})\]?(,({_MARK}))*")
_OPENING_MARK = re.compile(rf"\[?({_MARK})(?![\da-z])")
# Marks that need no raising: superscript characters, a number in square brackets, and stars or daggers.
_TYPED_MARK = re.compile(r"(?:[\u00b9\u00b2\u00b3\u2070\u2074-\u2079]+|\[\d{1,3}\]|(?<=.)[*\u2020\u2021]+)(?=[.,;]?$)")
# In ems.
_FAR_BELOW = 4


def remove_footnotes(columns: list[Column], size: float) -> None:
    """The marks go with their notes. A raised figure that has no note, as in a square metre's sign, stays."""
    cited = dict[str, list[Word]]()
    answered = list[Word]()
    is_cut_short = False
    for column in columns:
        notes = list[Line]()
        essay_end = _last_full_stop(column.lines, size)
        for number, line in enumerate(column.lines):
            above = column.lines[number - 1] if number else line
            mark = _opening_mark(line)
            is_small = number >= essay_end and line.size < SMALLER * size
            is_far_below = line.baseline - above.baseline > _FAR_BELOW * size
            starts_note = mark in cited and (notes or is_small or is_far_below or _opens_as_a_note(line, above))
            continues_own_note = bool(notes) and not is_far_below and line.size * SMALLER < notes[0].size
            continues_last_columns_note = not notes and is_small and is_cut_short
            if starts_note:
                answered += cited.pop(mark)
            if starts_note or continues_own_note or continues_last_columns_note:
                notes.append(line)
                line.set_aside(FOOTNOTES)
            else:
                for mark, word in _citations(line):
                    cited.setdefault(mark, []).append(word)
        is_cut_short = bool(notes) and not notes[-1].is_finished
        column.drop(FOOTNOTES)
    if answered:
        _remove_marks(columns, answered)


def _last_full_stop(lines: list[Line], size: float) -> int:
    """The number of the line after the last that ends a sentence in the essay's own type."""
    ends = (number for number, line in enumerate(lines, 1) if line.is_finished and line.size >= SMALLER * size)
    return max(ends, default=0)


def _opens_as_a_note(line: Line, above: Line) -> bool:
    """A sentence may open with a number too, but not with a raised one, or with a capital straight after it."""
    if line.is_raised(line.words[0]):
        return above.is_finished
    return bool(re.match(r"\d+ ?[A-Z][a-z]" if above.is_finished else r"\d+[A-Z][a-z]", line.text))


def _opening_mark(line: Line) -> str:
    found = _OPENING_MARK.match(unicodedata.normalize("NFKC", line.words[0].text))
    return found[1] if found else ""


def _citations(line: Line) -> list[tuple[str, Word]]:
    """Each mark in the line, with the word that holds it."""
    found = []
    for word in line.words:
        if line.is_raised(word) and _RAISED_MARKS.fullmatch(word.text):
            found += [(mark, word) for mark in re.findall(_MARK, word.text)]
        elif typed := _TYPED_MARK.search(word.text):
            found.append((unicodedata.normalize("NFKC", typed[0]).strip("[]"), word))
    return found


def _remove_marks(columns: list[Column], holders: list[Word]) -> None:
    """A word that is emptied keeps its room in the line."""
    for word in holders:
        word.text = "" if _RAISED_MARKS.fullmatch(word.text) else _TYPED_MARK.sub("", word.text)
        word.follows_space = word.follows_space and bool(word.text)
    for column in columns:
        column.lines = [Line(line.words) for line in column.lines]
