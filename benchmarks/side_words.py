"""An openly licensed sentence encoder's vector for each word, taken alone. It teaches the relevance model."""

import argparse
import json
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

# sentence-transformers/all-MiniLM-L6-v2, as ONNX.
_TEACHER = "Xenova/all-MiniLM-L6-v2"
_BATCH = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", type=Path, help="a JSON list of words to add to the teacher's own")
    parser.add_argument("out", type=Path, help="the .npz to write")
    args = parser.parse_args()
    rules, graph = (hf_hub_download(_TEACHER, name) for name in ("tokenizer.json", "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(rules)
    session = onnxruntime.InferenceSession(graph)
    own = [word for word in json.loads(Path(rules).read_bytes())["model"]["vocab"] if word.isascii() and word.isalpha()]
    # Padding is 0.
    pieces = {word: [*filter(None, tokenizer.encode(word).ids)] for word in [*own, *json.loads(args.words.read_text())]}
    vectors: dict[str, np.ndarray] = {}
    for _, alike in groupby(sorted(pieces, key=lambda word: len(pieces[word])), lambda word: len(pieces[word])):
        words = list(alike)
        for batch in (words[start : start + _BATCH] for start in range(0, len(words), _BATCH)):
            ids = np.array([pieces[word] for word in batch])
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors |= zip(batch, session.run(None, inputs)[0].mean(axis=1), strict=True)
    np.savez(args.out, words=list(pieces), vectors=[vectors[word] for word in pieces])


if __name__ == "__main__":
    main()
