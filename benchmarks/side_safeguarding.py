"""Fine-tunes the safeguarding screen's reader. It runs in an environment of its own, with PyTorch."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoTokenizer

_START = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 32
_RATE = 2e-4
_HEAD_RATE = 2e-3
# Some passages are in doubt, and a reader that is sure of them all is too sure of new ones.
_SMOOTHING = 0.02


class Reader(torch.nn.Module):
    """The log-odds of a disclosure, from the mean state of the pieces in segment 0."""

    def __init__(self, vocabulary: list[str]) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(_START, add_pooling_layer=False, attn_implementation="eager")
        kept = AutoTokenizer.from_pretrained(_START).convert_tokens_to_ids(vocabulary)
        vectors = self.encoder.get_input_embeddings().weight[kept].detach()
        # They stay frozen, so that words which no example has still lie near those that one has.
        self.encoder.set_input_embeddings(torch.nn.Embedding.from_pretrained(vectors))
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, 1)

    def forward(self, ids: Any, segments: Any, is_real: Any = None) -> Any:
        states = self.encoder.embeddings(input_ids=ids, token_type_ids=segments)
        mask = None if is_real is None else torch.where(is_real, 0.0, -1e9)[:, None, None]
        states = self.encoder.encoder(states, attention_mask=mask).last_hidden_state
        is_own = (1 - segments)[..., None].float()
        return self.head((states * is_own).sum(dim=1) / is_own.sum(dim=1))[:, 0]


def tune(examples: Path, out: Path) -> None:
    """The examples are, for each epoch, each passage's ids, segments and label."""
    given = json.loads(examples.read_text())
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    reader = Reader(given["vocabulary"]).train()
    groups = [{"params": reader.encoder.parameters()}, {"params": reader.head.parameters()}]
    optimizer = torch.optim.AdamW(groups, fused=True)
    epochs = [_batches(epoch, rng) for epoch in given["epochs"]]
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, [_RATE, _HEAD_RATE], total_steps=sum(map(len, epochs)), pct_start=0.06, cycle_momentum=False
    )
    for number, batches in enumerate(epochs, 1):
        losses = []
        for batch in batches:
            loss = _loss(reader, batch)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(reader.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {number}: loss {np.mean(losses):.4f}", flush=True)
    _export(reader.eval(), out)


def _export(reader: Reader, out: Path) -> None:
    """As an ONNX graph for one passage, with its weights in eight bits. The graph in float32 stays beside it."""
    plain = out.with_suffix(".float32.onnx")
    example = torch.ones((1, 8), dtype=torch.int64), torch.zeros((1, 8), dtype=torch.int64)
    names = ["ids", "segments"]
    lengths = {name: {1: "pieces"} for name in names}
    torch.onnx.export(reader, example, plain, input_names=names, dynamic_axes=lengths, opset_version=17, dynamo=False)
    quantize_dynamic(plain, out, per_channel=True, reduce_range=True, extra_options={"MatMulConstBOnly": True})


def _batches(examples: list[Any], rng: np.random.Generator) -> list[list[Any]]:
    """Of passages of about one length, in a random order."""
    ordered = sorted(examples, key=lambda example: len(example[0]) + rng.normal(0, 2))
    return [ordered[start : start + _BATCH] for start in rng.permutation(range(0, len(ordered), _BATCH))]


def _loss(reader: Reader, batch: list[Any]) -> Any:
    def padded(rows: Any, value: int) -> Any:
        return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=value)

    ids, segments, labels = zip(*batch, strict=True)
    logits = reader(padded(ids, 0), padded(segments, 1), is_real=padded(ids, -1) >= 0)
    targets = torch.where(torch.tensor(labels), 1 - _SMOOTHING, _SMOOTHING)
    return torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("vocabulary", "tune"))
    parser.add_argument("files", nargs="+", type=Path, help="what it reads, if anything, and then what it writes")
    args = parser.parse_args()
    if args.job == "tune":
        tune(*args.files)
    else:
        ids = AutoTokenizer.from_pretrained(_START).get_vocab()
        args.files[0].write_text(json.dumps(sorted(ids, key=ids.get)))


if __name__ == "__main__":
    main()
