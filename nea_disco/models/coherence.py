"""The encoder under the heads that pre-train it."""

from collections.abc import Sequence

from nea_disco.backend import keras
from nea_disco.config import PretrainConfig
from nea_disco.features.error_rates import ErrorType
from nea_disco.features.words import STYLE_MEASURES
from nea_disco.model_file.layout import ERROR_DETECTION_LAYERS
from nea_disco.models.encoder import Tensors, essay_inputs
from nea_disco.models.layers import TokenDense

_ERROR_DETECTION_UNITS = 64
_POSITION_LABELS = 7
_TOKEN_SCALE = 3.0


def pretraining_model(encoder: keras.Model, config: PretrainConfig) -> keras.Model:
    """The encoder under the coherence head (Mim et al. 2019), and under whichever others the recipe adds."""
    inputs = essay_inputs()
    encoded = encoder(inputs)
    outputs = coherence_head(encoded["vector"], config.logit_scale)
    if config.kind_head:
        outputs["kind"] = kind_head(encoded["vector"], config)
    # What a linear layer finds in the states survives the mean over time.
    if config.position_weight:
        outputs["position"] = _linear_head(encoded["states"], _POSITION_LABELS, "position")
    if config.error_detection:
        outputs["errors"] = error_detection_head(encoded["states"])
        outputs["state_errors"] = _linear_head(encoded["states"], len(ErrorType), "error_linear", offset=-2)
        outputs["style"] = TokenDense(STYLE_MEASURES, name="style")(encoded["states"])
    # The outputs' names decide the order of the weights in a checkpoint.
    return keras.Model(inputs, outputs, name="coherence")


def coherence_head(vector: keras.KerasTensor, logit_scale: float) -> Tensors:
    """sigmoid(w·h): the probability that an essay is intact, and its logit."""
    logit = keras.layers.Rescaling(logit_scale)(keras.layers.Dense(1, name="coherence")(vector))
    return {"logit": logit, "intact": keras.layers.Activation("sigmoid", name="intact")(logit)}


def kind_head(vector: keras.KerasTensor, config: PretrainConfig) -> keras.KerasTensor:
    """The logits of being intact, and then of each corruption (Mim et al. 2021)."""
    # A saved head is found by its name, and is of use only for the same kinds.
    logits = keras.layers.Dense(1 + len(config.shuffles), name="_".join(("kind", *config.shuffles)))(vector)
    return keras.layers.Rescaling(config.logit_scale)(logits)


def error_detection_head(states: Sequence[keras.KerasTensor]) -> keras.KerasTensor:
    """For each token, the logit of each `ErrorType`."""
    hidden = keras.layers.ReLU()(TokenDense(_ERROR_DETECTION_UNITS, name=ERROR_DETECTION_LAYERS[0])(states))
    # Each is rare; starting there spares the encoder from learning the base rate.
    base_rate = keras.initializers.Constant(-3.5)
    return keras.layers.Dense(len(ErrorType), bias_initializer=base_rate, name=ERROR_DETECTION_LAYERS[1])(hidden)


def _linear_head(states: Sequence[keras.KerasTensor], units: int, name: str, offset: float = 0) -> keras.KerasTensor:
    return keras.layers.Rescaling(_TOKEN_SCALE, offset)(TokenDense(units, name=name)(states))
