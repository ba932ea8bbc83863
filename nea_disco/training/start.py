"""What gradients start from: a vocabulary and an encoder, and a scorer on that encoder."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import compress

from nea_disco.backend import building
from nea_disco.config import EncoderConfig, NeaNetwork, PathLike, System
from nea_disco.data.word_vectors import completed, learn_vectors
from nea_disco.errors import InputError, argument
from nea_disco.features.corpus import Corpus
from nea_disco.io import word_vectors
from nea_disco.models.encoder import TextEncoder, build_encoder, build_unidirectional_encoder
from nea_disco.models.inference import restored_encoder
from nea_disco.progress import log
from nea_disco.scoring.clusters import clusters_of
from nea_disco.scoring.fitting.start import Start
from nea_disco.scoring.fitting.store import SharedStores
from nea_disco.scoring.scored import ScoredEssays, Split
from nea_disco.text.tokenizer import RESERVED, Tokenizer, words
from nea_disco.training.checkpoints import TrainingRun
from nea_disco.training.scorer_trainer import ScorerTrainer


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


def new_encoder(
    corpus: Corpus, tokenizer: Tokenizer, config: EncoderConfig, embeddings: PathLike | None, seed: int
) -> TextEncoder:
    """An untrained encoder, on word vectors from a file or from the corpus."""
    if embeddings is None:
        log.info(f"No {argument('embeddings')}: learning {config.width}-wide word vectors from the essays.")
        vectors = learn_vectors(corpus.ids(tokenizer), tokenizer, config.width, seed)
    else:
        found = word_vectors.read_word_vectors(embeddings, {word.lower() for word in tokenizer.vocabulary})
        vectors, covered = completed(found, tokenizer, seed)
        counts = corpus.counts(tokenizer.lowercase)
        share = sum(counts[word] for word in compress(tokenizer.vocabulary, covered)) / counts.total()
        covers = f"covers {covered.sum():,} of the {len(vectors) - len(RESERVED):,} words"
        log.info(f"{embeddings} {covers}, and {share:.1%} of the essays' tokens; the rest start at random.")
    if config.unidirectional:
        network = NeaNetwork(embdim=vectors.shape[1], rnndim=config.units)
        return TextEncoder(build_unidirectional_encoder(vectors, network), tokenizer, nea=network)
    return TextEncoder(build_encoder(vectors, config.units, config.chrono_init), tokenizer)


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


def build_trainer(
    start: Start, data: ScoredEssays, split: Split, *, seed: int, run: TrainingRun, stores: SharedStores
) -> ScorerTrainer:
    with building(seed), run.cluster.strategy.scope():
        encoder = restored_encoder(start.encoder) if start.encoder else _untrained(start.system, data, split, seed)
        return ScorerTrainer(encoder, start, data, split, seed=seed, stores=stores)


def _untrained(system: System, data: ScoredEssays, split: Split, seed: int) -> TextEncoder:
    """Its vocabulary and word vectors come from the training essays alone."""
    log.info("No pre-trained encoder: starting from random weights.")
    corpus = data.corpus.only(split.train)
    config = system.recipe.encoder
    prompts = [data.prompts[essay] for essay in split.train] if system.prompt_encoder and data.prompts else []
    tokenizer = new_tokenizer(corpus, config, not config.unidirectional, prompts=prompts)
    return new_encoder(corpus, tokenizer, config, system.embeddings, seed)
