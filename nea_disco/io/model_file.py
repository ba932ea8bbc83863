"""The model file. One HDF5 file holds all that decides a model's output, as arrays, strings and JSON; never as code."""

import hashlib
import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import h5py
import numpy as np
from numpy.linalg import norm

from nea_disco.config import NeaNetwork, PathLike
from nea_disco.errors import ModelFileError, NeaDiscoError, argument
from nea_disco.io.files import existing_file
from nea_disco.io.metadata import ScorerSpec, TaggerSpec, current_names, stored_names, to_json
from nea_disco.io.relevance_file import RelevanceModel
from nea_disco.pretrained import ENCODER, RELEVANCE, EncoderPath, encoder_to_use
from nea_disco.progress import log
from nea_disco.text.cleaning import CLEANING_RULES
from nea_disco.text.hashes import essay_hash
from nea_disco.text.tokenizer import Tokenizer

# Format 2 renames the encoder's layers, and brings taggers, levels and corrections. A scorer without those is format 1.
FORMAT_VERSION = 2
# Added to a gate's input, it holds the gate at zero.
SHUT = -1e4

# Each layer's arrays, by its name, in Keras's order.
Weights = dict[str, list[np.ndarray]]

_MADE_BY = {
    "encoder": "an encoder.h5 from pretrain",
    "scorer": "a scorer.h5 from train-scorer",
    "tagger": "a tagger.h5 from train-tagger",
    "relevance": "the relevance model",
}
_BILSTM = [f"{side}_lstm/{name}" for side in ("forward", "backward") for name in ("kernel", "recurrent_kernel", "bias")]
_KERNELS = (0, 3)
# A tuned encoder's word vectors stay about as they were. Another vocabulary's are unrelated to them, row by row.
_LEAST_COSINE = 0.5


@dataclass(frozen=True)
class ModelFile:
    """A scorer has a `spec`, and may carry a `tagger` and a `relevance` model. A tagger has its `tagging`. An encoder
    has neither, but the `logit_scale` of the coherence head that it was pre-trained under.

    `licence` is that of the weights that it started from. `nea` describes an encoder of NEA's in place of our BiLSTM.
    `training_essays` are the hashes of the essays whose labels it learned from. They have no say in its output.
    """

    tokenizer: Tokenizer
    encoder: Weights
    heads: Weights
    licence: str = ""
    nea: NeaNetwork | None = None
    spec: ScorerSpec | None = None
    logit_scale: float = 1.0
    tagging: TaggerSpec | None = None
    tagger: "ModelFile | None" = None
    relevance: RelevanceModel | None = None
    training_essays: frozenset[str] = frozenset()

    def has_learned_from(self, text: str) -> bool:
        """Whether it, or the tagger that it carries, was trained on the labels of the essay with this clean text."""
        key = essay_hash(text)
        return any(key in model.training_essays for model in (self, self.tagger) if model)

    @property
    def kind(self) -> str:
        return "scorer" if self.spec else "tagger" if self.tagging else "encoder"

    @cached_property
    def shares_encoder(self) -> bool:
        """Whether its tagger's encoder is its own, which then is stored once and run once."""
        if self.tagger is None or (self.tagger.tokenizer, self.nea) != (self.tokenizer, None):
            return False
        theirs = self.tagger.encoder
        return all(all(map(np.array_equal, arrays, theirs[name])) for name, arrays in self.encoder.items())

    @cached_property
    def fingerprint(self) -> str:
        """Of all that decides its output, however the file lays that out."""
        digest, relevance = hashlib.sha256(json.dumps(self.tokenizer.vocabulary).encode()), self.relevance
        settings = json.dumps([to_json(one) for one in (self.spec, self.tagging) if one])
        digest.update(json.dumps(json.loads(settings, parse_int=float), sort_keys=True).encode())
        layers = self.encoder | self.heads | ({"relevance": [relevance.vectors, relevance.kernel]} if relevance else {})
        for array in (array for name in sorted(layers) for array in layers[name]):
            digest.update(array.astype("<f4").tobytes())
        digest.update(self.tagger.fingerprint.encode() if self.tagger else b"")
        return digest.hexdigest()[:16]

    @property
    def word_vectors(self) -> np.ndarray:
        return self.encoder["embedding"][0]

    @property
    def vector_size(self) -> int:
        """Of our BiLSTM."""
        return 2 * len(self.encoder["bilstm"][1])

    def to_bytes(self, keras_graph: Mapping[str, object] | None = None) -> bytes:
        """With a `keras_graph`, plain Keras can load it too.

        It is made in memory, since on a full disk the HDF5 library can take the process with it as it closes a file.
        """
        with h5py.File(content := io.BytesIO(), "w") as file:
            self._write(file)
            if keras_graph:
                file.attrs["model_config"] = json.dumps(keras_graph)
            if self.tagger:
                self.tagger._write(file.create_group("tagger"), with_encoder=not self.shares_encoder)
            if self.relevance:
                self.relevance.write(file.create_group("relevance"))
        return content.getvalue()

    def _write(self, group: h5py.Group, with_encoder: bool = True) -> None:
        tokenizer, spec = self.tokenizer, self.spec or self.tagging
        version, head = FORMAT_VERSION, to_json(spec) if spec else {"logit_scale": self.logit_scale}
        if self.spec and not (self.tagger or self.relevance or self.spec.padding or self.spec.scales.labelled):
            version, head = 1, {name: value for name, value in head.items() if "tagger" not in name}
        group.attrs.update(
            nea_disco_format=json.dumps(version),
            nea_disco_kind=self.kind,
            cleaning=CLEANING_RULES,
            token_pattern=tokenizer.pattern,
            lowercase=json.dumps(tokenizer.lowercase),
            paragraph_tokens=json.dumps(tokenizer.paragraph_tokens),
            vocabulary=json.dumps(tokenizer.vocabulary),
            licence=self.licence,
            head=json.dumps(head),
        )
        if self.training_essays:
            group.attrs["training_essays"] = " ".join(sorted(self.training_essays))
        if self.nea:
            group.attrs["nea_network"] = json.dumps(to_json(self.nea))
            write_layers(group.create_group("nea_weights"), self.encoder)
        elif with_encoder:
            _write_as_keras(group, self.encoder, version)
        write_layers(group.create_group("head_weights"), self.heads)


def write_layers(group: h5py.Group, layers: Weights) -> None:
    for name, arrays in stored_names(layers).items():
        for number, array in enumerate(arrays):
            group.create_dataset(f"{name}/{number}", data=array, fletcher32=True)


def _with_padding_flag(bilstm: Sequence[np.ndarray]) -> list[np.ndarray]:
    """As stored, each kernel has a last row for the Keras graph's padding flag. It shuts the input and forget gates."""
    flag = np.repeat(np.array([[SHUT, SHUT, 0, 0]], np.float32), len(bilstm[1]), axis=1)
    return [np.vstack([array, flag]) if at in _KERNELS else array for at, array in enumerate(bilstm)]


def _without_padding_flag(bilstm: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [array[:-1] if at in _KERNELS else array for at, array in enumerate(bilstm)]


def _keras_names(version: int) -> dict[str, list[str]]:
    layers = {"embedding": ["embeddings"], "bilstm": _BILSTM}
    layers = layers if version > 1 else stored_names(layers)
    return {layer: [f"{layer}/{name}" for name in names] for layer, names in layers.items()}


def _write_as_keras(file: h5py.Group, encoder: Weights, version: int) -> None:
    group, layers = file.create_group("model_weights"), _keras_names(version)
    for holder in (file, group):
        holder.attrs.update(keras_version="2.15.0", backend="tensorflow")
    group.attrs["layer_names"] = list(layers)
    arrays = iter([*encoder["embedding"], *_with_padding_flag(encoder["bilstm"])])
    for layer, names in layers.items():
        group.create_group(layer).attrs["weight_names"] = names
        for name in names:
            group[layer].create_dataset(name, data=next(arrays), fletcher32=True)


def read_model(source: PathLike | bytes, kind: str, tokenizers: Sequence[type[Tokenizer]] = (Tokenizer,)) -> ModelFile:
    """`kind` is "encoder", "scorer" or "tagger". Of the `tokenizers`, it gets the one whose rules the file names.

    A scorer that carries a tagger also serves as that tagger.
    """
    with _opened(source, kind) as file:
        is_carried = kind == "tagger" and "tagger" in file
        _check_header(file.attrs, source, "scorer" if is_carried else kind)
        model = _read(file, arrays := _plain_arrays(file), tokenizers)
        if "relevance" in file:
            model = replace(model, relevance=RelevanceModel.read(file["relevance"], arrays))
        if "tagger" not in file:
            return model
        tagger = _read(file["tagger"], arrays, [Tokenizer], model.encoder)
        return tagger if is_carried else replace(model, tagger=tagger)


@cache
def shipped_relevance() -> RelevanceModel:
    with _opened(RELEVANCE, "relevance") as file:
        return RelevanceModel.read(file, _plain_arrays(file))


def holds_tagger(path: PathLike) -> bool:
    with _opened(path, "encoder") as file:
        return "tagger" in file or file.attrs.get("nea_disco_kind") == "tagger"


def _read(
    group: h5py.Group,
    arrays: Mapping[str, np.ndarray],
    tokenizers: Sequence[type[Tokenizer]],
    shared: Weights | None = None,
) -> ModelFile:
    """A group without an encoder of its own has the `shared` one."""
    attrs, head = group.attrs, json.loads(group.attrs["head"])
    by_rules = {one.pattern: one for one in (each.from_attributes(attrs) for each in tokenizers)}
    nea = NeaNetwork(**json.loads(attrs["nea_network"])) if "nea_network" in attrs else None
    if nea:
        encoder = _layers(group["nea_weights"], arrays)
    elif shared and "model_weights" not in group:
        encoder = shared
    else:
        layers, root = _keras_names(json.loads(attrs["nea_disco_format"])).items(), group["model_weights"].name
        vectors, bilstm = ([arrays[f"{root}/{layer}/{name}"] for name in names] for layer, names in layers)
        encoder = {"embedding": vectors, "bilstm": _without_padding_flag(bilstm)}
    heads, kind = _layers(group["head_weights"], arrays), attrs["nea_disco_kind"]
    model = ModelFile(by_rules[attrs["token_pattern"]], encoder, heads, attrs["licence"], nea)
    model = replace(model, training_essays=frozenset(attrs.get("training_essays", "").split()))
    if kind == "tagger":
        return _checked(replace(model, tagging=TaggerSpec.from_json(head)))
    if kind == "scorer":
        return _checked(replace(model, spec=ScorerSpec.from_json(head)))
    return _checked(replace(model, logit_scale=head["logit_scale"]))


def _layers(group: h5py.Group, arrays: Mapping[str, np.ndarray]) -> Weights:
    layers = {name: [arrays[f"{layer.name}/{at}"] for at in range(len(layer))] for name, layer in group.items()}
    return current_names(layers)


def _checked(model: ModelFile) -> ModelFile:
    if len(model.tokenizer.vocabulary) != len(model.word_vectors):
        raise ValueError("its vocabulary does not fit its weights")
    # A size that no array has could ask for any amount of memory.
    sizes = {0, *(size for arrays in model.encoder.values() for array in arrays for size in array.shape)}
    if (nea := model.nea) and not {nea.rnndim, nea.cnndim, nea.cnndim and nea.cnnwin} <= sizes:
        raise ValueError("its layers' sizes do not fit its weights")
    if model.tagging:
        if len(model.heads["types"][1]) != len(model.tagging.types) + 1:
            raise ValueError("its types do not fit its weights")
    elif model.spec is None:
        wanted = [(model.vector_size, 1), (1,)]
        if [array.shape for array in model.heads["coherence"]] != wanted or not model.logit_scale > 0:
            raise ValueError("its coherence head does not fit its encoder")
    elif (buckets := model.spec.head.word_buckets) and len(model.heads["bag_of_words"][0]) != buckets + 1:
        raise ValueError("its bag of words does not fit its weights")
    return model


@contextmanager
def as_damage(source: PathLike | bytes) -> Iterator[None]:
    """A fault that the block meets is reported as damage to this file."""
    try:
        yield
    except NeaDiscoError:
        raise
    except (OSError, LookupError, TypeError, ValueError, RuntimeError, AttributeError, ArithmeticError) as error:
        said = f"the model file is cut off or damaged ({error!s:.200}). Copy it again."
        raise ModelFileError(f"{_name(source)}: {said}") from None


@contextmanager
def _opened(source: PathLike | bytes, kind: str) -> Iterator[h5py.File]:
    with as_damage(source), _open(source, kind) as file:
        yield file


def _open(source: PathLike | bytes, kind: str) -> h5py.File:
    if isinstance(source, bytes):
        return h5py.File(io.BytesIO(source), "r")
    try:
        # The system says best why a file cannot be opened, and HDF5 would call that file foreign or damaged.
        existing_file(source, ModelFileError).open("rb").close()
        if not h5py.is_hdf5(source):
            raise _not_ours(source, kind)
        return h5py.File(os.fspath(source), "r")
    except BlockingIOError:
        raise ModelFileError(
            f"{source}: another program has locked this file. Close it there, and try again."
        ) from None
    except PermissionError as error:
        advice = "Check its permissions, and that no other program has locked it."
        raise ModelFileError(f"{source}: cannot be read: {error.strerror}. {advice}") from None


def _plain_arrays(group: h5py.Group) -> dict[str, np.ndarray]:
    """By path. HDF5 can also point into other files, call on plug-ins, and promise far more data than it holds."""
    names: list[str] = []
    group.visit_links(names.append)
    arrays, room = dict[str, np.ndarray](), group.file.id.get_filesize()
    for name in names:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"{name} is a link")
        if isinstance(array := group[name], h5py.Dataset):
            properties = array.id.get_create_plist()
            filters = {properties.get_filter(number)[0] for number in range(properties.get_nfilters())}
            room -= array.nbytes
            if array.external or array.is_virtual or filters - {h5py.h5z.FILTER_FLETCHER32} or room < 0:
                raise ValueError(f"{name} is not stored plainly in the file")
            dtype = np.float16 if array.name in ("/vectors", "/relevance/vectors") else np.float32
            if array.dtype != dtype or not np.isfinite(arrays.setdefault(array.name, array[()])).all():
                raise ValueError(f"{name} does not hold finite numbers")
    return arrays


def _name(source: PathLike | bytes) -> str:
    return "the pickled model" if isinstance(source, bytes) else os.fspath(source)


def _not_ours(source: PathLike | bytes, kind: str) -> ModelFileError:
    return ModelFileError(f"{_name(source)}: this is not a nea-disco model. Give {_MADE_BY[kind]}.")


def _check_header(attrs: Mapping[str, str], source: PathLike | bytes, kind: str) -> None:
    if "nea_disco_format" not in attrs:
        raise _not_ours(source, kind)
    found = attrs["nea_disco_kind"]
    if (
        json.loads(attrs["nea_disco_format"]) > FORMAT_VERSION * (found in _MADE_BY)
        or attrs["cleaning"] != CLEANING_RULES
    ):
        raise ModelFileError(f"{_name(source)}: this model comes from a newer release of nea-disco. Upgrade to use it.")
    if found != kind:
        advice = ", which takes this file as its encoder" * ((found, kind) == ("tagger", "scorer"))
        raise ModelFileError(f"{_name(source)}: this is {_MADE_BY[found]}. Give {_MADE_BY[kind]}{advice}.")


def read_encoder(source: PathLike | bytes) -> ModelFile:
    """Keras saves no vocabulary, heads or licence, so those of a tuned encoder come from its original.

    Unless that is named, it is the `encoder.h5` in the same folder, or else the shipped one.
    """
    with _opened(source, "encoder") as file:
        if isinstance(source, bytes) or "nea_disco_format" in file.attrs or "model_weights" not in file:
            return read_model(source, "encoder")
        arrays, layers = _plain_arrays(group := file["model_weights"]), map(group.get, group.attrs["layer_names"])
        saved = [arrays[layer[name].name] for layer in layers for name in layer.attrs["weight_names"]]
    named = source.original if isinstance(source, EncoderPath) else None
    for path in [os.fspath(named)] if named else [str(Path(source).with_name("encoder.h5")), ENCODER]:
        with nullcontext() if named else suppress(ModelFileError):
            if encoder := _tuned_from(original := read_model(encoder_to_use(path), "encoder"), saved):
                log.info(f"{source} was saved by Keras. Its vocabulary and heads come from {path}.")
                return replace(original, encoder=encoder)
    cause = f"it holds no encoder that was tuned from {named}" if named else "Keras saved it without a vocabulary"
    raise ModelFileError(f"{source}: {cause}. Give the encoder.h5 that it was tuned from as {argument('original')}.")


def read_start(path: PathLike) -> ModelFile:
    """What a scorer or a tagger may start from: a tagger, or else an encoder."""
    return read_model(path, "tagger") if holds_tagger(path) else read_encoder(path)


def _tuned_from(original: ModelFile, saved: list[np.ndarray]) -> Weights | None:
    """The encoder among a model's weights. It goes by their shapes, since each Keras names them in its own way."""
    vectors, wanted = original.word_vectors, [array.shape for array in _with_padding_flag(original.encoder["bilstm"])]
    runs = (saved[start : start + len(wanted)] for start in range(len(saved)))
    bilstms = [run for run in runs if [array.shape for array in run] == wanted]
    alike = (array for array in saved if array.shape == vectors.shape)
    embeddings = [array for array in alike if np.vdot(array, vectors) > _LEAST_COSINE * norm(array) * norm(vectors)]
    if len(embeddings) != 1 or len(bilstms) != 1:
        return None
    return {"embedding": embeddings, "bilstm": _without_padding_flag(bilstms[0])}
