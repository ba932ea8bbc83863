"""The time that the LSTM's matrix products alone would take, at this machine's speed on large square ones."""

import time

import torch

from benchmarks.work import RECIPE, Turns

_SIDE = 2048


def main() -> None:
    turns = Turns()
    square = torch.randn(_SIDE, _SIDE).to(getattr(torch, turns.variant))
    units = RECIPE.encoder.units
    # Both directions, four gates. A table of words can spare the products with the inputs, so they are not counted.
    multiplications = 2 * units * 4 * units
    while True:
        turns.wait()
        start = time.perf_counter()
        for _ in range(10):
            square @ square
        a_token = (time.perf_counter() - start) / (10 * _SIDE**3) * multiplications
        # Going back takes two more products: for the state's gradient and for the weights'.
        turns.seconds = {job: n * a_token * turns.work.tokens(job) for job, n in (("train", 3), ("encode", 1))}


if __name__ == "__main__":
    main()
