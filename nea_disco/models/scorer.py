"""The scoring head over the encoder, with its branches and its guard against tricks."""

from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from nea_disco.backend import keras
from nea_disco.config import HeadConfig
from nea_disco.data.overlap import OVERLAP_MEASURES
from nea_disco.data.randomness import Stream
from nea_disco.io.scales import Scales
from nea_disco.models.encoder import WAYS, TextEncoder, embedding, essay_inputs, mistake_logits, token_states
from nea_disco.models.heads import MistakeRates, Radial, SolvedDense, Variances, WordWeights
from nea_disco.models.layers import Recurrent
from nea_disco.models.local_coherence import LocalCoherence
from nea_disco.runtime.drift import Profile
from nea_disco.runtime.rescaling import Rescaling
from nea_disco.text.paragraph_functions import FUNCTIONS, FunctionRules

GUARD_UNITS = 8
GUARD_LAYERS = ("guard_alarms", "guard", "guard_scale")


@dataclass(frozen=True)
class ScorerSpec:
    """All that decides a scorer's output, beside its weights and its encoder.

    `function_rules` is None without the paragraph-function branch. `uses_prompts` holds with the prompt branch, and
    also when prompts went into the paragraph labels in training. With `order_traits`, the scorer has a guard.
    """

    scales: Scales
    head: HeadConfig
    function_rules: FunctionRules | None = None
    prompt_branch: bool = False
    uses_prompts: bool = False
    order_traits: tuple[str, ...] = ()
    profile: Profile = field(default_factory=dict)
    rescaling: Rescaling = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ScorerSpec":
        rules = data["function_rules"] and FunctionRules(**data["function_rules"])
        scales, head = Scales.from_json(data["scales"]), HeadConfig(**data["head"])
        profile = {name: [float(end) for end in data["profile"][name]] for name in ("words", "paragraphs", "unknown")}
        rescaling = {
            trait: {group: [float(data["rescaling"][trait][group][at]) for at in (0, 1)] for group in own}
            for trait, own in scales.by_trait.items()
        }
        switches = data["prompt_branch"], data["uses_prompts"]
        return cls(scales, head, rules, *switches, tuple(data["order_traits"]), profile, rescaling)


def scoring_model(encoder: TextEncoder, spec: ScorerSpec) -> keras.Model:
    """Gives "scores", one a trait with 0 and 1 at the ends of its scale, and the joined "features" under them.

    The features are the essay's vector, its states' variances, its mistake rates, the log of its distinct words and the
    branches, each where in use. The first three are also given as "encoded".
    A guard adds to the scores, from the "guarded" features. It is zero until it is fitted.
    """
    head, inputs = spec.head, essay_inputs()
    encoded = encoder.network(dict(inputs))
    pooled, states = [encoded["vector"]], [encoded[way] for way in WAYS if way in encoded]
    if head.variances:
        pooled.append(Variances()(states, encoded["vector"], inputs["tokens"]))
    if head.mistake_rates:
        pooled.append(MistakeRates()(mistake_logits(states), inputs["tokens"]))
    whole = keras.layers.Concatenate()(pooled) if pooled[1:] else pooled[0]
    parts = [] if head.coherence_alone else [whole]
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
    if head.local_coherence:
        inputs["sentences"] = keras.Input((None, 2), dtype="int32", name="sentences")
        read = token_states(encoded) if head.local_coherence == "states" else encoded["embeddings"]
        branch = LocalCoherence(head.coherence_filters, head.coherence_window, name="local_coherence")
        parts.append(branch(read, inputs["sentences"]))
    features = keras.layers.Concatenate(name="features")(parts) if parts[1:] else keras.layers.Identity()(parts[0])
    top = keras.layers.Dense(head.hidden_units, "tanh", name="hidden")(features) if head.hidden_units else features
    dense = partial(keras.layers.Dense, activation="sigmoid") if head.sigmoid else SolvedDense
    scores = dense(len(spec.scales.traits), name="scores")(top)
    if head.radial_units:
        scores += Radial(head.radial_units, len(spec.scales.traits), name="radial")(features)
    if head.word_buckets:
        inputs["bag"] = keras.Input((None,), dtype="int32", name="bag")
        scores += WordWeights(head.word_buckets, len(spec.scales.traits), name="word_weights")(inputs["bag"])
    outputs = {"scores": scores, "features": features, "encoded": whole}
    if spec.order_traits:
        inputs["overlap"] = keras.Input((OVERLAP_MEASURES,), name="overlap")
        # Not the branches: a new prompt would look like a trick.
        seen = [whole, *(inputs[name] for name in ("distinct", "overlap") if name in inputs)]
        outputs["guarded"] = keras.layers.Concatenate()(seen)
        outputs["scores"] = keras.layers.Add()([scores, _guard(outputs["guarded"], len(spec.scales.traits))])
    return keras.Model(inputs, outputs, name="scorer")


def _guard(seen: keras.KerasTensor, traits: int) -> keras.KerasTensor:
    """The tanh bounds what it can do to an essay that is merely unlike those that it learned from."""
    dense = partial(SolvedDense, kernel_initializer="zeros", trainable=False)
    alarms = dense(GUARD_UNITS, "softplus", name=GUARD_LAYERS[0])(seen)
    bounded = dense(traits, "tanh", name=GUARD_LAYERS[1])(keras.layers.Concatenate()([seen, alarms]))
    return dense(traits, use_bias=False, name=GUARD_LAYERS[2])(bounded)


def below_head(model: keras.Model) -> keras.Model:
    """The part that gives "encoded", which does not change while the encoder is frozen."""
    return keras.Model({name: model.input[name] for name in ("tokens", "seeds")}, {"encoded": model.output["encoded"]})


def above_encoder(model: keras.Model) -> keras.Model:
    """The same head and branches, taking the essay as "encoded" in place of its tokens."""
    has_branches = "functions" in model.input or "prompt" in model.input
    unused = ("tokens",) if has_branches else ("tokens", "seeds")
    inputs = {name: value for name, value in model.input.items() if name not in unused}
    heads = {name: model.output[name] for name in ("scores", "features")}
    # Keras warns of an input that is not named as its key.
    model.output["encoded"].name = "encoded"
    return keras.Model({**inputs, "encoded": model.output["encoded"]}, heads, name="head")
