"""From clean texts to scores, under `score` and `Scorer` alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nea_disco.backend import keras
from nea_disco.data.corpus import analyse
from nea_disco.data.features import flags
from nea_disco.data.inputs import ModelInputs, inference_of
from nea_disco.errors import InputError
from nea_disco.io.essays import Essays
from nea_disco.io.rubric import groups_of
from nea_disco.io.scales import ONE_GROUP
from nea_disco.models.encoder import TextEncoder
from nea_disco.models.layers import use_precision
from nea_disco.models.scorer import ScorerSpec
from nea_disco.runtime.drift import Drift
from nea_disco.runtime.rescaling import as_score_type


class Marker:
    def __init__(self, encoder: TextEncoder, spec: ScorerSpec, model: keras.Model, precision: str) -> None:
        use_precision(model, precision)
        self.spec, self._model, self._tokenizer = spec, model, encoder.tokenizer
        self._scores = inference_of(model, "scores", "Scoring")

    def new_drift(self) -> Drift:
        return Drift(self.spec.profile, self._tokenizer)

    def of_essays(
        self,
        essays: Essays,
        drift: Drift,
        score_type: str,
        prompts: Sequence[str] | None = None,
        groups: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """With the source's own prompts and groups, unless others are given."""
        if prompts is None and self.spec.uses_prompts:
            prompts = essays.prompts("The scorer was trained with prompts, and")
        table = self.of_texts(
            essays.texts, prompts, groups or groups_of(essays, self.spec.scales.column), drift, score_type
        )
        return table.assign(flags=np.where([bool(fault) for fault in essays.faults], "unreadable", table["flags"]))

    def of_texts(
        self,
        texts: Sequence[str],
        prompts: Sequence[str] | None,
        groups: Sequence[str] | None,
        drift: Drift | None,
        score_type: str,
    ) -> pd.DataFrame:
        """One row a text: a column a trait, then `flags`. An empty text has no scores."""
        scales, filled = self.spec.scales, [essay for essay, text in enumerate(texts) if text]
        values, notes = np.full((len(texts), len(scales.traits)), np.nan), np.full(len(texts), "empty", object)
        if filled:
            used = [groups[essay] if groups and scales.column else ONE_GROUP for essay in filled]
            if unknown := sorted(set(used) - set(scales.groups)):
                raise InputError(
                    f'the scorer has no scale for {scales.column} "{unknown[0][:40]}". '
                    f"It was trained on: {', '.join(scales.groups[:40])}."
                )
            corpus = analyse([texts[essay] for essay in filled], self._tokenizer.words)
            asked = [prompts[essay] for essay in filled] if prompts and self.spec.uses_prompts else None
            inputs = ModelInputs(self._model, corpus, self._tokenizer, self.spec.function_rules, asked)
            raw = scales.from_unit(self._scores.rows(inputs.in_order()), used)
            values[filled] = as_score_type(score_type, raw, np.array(used), scales, self.spec.rescaling)
            notes[filled] = flags(corpus, self._tokenizer)
            if drift:
                drift.add(corpus)
        return pd.DataFrame(values, columns=scales.traits).assign(flags=notes.tolist())
