"""From a system and a split of scored essays to a new scorer and its trainer."""

from dataclasses import replace

from nea_disco.backend import building
from nea_disco.config import PathLike, System
from nea_disco.data.inputs import Arrays
from nea_disco.io.encoders import read_encoder
from nea_disco.io.metadata import ScorerSpec
from nea_disco.models.coherence import ERROR_DETECTION_LAYERS
from nea_disco.models.encoder import TextEncoder
from nea_disco.models.saving import restored_encoder
from nea_disco.progress import log
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.training.adversarial import adversarial_traits
from nea_disco.training.run import Run
from nea_disco.training.scored import ScoredEssays, Split
from nea_disco.training.scorer_trainer import ScorerTrainer
from nea_disco.training.start import new_encoder, new_tokenizer

# What each frozen encoder, by its path, makes of the essays. It holds for any split of one corpus.
EncoderCache = dict[PathLike, Arrays]


def build_trainer(
    system: System, data: ScoredEssays, split: Split, seed: int, run: Run, cache: EncoderCache | None = None
) -> ScorerTrainer:
    saved = read_encoder(system.encoder) if system.encoder else None
    spec = _spec(system, data, split, can_detect_errors=saved is not None and ERROR_DETECTION_LAYERS[0] in saved.heads)
    with building(seed), run.cluster.strategy.scope():
        encoder = restored_encoder(saved) if saved else _untrained(system, data, split, seed)
        encoder.network.trainable = not system.freeze_encoder
        trainer = ScorerTrainer(encoder, spec, data, split, seed)
        for name in ERROR_DETECTION_LAYERS if spec.head.error_rates else ():
            trainer.scorer.get_layer(name).set_weights(saved and saved.heads[name])
            trainer.scorer.get_layer(name).trainable = encoder.network.trainable
        # The local coherence branch reads every token's state, which is too much to keep.
        if system.freeze_encoder and not spec.head.local_coherence:
            trainer.encode_once(cache.setdefault(system.encoder, {}) if system.encoder and cache is not None else {})
    return trainer


def _spec(system: System, data: ScoredEssays, split: Split, can_detect_errors: bool) -> ScorerSpec:
    head = replace(system.recipe.head, error_rates=system.recipe.head.error_rates and can_detect_errors)
    if len(split.train) < 2 * head.rbf_units or data.families is not None:
        head = replace(head, rbf_units=0, word_buckets=0)
    rules = default_rules() if system.pfe else None
    uses_prompts = data.prompts is not None and (system.pfe or system.prompt_encoder)
    order_traits = adversarial_traits(system.recipe, split)
    return ScorerSpec(split.scales, head, rules, system.prompt_encoder, uses_prompts, order_traits)


def _untrained(system: System, data: ScoredEssays, split: Split, seed: int) -> TextEncoder:
    """Its vocabulary and word vectors come from the training essays alone."""
    log.info("No pre-trained encoder: starting from random weights.")
    corpus, config = data.corpus.only(split.train), system.recipe.encoder
    prompts = [data.prompts[essay] for essay in split.train] if system.prompt_encoder and data.prompts else []
    tokenizer = new_tokenizer(corpus, config, not config.unidirectional, prompts=prompts)
    return new_encoder(corpus, tokenizer, config, system.embeddings, seed)
