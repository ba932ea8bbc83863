"""A warning for the prompts that a scorer was not trained on."""

from collections import Counter
from collections.abc import Iterable
from textwrap import shorten

from nea_disco.model_file.contents import ModelFile
from nea_disco.progress import log, printable
from nea_disco.scoring.flags.checks import UNKNOWN_PROMPT
from nea_disco.scoring.predictor import Prediction

_MOST_NAMED = 5
_LONGEST_NAME = 50


class NewPrompts:
    """Counts the essays on each new prompt, part by part."""

    def __init__(self, model: ModelFile) -> None:
        self._model = model
        self._scored = Counter[str]()
        self._unscored = Counter[str]()

    def add(self, predictions: Iterable[Prediction]) -> None:
        for prediction in predictions:
            if any(flag.name == UNKNOWN_PROMPT for flag in prediction.flags):
                self._unscored[prediction.group] += 1
            elif prediction.is_new_prompt:
                self._scored[prediction.prompt_id or prediction.prompt] += 1

    def warn(self) -> None:
        if self._scored:
            is_widened = self._model.prompts and self._model.prompts.widening
            ranges = "the ranges allow for that" if is_widened else "the ranges may be too narrow"
            log.warning(
                f"{_described(self._scored)}. The scorer was not trained there, so expect larger errors; {ranges}. "
                "With raters' scores for some of these essays, nea-disco recalibrate adapts it."
            )
        if self._unscored:
            column = self._model.scorer_spec.scales.column
            log.warning(
                f"{_described(self._unscored)}. The scorer has no scale for that {column}, and so gives no score. "
                "With raters' scores for some of these essays, nea-disco recalibrate adds one."
            )


def _described(counts: Counter[str]) -> str:
    names = [f'"{shorten(name, _LONGEST_NAME, placeholder="...")}"' for name, _ in counts.most_common(_MOST_NAMED)]
    if len(counts) > _MOST_NAMED:
        names.append(f"and {len(counts) - _MOST_NAMED:,} more")
    essays = "1 essay is" if counts.total() == 1 else f"{counts.total():,} essays are"
    prompts = "a new prompt" if len(counts) == 1 else f"{len(counts):,} new prompts"
    return printable(f"{essays} on {prompts}: {', '.join(names)}")
