"""When each essay was scored: dates or labels as people write them, put in the order of time."""

import calendar
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import product
from typing import NamedTuple

import numpy as np

from nea_disco.errors import InputError
from nea_disco.io.labels.scales import spelt_alike

NO_PERIOD = -1

_MOST_LABELS = 100
# More dates than this are gathered into weeks, months, quarters or years.
_MOST_DATES = 24
_UNKNOWN = {"", "na", "n/a", "#n/a", "nat", "none", "null", "unknown", "-", "?"}
_TIME_OF_DAY = re.compile(r"(?:(?<=\d)t|\b)\d\d?:\d\d.*")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_SCHOOL_YEAR = re.compile(r"(?<!\d)((?:19|20)?\d\d) ?[-/\u2013] ?((?:19|20)?\d\d)(?!\d)")
_FIRST_MONTH_OF_SCHOOL = 8
# A number of two digits is not taken for a year below this.
_EARLIEST_SHORT_YEAR = 15

_MONTHS = {
    name.lower(): month for month in range(1, 13) for name in (calendar.month_name[month], calendar.month_abbr[month])
}
_MONTHS["sept"] = 9
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "michaelmas": 10, "lent": 2, "easter": 4}
_WEEKDAYS = {name.lower() for name in (*calendar.day_name, *calendar.day_abbr)}
_FILLERS = {"st", "nd", "rd", "th", "of", "at", *_WEEKDAYS}
_RANKS = [
    ("first", "one", "i", "before", "pre", "pretest", "baseline", "start", "beginning", "early", "boy"),
    ("second", "two", "ii", "during", "mid", "middle", "midterm", "midyear", "midline", "moy"),
    ("third", "three", "iii", "after", "post", "posttest", "endline", "end", "final", "late", "eoy"),
    ("fourth", "four", "iv"),
    ("fifth", "five", "v"),
    ("sixth", "six", "vi"),
]
_ORDINALS = {word: rank for rank, words in enumerate(_RANKS, 1) for word in words}
# The words before a number that counts the parts of a year.
_PARTS_OF_A_YEAR = {"q", "h", "t", "s", "quarter", "term", "semester", "fy"}

_ANY_ORDER = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_DAY_FIRST = (*_ANY_ORDER, "%d %m %Y", "%d %m %y")
_MONTH_FIRST = (*_ANY_ORDER, "%m %d %Y", "%m %d %y")
_SPANS: tuple[Callable[[date], str], ...] = (
    lambda day: f"{day:%Y-%m-%d}",
    lambda day: f"week of {day - timedelta(day.weekday()):%Y-%m-%d}",
    lambda day: f"{day:%Y-%m}",
    lambda day: f"{day.year} Q{(day.month + 2) // 3}",
    lambda day: str(day.year),
)

# A label's year or 0, and its other tokens.
_Parts = tuple[int, list[str]]


@dataclass(frozen=True)
class Periods:
    """The periods' `names` from the earliest, and the number of each essay's period, or `NO_PERIOD`."""

    names: list[str]
    of_essays: np.ndarray


class _Moment(NamedTuple):
    """What a label says of time. Its other `words` tell one series of labels from another."""

    months: int
    words: str
    numbers: tuple[int, ...]


def periods_of(cells: Sequence[str], column: str) -> Periods:
    """Many dates are gathered into weeks, months, quarters or years. Each other label is a period."""
    labels = ["" if label.casefold() in _UNKNOWN else label for label in spelt_alike(cells)]
    distinct = list(dict.fromkeys(filter(None, labels)))
    place = f'--period "{column}"'
    if not distinct:
        raise InputError(f"{place} is empty for every essay. Give a column of dates, or of terms.")
    dates = _dates(distinct, place)
    if dates:
        span = next((span for span in _SPANS if len(set(map(span, dates.values()))) <= _MOST_DATES), _SPANS[-1])
        name_of = {label: span(dates[label]) for label in sorted(dates, key=dates.__getitem__)}
    elif len(distinct) > _MOST_LABELS:
        fault = f'{place} has {len(distinct):,} values that are not dates, such as "{distinct[0][:40]}"'
        raise InputError(f"{fault}. Give dates such as 2026-03-31, or {_MOST_LABELS} labels at most.")
    else:
        name_of = {label: label for label in _labels_in_order(distinct)}
    number_of = {name: number for number, name in enumerate(dict.fromkeys(name_of.values()))}
    numbers = [number_of[name_of[label]] if label else NO_PERIOD for label in labels]
    return Periods(list(number_of), np.array(numbers))


def _tokens(label: str) -> list[str]:
    return [token for token in _TOKEN.findall(_TIME_OF_DAY.sub("", label.casefold())) if token not in _FILLERS]


def _date(text: str, forms: Sequence[str]) -> date | None:
    for form in forms:
        # Without spaces, only all eight digits are a date: "202611" is a month.
        if " " in form or len(text) == len("20261131"):
            with suppress(ValueError):
                return datetime.strptime(text, form).date()
    return None


def _dates(labels: Sequence[str], place: str) -> dict[str, date]:
    """Each label's date. There are none unless most of the labels are dates."""
    texts = {
        label: " ".join(calendar.month_abbr[_MONTHS[token]] if token in _MONTHS else token for token in _tokens(label))
        for label in labels
    }
    readings = []
    for forms in (_DAY_FIRST, _MONTH_FIRST):
        days = {text: _date(text, forms) for text in set(texts.values())}
        readings.append({label: day for label, text in texts.items() if (day := days[text])})
    best, other = sorted(readings, key=len, reverse=True)
    if 2 * len(best) <= len(labels):
        return {}
    stray = next((label for label in labels if label not in best), None)
    if stray:
        fault = f'{place}: "{stray[:40]}" is not a date in the form of the others, such as "{next(iter(best))}"'
        raise InputError(f"{fault}. Correct it, or leave its cell empty.")
    if len(other) < len(best):
        return best
    if sorted(labels, key=best.__getitem__) != sorted(labels, key=other.__getitem__):
        doubtful = next(label for label in labels if best[label] != other[label])
        fault = f'{place}: in dates such as "{doubtful}", either the day or the month could come first'
        raise InputError(f"{fault}. Write them with the year first, as in 2026-03-31.")
    # The order is the same either way. Dates a month apart are likelier than dates a day apart.
    return max(best, other, key=lambda days: max(days.values()) - min(days.values()))


def _labels_in_order(labels: Sequence[str]) -> list[str]:
    """Winter may begin a year or end it. Of such readings, the one that puts the labels closest together is taken."""
    parts, first_months = _years_of(labels)
    readings = (_moments(parts, winter, first_month) for first_month, winter in product(first_months, (1, 12)))
    moments = min(readings, key=lambda moments: max(moments).months - min(moments).months)
    # Labels that say nothing of their order keep that of the table.
    series = list(dict.fromkeys(moment.words for moment in moments))
    times = [(months, series.index(words), numbers) for months, words, numbers in moments]
    return [label for _, label in sorted(zip(times, labels, strict=True), key=lambda pair: pair[0])]


def _years_of(labels: Sequence[str]) -> tuple[list[_Parts], Sequence[int]]:
    """Each label's year and other tokens, and the months in which those years may begin."""
    school_years = list(filter(None, map(_school_year, labels)))
    if len(school_years) == len(labels):
        return school_years, [_FIRST_MONTH_OF_SCHOOL]
    tokens = list(map(_tokens, labels))
    long_years = [_take_year(own, short=False) for own in tokens]
    short_years = [_take_year(own, short=True) for own in tokens]
    years = {year for year, _ in short_years}
    has_months = any(_MONTHS.keys() & own for own in tokens)
    # "Jan 26" names a day, unless such numbers follow each other as years do.
    are_days = has_months and max(years) - min(years) >= len(years)
    if any(year for year, _ in long_years) or (all(years) and not are_days):
        return short_years, [1]
    return long_years, range(1, 13) if has_months else [_FIRST_MONTH_OF_SCHOOL]


def _school_year(label: str) -> _Parts | None:
    """The first year of one such as "2025/26", and the rest of the label."""
    match = _SCHOOL_YEAR.search(label)
    if match and (int(match[2]) - int(match[1])) % 100 == 1:
        return int(match[1]) if len(match[1]) > 2 else 2000 + int(match[1]), _tokens(label.replace(match[0], " "))
    return None


def _take_year(tokens: list[str], short: bool) -> _Parts:
    """If the year may be `short`, then "Jan-26" and "Q1 26" are of 2026."""
    numbers = [token for token in tokens if token.isdecimal()]
    years = [token for token in numbers if len(token) == 4 and token.startswith(("19", "20"))]
    is_dated = any(token in _MONTHS | _SEASONS or token == "winter" for token in tokens)
    words = set(tokens) - set(numbers)
    if not years and short and (is_dated or (len(numbers) == 2 and words <= _PARTS_OF_A_YEAR)):
        years = [token for token in numbers if len(token) == 2 and int(token) >= _EARLIEST_SHORT_YEAR]
    if not years:
        return 0, tokens
    rest = list(tokens)
    rest.remove(years[0])
    return int(years[0]) + 2000 * (len(years[0]) == 2), rest


def _moments(parts: Sequence[_Parts], winter: int, first_month: int) -> list[_Moment]:
    """For a year that begins in `first_month`."""
    months_of = _MONTHS | _SEASONS | {"winter": winter}
    moments = []
    for year, tokens in parts:
        month = next((months_of[token] for token in tokens if token in months_of), first_month)
        rest = [str(_ORDINALS.get(token, token)) for token in tokens if token not in months_of]
        numbers = tuple(int(token[:18]) for token in rest if token.isdecimal())
        # Beside a number the first letters are enough, since "Wk 3" and "Week 4" are of one series.
        words = " ".join(token[0] if numbers else token for token in rest if not token.isdecimal())
        moments.append(_Moment(12 * year + (month - first_month) % 12, words, numbers))
    return moments
