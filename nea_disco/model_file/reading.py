"""Reading a model file of any released format."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import h5py
import msgspec
import numpy as np

from nea_disco.config import NeaNetwork, PathLike
from nea_disco.errors import ModelFileError
from nea_disco.model_file import upgrade
from nea_disco.model_file.contents import ModelFile, Weights
from nea_disco.model_file.hdf5 import MADE_BY, Source, name_of, not_ours, opened, plain_arrays
from nea_disco.model_file.keras_weights import is_keras_archive
from nea_disco.model_file.language_model import LanguageModel
from nea_disco.model_file.layout import FORMAT_VERSION, KERAS_LAYERS, without_padding_flag
from nea_disco.model_file.prompts import KnownPrompts
from nea_disco.model_file.relevance import RelevanceModel
from nea_disco.model_file.spec import ScorerSpec, TaggerSpec
from nea_disco.pretrained import RELEVANCE
from nea_disco.text.cleaning import CLEANING_RULES
from nea_disco.text.tokenizer import Tokenizer

# A file's arrays, by path.
Arrays = Mapping[str, np.ndarray]


def read_model(source: Source, kind: str, tokenizers: Sequence[type[Tokenizer]] = (Tokenizer,)) -> ModelFile:
    """`kind` is "encoder", "scorer" or "tagger". Of the `tokenizers`, it gets the one whose rules the file names.

    A scorer that carries a tagger also serves as that tagger.
    """
    with opened(source, kind) as file:
        wants_carried_tagger = kind == "tagger" and "tagger" in file
        _check_header(file.attrs, source, "scorer" if wants_carried_tagger else kind)
        arrays = plain_arrays(file)
        model = _weights(file, arrays, tokenizers)
        if "relevance" in file:
            model = replace(model, relevance=RelevanceModel.read(file["relevance"], arrays))
        if "tagger" in file:
            tagger = _weights(file["tagger"], arrays, [Tokenizer], shared_encoder=model.encoder)
            tagger = _with_settings(tagger, file["tagger"])
            if wants_carried_tagger:
                return tagger
            model = replace(model, tagger=tagger)
        return _with_settings(model, file)


@cache
def shipped_relevance() -> RelevanceModel:
    with opened(RELEVANCE, "relevance") as file:
        return RelevanceModel.read(file, plain_arrays(file))


def kind_of(path: PathLike) -> str | None:
    """None if Keras saved it."""
    if is_keras_archive(path):
        return None
    with opened(path, "encoder") as file:
        return str(file.attrs["nea_disco_kind"]) if "nea_disco_kind" in file.attrs else None


def holds_tagger(path: PathLike) -> bool:
    kind = kind_of(path)
    if kind != "scorer":
        return kind == "tagger"
    with opened(path, kind) as file:
        return "tagger" in file


def _check_header(attrs: Mapping[str, str], source: Source, kind: str) -> None:
    if "nea_disco_format" not in attrs:
        raise not_ours(source, kind)
    found = attrs["nea_disco_kind"]
    version = json.loads(attrs["nea_disco_format"])
    if version > FORMAT_VERSION or found not in MADE_BY or attrs["cleaning"] != CLEANING_RULES:
        fault = "this model comes from a newer release of nea-disco"
        raise ModelFileError(f"{name_of(source)}: {fault}. Upgrade to use it.")
    if found != kind:
        advice = f"Give {MADE_BY[kind]}"
        if (found, kind) == ("tagger", "scorer"):
            advice += ", which takes this file as its encoder"
        raise ModelFileError(f"{name_of(source)}: this is {MADE_BY[found]}. {advice}.")


def _weights(
    group: h5py.Group, arrays: Arrays, tokenizers: Sequence[type[Tokenizer]], shared_encoder: Weights | None = None
) -> ModelFile:
    """A group without an encoder of its own has the `shared_encoder`."""
    attrs = group.attrs
    candidates = (kind.from_attributes(attrs) for kind in tokenizers)
    tokenizer_by_rules = {tokenizer.pattern: tokenizer for tokenizer in candidates}
    nea = None
    if "nea_network" in attrs:
        nea = msgspec.json.decode(attrs["nea_network"], type=NeaNetwork)
        encoder = _layers(group["nea_weights"], arrays)
    elif shared_encoder and "model_weights" not in group:
        encoder = shared_encoder
    else:
        encoder = _keras_encoder(group, arrays)
    return ModelFile(
        tokenizer=tokenizer_by_rules[attrs["token_pattern"]],
        encoder=encoder,
        heads=_layers(group["head_weights"], arrays),
        licence=attrs["licence"],
        nea=nea,
        training_essays=frozenset(attrs.get("training_essays", "").split()),
        language_model=LanguageModel.read(group["language_model"], arrays) if "language_model" in group else None,
        prompts=msgspec.json.decode(attrs["prompts"], type=KnownPrompts) if "prompts" in attrs else None,
        calibration_essays=frozenset(attrs.get("calibration_essays", "").split()),
    )


def _with_settings(model: ModelFile, group: h5py.Group) -> ModelFile:
    settings = group.attrs["head"]
    kind = group.attrs["nea_disco_kind"]
    if kind == "tagger":
        model = replace(model, tagging=msgspec.json.decode(settings, type=TaggerSpec))
    elif kind == "encoder":
        model = replace(model, logit_scale=json.loads(settings)["logit_scale"])
    elif _version(group) < upgrade.FIRST_WITH_TERMS:
        model = upgrade.scorer(model, settings)
    else:
        model = replace(model, spec=msgspec.json.decode(settings, type=ScorerSpec))
    _check_parts(model)
    return model


def _layers(group: h5py.Group, arrays: Arrays) -> Weights:
    layers = {name: [arrays[f"{layer.name}/{at}"] for at in range(len(layer))] for name, layer in group.items()}
    return upgrade.with_current_names(layers, _version(group.parent))


def _version(group: h5py.Group) -> int:
    return int(json.loads(group.attrs["nea_disco_format"]))


def _keras_encoder(group: h5py.Group, arrays: Arrays) -> Weights:
    version = _version(group)
    root = group["model_weights"].name
    encoder = {}
    for layer, names in KERAS_LAYERS.items():
        stored = upgrade.keras_layer_name(layer, version)
        encoder[layer] = [arrays[f"{root}/{stored}/{stored}/{name}"] for name in names]
    return encoder | {"bilstm": without_padding_flag(encoder["bilstm"])}


def _check_parts(model: ModelFile) -> None:
    """Raises a ValueError if they do not fit each other."""
    if len(model.tokenizer.vocabulary) != len(model.word_vectors):
        raise ValueError("its vocabulary does not fit its weights")
    if model.nea:
        _check_nea_sizes(model.nea, model.encoder)
    if model.tagging:
        if len(model.heads["types"][1]) != len(model.tagging.types) + 1:
            raise ValueError("its types do not fit its weights")
    elif model.spec:
        _check_scorer(model.spec)
    else:
        shapes = [array.shape for array in model.heads["coherence"]]
        if shapes != [(model.vector_size, 1), (1,)] or not model.logit_scale > 0:
            raise ValueError("its coherence head does not fit its encoder")


def _check_nea_sizes(nea: NeaNetwork, encoder: Weights) -> None:
    """A size that no array has could ask for any amount of memory."""
    sizes = {size for arrays in encoder.values() for array in arrays for size in array.shape}
    window = nea.cnnwin if nea.cnndim else 0
    if not {nea.rnndim, nea.cnndim, window} <= {0, *sizes}:
        raise ValueError("its layers' sizes do not fit its weights")


def _check_scorer(spec: ScorerSpec) -> None:
    if not spec.terms:
        raise ValueError("its head has no terms")
    if any(len(spec.profile[measure]) != 2 for measure in ("words", "paragraphs", "unknown")):
        raise ValueError("its profile of the training essays is incomplete")
    for trait, groups in spec.scales.by_trait.items():
        if any(len(spec.rescaling[trait][group]) != 2 for group in groups):
            raise ValueError("its rescaling is incomplete")
