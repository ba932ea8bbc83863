"""Turn each essay into a vector with a pre-trained encoder."""

import argparse
from itertools import chain
from pathlib import Path

from nea_disco.cli.options import Flags, add_engine_arguments, add_original
from nea_disco.cli.outputs import check_out_file
from nea_disco.cli.reading import ESSAYS_HELP, add_reading_arguments, layout_of
from nea_disco.errors import ConfigError
from nea_disco.pretrained import encoder_to_use
from nea_disco.progress import log, progress


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", ESSAYS_HELP)
    add("--encoder FILE", "an encoder.h5 from pretrain (default: the shipped encoder)")
    add_original(add)
    out = "the file for the vectors, one row for each essay: a NumPy array (.npy), or a table with ids, such as a .csv"
    add("--out FILE", out, required=True)
    add_engine_arguments(add)
    add_reading_arguments(add, joins=False)


def run(args: argparse.Namespace) -> None:
    from nea_disco.inference import load_encoder
    from nea_disco.io.essays import essay_parts
    from nea_disco.io.output.writing import TABLE_SUFFIXES, write_vectors
    from nea_disco.io.problems import STRICT

    if Path(args.out).suffix.lower() not in (".npy", *TABLE_SUFFIXES):
        endings = ", ".join(TABLE_SUFFIXES)
        raise ConfigError(f"--out {args.out}: the format is not clear from the name. End it in .npy, {endings}.")
    check_out_file(args)
    rest = (essays.usable(STRICT) for essays in essay_parts(args.essays, layout_of(args)))
    # A fault in the file's first part shows before the encoder is loaded.
    parts = chain([next(rest)], rest)
    encoder = load_encoder(encoder_to_use(args.encoder, args.original), args.precision, args.device)
    rows = (row for essays in parts for row in zip(essays.ids, encoder.encode(essays.documents), strict=True))
    count = write_vectors(args.out, encoder.model.vector_size, progress(rows, "Encoded", unit="essay"))
    log.info(f"Wrote {count:,} vectors of {encoder.model.vector_size} to {args.out}")
