"""Table 1 of Mim et al. 2019 for one trait: no pre-training, then each shuffle without and with the second stage.

Flags that are not listed here go to `crossval`.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.commands import run
from benchmarks.held_out import HeldOut
from nea_disco import read_essays
from nea_disco.cli.systems import choices_of
from nea_disco.config import DEFAULT_SEED, OUR_SYSTEM, PRETRAIN_PRESETS
from nea_disco.evaluation.probes.contents import probed
from nea_disco.inference import load_encoder, untrained
from nea_disco.text.document import Document

_SHUFFLES, _PLAIN, _UNTRAINED = ("sentence", "indicator", "paragraph"), "no pre-training", "untrained"


def _arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("essays", type=Path, help="the scored essays")
    add("--sample", type=int, metavar="N", help="use so many of them, drawn at random")
    add("--prompt-id", help="use only this prompt's")
    add("--unscored", nargs="+", required=True, help="the corpora of the first stage")
    add("--with-paragraphs", nargs="+", help="the corpora for the paragraph shuffle (default: the same)")
    add("--embeddings", required=True)
    add("--indicators", required=True)
    add("--branch", choices=("pfe", "prompt-encoder"), required=True)
    most = PRETRAIN_PRESETS["paper"].schedule.epochs
    add("--epochs", type=int, nargs=3, default=[most] * 3, metavar="N", help="the cap in each of the three stages")
    add("--grid", nargs="+", default=[], metavar="SETTING=VALUE,...", help="for the paper's scorers")
    add("--first-stage", type=Path, required=True, help="a folder for those encoders, which traits can share")
    add("--out", type=Path, required=True, help="a folder for the other runs")
    return parser.parse_known_args()


def _systems(args: argparse.Namespace, encoders: dict[str, Path]) -> str:
    """The file for `crossval --systems`. JSON's strings and lists are TOML's too."""
    paper = {"preset": "paper", args.branch: True, "epochs": args.epochs[2]}
    paper |= choices_of(args.grid, ",")
    tables = {_PLAIN: paper | {"embeddings": str(Path(args.embeddings).resolve())}}
    tables |= {name: paper | {"encoder": str(path.resolve())} for name, path in encoders.items()}
    tables[OUR_SYSTEM], lines = {}, []
    for name, table in tables.items():
        lines += [f'["{name}"]', *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items())]
    return "\n".join([*lines, ""])


def _probed(held_out: HeldOut, encoders: dict[str, Path]) -> dict[str, np.ndarray]:
    """No cap on the scorer's epochs touches these scores. The untrained encoder has the last one's word vectors."""
    models = {name: load_encoder(path) for name, path in encoders.items()}
    models = {_UNTRAINED: untrained([*models.values()][-1].model, DEFAULT_SEED), **models}
    documents = list(map(Document, held_out.texts))
    return {name: probed(model.encode(documents), held_out.human) for name, model in models.items()}


def main() -> None:
    args, flags = _arguments()
    args.out.mkdir(parents=True, exist_ok=True)
    essays = args.essays
    if args.sample or args.prompt_id:
        table = read_essays(essays)
        table = table[table.prompt_id == args.prompt_id] if args.prompt_id else table
        table = table.sample(args.sample, random_state=0) if args.sample else table
        table.to_csv(essays := args.out / "essays.csv", index=False)

    encoders: dict[str, Path] = {}
    for kind in _SHUFFLES:
        first, second = args.first_stage / kind, args.out / kind
        pretrain = ["pretrain", "--preset", "paper", "--shuffle", kind]
        pretrain += ["--indicators", args.indicators] * (kind == "indicator")
        corpora = (kind == "paragraph" and args.with_paragraphs) or args.unscored
        run(*pretrain, *corpora, "--embeddings", args.embeddings, "--epochs", args.epochs[0], "--out", first)
        run(*pretrain, essays, "--encoder", first / "encoder.h5", "--epochs", args.epochs[1], "--out", second)
        encoders |= {kind: first / "encoder.h5", f"{kind} and second stage": second / "encoder.h5"}
    (systems := args.out / "systems.toml").write_text(_systems(args, encoders), encoding="utf-8")
    run("crossval", essays, "--systems", systems, "--against", _PLAIN, *flags, "--out", args.out / "table")
    held_out = HeldOut.of_run(essays, args.out / "table")
    print(held_out.table(held_out.scores, _PLAIN), end="\n\nThe frozen encoders, under ridge regression:\n\n")
    print(held_out.table(_probed(held_out, encoders), _UNTRAINED))


if __name__ == "__main__":
    main()
