"""From a model file to its predictor: on the runtime wherever that will do, and else on Keras."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from nea_disco.compat.nea.tokenizer import NeaTokenizer
from nea_disco.config import DEVICES, PRECISIONS, PathLike, TrainedHeadConfig, check_choice
from nea_disco.errors import ConfigError, NeaDiscoError, argument
from nea_disco.features.encoder import can_run
from nea_disco.features.language_model.cache import network_of, roberta_base
from nea_disco.features.network import Engine
from nea_disco.feedback.adviser import Adviser
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.grammar import shipped_grammar_head
from nea_disco.model_file.hdf5 import Source, damaged
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.spec import TermKind
from nea_disco.model_file.tuned import read_encoder
from nea_disco.pretrained import ARGUMENT, SCORERS, TAGGERS, scorer_to_use
from nea_disco.progress import log
from nea_disco.proofreading.finder import MistakeFinder
from nea_disco.proofreading.grammar import GrammarReader
from nea_disco.scoring.predictor import Context, Predictor, ScorerPredictor
from nea_disco.text.document import Document
from nea_disco.text.tokenizer import Tokenizer

_TRIAL_ESSAY = Document("One. Two. Three.")


def read_scorer(source: Source) -> ModelFile:
    """It is not run, and so fetches no language model."""
    return read_model(source, "scorer", (Tokenizer, NeaTokenizer))


def load_scorer(source: Source, precision: str = PRECISIONS[0], device: str = DEVICES[0]) -> ScorerPredictor:
    model = read_scorer(source)
    with _trial_run(source):
        predictor = ScorerPredictor(model, _keras_engine(model, precision, device))
        prompt = "Why is it so?" if predictor.spec.uses_prompts else ""
        predictor.run_model([_TRIAL_ESSAY], [Context(prompt, predictor.spec.scales.groups[0])])
    return predictor


def load_encoder(source: Source, precision: str = PRECISIONS[0], device: str = DEVICES[0]) -> Predictor:
    model = read_encoder(source)
    with _trial_run(source):
        predictor = Predictor(model, _keras_engine(model, precision, device))
        predictor.encode([_TRIAL_ESSAY])
    return predictor


def load_tagger(source: Source) -> Predictor:
    predictor = Predictor(read_model(source, "tagger"))
    with _trial_run(source):
        predictor.run_model([_TRIAL_ESSAY], [Context()])
    return predictor


@contextmanager
def _trial_run(source: Source) -> Iterator[None]:
    """Only a run shows whether a file's layers fit each other.

    A missing layer or block gives a LookupError, and a wrong shape a ValueError. Any other error is a fault of ours.
    """
    try:
        yield
    except NeaDiscoError:
        raise
    except (LookupError, ValueError) as error:
        raise damaged(source, error) from error


def load_adviser(path: PathLike, argument_model: ScorerPredictor | None = None) -> Adviser:
    """For the scorer at this path. The shipped `argument_model` may be loaded already."""
    scorer = argument_model if argument_model and path == ARGUMENT else load_scorer(path)
    tagger = scorer if path in TAGGERS.values() else argument_model or load_scorer(ARGUMENT)
    return Adviser(scorer, tagger, mistake_finder_for(scorer.model), path in SCORERS.values())


def mistake_finder_for(model: ModelFile) -> MistakeFinder:
    """The best that needs no more download than this scorer does. For a loaded scorer, give its `model`."""
    if roberta_base() not in model.language_models:
        return MistakeFinder()
    return MistakeFinder(GrammarReader(network_of(roberta_base()), shipped_grammar_head()))


def load_mistake_finder(scorer: PathLike | None) -> MistakeFinder:
    """For the scorer of this path or name, if there is one."""
    if scorer is None:
        return MistakeFinder()
    finder = mistake_finder_for(read_scorer(scorer_to_use(scorer)))
    if not finder.grammar:
        log.warning(f"{scorer} does not read roberta-base, so only word lists and rules are used. Try language-large.")
    return finder


def untrained(model: ModelFile, seed: int) -> Predictor:
    """The same words and word vectors, under an encoder with new random weights."""
    from nea_disco.backend import building
    from nea_disco.models.inference import layer_weights

    with building(seed):
        model = replace(
            model, encoder=layer_weights(_new_encoder(model).layers), spec=None, tagger=None, language_model=None
        )
    return Predictor(model, _keras_engine(model, PRECISIONS[0], DEVICES[0]))


def _keras_engine(model: ModelFile, precision: str, device: str) -> Engine | None:
    """None where the runtime will do. It has no GPU, only float32, and only the default one of NEA's networks."""
    asked = check_choice("precision", precision, PRECISIONS), check_choice("device", device, DEVICES)
    if asked == (PRECISIONS[0], DEVICES[0]) and can_run(model):
        return None
    from nea_disco.backend import building, has_gpu
    from nea_disco.models.inference import keras_engine, placed, restored

    if device == "gpu" and not has_gpu():
        raise ConfigError(f"{argument('device')}: TensorFlow finds no GPU. Install the gpu extra, or use cpu.")
    on_cpu = device == "cpu"
    with building(), placed(on_cpu):
        return keras_engine(restored(model, _new_encoder(model)), precision, on_cpu)


def keras_scorer(model: ModelFile) -> Any:
    """The scorer's network. A published recipe's head is part of it, and gives the output "scores"."""
    from nea_disco.backend import building, keras
    from nea_disco.models.inference import restored
    from nea_disco.models.scorer import scoring_head

    with building():
        network = restored(model, _new_encoder(model))
        term, *other_terms = model.scorer_spec.terms
        if other_terms or term.kind is not TermKind.SIGMOID or not set(term.blocks) <= set(network.output):
            return network
        *hidden, kernel, bias = model.weights_of(term)
        head = TrainedHeadConfig(hidden_units=len(kernel) if hidden else 0)
        scores = scoring_head([network.output[name] for name in term.blocks], len(bias), head)
        scorer = keras.Model(network.input, {"scores": scores, **network.output}, name="scorer")
    scorer.get_layer("scores").set_weights([kernel, bias])
    if hidden:
        scorer.get_layer("hidden").set_weights(hidden)
    return scorer


def _new_encoder(model: ModelFile) -> Any:
    from nea_disco.compat.nea.models import build_nea_encoder
    from nea_disco.models.encoder import encoder_network

    if model.nea:
        return build_nea_encoder(model.word_vectors, model.nea)
    return encoder_network(model.word_vectors, units=model.vector_size // 2)
