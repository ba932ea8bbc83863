"""The encoder and its branches under the scoring head."""

from collections.abc import Sequence
from functools import partial

from nea_disco.backend import keras
from nea_disco.features.overlap import OVERLAP_MEASURES
from nea_disco.model_file.spec import Feature, ScorerSpec
from nea_disco.models.branches import local_coherence_branch, pfe_branch, prompt_branch
from nea_disco.models.coherence import error_detection_head
from nea_disco.models.encoder import Tensors, essay_inputs, word_vectors_of
from nea_disco.models.layers import ErrorRates, VarianceOverTime
from nea_disco.models.solved_layers import RBF, BagOfWords, SolvedDense

ADVERSARIAL_UNITS = 8
ADVERSARIAL_LAYERS = ("adversarial_hidden", "adversarial_output", "adversarial_scale")


def build_scorer(encoder: keras.Model, spec: ScorerSpec) -> keras.Model:
    """The essay encoder, joined with the chosen branches under a scoring head (Mim et al. 2019).

    Gives "scores", one a trait with 0 and 1 at the ends of its scale, and each `Feature` that it computes.
    """
    config = spec.head
    inputs = essay_inputs()
    encoded = encoder(dict(inputs))
    tokens = inputs["tokens"]
    seeds = inputs["seeds"]
    inputs |= _other_inputs(spec)
    features = {Feature.MEAN_OVER_TIME: encoded["vector"]}
    if config.variances:
        features[Feature.VARIANCES] = VarianceOverTime()(encoded["states"], tokens)
    if config.error_rates:
        features[Feature.ERROR_RATES] = ErrorRates()(error_detection_head(encoded["states"]), tokens)
    if spec.pfe:
        features[Feature.PFE] = pfe_branch(inputs["paragraph_functions"], seeds, config)
    if spec.prompt_branch:
        features[Feature.PROMPT] = prompt_branch(inputs["prompt_tokens"], seeds, word_vectors_of(encoder), config)
    if config.local_coherence:
        features[Feature.LOCAL_COHERENCE] = local_coherence_branch(encoded, inputs["sentences"], config)
    named = inputs | {str(name): feature for name, feature in features.items()}
    scores = scoring_head(named, spec)
    scores = scores + adversarial_head(named, spec) if spec.order_traits else scores
    return keras.Model(inputs, {"scores": scores, **{str(name): named[name] for name in features}}, name="scorer")


def scoring_head(named: Tensors, spec: ScorerSpec) -> keras.KerasTensor:
    """The paper's tanh layer and sigmoid; or ours, which is linear and may add RBF features and a bag of words."""
    config = spec.head
    traits = len(spec.scales.traits)
    joined = _joined([named[name] for name in spec.features])
    hidden = keras.layers.Dense(config.hidden_units, "tanh", name="hidden")(joined) if config.hidden_units else joined
    dense = partial(keras.layers.Dense, activation="sigmoid") if config.sigmoid else SolvedDense
    scores = dense(traits, name="scores")(hidden)
    if config.rbf_units:
        scores += RBF(config.rbf_units, traits, name="rbf")(joined)
    if config.word_buckets:
        scores += BagOfWords(config.word_buckets, traits, name="bag_of_words")(named["word_buckets"])
    return scores


def adversarial_head(named: Tensors, spec: ScorerSpec) -> keras.KerasTensor:
    """A correction that lowers the scores of attacked essays. It is zero until it is fitted.

    The tanh bounds what it can do to an essay that is merely unlike those that it learned from.
    """
    seen = _joined([named[name] for name in spec.adversarial_features])
    traits = len(spec.scales.traits)
    dense = partial(SolvedDense, kernel_initializer="zeros", trainable=False)
    hidden = dense(ADVERSARIAL_UNITS, "softplus", name=ADVERSARIAL_LAYERS[0])(seen)
    bounded = dense(traits, "tanh", name=ADVERSARIAL_LAYERS[1])(_joined([seen, hidden]))
    return dense(traits, use_bias=False, name=ADVERSARIAL_LAYERS[2])(bounded)


def _other_inputs(spec: ScorerSpec) -> Tensors:
    """Those of `scorer_inputs` beside the tokens, and those that a tagger gives."""
    shapes = {
        Feature.DISTINCT_WORDS.value: (spec.head.distinct_words, (1,), "float32"),
        "paragraph_functions": (spec.pfe, (None,), "int32"),
        "prompt_tokens": (spec.prompt_branch, (None,), "int32"),
        "sentences": (spec.head.local_coherence, (None, 2), "int32"),
        "word_buckets": (spec.head.word_buckets, (None,), "int32"),
        "overlap": (spec.order_traits, (OVERLAP_MEASURES,), "float32"),
        **{name.value: (True, (width,), "float32") for name, width in spec.tagger_features.items()},
    }
    return {name: keras.Input(shape, dtype=dtype, name=name) for name, (used, shape, dtype) in shapes.items() if used}


def _joined(parts: Sequence[keras.KerasTensor]) -> keras.KerasTensor:
    return keras.layers.Concatenate()(parts) if parts[1:] else parts[0]


def above_encoder(scorer: keras.Model, spec: ScorerSpec) -> keras.Model:
    """The same head and branches, taking the encoder's features in place of the tokens."""
    unused = ("tokens",) if spec.pfe or spec.prompt_branch else ("tokens", "seeds")
    inputs = {name: value for name, value in scorer.input.items() if name not in unused}
    for name in map(str, spec.encoder_features):
        # Keras warns of an input that is not named as its key.
        inputs[name] = scorer.output[name]
        scorer.output[name].name = name
    outputs = {name: value for name, value in scorer.output.items() if name not in inputs}
    return keras.Model(inputs, outputs, name="head")
