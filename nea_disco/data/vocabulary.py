"""A new encoder's vocabulary."""

from collections import Counter
from collections.abc import Iterable, Mapping

from nea_disco.config import EncoderConfig
from nea_disco.errors import InputError
from nea_disco.features.corpus import Corpus
from nea_disco.scoring.clusters import clusters_of
from nea_disco.text.tokenizer import RESERVED, Tokenizer, words


def new_tokenizer(
    corpus: Corpus,
    config: EncoderConfig,
    paragraph_tokens: bool = True,
    both_cases: Iterable[str] = (),
    prompts: Iterable[str] = (),
) -> Tokenizer:
    """The corpus's commonest words. A word of a prompt counts once for each essay written to it."""
    counts = corpus.counts(config.lowercase)
    fewest = max(config.min_essays, config.min_essay_share * len(corpus))
    if fewest > 1:
        # The drafts of one essay count as one.
        holders = corpus.counts(config.lowercase, clusters_of(corpus))
        counts = Counter({word: count for word, count in counts.items() if holders[word] >= fewest})
        if not counts:
            raise InputError(
                f"No word stands in {fewest:.0f} different essays, so a new encoder would have no vocabulary. "
                "Near-copies count as one essay. Give more essays, or start from the shipped encoder."
            )
    for prompt, essays in Counter(prompts).items():
        counts.update({word.lower() if config.lowercase else word: essays for word in words(prompt)})
    vocabulary = commonest(counts, config.vocabulary_size, config.min_count, () if config.lowercase else both_cases)
    return Tokenizer(vocabulary, config.lowercase, paragraph_tokens)


def commonest(counts: Mapping[str, int], size: int, min_count: int, both_cases: Iterable[str] = ()) -> tuple[str, ...]:
    """A vocabulary: the reserved tokens, then the `size` commonest words.

    A word of `both_cases` that gets in brings its other case with it, so that a shuffle can move it to any slot.
    """
    ranked = sorted((word for word, n in counts.items() if n >= min_count), key=lambda word: (-counts[word], word))
    kept = dict.fromkeys([*RESERVED, *[word for word in ranked if word not in RESERVED][:size]])
    for word in sorted(both_cases):
        forms = (word, word.capitalize())
        if any(form in kept for form in forms):
            kept.update(dict.fromkeys(forms))
    return tuple(kept)
