"""What a run starts from: its vocabulary and encoder, and a scorer on that encoder."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress

from nea_disco.backend import building
from nea_disco.config import EncoderConfig, NeaNetwork, PathLike, System
from nea_disco.data.word_vectors import completed, learn_vectors
from nea_disco.errors import ConfigError, InputError, argument
from nea_disco.features.corpus import Corpus
from nea_disco.features.inputs import Arrays
from nea_disco.features.tagger.tagging import feature_widths
from nea_disco.io import word_vectors
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.reading import read_model, shipped_relevance
from nea_disco.model_file.relevance import RelevanceModel
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.model_file.tuned import read_start
from nea_disco.models.coherence import ERROR_DETECTION_LAYERS
from nea_disco.models.encoder import TextEncoder, build_encoder, build_unidirectional_encoder
from nea_disco.models.inference import restored_encoder
from nea_disco.pretrained import ARGUMENT, ENCODER
from nea_disco.progress import log
from nea_disco.scoring.clusters import clusters_of
from nea_disco.scoring.scored import ScoredEssays, Split
from nea_disco.text.elements import DISCOURSE_TYPES
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.text.tokenizer import RESERVED, Tokenizer, words
from nea_disco.training.adversarial import adversarial_traits, can_resist
from nea_disco.training.checkpoints import TrainingRun
from nea_disco.training.scorer_trainer import ScorerTrainer

# What each frozen encoder, by its path, makes of the essays. It holds for any split of one corpus.
EncoderCache = dict[PathLike, Arrays]
# With fewer training essays, tuning seldom beats the ridge start, and their development essays cannot tell when it has.
_FEWEST_TO_TUNE = 4500
_FEWEST_FOR_A_BAG = 200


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


def note_licence(licence: str) -> None:
    if licence:
        log.info(f"The starting encoder's licence, which also binds what is trained from it: {licence}")


def check_one_start(encoder: PathLike | None, embeddings: PathLike | None) -> None:
    if encoder is not None and embeddings is not None:
        raise ConfigError(f"{encoder} brings its own word vectors. Leave out either it or {argument('embeddings')}.")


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
    system: System, data: ScoredEssays, split: Split, seed: int, run: TrainingRun, cache: EncoderCache | None = None
) -> ScorerTrainer:
    saved = read_start(system.encoder) if system.encoder else None
    tagger = _tagger(system, saved)
    widths = feature_widths(saved) if saved and saved.tagging else {}
    start = system.encoder
    if start == ARGUMENT and not system.freeze_encoder:
        # Beside the tagger's own encoder, this one brings an error-detection head.
        start = ENCODER
        saved = read_start(start)
    spec = replace(_spec(system, data, split, saved), tagger_features=widths)
    relevance = shipped_relevance() if system.relevance else None
    is_tuned = _is_worth_tuning(system, data, split)
    with building(seed), run.cluster.strategy.scope():
        encoder = restored_encoder(saved) if saved else _untrained(system, data, split, seed)
        encoder = replace(encoder, licence=joint_licence(saved, tagger, relevance))
        encoder.network.trainable = is_tuned and not system.freeze_encoder
        resists = can_resist(system.recipe, split)
        trainer = ScorerTrainer(encoder, spec, data, split, seed, tagger, relevance, resists, is_tuned)
        for name in ERROR_DETECTION_LAYERS if spec.head.error_rates else ():
            trainer.scorer.get_layer(name).set_weights(saved and saved.heads[name])
            trainer.scorer.get_layer(name).trainable = encoder.network.trainable
        # The local coherence branch reads every token's state, which is too much to keep.
        if not (encoder.network.trainable or spec.head.local_coherence):
            trainer.encode_once(cache.setdefault(start, {}) if start and cache is not None else {})
    return trainer


def _is_worth_tuning(system: System, data: ScoredEssays, split: Split) -> bool:
    """Ridge regression solves the default head, but can neither train a branch nor learn from ranks."""
    has_branch = system.pfe or system.prompt_encoder or system.recipe.head.local_coherence
    if has_branch or system.recipe.always_tunes or not system.encoder or data.families is not None:
        return True
    return not system.freeze_encoder and len(split.train) >= _FEWEST_TO_TUNE


def joint_licence(*models: ModelFile | RelevanceModel | None) -> str:
    return " ".join(dict.fromkeys(model.licence for model in models if model and model.licence))


def note_licences(systems: Iterable[System]) -> str:
    """Gives them all. Also raises the error for a file that is no model."""
    licences = []
    for encoder, tagger, relevance in dict.fromkeys((one.encoder, one.pfe_tagger, one.relevance) for one in systems):
        start = read_start(encoder) if encoder else None
        licence = joint_licence(start)
        note_licence(licence)
        licences.append(licence)
        if tagger and not (start and start.tagging):
            licences.append(read_start(tagger).licence)
            _note_carried("tagger", licences[-1], licence, f"{argument('pfe_from')} to rules")
        if relevance:
            licences.append(shipped_relevance().licence)
            _note_carried("relevance model", licences[-1], licence, f"{argument('relevance')} to none")
    return " ".join(dict.fromkeys(filter(None, licences)))


def _note_carried(model: str, own: str, licence: str, way_out: str) -> None:
    terms = ", under the same licence." if own == licence else f", and so inherit its licence: {own}"
    log.info(f"The scorer will carry the shipped {model}{terms} To avoid it, set {way_out}.")


def _tagger(system: System, start: ModelFile | None) -> ModelFile | None:
    """The one that the scorer is to carry."""
    if not (start and start.tagging):
        return read_model(system.pfe_tagger, "tagger") if system.pfe_tagger else None
    if system.pfe_tagger and not set(start.tagging.types) <= set(DISCOURSE_TYPES):
        fault = "its types are not PERSUADE's, so they give no paragraph functions"
        raise ConfigError(f"{system.encoder}: {fault}. Set {argument('pfe_from')} to rules.")
    return start


def _spec(system: System, data: ScoredEssays, split: Split, start: ModelFile | None) -> ScorerSpec:
    can_detect_errors = start is not None and ERROR_DETECTION_LAYERS[0] in start.heads
    head = replace(system.recipe.head, error_rates=system.recipe.head.error_rates and can_detect_errors)
    if len(split.train) < 2 * head.rbf_units or data.families is not None:
        head = replace(head, rbf_units=0)
    if len(split.train) < _FEWEST_FOR_A_BAG or data.families is not None:
        head = replace(head, word_buckets=0)
    rules = default_rules() if system.pfe_by_rules else None
    uses_prompts = data.prompts is not None and (system.pfe_by_rules or system.prompt_encoder)
    order_traits = adversarial_traits(system.recipe, split)
    spec = ScorerSpec(split.scales, head, rules, system.prompt_encoder, uses_prompts, order_traits)
    return replace(spec, pfe_tagger=bool(system.pfe_tagger))


def _untrained(system: System, data: ScoredEssays, split: Split, seed: int) -> TextEncoder:
    """Its vocabulary and word vectors come from the training essays alone."""
    log.info("No pre-trained encoder: starting from random weights.")
    corpus = data.corpus.only(split.train)
    config = system.recipe.encoder
    prompts = [data.prompts[essay] for essay in split.train] if system.prompt_encoder and data.prompts else []
    tokenizer = new_tokenizer(corpus, config, not config.unidirectional, prompts=prompts)
    return new_encoder(corpus, tokenizer, config, system.embeddings, seed)
