"""What gradients start from: a vocabulary and an encoder, and a scorer on that encoder."""

from nea_disco.backend import building
from nea_disco.config import EncoderConfig, NeaNetwork, PathLike, System
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.data.word_vectors import starting_vectors
from nea_disco.features.corpus import Corpus
from nea_disco.models.encoder import TextEncoder, build_unidirectional_encoder, encoder_network
from nea_disco.models.inference import restored_encoder
from nea_disco.progress import log
from nea_disco.scoring.fitting.start import Start
from nea_disco.scoring.fitting.store import SharedStores
from nea_disco.scoring.scored import ScoredEssays, Split
from nea_disco.text.tokenizer import Tokenizer
from nea_disco.training.checkpoints import TrainingRun
from nea_disco.training.scorer_trainer import ScorerTrainer


def new_encoder(
    corpus: Corpus, tokenizer: Tokenizer, config: EncoderConfig, embeddings: PathLike | None, seed: int
) -> TextEncoder:
    """An untrained encoder, on word vectors from a file or from the corpus."""
    vectors = starting_vectors(corpus, tokenizer, config.width, embeddings, seed)
    if config.unidirectional:
        network = NeaNetwork(embdim=vectors.shape[1], rnndim=config.units)
        return TextEncoder(build_unidirectional_encoder(vectors, network), tokenizer, nea=network)
    return TextEncoder(encoder_network(vectors, config.units, config.chrono_init), tokenizer)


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
