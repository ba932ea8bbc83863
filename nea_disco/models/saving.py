"""Between an `encoder.h5` and the Keras model that a program trains."""

from collections.abc import Iterator
from dataclasses import dataclass

from nea_disco.backend import building, keras
from nea_disco.config import PathLike, Schedule, checked_numbers
from nea_disco.data.texts import check_tokenizer
from nea_disco.errors import ConfigError, ModelFileError
from nea_disco.io.output.files import write_bytes
from nea_disco.model_file.contents import Weights
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.tuned import encoder_file, read_encoder_within
from nea_disco.model_file.writing import model_bytes
from nea_disco.models.encoder import vectors_only
from nea_disco.models.inference import layer_weights, restored_encoder
from nea_disco.models.recurrent import BiLSTM, set_dropout
from nea_disco.pretrained import encoder_to_use
from nea_disco.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class _SavedTokenizer(Tokenizer):
    """It carries its encoder's licence to whatever is trained from that and saved."""

    licence: str


def load_encoder(
    path: PathLike | None = None, *, original: PathLike | None = None, dropout: float = Schedule.dropout
) -> tuple[keras.Model, Tokenizer]:
    """Loads a trained encoder in our own layers, which train several times faster on a CPU than Keras's do.

    Args:
        path: An `encoder.h5`, a file that Keras saved, or a scorer or tagger whose encoder you want. By default it is
            the shipped encoder, which is for non-commercial use.
        original: For a file that Keras saved, the `encoder.h5` that it was tuned from.
        dropout: The rate of dropout on the LSTM's inputs in training.

    Returns:
        The encoder, as `build_encoder` gives one, and its tokenizer.

    Example:
        >>> encoder, tokenizer = models.load_encoder()
        >>> encoder.summary()
    """
    checked_numbers(dropout=dropout)
    saved = read_encoder_within(encoder_to_use(path, original))
    rules = saved.tokenizer
    with building():
        encoder = vectors_only(restored_encoder(saved).network)
    set_dropout(encoder.layers, dropout)
    return encoder, _SavedTokenizer(rules.vocabulary, rules.lowercase, rules.paragraph_tokens, saved.licence)


def save_encoder(model: keras.Model, tokenizer: Tokenizer, path: PathLike) -> None:
    """Writes an `encoder.h5`, which every command takes, and which plain Keras loads without this package.

    Args:
        model: An encoder from `build_encoder` or `load_encoder`, or any model that holds one. A coherence model's
            head is saved too.
        tokenizer: The encoder's tokenizer. If it came from `load_encoder`, that encoder's licence is kept.
        path: The file to write.

    Example:
        >>> tokenizer = data.learn_tokenizer(texts)
        >>> models.save_encoder(models.build_encoder(tokenizer, texts, units=16), tokenizer, "encoder.h5")
    """
    check_tokenizer(tokenizer)
    encoders = list(_encoders_in(model))
    if len(encoders) != 1:
        raise ConfigError(
            f"model holds {len(encoders)} encoders from build_encoder or load_encoder, and must hold one."
        )
    weights = layer_weights(map(encoders[0].get_layer, ("embedding", "bilstm")))
    words = len(weights["embedding"][0])
    if words != len(tokenizer.vocabulary):
        raise ConfigError(f"The encoder knows {words:,} tokens, and the tokenizer {len(tokenizer.vocabulary):,}.")
    heads: Weights = layer_weights(layer for layer in model.layers if layer.name == "coherence")
    content = model_bytes(encoder_file(tokenizer, weights, heads, getattr(tokenizer, "licence", "")))
    try:
        read_model(content, "encoder")
    except ModelFileError as error:
        raise ConfigError(f"{path} was not written, since it could not be loaded again: {error.__cause__}.") from None
    write_bytes(path, content)


def _encoders_in(model: object) -> Iterator[keras.Model]:
    for layer in model.layers if isinstance(model, keras.Model) else ():
        if isinstance(layer, BiLSTM) and layer.name == "bilstm":
            yield model
        yield from _encoders_in(layer)
