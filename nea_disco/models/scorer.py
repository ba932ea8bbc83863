"""The encoder and its branches, under the dense head that trains them."""

from collections.abc import Mapping, Sequence

from nea_disco.backend import keras
from nea_disco.config import TrainedHeadConfig
from nea_disco.model_file.spec import Feature, ScorerSpec
from nea_disco.models.branches import local_coherence_branch, pfe_branch, prompt_branch
from nea_disco.models.coherence import error_detection_head
from nea_disco.models.encoder import Tensors, essay_inputs, ids_input, word_vectors_of
from nea_disco.models.layers import ErrorRates, VarianceOverTime

HEAD_LAYERS = ("hidden", "scores")


def scorer_network(encoder: keras.Model, spec: ScorerSpec) -> keras.Model:
    """The essay encoder and the chosen branches, with no head. It gives each `Feature` that they compute."""
    return keras.Model(*_features(encoder, spec), name="network")


def scorer_model(
    encoder: keras.Model, spec: ScorerSpec, head: TrainedHeadConfig | None, given: Mapping[str, int]
) -> keras.Model:
    """The essay encoder, joined with the chosen branches under a scoring head (Mim et al. 2019).

    The head reads the spec's blocks. Those that the network does not compute are inputs, of the `given` widths.
    It gives "scores", one a trait with 0 and 1 at the ends of its scale, beside the network's features.
    """
    inputs, features = _features(encoder, spec)
    inputs |= {name: keras.Input((width,), name=name) for name, width in given.items()}
    named = inputs | features
    scores = scoring_head([named[name] for name in spec.blocks], len(spec.scales.traits), head)
    return keras.Model(inputs, {"scores": scores, **features}, name="scorer")


def scoring_head(blocks: Sequence[keras.KerasTensor], traits: int, head: TrainedHeadConfig | None) -> keras.KerasTensor:
    """A published recipe's tanh layer and sigmoid; or else a linear layer, whose place the one fit will take."""
    joined = keras.layers.Concatenate()(blocks) if len(blocks) > 1 else blocks[0]
    if head is None:
        return keras.layers.Dense(traits, name="scores")(joined)
    if head.hidden_units:
        joined = keras.layers.Dense(head.hidden_units, "tanh", name="hidden")(joined)
    return keras.layers.Dense(traits, "sigmoid", name="scores")(joined)


def _features(encoder: keras.Model, spec: ScorerSpec) -> tuple[Tensors, Tensors]:
    """The network's inputs, and its outputs."""
    inputs = essay_inputs()
    encoded = encoder(dict(inputs))
    tokens = inputs["tokens"]
    features = {Feature.MEAN_OVER_TIME: encoded["vector"]}
    if Feature.VARIANCES in spec.blocks:
        features[Feature.VARIANCES] = VarianceOverTime()(encoded["states"], tokens)
    if Feature.ERROR_RATES in spec.blocks:
        features[Feature.ERROR_RATES] = ErrorRates()(error_detection_head(encoded["states"]), tokens)
    if spec.pfe:
        functions = inputs["paragraph_functions"] = ids_input("paragraph_functions")
        features[Feature.PFE] = pfe_branch(functions, spec.branches)
    if spec.prompt_branch:
        prompt = inputs["prompt_tokens"] = ids_input("prompt_tokens")
        features[Feature.PROMPT] = prompt_branch(prompt, word_vectors_of(encoder), spec.branches)
    if spec.branches.local_coherence:
        sentences = inputs["sentences"] = keras.Input((None, 2), dtype="int32", name="sentences")
        features[Feature.LOCAL_COHERENCE] = local_coherence_branch(encoded, sentences, spec.branches)
    return inputs, {name.value: feature for name, feature in features.items()}


def above_encoder(scorer: keras.Model, spec: ScorerSpec) -> keras.Model:
    """The same head and branches, taking the encoder's features in place of the tokens."""
    inputs = {name: value for name, value in scorer.input.items() if name != "tokens"}
    for name in spec.encoder_features:
        # Keras warns of an input that is not named as its key.
        inputs[name] = scorer.output[name]
        scorer.output[name].name = name
    outputs = {name: value for name, value in scorer.output.items() if name not in inputs}
    return keras.Model(inputs, outputs, name="head")
