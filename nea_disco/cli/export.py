"""Export an encoder and its tokenizer for use in any Keras project, without nea-disco."""

import argparse
from pathlib import Path

from nea_disco.cli.options import Flags, add_original
from nea_disco.cli.outputs import out_folder
from nea_disco.pretrained import encoder_to_use
from nea_disco.progress import log


def add_arguments(add: Flags) -> None:
    encoder = "the encoder to export: an encoder.h5, one that you tuned and saved in Keras, or a scorer's or tagger's"
    add("--encoder FILE", f"{encoder} (default: the shipped encoder)")
    add_original(add)
    add("--out DIR", "the folder for encoder.h5 and essay_tokenizer.py", required=True)


def run(args: argparse.Namespace) -> None:
    from nea_disco.inference import load_encoder
    from nea_disco.model_file.export import export
    from nea_disco.model_file.tuned import read_encoder_within
    from nea_disco.model_file.writing import model_bytes

    folder = Path(args.out)
    outputs = out_folder(args, [])
    # Only a trial run shows that the layers fit each other.
    encoder = load_encoder(model_bytes(read_encoder_within(encoder_to_use(args.encoder, args.original)))).model
    export(encoder, outputs)
    if encoder.licence:
        log.info(f"The encoder's licence, which also binds what is trained from it: {encoder.licence}")
    log.info(f"Wrote {folder / 'encoder.h5'} and {folder / 'essay_tokenizer.py'}")
