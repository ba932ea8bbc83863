"""From a program's raw texts to a tokenizer, and to the arrays that a model reads."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nea_disco.config import EncoderConfig, checked_numbers
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.errors import ConfigError, InputError
from nea_disco.features.corpus import analyse
from nea_disco.features.inputs import padded, scorer_inputs
from nea_disco.io.essays import documents_of
from nea_disco.io.labels.scales import Scales
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.text.document import Document
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.text.tokenizer import Tokenizer


def essays_in(texts: Iterable[str]) -> list[Document]:
    """Strings go to an encoder as they go to its exported tokenizer: cleaned, and no more."""
    documents = documents_of(texts, "texts", read=Document)
    if not documents:
        raise InputError("texts is empty. Pass one essay or more.")
    return documents


def check_tokenizer(tokenizer: object) -> None:
    if not isinstance(tokenizer, Tokenizer):
        received = type(tokenizer).__name__
        raise ConfigError(f"tokenizer must come from learn_tokenizer or load_encoder. Received: {received}.")


def learn_tokenizer(
    texts: Iterable[str], *, vocabulary_size: int = EncoderConfig.vocabulary_size, lowercase: bool = False
) -> Tokenizer:
    """Makes a tokenizer from the commonest words of some essays, as `pretrain` does.

    A word must stand in three different essays, which keeps most misspellings and writers' names out.

    Args:
        texts: The essays, as strings with a blank line between paragraphs.
        vocabulary_size: The most words to keep.
        lowercase: Whether to read every word in lower case, as the paper does.

    Returns:
        The tokenizer. Its `vocabulary` lists the tokens in the order of their ids. Id 0 is padding, 1 is an unknown
        word, and 2 is a paragraph break.

    Example:
        >>> tokenizer = data.learn_tokenizer(texts)
        >>> commonest = tokenizer.vocabulary[3:13]
    """
    config = replace(EncoderConfig(lowercase=lowercase), **checked_numbers(vocabulary_size=vocabulary_size))
    return new_tokenizer(analyse(essays_in(texts)), config, both_cases=built_in_indicators().openers)


def model_inputs(
    texts: Iterable[str], tokenizer: Tokenizer, *, prompts: Iterable[str] | str | None = None, pfe: bool = False
) -> dict[str, np.ndarray]:
    """Turns essays into the inputs of a model from `build_scorer`.

    Args:
        texts: The essays, as strings.
        tokenizer: The encoder's tokenizer.
        prompts: For a scorer with the prompt branch, one prompt for each essay, or one string for all.
        pfe: Whether to label each paragraph's function by the paper's rules, for a scorer with that branch.

    Returns:
        Arrays of ids by name, with a row for each essay and zeros at its end: "tokens", and if they were asked for,
        "prompt_tokens" and "paragraph_functions". An encoder or a coherence model takes "tokens" alone.

    Example:
        >>> tokenizer = data.learn_tokenizer(texts)
        >>> inputs = data.model_inputs(texts, tokenizer, prompts="Should phones be allowed?", pfe=True)
    """
    check_tokenizer(tokenizer)
    documents = essays_in(texts)
    asked = None
    if prompts is not None:
        given = [prompts] * len(documents) if isinstance(prompts, str) else prompts
        asked = [prompt.text for prompt in documents_of(given, "prompts", read=Document)]
        if len(asked) != len(documents):
            raise InputError(
                f"Received {len(asked)} prompts for {len(documents)} texts. Pass one a text, or one for all."
            )
    spec = ScorerSpec(
        Scales({}), pfe_rules=default_rules() if pfe else None, prompt_branch=bool(asked), uses_prompts=bool(asked)
    )
    return padded(scorer_inputs(analyse(documents), tokenizer, spec, asked), np.arange(len(documents)))
