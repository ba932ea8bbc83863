"""The encoder that a run starts from."""

from collections import Counter
from collections.abc import Iterable
from itertools import compress

from nea_disco.config import EncoderConfig, NeaNetwork
from nea_disco.data.corpus import Corpus
from nea_disco.data.word_vectors import completed, learn_vectors
from nea_disco.errors import ConfigError, argument
from nea_disco.io.files import PathLike
from nea_disco.io.word_vectors import read_word_vectors
from nea_disco.models.encoder import TextEncoder, encoder_model
from nea_disco.models.nea import nea_encoder
from nea_disco.progress import log
from nea_disco.text.tokenizer import RESERVED, Tokenizer, commonest, words


def new_tokenizer(
    corpus: Corpus,
    settings: EncoderConfig,
    paragraph_tokens: bool = True,
    both_cases: Iterable[str] = (),
    prompts: Iterable[str] = (),
) -> Tokenizer:
    """The corpus's commonest words. A word of a prompt counts once for each essay written to it."""
    counts, fewest = corpus.counts(settings.lowercase), settings.min_essay_share * len(corpus)
    if fewest > 1:
        holders = corpus.counts(settings.lowercase, once_an_essay=True)
        counts = Counter({word: count for word, count in counts.items() if holders[word] >= fewest})
    for prompt, essays in Counter(prompts).items():
        counts.update({word.lower() if settings.lowercase else word: essays for word in words(prompt)})
    vocabulary = commonest(
        counts, settings.vocabulary_size, settings.min_count, () if settings.lowercase else both_cases
    )
    return Tokenizer(vocabulary, settings.lowercase, paragraph_tokens)


def new_encoder(
    corpus: Corpus, tokenizer: Tokenizer, settings: EncoderConfig, embeddings: PathLike | None, seed: int
) -> TextEncoder:
    """An untrained encoder, on word vectors from a file or from the corpus."""
    if embeddings is None:
        log.info(f"No {argument('embeddings')}: learning {settings.width}-wide word vectors from the essays.")
        vectors = learn_vectors(corpus.ids(tokenizer), tokenizer, settings.width, seed)
    else:
        found = read_word_vectors(embeddings, {word.lower() for word in tokenizer.vocabulary})
        vectors, covered = completed(found, tokenizer, seed)
        counts = corpus.counts(tokenizer.lowercase)
        share = sum(counts[word] for word in compress(tokenizer.vocabulary, covered)) / counts.total()
        log.info(
            f"{embeddings} covers {covered.sum():,} of the {len(vectors) - len(RESERVED):,} words, "
            f"and {share:.1%} of the essays' tokens; the rest start at random."
        )
    if settings.one_way:
        network = NeaNetwork(embdim=vectors.shape[1], rnndim=settings.units)
        return TextEncoder(nea_encoder(vectors, network), tokenizer, nea=network)
    return TextEncoder(encoder_model(vectors, settings.units, settings.long_memories), tokenizer)


def note_licence(encoder: TextEncoder) -> None:
    if encoder.licence:
        log.info(f"The starting encoder's licence, which also binds what is trained from it: {encoder.licence}")


def check_one_start(encoder: PathLike | None, embeddings: PathLike | None) -> None:
    if encoder is not None and embeddings is not None:
        raise ConfigError(f"{encoder} brings its own word vectors. Leave out either it or {argument('embeddings')}.")
