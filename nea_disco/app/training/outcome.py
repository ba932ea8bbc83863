"""How a teacher's training ended, as the workspace stores it: its error, or its verdict in figures for a teacher."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired

# Before Python 3.12, pydantic cannot check the standard library's.
from typing_extensions import TypedDict

from nea_disco.config import OUR_SYSTEM
from nea_disco.evaluation.verdict import FAILS, PASSES, WITHIN_PROMPTS

Verdict = Literal["good", "poor", "unsure"]
_VERDICTS: dict[str, Verdict] = {PASSES: "good", FAILS: "poor"}


class TraitOutcome(TypedDict):
    """`qwk` has the value and the ends of its interval. A `miss` is the root of a mean squared error."""

    trait: str
    verdict: Verdict
    essays: int
    qwk: tuple[float | None, float | None, float | None]
    exact: float | None
    adjacent: float | None
    miss: float
    miss_of_mean: float
    within_prompts: NotRequired[bool]
    failed_prompts: NotRequired[list[str]]


class Outcome(TypedDict, total=False):
    error: str
    traits: list[TraitOutcome]


def outcome_of(metrics: Mapping[str, Any]) -> Outcome:
    """From the `metrics.json` of a cross-validation."""
    return {"traits": [_trait_outcome(trait, metrics) for trait in metrics["traits"]]}


def _trait_outcome(trait: str, metrics: Mapping[str, Any]) -> TraitOutcome:
    systems = metrics["traits"][trait]
    ours = systems[OUR_SYSTEM]
    checks = [check for check in metrics["checks"] if check["trait"] == trait]
    (qwk,) = (check for check in checks if check["check"] == "QWK" and check["required"])
    failed = [check["where"] for check in checks if check["verdict"] == FAILS and not check["required"]]
    return {
        "trait": trait,
        "verdict": _VERDICTS.get(ours["verdict"], "unsure"),
        "essays": qwk["essays"],
        "qwk": (qwk["value"], qwk["low"], qwk["high"]),
        "exact": ours["exact"],
        "adjacent": ours["adjacent"],
        "miss": ours["mse"] ** 0.5,
        "miss_of_mean": systems["mean"]["mse"] ** 0.5,
        "within_prompts": qwk["where"] == WITHIN_PROMPTS,
        "failed_prompts": [where.removeprefix("prompt ") for where in dict.fromkeys(failed)],
    }
