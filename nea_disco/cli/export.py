"""Write an encoder, with a tokenizer for raw text, for a Keras project that does not have nea-disco."""

import argparse
from pathlib import Path

from nea_disco.cli.options import Flags, add_original
from nea_disco.cli.outputs import out_folder
from nea_disco.pretrained import encoder_to_use
from nea_disco.progress import log


def add_arguments(add: Flags) -> None:
    add("--encoder FILE", "an encoder.h5 from pretrain (default: the shipped one)")
    add_original(add)
    add("--out DIR", "the folder for encoder.h5 and essay_tokenizer.py", required=True)


def run(args: argparse.Namespace) -> None:
    from nea_disco.inference import load_encoder
    from nea_disco.model_file.export import export

    folder = Path(args.out)
    outputs = out_folder(args, [])
    encoder = load_encoder(encoder_to_use(args.encoder, args.original)).model
    export(encoder, outputs)
    if encoder.licence:
        log.info(f"The encoder's licence, which also binds what is trained from it: {encoder.licence}")
    log.info(f"Wrote {folder / 'encoder.h5'} and {folder / 'essay_tokenizer.py'}")
