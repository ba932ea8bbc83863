"""Keeps tiny models of the newest format, with their output. Run it once for each new format version."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from nea_disco import Encoder, Scorer, read_essays
from nea_disco.cli.main import main
from nea_disco.config import PRETRAIN_PRESETS, SCORER_PRESETS
from nea_disco.io.model_file import FORMAT_VERSIONS

SAMPLE = Path(__file__).parents[2] / "nea_disco/sample"
# These try the cleaning rules and the repetition measures, on which a saved model's output also rests.
UNTIDY = [
    "\u201cWhy?\u201d Mr. Lee asked.phones  are\r\nbad \u2013 i think.\r\n\r\n"
    "\tHowever, caf\u00e9s don\u2019t cost 3.50!",
    "First of all, a phone divides our attention, even if we never read the message.\n\n" * 3,
]


def shrink():
    for presets in (PRETRAIN_PRESETS, SCORER_PRESETS):
        for name, preset in presets.items():
            presets[name] = replace(preset, encoder=replace(preset.encoder, vocabulary_size=150, units=4, width=4))
    for name, preset in SCORER_PRESETS.items():
        sizes = dict.fromkeys(("pfe_width", "pfe_units", "prompt_units", "coherence_filters"), 3)
        sizes |= {size: min(getattr(preset.head, size), 3) for size in ("hidden_units", "rbf_units")}
        sizes["word_buckets"] = min(preset.head.word_buckets, 512)
        SCORER_PRESETS[name] = replace(preset, head=replace(preset.head, **sizes))


def commands(scratch, folder):
    train, table = SAMPLE / "train.csv", scratch / "asap.tsv"
    essays = read_essays(train)
    rows = zip(essays["text"], essays["cohesion"], strict=True)
    lines = [f"{at}\t1\t{' '.join(text.split())}\t\t\t\t{2 * float(own):.0f}" for at, (text, own) in enumerate(rows)]
    header = "essay_id\tessay_set\tessay\trater1_domain1\trater2_domain1\trater3_domain1\tdomain1_score"
    table.write_text("\n".join([header, *lines]), encoding="utf-8")
    scorer, branches = ["train-scorer", train, "--score", "cohesion,content"], ["--pfe", "--prompt-encoder"]
    return {
        "encoder": ["pretrain", train, "--kind-head", "--out"],
        "default": [*scorer, *branches, "--local-coherence", "--encoder", folder / "encoder.h5", "--out"],
        "paper": [*scorer, *branches, "--preset", "paper", "--out"],
        "mesgar": [*scorer, "--preset", "mesgar", "--out"],
        "nea": ["train-nea", "-tr", table, "-tu", table, "-ts", table, "-p", 1, "-v", 150, "-e", 4, "-r", 4, "-o"],
    }


def keep():
    (folder := Path(__file__).with_name(str(newest := max(FORMAT_VERSIONS.values())))).mkdir()
    test = read_essays(SAMPLE / "test.csv")
    texts, prompt = [*test["text"][:2], *UNTIDY], test["prompt"].iloc[0]
    scores = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, command in commands(Path(scratch), folder).items():
            if name != "encoder" and FORMAT_VERSIONS["scorer"] < newest:
                continue
            run = Path(scratch, name)
            assert main([*map(str, command), str(run), "--epochs", "2"]) == 0
            path = shutil.copy(run / ("encoder.h5" if name == "encoder" else "scorer.h5"), folder / f"{name}.h5")
            if name != "encoder":
                scorer = Scorer.load(path)
                scores[name] = {
                    kind: scorer.score(texts, prompt, score_type=kind)[list(scorer.traits)].to_dict("list")
                    for kind in ("raw", "scaled")
                }
    vectors = Encoder.load(folder / "encoder.h5").encode(texts).tolist()
    expected = {"texts": texts, "prompt": prompt, "vectors": vectors, "scores": scores}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    shrink()
    keep()
