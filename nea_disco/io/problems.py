"""Rows that cannot be used."""

from dataclasses import dataclass, field

from nea_disco.errors import InputError


@dataclass(frozen=True)
class LeftOut:
    place: str
    essay_id: str
    reason: str
    is_fault: bool = True


@dataclass(frozen=True)
class Problems:
    """Stops at the first bad row or, if told to `skip` them, lists them all."""

    skip: bool = False
    advice: str = "Fix it, or pass --skip-bad-rows."
    left_out: list[LeftOut] = field(default_factory=list)

    def bad(self, place: str, essay_id: str, reason: str) -> None:
        if not self.skip:
            raise InputError(f"{place}: {reason.rstrip('.')}.", self.advice)
        self.left_out.append(LeftOut(place, essay_id, reason))

    def unused(self, place: str, essay_id: str, reason: str) -> None:
        """A row that is sound, but of no use to this run."""
        self.left_out.append(LeftOut(place, essay_id, reason, is_fault=False))


# For those who need a result for every row.
STRICT = Problems(advice="Fix it, or leave it out.")
