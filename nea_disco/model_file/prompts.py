"""What a scorer knows of the prompts that it was trained on. A prompt may be secret, so only hashes are kept."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

import msgspec

from nea_disco.text.hashes import essay_hash


@dataclass(frozen=True)
class KnownPrompts:
    """A prompt's names are its text and its id, and either is enough to recognise it.

    `trained` holds the hashes of the training prompts' names, and `recalibrated` those that each trait was later
    calibrated for. `widening` says how many times as wide a trait's range is on any other prompt. It is empty unless
    training had several prompts.
    """

    trained: tuple[str, ...]
    widening: dict[str, Annotated[float, msgspec.Meta(ge=1)]] = field(default_factory=dict)
    recalibrated: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Iterable[str]) -> "KnownPrompts | None":
        """None if no prompt has a name."""
        hashes = _hashes_of(names)
        return cls(tuple(sorted(hashes))) if hashes else None

    def recalibrated_for(self, trait: str, names: Iterable[str]) -> "KnownPrompts":
        hashes = _hashes_of(names).union(self.recalibrated.get(trait, ()))
        return replace(self, recalibrated=self.recalibrated | {trait: tuple(sorted(hashes))})

    def is_new(self, names: Iterable[str]) -> bool:
        """Whether a prompt has a name, and no trait was trained or calibrated for it."""
        hashes = self._untrained(names)
        return bool(hashes) and all(map(hashes.isdisjoint, self.recalibrated.values()))

    def widening_on(self, names: Iterable[str], traits: Iterable[str]) -> list[float]:
        """For each trait, on the prompt with these names."""
        hashes = self._untrained(names)
        return [
            self.widening.get(trait, 1.0) if hashes and hashes.isdisjoint(self.recalibrated.get(trait, ())) else 1.0
            for trait in traits
        ]

    def _untrained(self, names: Iterable[str]) -> set[str]:
        """The hashes of a prompt's names, or none if it is a training prompt."""
        hashes = _hashes_of(names)
        return hashes if self._trained.isdisjoint(hashes) else set()

    @cached_property
    def _trained(self) -> frozenset[str]:
        return frozenset(self.trained)


def _hashes_of(names: Iterable[str]) -> set[str]:
    return {essay_hash(name) for name in set(names) if name.strip()}
