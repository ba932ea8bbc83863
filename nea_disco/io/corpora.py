"""What particular corpora need, so that they load as their makers give them out."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath

from nea_disco.io import limits
from nea_disco.io.labels.scales import Scale
from nea_disco.io.sources import Source
from nea_disco.io.tables.grid import Grid, Row
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.document import Markup

ASAP_SET = "essay_set"
ASAP_SCORE = "domain1_score"
_ASAP_RANGES = [(2, 12), (1, 6), (0, 3), (0, 3), (0, 4), (0, 4), (0, 30), (0, 60)]
ASAP_SCALES = {str(number): Scale(low, high, 1) for number, (low, high) in enumerate(_ASAP_RANGES, 1)}
# PERSUADE's main file repeats each essay for each of its discourse elements.
PERSUADE_ELEMENT = [["discourse_id"], ["discourse_text"], ["discourse_type"]]

_ICLE_ID = re.compile(r"[A-Z]{4}\d{4}")
_ICLE_RATINGS = re.compile(r"[\d.]+(, ?[\d.]+)*")
_ICLE_HEADING = re.compile(r"\s*<ICLE-[^<>\n]*>")
_ICLE_SCORES_NAME = re.compile(r"(\w+?)[ _]?Scores(\.\w+)?\.txt", re.IGNORECASE)
_MOST_ICLE_RATERS = 20


def markup_of(text: str, essay_id: str, asap_set: str | None) -> list[Markup]:
    """ICLE's heading and marks, or the runs of spaces by which ASAP's second prompt marks its paragraphs."""
    if asap_set == "2":
        return [Markup(*match.span(), PARAGRAPH_BREAK) for match in re.finditer(" {5,}", text)]
    heading = [Markup(*match.span()) for match in [_ICLE_HEADING.match(text)] if match]
    if heading or _ICLE_ID.fullmatch(essay_id):
        return heading + [Markup(*match.span(), " ") for match in re.finditer(r"<R>|<\*>", text)]
    return []


def icle_scores_grid(source: Source) -> Grid | None:
    """A file such as OrganizationScores.txt: an id, a tab, then ratings, of which the first is the score."""
    named = _ICLE_SCORES_NAME.fullmatch(PurePosixPath(source.file_name).name)
    if source.suffix != ".txt":
        return None
    numbered = enumerate(islice(source.lines(), limits.ROWS), 1)
    lines = ((number, [cell.strip() for cell in line.split("\t")]) for number, line in numbered if line.strip())
    top = list(islice(lines, 2))
    if not top or any(len(cells) != 2 for _, cells in top) or not _ICLE_RATINGS.fullmatch(top[-1][1][1]):
        return None
    has_header = not _ICLE_RATINGS.fullmatch(top[0][1][1])
    trait = top.pop(0)[1][1] if has_header else named[1] if named else "score"
    found = [*top, *lines]
    # Under a header, "3,5" is a decimal unless the file is plainly ICLE's.
    if has_header and not (_ICLE_ID.fullmatch(found[0][1][0]) and any("." in cells[-1] for _, cells in found)):
        return None
    raters = min(max(cells[-1].count(",") + 1 for _, cells in found), _MOST_ICLE_RATERS)

    def rows() -> Iterator[Row]:
        for number, (essay_id, *rest) in found:
            ratings = "\t".join(rest).split(",")
            yield number, [essay_id, ratings[0], *ratings, *[""] * (raters - len(ratings))]

    header = ["essay_id", trait, *(f"{trait} rater {number + 1}" for number in range(raters))]
    return Grid("ICLE scores", header, rows(), "line")
