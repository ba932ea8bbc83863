"""An epoch of the paper's pre-training through a plain `model.fit`, beside one of `pretrain --preset paper`.

Each side is a process of its own, and they take turns. A side's first epoch is a warm-up.
"""

import argparse
import json
import subprocess
import sys
import time
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.hardware import described
from nea_disco.config import PRETRAIN_PRESETS

_RECIPE = PRETRAIN_PRESETS["paper"]
_EPOCHS = 4
_HELD_OUT_SHARE = 0.1


def _texts(path: str, size: int) -> list[str]:
    from nea_disco import read_essays

    return list(read_essays(path)["text"].sample(frac=1, random_state=0)[:size])


def by_pretrain(path: str, size: int) -> list[float]:
    """The moment at which each epoch began. The threads are set as the command sets them."""
    from nea_disco.cli.process import tune_process

    tune_process(only_predicts=True)
    from nea_disco import pretrain
    from nea_disco.training import loop

    began = []

    def noted(batches: object, *_: object) -> object:
        began.append(time.perf_counter())
        return batches

    with patch.object(loop, "progress", noted), TemporaryDirectory() as folder:
        pretrain(_texts(path, size), folder, preset="paper", epochs=_EPOCHS)
    return began


def by_fit(path: str, size: int) -> list[float]:
    """The same, with the same vocabulary and a validation as large, in a process that sets nothing."""
    import keras

    from nea_disco import data, models
    from nea_disco.data.texts import essays_in
    from nea_disco.data.vocabulary import new_tokenizer
    from nea_disco.features.corpus import analyse

    texts = _texts(path, size)
    sizes = _RECIPE.encoder
    tokenizer = new_tokenizer(analyse(essays_in(texts)), sizes)
    encoder = models.build_encoder(
        tokenizer, texts, embedding_size=sizes.width, units=sizes.units, dropout=_RECIPE.schedule.dropout
    )
    model = models.build_coherence_model(encoder)
    model.compile(keras.optimizers.Adam(global_clipnorm=_RECIPE.schedule.clip_norm), "binary_crossentropy")
    held_out = round(_HELD_OUT_SHARE * len(texts))
    began = []

    def note(*_: Any) -> None:
        began.append(time.perf_counter())

    model.fit(
        data.coherence_dataset(texts[held_out:], tokenizer),
        validation_data=data.coherence_dataset(texts[:held_out], tokenizer, fresh=False),
        epochs=_EPOCHS,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_begin=note)],
        verbose=0,
    )
    return began


_SIDES = {"pretrain": by_pretrain, "fit": by_fit}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="a file of real essays")
    parser.add_argument("--size", type=int, default=1000, help="the essays to use (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="the turns of each side (default: %(default)s)")
    parser.add_argument("--side", choices=_SIDES, help="run this side alone, and print its epochs' seconds")
    args = parser.parse_args()
    if args.side:
        print(json.dumps(np.diff(_SIDES[args.side](args.essays, args.size))[1:].tolist()))
        return
    command = [sys.executable, "-m", "benchmarks.plain_fit", args.essays, "--size", str(args.size), "--side"]
    turns = [[json.loads(subprocess.check_output([*command, side])) for side in _SIDES] for _ in range(args.rounds)]
    ours, plain = np.mean(turns, axis=2).T
    ratios = ours / plain
    print(f"{described()}. An epoch takes {np.median(ours):.1f} s in pretrain, and {np.median(plain):.1f} s in fit.")
    print(
        f"fit runs at {np.median(ratios):.2f} times the speed of pretrain ({ratios.min():.2f} to {ratios.max():.2f})."
    )


if __name__ == "__main__":
    main()
