"""A frozen sentence transformer. The arguments are its name, a JSON file of texts, and the .npz to write.

It would cut an essay off at its limit of word pieces. So a long one is read in equal parts, and all are averaged.
"""

import json
import math
import sys
import time
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer


def main() -> None:
    name, texts, out = sys.argv[1:]
    model = SentenceTransformer(name, device="cpu")
    network, tokenizer = model[0].auto_model.eval(), model.tokenizer

    @torch.inference_mode()
    def vector(text: str) -> np.ndarray:
        first, *pieces, last = tokenizer(text, verbose=False)["input_ids"]
        parts = np.array_split(np.array(pieces, np.int64), math.ceil(len(pieces) / (model.max_seq_length - 2)) or 1)
        states = [network(torch.tensor([[first, *part, last]])).last_hidden_state[0] for part in parts]
        return np.asarray(torch.cat(states).mean(0))

    essays = json.loads(Path(texts).read_text())
    vector(essays[0])
    start = time.perf_counter()
    vectors = [vector(text) for text in essays]
    size = sum(weight.nbytes for weight in network.parameters())
    np.savez(out, vectors=vectors, seconds=time.perf_counter() - start, bytes=size)


if __name__ == "__main__":
    main()
