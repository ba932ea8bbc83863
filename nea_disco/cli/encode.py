"""Turn essays into vectors with a pre-trained encoder."""

import argparse
from pathlib import Path

from nea_disco.cli.options import ESSAYS_HELP, check_output
from nea_disco.errors import NeaDiscoError
from nea_disco.files import whole_file
from nea_disco.progress import log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("essays", metavar="ESSAYS", help=ESSAYS_HELP)
    add("--encoder", required=True, metavar="FILE", help="an encoder.h5 from pretrain")
    add("--out", required=True, metavar="FILE", help="a .npy array, or a .csv with the ids; one row an essay, in order")


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from nea_disco.api import Encoder
    from nea_disco.corpus.essays import read_essays
    from nea_disco.corpus.tables import write_table

    suffix = Path(args.out).suffix.lower()
    if suffix not in (".npy", ".csv"):
        raise NeaDiscoError(f"--out {args.out}: the format is not clear from the name. End it in .npy or .csv.")
    essays = read_essays(args.essays)
    check_output(args.out, args.essays, args.encoder)
    vectors = Encoder.load(args.encoder).encode(essays.texts)
    if suffix == ".npy":
        with whole_file(args.out) as partial, partial.open("wb") as stream:
            np.save(stream, vectors)
    else:
        header = ["essay_id", *(f"v{number}" for number in range(vectors.shape[1]))]
        write_table(args.out, header, ([name, *vector] for name, vector in zip(essays.ids, vectors, strict=True)))
    log.info(f"Wrote {len(vectors):,} vectors of {vectors.shape[1]} to {args.out}")
