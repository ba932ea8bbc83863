"""The seconds that a transformer takes over a JSON file of texts. Its weights are random, which costs the same.

DeBERTa-v3 base reads each essay whole. RoBERTa's first eight layers read each paragraph alone, as ours do. Each token
of ours counts as one word piece, though both would have more.
"""

import json
import sys
import time
from pathlib import Path

import torch
from transformers import DebertaV2Config, DebertaV2Model, RobertaConfig, RobertaModel

from nea_disco.text.cleaning import PARAGRAPH_BREAK, clean
from nea_disco.text.tokenizer import words

_DEBERTA = DebertaV2Config(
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
_ROBERTA = RobertaConfig(num_hidden_layers=8, max_position_embeddings=514)
_WINDOW = 512
_WORD_ID = 100


@torch.inference_mode()
def main() -> None:
    name, given, out = sys.argv[1:]
    texts = list(map(clean, json.loads(Path(given).read_text())))
    if name == "deberta":
        network = DebertaV2Model(_DEBERTA).eval()
        inputs = list(map(_ids, texts))
    else:
        network = RobertaModel(_ROBERTA, add_pooling_layer=False).eval()
        paragraphs = (paragraph for text in texts for paragraph in text.split(PARAGRAPH_BREAK))
        inputs = [window for paragraph in paragraphs for window in _ids(paragraph).split(_WINDOW, dim=1)]
    network(inputs[0])
    start = time.perf_counter()
    for ids in inputs:
        network(ids)
    Path(out).write_text(json.dumps(time.perf_counter() - start))


def _ids(text: str) -> torch.Tensor:
    return torch.full((1, len(words(text)) + 2), _WORD_ID)


if __name__ == "__main__":
    main()
