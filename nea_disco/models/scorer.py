"""The scoring head over the encoder, with its paragraph-function and prompt branches."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nea_disco.backend import keras
from nea_disco.corpus.scales import Scale
from nea_disco.models.encoder import TextEncoder, embedding, essay_inputs
from nea_disco.models.layers import Recurrent
from nea_disco.randomness import Stream
from nea_disco.settings import HeadSettings
from nea_disco.text.functions import FUNCTIONS, FunctionRules


@dataclass(frozen=True)
class ScorerSpec:
    """All that decides a scorer's output, beside its weights and its encoder.

    `function_rules` is None without the paragraph-function branch. `uses_prompts` holds with the prompt branch, and
    also when prompts went into the paragraph labels in training.
    """

    scales: dict[str, Scale]
    head: HeadSettings
    function_rules: FunctionRules | None = None
    prompt_branch: bool = False
    uses_prompts: bool = False

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ScorerSpec":
        scales = {trait: Scale(**scale) for trait, scale in data["scales"].items()}
        rules = data["function_rules"] and FunctionRules(**data["function_rules"])
        return cls(scales, HeadSettings(**data["head"]), rules, data["prompt_branch"], data["uses_prompts"])

    def to_unit(self, scores: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [scale.to_unit(trait) for scale, trait in zip(self.scales.values(), scores.T, strict=True)]
        )

    def from_unit(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [scale.from_unit(trait) for scale, trait in zip(self.scales.values(), values.T, strict=True)]
        )


def scoring_model(encoder: TextEncoder, spec: ScorerSpec) -> keras.Model:
    """Gives "scores", one a trait with 0 and 1 at the ends of its scale, and the joined "features" under them.

    The features are the essay's vector, then the log of its distinct words, then the branches, each where in use.
    """
    head, inputs = spec.head, essay_inputs()
    parts = [encoder.network(dict(inputs))["vector"]]
    if head.distinct_words:
        inputs["distinct"] = keras.Input((1,), name="distinct")
        parts.append(inputs["distinct"])
    if spec.function_rules:
        labels = inputs["functions"] = keras.Input((None,), dtype="int32", name="functions")
        spread = keras.initializers.RandomNormal(stddev=0.5)
        embedded = keras.layers.Embedding(len(FUNCTIONS) + 1, head.function_width, spread, name="function_labels")(
            labels
        )
        lstm = Recurrent(head.function_units, 2, False, Stream.FUNCTION_DROPOUT, name="function_bilstm")
        parts.append(lstm(embedded, labels, inputs["seeds"])[0])
    if spec.prompt_branch:
        prompt = inputs["prompt"] = keras.Input((None,), dtype="int32", name="prompt")
        lstm = Recurrent(head.prompt_units, 1, head.prompt_mean, Stream.PROMPT_DROPOUT, name="prompt_lstm")
        parts.append(lstm(embedding(encoder.word_vectors, "prompt_words")(prompt), prompt, inputs["seeds"])[0])
    features = keras.layers.Concatenate(name="features")(parts) if len(parts) > 1 else parts[0]
    top = keras.layers.Dense(head.hidden_units, "tanh", name="hidden")(features) if head.hidden_units else features
    scores = keras.layers.Dense(len(spec.scales), "sigmoid" if head.sigmoid else None, name="scores")(top)
    return keras.Model(inputs, {"scores": scores, "features": features}, name="scorer")
