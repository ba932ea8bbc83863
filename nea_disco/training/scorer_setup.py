"""From a system and a split of scored essays to a new scorer and its trainer."""

from dataclasses import replace

from nea_disco.backend import building, keras
from nea_disco.config import PathLike, System
from nea_disco.data.corpus import Ragged
from nea_disco.data.inputs import Arrays, in_batches
from nea_disco.io.encoders import read_encoder
from nea_disco.io.metadata import ScorerSpec
from nea_disco.models.coherence import ERROR_DETECTION_LAYERS
from nea_disco.models.encoder import TextEncoder
from nea_disco.models.inference import INFERENCE_BATCH, inference
from nea_disco.models.saving import restored_encoder
from nea_disco.models.scorer import build_scorer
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
        scorer = build_scorer(encoder.network, spec)
        for name in ERROR_DETECTION_LAYERS if spec.head.error_rates else ():
            scorer.get_layer(name).set_weights(saved and saved.heads[name])
            scorer.get_layer(name).trainable = encoder.network.trainable
        encoded = None
        # The local coherence branch reads every token's state, which is too much to keep.
        if system.freeze_encoder and not spec.head.local_coherence:
            known = cache.setdefault(system.encoder, {}) if system.encoder and cache is not None else {}
            encoded = _encoded(scorer, spec, data.corpus.ids(encoder.tokenizer), known)
        return ScorerTrainer(encoder, scorer, spec, data, split, seed, encoded)


def _spec(system: System, data: ScoredEssays, split: Split, can_detect_errors: bool) -> ScorerSpec:
    head = replace(system.recipe.head, error_rates=system.recipe.head.error_rates and can_detect_errors)
    if len(split.train) < 2 * head.rbf_units or data.families is not None:
        head = replace(head, rbf_units=0, word_buckets=0)
    rules = default_rules() if system.pfe else None
    uses_prompts = data.prompts is not None and (system.pfe or system.prompt_encoder)
    return ScorerSpec(
        split.scales, head, rules, system.prompt_encoder, uses_prompts, adversarial_traits(system.recipe, split)
    )


def _encoded(scorer: keras.Model, spec: ScorerSpec, ids: Ragged, known: Arrays) -> Arrays:
    """The encoder's features of each essay. Those that are not `known` yet are added to it."""
    if names := [str(name) for name in spec.encoder_features if name not in known]:
        below = keras.Model(
            {name: scorer.input[name] for name in ("tokens", "seeds")}, {name: scorer.output[name] for name in names}
        )
        known |= in_batches(inference(below, names), {"tokens": ids}, INFERENCE_BATCH)
    return {name: known[name] for name in map(str, spec.encoder_features)}


def _untrained(system: System, data: ScoredEssays, split: Split, seed: int) -> TextEncoder:
    """Its vocabulary and word vectors come from the training essays alone."""
    log.info("No pre-trained encoder: starting from random weights.")
    corpus, config = data.corpus.only(split.train), system.recipe.encoder
    prompts = [data.prompts[essay] for essay in split.train] if system.prompt_encoder and data.prompts else []
    tokenizer = new_tokenizer(corpus, config, not config.unidirectional, prompts=prompts)
    return new_encoder(corpus, tokenizer, config, system.embeddings, seed)
