"""From a model file to its predictor: on the runtime wherever that will do, and else on Keras."""

from dataclasses import replace
from typing import Any

from nea_disco.compat.nea.tokenizer import NeaTokenizer
from nea_disco.config import DEVICES, PRECISIONS, PathLike, check_choice
from nea_disco.errors import ConfigError, argument
from nea_disco.feedback.adviser import Adviser
from nea_disco.io.model_file import ModelFile, as_damage, read_encoder, read_model
from nea_disco.pretrained import ARGUMENT, SCORERS
from nea_disco.runtime.network import can_run
from nea_disco.runtime.predictor import Context, Engine, Predictor, ScorerPredictor
from nea_disco.text.document import Document
from nea_disco.text.tokenizer import Tokenizer


def load_scorer(source: PathLike | bytes, precision: str = PRECISIONS[0], device: str = DEVICES[0]) -> ScorerPredictor:
    model = read_model(source, "scorer", (Tokenizer, NeaTokenizer))
    with as_damage(source):
        predictor = ScorerPredictor(model, _keras_engine(model, precision, device))
        # Only a run shows whether the layers fit each other.
        context = Context("Why is it so?" * predictor.spec.uses_prompts, predictor.spec.scales.groups[0])
        predictor.predict([Document("One. Two. Three.")], [context])
        return predictor


def load_encoder(source: PathLike | bytes, precision: str = PRECISIONS[0], device: str = DEVICES[0]) -> Predictor:
    model = read_encoder(source)
    with as_damage(source):
        predictor = Predictor(model, _keras_engine(model, precision, device))
        predictor.encode([Document("One.")])
        return predictor


def load_tagger(source: PathLike | bytes) -> Predictor:
    predictor = Predictor(read_model(source, "tagger"))
    with as_damage(source):
        predictor.predict([Document("One. Two. Three.")])
        return predictor


def load_adviser(path: PathLike, argument_model: ScorerPredictor | None = None) -> Adviser:
    """For the scorer at this path. The shipped `argument_model` may be loaded already."""
    tagger = argument_model or load_scorer(ARGUMENT)
    return Adviser(tagger if path == ARGUMENT else load_scorer(path), tagger, path in SCORERS.values())


def untrained(model: ModelFile, seed: int) -> Predictor:
    """The same words and word vectors, under an encoder with new random weights."""
    from nea_disco.backend import building
    from nea_disco.models.inference import layer_weights

    with building(seed):
        model = replace(model, encoder=layer_weights(_new_encoder(model).layers), spec=None, tagger=None)
    return Predictor(model, _keras_engine(model, PRECISIONS[0], DEVICES[0]))


def _keras_engine(model: ModelFile, precision: str, device: str) -> Engine | None:
    """None where the runtime will do. It has no GPU, only float32, and only the default one of NEA's networks."""
    asked = check_choice("precision", precision, PRECISIONS), check_choice("device", device, DEVICES)
    if asked == (PRECISIONS[0], DEVICES[0]) and can_run(model):
        return None
    from nea_disco.backend import building, has_gpu
    from nea_disco.models.inference import keras_engine, restored

    if device == "gpu" and not has_gpu():
        raise ConfigError(f"{argument('device')}: TensorFlow finds no GPU. Install the gpu extra, or use cpu.")
    with building():
        return keras_engine(restored(model, _new_encoder(model)), precision)


def _new_encoder(model: ModelFile) -> Any:
    from nea_disco.compat.nea.models import build_nea_encoder
    from nea_disco.models.encoder import build_encoder

    if model.nea:
        return build_nea_encoder(model.word_vectors, model.nea)
    return build_encoder(model.word_vectors, units=model.vector_size // 2)
