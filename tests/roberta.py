"""A tiny RoBERTa with random weights, and its forward pass as the papers give it, in plain NumPy."""

import json

import numpy as np
from conftest import TRAIN, column
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax
from tokenizers import ByteLevelBPETokenizer

WIDTH, LAYERS, HEADS, WINDOW = 32, 2, 4, 64


def write_tiny_roberta(folder, seed=0):
    folder.mkdir(parents=True)
    tokenizer = ByteLevelBPETokenizer(trim_offsets=True)
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    tokenizer.train_from_iterator(column(TRAIN, "text"), 600, show_progress=False, special_tokens=specials)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"model_type": "roberta", "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    (folder / "config.json").write_text(json.dumps(config | {"layer_norm_eps": 1e-5}))

    rng = np.random.default_rng(seed)
    rows = {"word": tokenizer.get_vocab_size(), "position": WINDOW + 2, "token_type": 1}
    weights = {f"embeddings.{name}_embeddings.weight": rng.normal(size=(size, WIDTH)) for name, size in rows.items()}
    norms = ["embeddings"]
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        shapes = {
            f"attention.{name}": (WIDTH, WIDTH) for name in ("self.query", "self.key", "self.value", "output.dense")
        }
        for name, shape in (
            shapes | {"intermediate.dense": (4 * WIDTH, WIDTH), "output.dense": (WIDTH, 4 * WIDTH)}
        ).items():
            weights[f"{layer}.{name}.weight"] = rng.normal(0, shape[1] ** -0.5, shape)
            weights[f"{layer}.{name}.bias"] = rng.normal(0, 0.3, shape[0])
    for name in norms:
        weights[f"{name}.LayerNorm.weight"] = rng.uniform(0.5, 1.5, WIDTH)
        weights[f"{name}.LayerNorm.bias"] = rng.normal(0, 0.3, WIDTH)
    save_file(
        {f"roberta.{name}": array.astype(np.float32) for name, array in weights.items()}, folder / "model.safetensors"
    )
    return folder


def reference_states(folder, ids, layers=LAYERS, heads=HEADS):
    """For one window's ids, without its two ends."""
    weights = {name.removeprefix("roberta."): array for name, array in load_file(folder / "model.safetensors").items()}

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    ids = [0, *ids, 2]
    x = weights["embeddings.word_embeddings.weight"][ids] + weights["embeddings.token_type_embeddings.weight"][0]
    x = norm(x + weights["embeddings.position_embeddings.weight"][2 : 2 + len(ids)], "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        parts = (
            np.split(dense(x, f"{layer}.attention.self.{name}"), heads, axis=1) for name in ("query", "key", "value")
        )
        attended = np.hstack([softmax(q @ k.T / q.shape[1] ** 0.5, axis=1) @ v for q, k, v in zip(*parts, strict=True)])
        x = norm(x + dense(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        hidden = dense(x, f"{layer}.intermediate.dense")
        x = norm(x + dense(hidden * (1 + erf(hidden / 2**0.5)) / 2, f"{layer}.output.dense"), f"{layer}.output")
    return x[1:-1]
