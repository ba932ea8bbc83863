"""Which essays are most worth a person's time, when there is time for only so many."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

from nea_disco.errors import ConfigError, argument
from nea_disco.scoring.flags.checks import SAFEGUARDING, Flag

_AMOUNT = re.compile(r"(?P<count>[0-9]{1,12})|(?P<number>[0-9]*\.?[0-9]+) ?(?P<percent>%)?")


@dataclass(frozen=True)
class Quota:
    """A `count` of essays, or a `share` of them."""

    count: int = 0
    share: float = 0.0

    @classmethod
    def of(cls, given: object) -> "Quota":
        """A whole number is a count. A number with a decimal point, or a percentage, is a share."""
        amount = given
        if isinstance(given, str) and (match := _AMOUNT.fullmatch(given.strip())):
            whole = 100 if match["percent"] else 1
            amount = int(match["count"]) if match["count"] else float(match["number"]) / whole
        if isinstance(amount, Integral) and not isinstance(amount, bool) and int(amount) >= 0:
            return cls(count=int(amount))
        if isinstance(amount, Real) and not isinstance(amount, Integral) and 0 <= float(amount) <= 1:
            return cls(share=float(amount))
        advice = "Give a number of essays, such as 50, or a share of them, such as 0.1 or 10%."
        raise ConfigError(f"{argument('review')}: {given!r:.60} is neither a count nor a share. {advice}")

    def among(self, essays: int) -> int:
        """A share is rounded to the nearest essay, and half an essay goes up."""
        return self.count or math.floor(round(self.share * essays, 9) + 0.5)


class Priority(NamedTuple):
    """An essay's claim to be read. The greater tuple goes first."""

    may_disclose_harm: bool
    is_flagged: bool
    risk: float

    @classmethod
    def of(cls, flags: Sequence[Flag], risk: float) -> "Priority":
        return cls(any(flag.name == SAFEGUARDING for flag in flags), bool(flags), risk)


def review_ranks(priorities: Sequence[Priority], quota: Quota) -> dict[int, int]:
    """The rank, from 1, of each essay that is to be read, by its place. No disclosure is left out for the quota."""
    count = max(quota.among(len(priorities)), sum(priority.may_disclose_harm for priority in priorities))
    order = sorted(range(len(priorities)), key=priorities.__getitem__, reverse=True)
    return {essay: rank for rank, essay in enumerate(order[:count], 1)}
