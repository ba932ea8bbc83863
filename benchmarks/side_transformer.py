"""A network of DeBERTa-v3 base's shape, timed on a JSON file of texts. Its weights are random, which costs the same.

Each token of ours counts as one word piece, though DeBERTa would have more.
"""

import json
import sys
import time
from pathlib import Path

import torch
from transformers import DebertaV2Config, DebertaV2Model

from nea_disco.text.tokenizer import words

_BASE = DebertaV2Config(
    vocab_size=128_100,
    hidden_size=768,
    num_hidden_layers=12,
    num_attention_heads=12,
    intermediate_size=3072,
    relative_attention=True,
    position_buckets=256,
    norm_rel_ebd="layer_norm",
    share_att_key=True,
    pos_att_type=["p2c", "c2p"],
    position_biased_input=False,
)


@torch.inference_mode()
def main() -> None:
    texts, out = map(Path, sys.argv[1:])
    network = DebertaV2Model(_BASE).eval()
    essays = [torch.randint(_BASE.vocab_size, (1, len(words(text)))) for text in json.loads(texts.read_text())]
    network(essays[0])
    start = time.perf_counter()
    for ids in essays:
        network(ids)
    rate = len(essays) / (time.perf_counter() - start)
    size = sum(weight.nbytes for weight in network.parameters())
    out.write_text(json.dumps({"rate": rate, "bytes": size}))


if __name__ == "__main__":
    main()
