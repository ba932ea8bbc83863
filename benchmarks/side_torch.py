"""PyTorch's oneDNN LSTM on batches by length, in float32 or bfloat16.

The batches are padded, not packed: packing would leave oneDNN for a slower loop.
"""

import numpy as np
import torch

from benchmarks.work import RECIPE, Turns


def main() -> None:
    turns = Turns()
    work = turns.work
    schedule = RECIPE.schedule
    units = RECIPE.encoder.units
    words = torch.nn.Embedding.from_pretrained(torch.from_numpy(work.vectors.copy()), freeze=False)
    lstm = torch.nn.LSTM(work.vectors.shape[1], units, bidirectional=True)
    head = torch.nn.Linear(2 * units, 1)
    weights = [*words.parameters(), *lstm.parameters(), *head.parameters()]
    optimizer = torch.optim.Adam(weights, schedule.learning_rate, fused=True)

    def vectors(batch: np.ndarray, training: bool) -> torch.Tensor:
        ids = torch.from_numpy(batch).T
        mask = torch.nn.functional.dropout(torch.ones(len(batch), lstm.input_size), schedule.dropout, training)
        with torch.autocast("cpu", torch.bfloat16, enabled=turns.variant == "bfloat16"):
            states = lstm(words(ids) * mask)[0]
        real = (ids != 0)[:, :, None]
        return (states * real).sum(0, dtype=torch.float32) / real.sum(0)

    while True:
        turns.wait()
        with turns.timing("train"):
            for batch in work.training_batches:
                intact = (torch.arange(len(batch)) < len(batch) // 2).float()
                optimizer.zero_grad()
                logits = head(vectors(batch, training=True))[:, 0]
                torch.nn.functional.binary_cross_entropy_with_logits(logits, intact).backward()
                torch.nn.utils.clip_grad_norm_(weights, schedule.clip_norm)
                optimizer.step()
        with turns.timing("encode"), torch.inference_mode():
            for batch in work.encoding_batches:
                vectors(batch, training=False).numpy()


if __name__ == "__main__":
    main()
