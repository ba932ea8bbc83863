"""The paper's three models for a plain `compile` and `fit`, from the layers and heads that the commands train."""

import random
from collections.abc import Iterable
from contextlib import AbstractContextManager

from nea_disco.backend import building, keras
from nea_disco.config import (
    DEFAULT_SEED,
    BranchConfig,
    EncoderConfig,
    NewEncoder,
    PathLike,
    Schedule,
    TrainedHeadConfig,
    checked_numbers,
)
from nea_disco.data.texts import check_tokenizer, essays_in
from nea_disco.data.word_vectors import random_vectors, starting_vectors
from nea_disco.errors import ConfigError
from nea_disco.features.corpus import analyse
from nea_disco.models.branches import pfe_branch, prompt_branch
from nea_disco.models.coherence import coherence_head
from nea_disco.models.encoder import encoder_network, ids_input, vectors_only, word_vectors_of
from nea_disco.models.recurrent import set_dropout
from nea_disco.models.scorer import scoring_head
from nea_disco.text.tokenizer import Tokenizer


def _building() -> AbstractContextManager[None]:
    """The weights follow `keras.utils.set_random_seed`, as those of any other layer do."""
    return building(random.getrandbits(32))


def _vector(encoder: keras.Model, tokens: keras.KerasTensor) -> keras.KerasTensor:
    if not isinstance(encoder, keras.Layer):
        received = type(encoder).__name__
        raise ConfigError(
            f"encoder must be a Keras model, as from build_encoder or load_encoder. Received: {received}."
        )
    return encoder(tokens)


def build_encoder(
    tokenizer: Tokenizer,
    texts: Iterable[str] | None = None,
    *,
    embeddings: PathLike | None = None,
    embedding_size: int | None = None,
    units: int = EncoderConfig.units,
    dropout: float = Schedule.dropout,
) -> keras.Model:
    """Builds an untrained essay encoder: an embedding, a BiLSTM, and the mean over time.

    Args:
        tokenizer: The tokenizer whose ids it will read.
        texts: Essays from which to learn the starting word vectors, as `pretrain` does. With neither these nor
            `embeddings`, the vectors start at random.
        embeddings: A file of word vectors to start from, such as GloVe's.
        embedding_size: The size of a word's vector, which is 128 by default. A file of vectors has its own size.
        units: The units of each direction's LSTM.
        dropout: The rate of dropout on the LSTM's inputs in training. The paper has 0.7.

    Returns:
        A Keras model named "encoder". It takes int32 ids with zeros at the end of each row, and gives a vector of
        `2 * units` numbers for each essay. Its layers are "embedding", "bilstm" and "mean_over_time".

    Example:
        >>> tokenizer = data.learn_tokenizer(texts)
        >>> encoder = models.build_encoder(tokenizer, texts, embedding_size=32, units=16)
        >>> vectors = encoder.predict(data.model_inputs(texts, tokenizer)["tokens"])
    """
    check_tokenizer(tokenizer)
    checked_numbers(embedding_size=embedding_size, units=units, dropout=dropout)
    width = NewEncoder(embeddings, embedding_size=embedding_size).config(EncoderConfig(), start=None).width
    if texts is None and embeddings is None:
        vectors = random_vectors(tokenizer, width, random.getrandbits(32))
    else:
        corpus = analyse([] if texts is None else essays_in(texts))
        vectors = starting_vectors(corpus, tokenizer, width, embeddings, DEFAULT_SEED)
    with _building():
        encoder = vectors_only(encoder_network(vectors, int(units), chrono_init=True))
    set_dropout(encoder.layers, dropout)
    return encoder


def build_coherence_model(encoder: keras.Model) -> keras.Model:
    """Puts an encoder under the paper's coherence head, which is one sigmoid unit.

    Args:
        encoder: A Keras model from ids to one vector for each essay. It is shared, so training this model trains it.

    Returns:
        A Keras model from ids to the probability that each text is intact. Compile it with binary cross-entropy, and
        fit it to a `coherence_dataset`.

    Example:
        >>> tokenizer = data.learn_tokenizer(texts)
        >>> model = models.build_coherence_model(models.build_encoder(tokenizer, texts, units=16))
        >>> model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
        >>> history = model.fit(data.coherence_dataset(texts, tokenizer), epochs=1)
    """
    with _building():
        tokens = ids_input("tokens")
        return keras.Model(tokens, coherence_head(_vector(encoder, tokens), logit_scale=1)["intact"], name="coherence")


def build_scorer(
    encoder: keras.Model,
    traits: int = 1,
    *,
    pfe: bool = False,
    prompt_encoder: bool = False,
    hidden_units: int = 100,
    dropout: float = Schedule.dropout,
) -> keras.Model:
    """Puts an encoder, joined with any of the paper's branches, under a tanh layer and a sigmoid unit for each trait.

    Args:
        encoder: A Keras model from ids to one vector for each essay. It is shared, so training this model trains it,
            unless you set its `trainable` to False.
        traits: The number of scores for each essay.
        pfe: Whether to add the paragraph function encoder, which reads the input "paragraph_functions". Its output is
            that of the layer "pfe".
        prompt_encoder: Whether to add the prompt branch, which reads the input "prompt_tokens". It starts from a
            copy of the encoder's layer "embedding". Its output is that of the layer "prompt".
        hidden_units: The size of the tanh layer. With 0 there is none.
        dropout: The rate of dropout on the inputs of the branches' LSTMs in training.

    Returns:
        A Keras model from the arrays of `model_inputs` to a score from 0 to 1 for each trait.

    Example:
        >>> encoder, tokenizer = models.load_encoder()
        >>> scorer = models.build_scorer(encoder, pfe=True)
        >>> scorer.compile("adam", "mse")
        >>> history = scorer.fit(data.model_inputs(texts, tokenizer, pfe=True), (scores - 1) / 4, epochs=1)
    """
    checked_numbers(traits=traits, hidden_units=hidden_units, dropout=dropout)
    sizes = BranchConfig()
    with _building():
        inputs = {"tokens": ids_input("tokens")}
        blocks = [_vector(encoder, inputs["tokens"])]
        if pfe:
            inputs["paragraph_functions"] = ids_input("paragraph_functions")
            blocks.append(pfe_branch(inputs["paragraph_functions"], sizes))
        if prompt_encoder:
            inputs["prompt_tokens"] = ids_input("prompt_tokens")
            blocks.append(prompt_branch(inputs["prompt_tokens"], word_vectors_of(encoder), sizes))
        scorer = keras.Model(inputs, scoring_head(blocks, traits, TrainedHeadConfig(hidden_units)), name="scorer")
    # The encoder is shared, and keeps its own rate.
    set_dropout([layer for layer in scorer.layers if layer is not encoder], dropout)
    return scorer
