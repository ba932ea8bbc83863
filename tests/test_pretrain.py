import json

import h5py
import numpy as np
import pytest
from conftest import TEST, TRAIN, column, corpus_of, read_rows, run, succeed, write_rows

from nea_disco import Encoder
from nea_disco.experiments.pretraining import Stage, held_out_essays, read_stages
from nea_disco.experiments.run import Run
from nea_disco.io.essays import Layout
from nea_disco.io.problems import Problems
from nea_disco.model_file.tuned import read_encoder
from nea_disco.training import loop

TEXTS = column(TEST, "text")


def vectors(path):
    return Encoder.load(path).encode(TEXTS)


def test_two_stages_leave_their_files_and_report(pretrained):
    folder = pretrained.folder
    names = [
        ".nea-disco",
        "encoder-stage1.h5",
        "encoder.h5",
        "history.csv",
        "metrics.json",
        "report-tables",
        "report.html",
        "settings.json",
    ]
    assert sorted(path.name for path in folder.iterdir()) == names
    assert [row["stage"] + row["epoch"] for row in read_rows(folder / "history.csv")] == [
        "corpus1",
        "corpus2",
        "target1",
        "target2",
    ]
    assert not np.allclose(vectors(folder / "encoder-stage1.h5"), vectors(folder / "encoder.h5"))
    figures = json.loads((folder / "metrics.json").read_text())["corpus"]["sentence"]
    assert list(figures) == ["essays", "pairwise", "single", "shape_pairwise", "shape_single"]
    shown = ["corpus", "sentence", "3", *(f"{value:.3f}" for value in list(figures.values())[1:])]
    assert shown in [line.split() for line in pretrained.result.out.splitlines()]


def test_an_interrupted_run_resumes_to_the_same_weights(pretrained, tmp_path, monkeypatch):
    command = ["pretrain", TRAIN, "--target", TEST, "--epochs", 2, "--out", tmp_path]
    save = Run.save_checkpoint

    def save_and_stop(self, stage, checkpoint):
        save(self, stage, checkpoint)
        if (checkpoint.progress.epoch, checkpoint.progress.step) == (2, 1):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
        patch.setattr(Run, "save_checkpoint", save_and_stop)
        assert run(*command).status == 130
        assert "unfinished run" in run(*command).err
        assert "other values of: seed" in run(*command, "--resume", "--seed", 1).err
        assert run(*command, "--resume").status == 130
    assert "target: resumed" in succeed(*command, "--resume").err
    np.testing.assert_array_equal(vectors(tmp_path / "encoder.h5"), vectors(pretrained.encoder))
    assert read_rows(tmp_path / "history.csv") == read_rows(pretrained.folder / "history.csv")
    assert "finished run" in run(*command).err


def test_going_on_keeps_the_vocabulary_heads_and_licence(pretrained, tmp_path):
    start = tmp_path / "start.h5"
    start.write_bytes(pretrained.encoder.read_bytes())
    with h5py.File(start, "r+") as file:
        file.attrs["licence"] = "CC BY 4.0"
    result = succeed("pretrain", TEST, "--encoder", start, "--epochs", 1, "--seed", 5, "--out", tmp_path / "on")
    assert "CC BY 4.0" in result.err
    with h5py.File(start) as before, h5py.File(tmp_path / "on/encoder.h5") as after:
        assert (after.attrs["vocabulary"], after.attrs["licence"]) == (before.attrs["vocabulary"], "CC BY 4.0")
        for name in (
            "head_weights/coherence/0",
            "head_weights/error_hidden/0",
            "model_weights/embedding/embedding/embeddings",
        ):
            assert 0 < np.abs(after[name][()] - before[name][()]).max() < 0.01


def test_the_papers_recipe_learns_an_easy_order(tmp_path):
    rng = np.random.default_rng(0)
    fill = [" ".join(rng.choice(list("abcdefgh"), 3)) for _ in range(1200)]
    rows = [{"text": f"Start {fill.pop()}.\n\nMiddle {fill.pop()}. End {fill.pop()}."} for _ in range(400)]
    words = ["start", "middle", "end", "."]
    (tmp_path / "v.txt").write_text("".join(f"{w} {' '.join(map(str, rng.normal(size=9)))}\n" for w in words))
    flags = ["--preset", "paper", "--shuffle", "sentence", "--embeddings", tmp_path / "v.txt", "--epochs", 6]
    succeed("pretrain", write_rows(tmp_path / "easy.csv", rows), *flags, "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/metrics.json").read_text())["corpus"]["sentence"]["pairwise"] > 0.9
    encoder = Encoder.load(tmp_path / "out/encoder.h5")
    ids = encoder.token_ids(["START.\n\nEnd", "start. end"])
    assert ids[0].tolist() == ids[1].tolist()
    assert ids.min() > 2


def test_the_kind_head_tells_easy_kinds_apart_and_is_kept_only_for_the_same_kinds(tmp_path):
    fill = [" ".join(words) for words in np.random.default_rng(0).choice(list("abcdefgh"), (300, 3))]
    essays = write_rows(tmp_path / "easy.csv", [{"text": f"Start here.\n\nEnd with {words}."} for words in fill])
    flags = ["--shuffle", "paragraph-drop,partial-paragraph", "--kind-head", "--epochs", 6]
    assert "Kind named" in succeed("pretrain", essays, *flags, "--out", tmp_path / "out").out
    assert min(row["named"] for row in json.loads((tmp_path / "out/metrics.json").read_text())["corpus"].values()) > 0.9
    flags = ["--shuffle", "clause,sentence,paragraph-replace", "--kind-head", "--epochs", 1]
    succeed("pretrain", TRAIN, *flags, "--encoder", tmp_path / "out/encoder.h5", "--out", tmp_path / "on")
    with h5py.File(tmp_path / "on/encoder.h5") as file:
        assert [layer["1"].shape for name, layer in file["head_weights"].items() if "kind" in name] == [(4,)]


@pytest.mark.parametrize(
    ("text", "advice"), [("One {}. Two.", "Use --shuffle sentence"), ("Only {}", "No other kind can")]
)
def test_a_kind_that_can_corrupt_nothing_says_what_to_do(tmp_path, text, advice):
    essays = write_rows(tmp_path / "flat.csv", [{"text": text.format(word)} for word in "aabbcc"])
    result = run("pretrain", essays, "--shuffle", "paragraph", "--out", tmp_path / "out")
    assert result.status == 1
    assert "can corrupt none of the 3 essays" in result.err
    assert advice in result.err
    assert not (tmp_path / "out").exists()


def test_one_working_kind_is_enough(tmp_path):
    rows = [{"text": text.replace("\n\n", " ")} for text in TEXTS] + [{"text": "Alone"}]
    result = succeed("pretrain", write_rows(tmp_path / "flat.csv", rows), "--epochs", 1, "--out", tmp_path / "out")
    assert "paragraph shuffle cannot corrupt 9 of the 9 essays" in result.err
    assert "Going on with: sentence" in result.err
    assert "sentence shuffle cannot corrupt 1 of the 9 essays" in result.err


def test_excluded_and_repeated_essays(tmp_path):
    respaced = write_rows(tmp_path / "x.csv", [{"text": text.replace("\n\n", " \r\n")} for text in TEXTS[:3]])
    essays, (corpus, target), _ = read_stages([TRAIN, TEST, TRAIN], TEST, [respaced], Layout(), Problems())
    expected = corpus_of(column(TRAIN, "text") + TEXTS[3:])
    assert (essays.words, essays.tokens.tolist()) == (expected.words, expected.tokens.tolist())
    assert (corpus.essays.tolist(), target.essays.tolist()) == (list(range(37)), list(range(32, 37)))


@pytest.mark.parametrize("seed", range(30))
def test_every_stage_keeps_essays_on_both_sides(seed):
    rng = np.random.default_rng(seed)
    stages = [Stage("", "", rng.choice(40, size, replace=False)) for size in rng.permutation([2, 38])]
    held_out = held_out_essays(stages, np.ones((1, 40), bool), rng.integers(20, size=40), seed)
    for stage in stages:
        assert 0 < np.isin(stage.essays, held_out).sum() < len(stage.essays)


def test_a_name_from_one_essay_and_its_drafts_stays_out_of_the_vocabulary(tmp_path):
    texts = column(TRAIN, "text")
    named = [f"{texts[0]} Zebedee said so. Zebedee is my friend. It is draft {draft}." for draft in range(4)]
    others = [f"{text} Hurray." for text in texts[1:4]] + texts[4:]
    path = write_rows(tmp_path / "in.csv", [{"text": text} for text in named + others])
    succeed("pretrain", path, "--epochs", 1, "--out", tmp_path / "run")
    vocabulary = read_encoder(tmp_path / "run/encoder.h5").tokenizer.vocabulary
    assert ("Zebedee" in vocabulary, "Hurray" in vocabulary) == (False, True)
