"""ASAP++'s traits, with each prompt left out of training in turn: the mean QWK over the prompts that have the trait."""

import json
from pathlib import Path

import pandas as pd

from benchmarks.commands import add_language_model, parser_for_corpora, run
from nea_disco import read_essays
from nea_disco.io.corpora import ASAP_SET

_TRAITS = "content,organization,word_choice,sentence_fluency,conventions,prompt_adherence,language,narrativity"
_SCALES = "1=1:6:1,2=1:6:1,3=0:3:1,4=0:3:1,5=0:4:1,6=0:4:1,7=0:6:1,8=2:12:1"


def main() -> None:
    parser = parser_for_corpora(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the run")
    parser.add_argument("--essays", type=int, default=500, help="how many of each prompt")
    add_language_model(parser)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    essays = read_essays(args.corpora / "asap/training_set_rel3.tsv.gz")[["essay_id", ASAP_SET, "text"]]
    essays = essays.merge(
        pd.read_csv(args.corpora / "asap/traits.csv.gz", dtype=str)[["essay_id", *_TRAITS.split(",")]]
    )
    essays.groupby(ASAP_SET).sample(args.essays, random_state=0).to_csv(table := args.out / "essays.csv", index=False)
    flags = "--score", _TRAITS, "--scale-by", ASAP_SET, "--scale", _SCALES, "--folds", "prompt"
    run("crossval", table, *flags, *args.flags, "--out", args.out / "run")
    traits = json.loads((args.out / "run/metrics.json").read_text())["traits"]
    kappas = {
        trait: {
            (name, kind): own["score_types"][kind]["qwk"] for name, own in systems.items() for kind in ("raw", "scaled")
        }
        for trait, systems in traits.items()
    }
    print(pd.DataFrame(kappas).assign(mean=lambda table: table.mean(axis=1)).round(3).to_string())


if __name__ == "__main__":
    main()
