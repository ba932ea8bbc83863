"""Essays as the inputs of the encoder or of a scorer, for training and for use alike."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.data.bag_of_words import word_bags
from nea_disco.data.batching import Batch, Batches, DenseRows, essay_seeds, plan
from nea_disco.data.corpus import Corpus, Ints, Ragged
from nea_disco.data.features import function_ids, log_distinct_words
from nea_disco.data.overlap import overlap
from nea_disco.models.inference import Inference
from nea_disco.text.paragraph_functions import FunctionRules
from nea_disco.text.tokenizer import Tokenizer, words

_INFERENCE_BATCH = 128


class ModelInputs:
    """The inputs that `model` takes, for each essay of a corpus. `encoded` may stand in for the tokens."""

    def __init__(
        self,
        model: keras.Model,
        corpus: Corpus,
        tokenizer: Tokenizer,
        rules: FunctionRules | None = None,
        prompts: Sequence[str] | None = None,
        encoded: np.ndarray | None = None,
    ) -> None:
        rows = {"tokens": corpus.ids(tokenizer)}
        if rules:
            rows["functions"] = function_ids(corpus, rules, prompts)
        if prompts and "prompt" in model.input:
            prompt_ids = cache(lambda prompt: tokenizer.ids(words(prompt)))
            rows["prompt"] = Ragged.of([prompt_ids(prompt) for prompt in prompts])
        if "sentences" in model.input:
            rows["sentences"] = corpus.sentence_spans(tokenizer)
        if "bag" in model.input:
            rows["bag"] = word_bags(corpus, model.get_layer("word_weights").buckets)
        self._lengths = rows["tokens"].lengths
        self._rows = {name: DenseRows(ragged) for name, ragged in rows.items() if name in model.input}
        self._values = {"distinct": log_distinct_words(corpus)[:, None]} if "distinct" in model.input else {}
        if "overlap" in model.input:
            self._values["overlap"] = overlap(corpus, tokenizer)
        if encoded is not None:
            self._values["encoded"] = encoded

    def in_order(self, essays: Ints | None = None) -> Batches:
        """Batches for inference, of these essays or of all."""
        essays = np.arange(len(self._lengths)) if essays is None else essays
        per_essay = {**self._values, "seeds": np.zeros_like(self._lengths)}
        return Batches(plan(essays, self._lengths, _INFERENCE_BATCH), per_essay, self._load)

    def at_random(
        self, essays: Ints, size: int, rng: np.random.Generator, extra: Mapping[str, np.ndarray], alike: bool = True
    ) -> Batches:
        """An epoch's batches, which also carry the essays' entries in `extra`."""
        per_essay = {**self._values, **extra, "seeds": essay_seeds(rng, len(self._lengths))}
        return Batches(plan(essays, self._lengths, size, rng, alike), per_essay, self._load)

    def in_pairs(self, batches: Batches, essays: Ints, partners: Ints) -> Batches:
        """The same batches of `essays`, each followed by their `partners` in the same order."""
        others = np.arange(len(self._lengths))
        others[essays] = partners
        entries = {**batches.per_essay, "pairs": np.arange(len(others))}

        def load(batch: Batch) -> Batch:
            both = {name: tf.concat(tf.unstack(batch[name], 2, axis=1), axis=0) for name in entries}
            return self._load({**both, "essays": both["pairs"]})

        return Batches(batches.plan, {name: np.stack([own, own[others]], 1) for name, own in entries.items()}, load)

    def _load(self, batch: Batch) -> Batch:
        return {**batch, **{name: tf.cast(rows(batch["essays"]), tf.int32) for name, rows in self._rows.items()}}


def of_ids(ids: Ragged) -> Batches:
    """An encoder's batches for inference, of essays that are ids already."""
    rows, seeds = DenseRows(ids), {"seeds": np.zeros_like(ids.lengths)}
    batches = plan(np.arange(len(ids)), ids.lengths, _INFERENCE_BATCH)
    return Batches(batches, seeds, lambda batch: {**batch, "tokens": tf.cast(rows(batch["essays"]), tf.int32)})


def outputs(model: keras.Model, batch: Batch, training: bool = False) -> Batch:
    """The model's outputs, from those entries of the batch that it takes."""
    return dict(model({name: batch[name] for name in model.input}, training=training))


def inference_of(model: keras.Model, output: str, label: str) -> Inference:
    return Inference(lambda batch: outputs(model, batch)[output], label)
