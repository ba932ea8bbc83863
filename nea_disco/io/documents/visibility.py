"""The one rule for whether a reader can see a text. Each format states its formatting as CSS properties."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

# Red, green, blue and opacity, each from 0 to 1.
Colour = tuple[float, float, float, float]

_USUAL_POINTS = 12.0
_POINTS = {"pt": 1.0, "px": 0.75, "": 0.75, "pc": 12.0, "in": 72.0, "cm": 28.35, "mm": 2.835, "rem": _USUAL_POINTS}
_RELATIVE = {"%": 0.01, "em": 1.0, "ex": 0.5, "ch": 0.5}
_QUANTITY = re.compile(r"(-?\d{0,9}\.?\d{1,20})([a-z%]*)")
_UNSET = ("", "none", "inherit", "initial", "unset")
# A letter is about half as wide as its type is high.
_LETTER_WIDTH = 0.5
_FULL_LIGHTNESS = {"lab": 100, "lch": 100, "oklab": 1, "oklch": 1}
_LUMA = 0.3, 0.59, 0.11
# A difference of hue alone, as of yellow on white, is this much as easy to read as one of brightness.
_HUE_WEIGHT = 0.25
_SMALLEST_POINTS = 4.0
_LEAST_CONTRAST = 0.1
# Size times contrast. On white, 12-point type passes in #ccc but not in #ddd, and 6-point type needs #999.
_LEAST_INK = 2.1


class Look(NamedTuple):
    """How a text is drawn. A colour is None if it is not known, or if the program picks one that stands out."""

    ink: Colour | None = None
    paper: Colour | None = (1, 1, 1, 1)
    points: float = _USUAL_POINTS
    stretch: float = 1.0
    letter_spacing: float = 0.0
    opacity: float = 1.0
    is_shown: bool = True

    def under(self, style: Mapping[str, str]) -> "Look":
        """The look of an element that has this style, within one that has this look."""
        given = {name: value for name, value in style.items() if value not in _UNSET}
        if not given:
            return self
        points = _points(given.get("font-size", ""), self.points, self.points)
        visibility = given.get("visibility")
        return Look(
            ink=colour_of(given["color"]) if "color" in given else self.ink,
            paper=_over(colour_of(given.get("background-color", "transparent")), self.paper),
            points=points,
            stretch=_share(given.get("font-stretch", ""), self.stretch),
            letter_spacing=_points(given.get("letter-spacing", ""), points, self.letter_spacing),
            opacity=self.opacity * _share(given.get("opacity", ""), 1),
            is_shown=self.is_shown if visibility is None else visibility not in ("hidden", "collapse"),
        )

    @property
    def is_legible(self) -> bool:
        """Whether the letters are large enough, wide enough and unlike enough to their background."""
        size = min(self.points, self.points * self.stretch + self.letter_spacing / _LETTER_WIDTH)
        contrast = self.opacity * contrast_of(self.ink, self.paper)
        is_clear = size >= _SMALLEST_POINTS and contrast >= _LEAST_CONTRAST and size * contrast >= _LEAST_INK
        return self.is_shown and is_clear


@lru_cache(256)
def colour_of(value: str) -> Colour | None:
    from tinycss2.color4 import Color, parse_color

    colour = parse_color(value)
    if not isinstance(colour, Color):
        return None
    if colour.space in _FULL_LIGHTNESS:
        # The library cannot turn these into red, green and blue, so they count as the grey that is as light.
        grey = min(max((colour.coordinates[0] or 0) / _FULL_LIGHTNESS[colour.space], 0), 1)
        return grey, grey, grey, colour.alpha
    if colour.space not in ("srgb", "hsl", "hwb"):
        return None
    red, green, blue = (min(max(channel or 0, 0), 1) for channel in colour.to("srgb").coordinates)
    return red, green, blue, colour.alpha


def _over(top: Colour | None, below: Colour | None) -> Colour | None:
    if top is None or top[3] == 1:
        return top
    if below is None or top[3] == 0:
        return below
    red, green, blue = (top[3] * upper + (1 - top[3]) * lower for upper, lower in zip(top[:3], below[:3], strict=True))
    return red, green, blue, 1


@lru_cache(256)
def contrast_of(ink: Colour | None, paper: Colour | None) -> float:
    """From 0 for the same colour, to 1 for black on white."""
    if ink is None:
        return 1
    if paper is None:
        return ink[3]
    differences = [one - other for one, other in zip(ink[:3], paper[:3], strict=True)]
    brightness = abs(sum(weight * difference for weight, difference in zip(_LUMA, differences, strict=True)))
    return ink[3] * max(brightness, _HUE_WEIGHT * max(map(abs, differences)))


def _points(length: str, em: float, default: float) -> float:
    quantity = _QUANTITY.fullmatch(length)
    if quantity is None:
        return default
    number, unit = float(quantity[1]), quantity[2]
    if unit in _RELATIVE:
        return number * _RELATIVE[unit] * em
    return number * _POINTS.get(unit, _USUAL_POINTS)


def _share(value: str, default: float) -> float:
    quantity = _QUANTITY.fullmatch(value)
    return default if quantity is None else float(quantity[1]) * _RELATIVE.get(quantity[2], 1)
