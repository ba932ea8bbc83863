"""Keeps tiny models of the newest format, with their output. Run it once for each new format version."""

import json
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py

from nea_disco import Encoder, Scorer, Tagger, read_essays
from nea_disco.cli import train_tagger
from nea_disco.cli.main import main
from nea_disco.config import PRETRAIN_PRESETS, SCORER_PRESETS, TaggerConfig
from nea_disco.features.blocks import BLOCKS
from nea_disco.model_file import reading
from nea_disco.model_file.layout import FORMAT_VERSION
from nea_disco.scoring.fitting import start
from nea_disco.text.stems import stem
from nea_disco.text.tokenizer import words

SAMPLE = Path(__file__).parents[2] / "nea_disco/sample"
# These try the cleaning rules and the repetition measures, on which a saved model's output also rests.
UNTIDY = [
    "\u201cWhy?\u201d Mr. Lee asked.phones  are\r\nbad \u2013 i think.\r\n\r\n"
    "\tHowever, caf\u00e9s don\u2019t cost 3.50!",
    "First of all, a phone divides our attention, even if we never read the message.\n\n" * 3,
]


def small_relevance():
    """The sample's stems, and a few spare rows."""
    whole = reading.shipped_relevance()
    used = {"", *(stem(word) for word in words((SAMPLE / "test.csv").read_text("utf-8").lower()))}
    rows = [row for row, name in enumerate(whole.stems) if name in used]
    stems, rows = tuple(whole.stems[row] for row in rows), [*rows, -3, -2, -1]
    return replace(whole, stems=stems, vectors=whole.vectors[rows], weights=whole.weights[rows])


def shrink():
    start.shipped_relevance = partial(replace, small_relevance())
    train_tagger.TaggerConfig = partial(TaggerConfig, units=4, rating_units=3)
    for presets in (PRETRAIN_PRESETS, SCORER_PRESETS):
        for name, preset in presets.items():
            presets[name] = replace(preset, encoder=replace(preset.encoder, vocabulary_size=150, units=4, width=4))
    for name, preset in SCORER_PRESETS.items():
        sizes = dict.fromkeys(("pfe_width", "pfe_units", "prompt_units", "coherence_filters"), 3)
        head = preset.trained_head
        head = head and replace(head, hidden_units=min(head.hidden_units, 3))
        SCORER_PRESETS[name] = replace(
            preset, branches=replace(preset.branches, **sizes), trained_head=head, rbf_units=3
        )
    BLOCKS["words"] = replace(BLOCKS["words"], prior=replace(BLOCKS["words"].prior, buckets=512))


def commands(scratch, folder):
    train, table = SAMPLE / "train.csv", scratch / "asap.tsv"
    essays = read_essays(train)
    rows = zip(essays["text"], essays["cohesion"], strict=True)
    lines = [f"{at}\t1\t{' '.join(text.split())}\t\t\t\t{2 * float(own):.0f}" for at, (text, own) in enumerate(rows)]
    header = "essay_id\tessay_set\tessay\trater1_domain1\trater2_domain1\trater3_domain1\tdomain1_score"
    table.write_text("\n".join([header, *lines]), encoding="utf-8")
    scorer, branches = ["train-scorer", train, "--score", "cohesion,content"], ["--pfe", "--prompt-encoder"]
    Tagger.load().tag(train).to_csv(spans := scratch / "spans.csv", index=False)
    tagger = ["train-tagger", train, "--spans", spans, "--score", "content", "--batch-size", 2]
    return {
        "encoder": ["pretrain", train, "--kind-head", "--out"],
        "tagger": [*tagger, "--encoder", folder / "encoder.h5", "--out"],
        "on-tagger": [*scorer, *branches, "--encoder", folder / "tagger.h5", "--out"],
        "on-frozen-tagger": [*scorer, "--encoder", folder / "tagger.h5", "--freeze-encoder", "--out"],
        "default": [
            *scorer,
            *branches,
            "--pfe-from",
            "rules",
            "--local-coherence",
            "--encoder",
            folder / "encoder.h5",
            "--out",
        ],
        "paper": [*scorer, *branches, "--preset", "paper", "--out"],
        "mesgar": [*scorer, "--preset", "mesgar", "--out"],
        "nea": ["train-nea", "-tr", table, "-tu", table, "-ts", table, "-p", 1, "-v", 150, "-e", 4, "-r", 4, "-o"],
    }


def keep():
    (folder := Path(__file__).with_name(str(FORMAT_VERSION))).mkdir()
    test = read_essays(SAMPLE / "test.csv")
    texts, prompt = [*test["text"][:3], *UNTIDY], test["prompt"].iloc[0]
    scores = {}
    fingerprints = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, command in commands(Path(scratch), folder).items():
            run, is_scorer = Path(scratch, name), name not in ("encoder", "tagger")
            assert main([*map(str, command), str(run), "--epochs", "10" if name == "tagger" else "2"]) == 0
            with h5py.File(made := run / ("scorer.h5" if is_scorer else f"{name}.h5")) as file:
                if json.loads(file.attrs["nea_disco_format"]) < FORMAT_VERSION:
                    continue
            path = shutil.copy(made, folder / f"{name}.h5")
            if is_scorer:
                scorer = Scorer.load(path)
                fingerprints[name] = scorer.score(texts, prompt, details=True)["model"].iloc[0]
                scores[name] = {
                    kind: scorer.score(texts, prompt, score_type=kind)[list(scorer.traits)].to_dict("list")
                    for kind in ("raw", "scaled")
                }
    vectors = Encoder.load(folder / "encoder.h5").encode(texts).tolist()
    spans = Tagger.load(folder / "tagger.h5").tag(texts).drop(columns="text")
    expected = {"texts": texts, "prompt": prompt, "vectors": vectors, "scores": scores, "spans": spans.to_dict("list")}
    expected["fingerprints"] = fingerprints
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    shrink()
    keep()
