"""Our side: the loop, the pipeline and the model of `pretrain --preset paper`, with a clock around each epoch."""

import sys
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
    tune_process(turns.variant)
    from nea_disco.config import Move
    from nea_disco.data.corpus import analyse
    from nea_disco.data.inputs import ModelInputs, inference_of
    from nea_disco.data.negatives import Twins
    from nea_disco.data.pieces import PieceFinder
    from nea_disco.models.encoder import coherence_model, encoder_model
    from nea_disco.models.layers import Tuning, tune_recurrent
    from nea_disco.text.indicators import built_in_indicators
    from nea_disco.text.tokenizer import Tokenizer
    from nea_disco.training import loop
    from nea_disco.training.coherence import Coherence
    from nea_disco.training.run import Run

    work, schedule = turns.work, replace(RECIPE.schedule, precision=turns.variant, patience=None)
    tokenizer = Tokenizer(work.vocabulary, RECIPE.encoder.lowercase, paragraph_tokens=True)
    corpus = analyse(work.training_texts)
    pieces = PieceFinder(tokenizer, built_in_indicators(), by_sense=False).pieces(corpus, "paragraph")
    twins = Twins(corpus.ids(tokenizer), [pieces], [Move.SHUFFLE], tokenizer.recased_ids(), mistakes=None)
    model = coherence_model(encoder_model(work.vectors, RECIPE.encoder.units), RECIPE.logit_scale, word_head=False)
    everything = np.arange(len(corpus))
    task = Coherence(model, twins, RECIPE, seed=0).task("bench", 1, schedule, everything, everything, save=print)

    encoder = encoder_model(work.vectors, RECIPE.encoder.units)
    tune_recurrent(encoder, Tuning(precision=turns.variant))
    vectors, to_encode = inference_of(encoder, "vector", "Encoding"), analyse(work.encoding_texts)

    def encode(epoch: int) -> dict[str, float]:
        with turns.timing("encode"):
            vectors.rows(ModelInputs(encoder, to_encode, tokenizer).in_order())
        return {"dev_loss": 0.0}

    def timed_epoch(batches: Iterable[object], *_: object) -> Iterator[object]:
        turns.wait()
        with turns.timing("train"):
            coming = iter(batches)
            while True:
                with turns.timing("wait"):
                    batch = next(coming, None)
                if batch is None:
                    return
                yield batch

    with patch.object(loop, "progress", timed_epoch):
        loop.fit(replace(task, validate=encode), schedule, Run(mkdtemp(dir=Path(sys.argv[1]).parent)))


if __name__ == "__main__":
    main()
