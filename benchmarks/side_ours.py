"""Our side: whole epochs of `pretrain --preset paper`, with their negatives, validation and checkpoints."""

import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import numpy as np

from benchmarks.work import RECIPE, Turns
from nea_disco.cli.process import tune_process


def main() -> None:
    turns = Turns()
    tune_process(only_predicts=True)
    from benchmarks.shuffles import paragraph_shuffles
    from nea_disco.experiments.run import Run
    from nea_disco.features.corpus import analyse
    from nea_disco.model_file.contents import ModelFile
    from nea_disco.models.coherence import pretraining_model
    from nea_disco.models.encoder import encoder_network
    from nea_disco.models.inference import keras_engine, layer_weights
    from nea_disco.scoring.predictor import Predictor
    from nea_disco.text.document import Document
    from nea_disco.text.tokenizer import Tokenizer
    from nea_disco.training import loop
    from nea_disco.training.coherence import PretrainingTasks

    work = turns.work
    schedule = replace(RECIPE.schedule, precision=turns.variant, patience=None)
    tokenizer = Tokenizer(work.vocabulary, RECIPE.encoder.lowercase, paragraph_tokens=True)
    corpus = analyse(map(Document, work.texts))
    negatives = paragraph_shuffles(corpus, tokenizer)
    model = pretraining_model(encoder_network(work.vectors, RECIPE.encoder.units), RECIPE)
    split = np.setdiff1d(np.arange(len(corpus)), work.held_out), work.held_out
    task = PretrainingTasks(model, negatives, RECIPE, seed=0).task("bench", 1, schedule, *split, save=print)

    encoder = encoder_network(work.vectors, RECIPE.encoder.units)
    engine = None if turns.variant == "float32" else keras_engine(encoder, turns.variant)
    predictor = Predictor(ModelFile(tokenizer, layer_weights(encoder.layers), {}), engine)
    to_encode = [ids[ids > 0] for batch in work.encoding_batches for ids in batch]

    started: list[float] = []

    def timed_epoch(batches: Iterable[object], *_: object) -> Iterator[object]:
        """An epoch lasts until the next one asks for its first batch."""
        if started:
            turns.seconds["train"] = time.perf_counter() - started.pop()
            with turns.timing("encode"):
                predictor.encode_ids(to_encode)
        turns.wait()
        started.append(time.perf_counter())
        coming = iter(batches)
        while True:
            with turns.timing("wait"):
                batch = next(coming, None)
            if batch is None:
                return
            yield batch

    with patch.object(loop, "progress", timed_epoch):
        loop.fit(task, schedule, Run(mkdtemp(dir=Path(sys.argv[1]).parent)))


if __name__ == "__main__":
    main()
