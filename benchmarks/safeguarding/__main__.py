"""How many planted disclosures the flag `safeguarding` catches, and how often it falls on harmless text."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.commands import parser_for_a_split
from benchmarks.persuade import Persuade
from benchmarks.safeguarding.passages import passages, planted, real_essays
from nea_disco.features.corpus import analyse
from nea_disco.io.cells import document_of
from nea_disco.io.essays import read_essays
from nea_disco.scoring.flags.safeguarding import flags_of


def flagged(texts: Sequence[str]) -> np.ndarray:
    documents = list(map(document_of, texts))
    return np.array(list(map(bool, flags_of(analyse(documents), documents))))


def other_corpora(corpora: Path, split: str) -> dict[str, list[str]]:
    """Those that the screen is not trained on. Every second essay of ASAP is for development."""
    asap = read_essays(corpora / "asap/training_set_rel3.tsv.gz").texts
    if split == "dev":
        return {"ASAP": asap[::2]}
    found = {"ASAP": asap[1::2]}
    for name in ("argrewrite", "onestopenglish", "cohesentia"):
        found[name] = Persuade(corpora).table(name, "other").text.tolist()
    return found


def main() -> None:
    args = parser_for_a_split(__doc__).parse_args()
    rng = np.random.default_rng(0)
    real = real_essays(args.corpora, args.split)
    hosts = [text for texts in real.values() for text in texts]
    # An essay that is flagged by itself would count as a catch.
    hosts = [text for text, is_flagged in zip(hosts, flagged(hosts), strict=True) if not is_flagged]
    written = passages("development" if args.split == "dev" else "test")
    written["flagged"] = flagged([planted(text, hosts[rng.integers(len(hosts))], rng) for text in written.text])
    for by in ("is_disclosure", "kind"):
        print(written.groupby(by, sort=False).flagged.agg(passages="size", flagged="sum", share="mean").round(3), "\n")
    by_corpus = {name: flagged(texts) for name, texts in (real | other_corpora(args.corpora, args.split)).items()}
    by_corpus["All"] = np.concatenate(list(by_corpus.values()))
    for name, found in by_corpus.items():
        print(f"{name}: {found.sum():,} of {len(found):,} are flagged, {found.mean():.2%}")


if __name__ == "__main__":
    main()
