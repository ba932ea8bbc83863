"""Essays as a model's named inputs, in batches of like length, for training and for inference alike. No TensorFlow."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from nea_disco.features.corpus import Corpus, Ints, Ragged
from nea_disco.features.words import paragraph_function_ids
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.progress import progress
from nea_disco.text.tokenizer import Tokenizer, words

# A row an essay. In a batch, ragged rows are padded with zeros.
Inputs = Mapping[str, Ragged | np.ndarray]
Arrays = dict[str, np.ndarray]

# Sorting within a pool of this many batches leaves little padding, yet gives new batch-mates each epoch.
_POOL = 100
# A batch is cut short where its padded size would pass this many tokens an essay, so one long essay costs no more.
# In inference it is less, since a batch's states are most of the memory that scoring takes.
_ROOM = 1200
_INFERENCE_ROOM = 750
# Out of training, a batch that is a quarter full takes no essay shorter than this share of its longest.
_LEAST_FILL = 0.88


def scorer_inputs(corpus: Corpus, tokenizer: Tokenizer, spec: ScorerSpec, prompts: Sequence[str] | None) -> Inputs:
    """What a scorer's network reads. Paragraph functions from a tagger are not among them."""
    inputs: dict[str, Ragged | np.ndarray] = {"tokens": corpus.ids(tokenizer)}
    if spec.pfe_rules:
        used_prompts = prompts if spec.uses_prompts else None
        inputs["paragraph_functions"] = paragraph_function_ids(corpus, spec.pfe_rules, used_prompts)
    if spec.prompt_branch and prompts:
        prompt_ids = cache(lambda prompt: tokenizer.ids(words(prompt)))
        inputs["prompt_tokens"] = Ragged.of([prompt_ids(prompt) for prompt in prompts])
    if spec.branches.local_coherence:
        inputs["sentences"] = corpus.sentence_spans(tokenizer)
    return inputs


def lengths_of(inputs: Inputs) -> Ints:
    tokens = inputs["tokens"]
    assert isinstance(tokens, Ragged)
    return tokens.lengths


def padded(inputs: Inputs, essays: Ints) -> Arrays:
    return {name: rows.padded(essays) if isinstance(rows, Ragged) else rows[essays] for name, rows in inputs.items()}


def in_batches(function: Callable[[Arrays], Arrays], inputs: Inputs, size: int, essays: Ints | None = None) -> Arrays:
    """The function's outputs for these essays, or for all, with rows in the order of the essays' numbers."""
    lengths = lengths_of(inputs)
    batches = plan(np.arange(len(lengths)) if essays is None else essays, lengths, size, room=_INFERENCE_ROOM)
    parts = []
    for batch in progress(batches, "Scoring"):
        parts.append(function(padded(inputs, batch)))
    order = np.argsort(np.concatenate(batches))
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def plan(
    essays: Ints, lengths: Ints, size: int, rng: Generator | None = None, alike: bool = True, room: int = _ROOM
) -> list[Ints]:
    """These essays in batches of at most `size`: by length or, given `rng`, in random order.

    In random order, the essays of a batch are still `alike` in length, unless that is turned off.
    """
    most = size * (_POOL if alike else 1)
    pools = [essays] if rng is None else np.split(rng.permutation(essays), range(most, len(essays), most))
    batches = []
    for pool in pools:
        pool = pool[np.argsort(-lengths[pool], kind="stable")]
        start = 0
        while start < len(pool):
            count = int(np.clip(size * room // lengths[pool[start]], 1, size))
            if rng is None:
                close = np.count_nonzero(lengths[pool[start : start + count]] >= _LEAST_FILL * lengths[pool[start]])
                count = min(count, max(int(close), size // 4))
            batches.append(pool[start : start + count])
            start += count
    return batches if rng is None else [batches[number] for number in rng.permutation(len(batches))]
