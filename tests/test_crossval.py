import json

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, TEST, TRAIN, column, needs_data, read_rows, run, succeed, write_rows
from scipy import stats

from nea_disco import Scorer
from nea_disco.cli.main import _parser
from nea_disco.cli.systems import systems_of
from nea_disco.config import ScorerConfig
from nea_disco.experiments.folds import random_folds, split_fold
from nea_disco.io.essays import read_essays
from nea_disco.io.labels.folds import read_folds
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.problems import STRICT
from nea_disco.scoring.scored import scored_essays
from nea_disco.training.updates import Updater

IDS = column(TRAIN, "essay_id")
BASELINES = ["mean", "length and shape", "TF-IDF ridge"]


def frozen(pretrained):
    return ["--score", "cohesion", "--encoder", pretrained.encoder, "--freeze-encoder"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory, pretrained):
    folder = tmp_path_factory.mktemp("crossval")
    flags = ["--folds", 2, "--seeds", 2, "--curve", 8, "--grid", "epochs=1,2", "--against", "mean", "--fit-all"]
    flags += ["--second-human", "content", "--group", "prompt", "--scale", "1:5:0.5"]
    command = ["crossval", TRAIN, *frozen(pretrained), *flags]
    return folder, command, succeed(*command, "--out", folder)


def test_the_table_follows_from_the_predictions(whole):
    folder, _, result = whole
    found, table = json.loads((folder / "metrics.json").read_text()), pd.read_csv(folder / "predictions.csv")
    assert list(table["essay_id"]) == IDS * 2
    assert list(table["fold"][:32]) == list(table["fold"][32:])
    systems = found["traits"]["cohesion"]
    assert list(systems) == ["nea-disco", *BASELINES]
    errors = {
        name: ((table[f"cohesion_{name}"] - table["cohesion_human"]) ** 2).to_numpy().reshape(2, -1) for name in systems
    }
    for name, own in systems.items():
        assert own["mse_by_seed"] == pytest.approx(errors[name].mean(axis=1))
        assert f"{errors[name].mean():.3f} ({own['intervals']['mse'][0]:.3f} to" in result.out
    test = stats.wilcoxon(errors["nea-disco"].mean(axis=0), errors["mean"].mean(axis=0))
    assert systems["nea-disco"]["against"]["wilcoxon_p"] == pytest.approx(test.pvalue)
    assert (found["raters"][0]["essays"], len(found["subgroups"])) == (32, 4)
    curve = pd.read_csv(folder / "curve-predictions.csv")
    assert [(own["scored_essays"], own["mse"]) for own in found["curve"] if own["system"] == "mean"] == [
        (8, pytest.approx(((curve["cohesion_mean"] - curve["cohesion_human"]) ** 2).mean())),
        (16, pytest.approx(errors["mean"].mean())),
    ]


def test_the_development_essays_choose_the_grids_point(whole):
    fits = pd.read_csv(whole[0] / "report-tables/fits.csv").fillna(0)
    splits = fits.groupby(["Fold", "Seed", "Scored essays"])
    assert len(splits) == 8
    assert list(fits.index[fits["Chosen"] == "yes"]) == sorted(splits["Development loss"].idxmin())


def test_the_scorer_of_all_the_essays_is_rescaled_by_the_held_out_scores(whole, tmp_path):
    scorer, texts = Scorer.load(whole[0] / "scorer.h5"), column(TEST, "text")
    raw, scaled, rounded = (scorer.score(texts, score_type=name)["cohesion"] for name in ("raw", "scaled", "rounded"))
    table, inside = pd.read_csv(whole[0] / "predictions.csv"), scaled.between(1, 5, "neither")
    slope = np.polyfit(raw[inside], scaled[inside], 1)[0]
    assert slope == pytest.approx(table["cohesion_human"].std() / table["cohesion_nea-disco"].std(), rel=0.02)
    assert list(rounded) == list(np.rint(2 * raw) / 2)
    succeed("score", TEST, "--model", whole[0] / "scorer.h5", "--score-type", "scaled", "--out", tmp_path / "s.csv")
    assert list(pd.read_csv(tmp_path / "s.csv")["cohesion"]) == pytest.approx(list(scaled))


def test_it_resumes_fold_by_fold(pretrained, tmp_path, monkeypatch):
    command = ["crossval", TRAIN, *frozen(pretrained), "--epochs", 2, "--folds", 3]
    succeed(*command, "--out", tmp_path / "unbroken")
    update, calls = Updater.update, []

    def interrupted(self, *arguments):
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return update(self, *arguments)

    monkeypatch.setattr(Updater, "update", interrupted)
    assert run(*command, "--out", tmp_path / "broken").status == 130
    assert "unfinished run" in run(*command, "--out", tmp_path / "broken").err
    succeed(*command, "--out", tmp_path / "broken", "--resume")
    assert len(calls) == 3 * 2 + 1
    for name in ("predictions.csv", "history.csv", "metrics.json", "report.html"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()
    assert not (tmp_path / "broken/checkpoints").exists()


def test_a_folds_own_scores_change_none_of_its_predictions(pretrained, tmp_path):
    def predictions(rows, name):
        flags = [
            "--score",
            "cohesion",
            "--folds",
            2,
            "--epochs",
            1,
            "--encoder",
            "none",
            "--encoder",
            pretrained.encoder,
        ]
        succeed("crossval", write_rows(tmp_path / f"{name}.csv", rows), *flags, "--out", tmp_path / name)
        return pd.read_csv(tmp_path / name / "predictions.csv").drop(columns="cohesion_human")

    before = predictions(read_rows(TRAIN), "before")
    is_first = before["fold"] == 1
    changed = [
        row | {"cohesion": 20 - float(row["cohesion"])} if own else row
        for row, own in zip(read_rows(TRAIN), is_first, strict=True)
    ]
    after = predictions(changed, "after")
    assert "cohesion_none_scaled" in before
    assert after[is_first].equals(before[is_first])
    assert not after[~is_first].equals(before[~is_first])


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_apart_even_and_keep_copies_together(seed):
    rows = [{"text": f"Essay {at % 54}.", "mark": at % 5, "set": "aab"[at % 3]} for at in range(60)]
    data, _, _ = scored_essays([read_essays(pd.DataFrame(rows))], Rubric([Trait("mark")], scale_by="set"), STRICT)
    folds = random_folds(data, 3, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(60))
    for fold in folds:
        assert not {data.texts[at] for at in fold.test} & {data.texts[at] for at in fold.train}
        assert len({data.texts[at] for at in fold.test if data.groups[at] == "b"}) == 6
        small, large, full = (split_fold(data, fold, ScorerConfig(), seed, size) for size in (12, 30, None))
        assert sorted([*full.train, *full.dev, *full.test]) == list(range(60))
        assert {*small.train, *small.dev} < {*large.train, *large.dev} < {*fold.train}
        assert (len(large.train), len(large.dev), set(data.groups[large.dev])) == (27, 3, {"a", "b"})


def test_folds_from_files_and_by_prompt(pretrained, tmp_path):
    (tmp_path / "icle.txt").write_text("Fold 1:\n" + "\n".join(IDS[:9]) + "\n\nFold 2:\n" + "\n".join(IDS[9:30]))
    (tmp_path / "nea/fold_0").mkdir(parents=True)
    for part, ids in (("train", IDS[:20]), ("dev", IDS[20:26]), ("test", [*IDS[26:], "absent"])):
        (tmp_path / f"nea/fold_0/{part}_ids.txt").write_text("\n".join(ids))

    def folds_by(folds):
        result = succeed(
            "crossval", TRAIN, *frozen(pretrained), "--folds", folds, "--out", tmp_path / "out", "--overwrite"
        )
        return pd.read_csv(tmp_path / "out/predictions.csv", index_col="essay_id")["fold"], result.err

    assert list(folds_by(tmp_path / "icle.txt")[0]) == [1] * 9 + [2] * 21
    assert column(tmp_path / "out/left-out.csv", "essay_id") == IDS[30:]
    folds, notes = folds_by(tmp_path / "nea")
    assert (list(folds.index), "20 training, 6 development and 6 test" in notes) == (IDS[26:], True)
    folds, _ = folds_by("prompt")
    assert len(set(zip(folds, column(TRAIN, "prompt"), strict=True))) == folds.nunique() == 4


def test_a_prompt_that_is_left_out_needs_its_scale_declared(pretrained, tmp_path):
    rows = [
        row | {"task": "ab"[at % 2], "cohesion": float(row["cohesion"]) + 10 * (at % 2)}
        for at, row in enumerate(read_rows(TRAIN))
    ]
    command = [
        "crossval",
        write_rows(tmp_path / "in.csv", rows),
        *frozen(pretrained),
        "--scale-by",
        "task",
        "--folds",
        "prompt",
    ]
    assert "Give its scale, as in --scale a=" in run(*command, "--out", tmp_path / "out").err
    succeed(*command, "--scale", "a=1:5:0.5,b=11:15:0.5", "--fit-all", "--out", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/predictions.csv")
    assert list(table["cohesion_nea-disco"] > 10) == list(table["task"] == "b")


@needs_data
def test_neas_real_folds_test_every_essay_once():
    folds = read_folds(DATA / "asap/folds")
    assert (list(folds), sum(len(fold.test) for fold in folds.values())) == ([0, 1, 2, 3, 4], 12_978)


def described(*flags):
    return systems_of(_parser().parse_args(["crossval", "x", "--score", "y", "--out", "z", *map(str, flags)]))


def test_flags_and_a_toml_file_describe_the_same_systems(tmp_path):
    (tmp_path / "s.toml").write_text(
        'preset = "paper"\nclip_norm = [3, 5]\n[plain]\npfe = false\n[pre]\nencoder = "e.h5"\nfreeze-encoder = true\n'
    )
    systems = described("--pfe", "--systems", tmp_path / "s.toml")
    by_flags = ["--system", "plain:pfe=false", "--system", f"pre:encoder={tmp_path / 'e.h5'},freeze-encoder"]
    assert systems == described("--pfe", "--preset", "paper", "--grid", "clip-norm=3,5", *by_flags)
    plain, pre = systems["plain"]["clip-norm=3"], systems["pre"]["clip-norm=5"]
    assert (plain.pfe, plain.schedule.clip_norm, plain.encoder, bool(plain.recipe.trained_head)) == (
        False,
        3,
        None,
        True,
    )
    assert (pre.pfe, pre.schedule.clip_norm, pre.freeze_encoder) == (True, 5, True)
    systems = described("--encoder", "a/encoder.h5", "--encoder", "b.h5", "--encoder", "none", "--embeddings", "v.txt")
    assert {name: grid[""].embeddings for name, grid in systems.items()} == {"a": None, "b": None, "none": "v.txt"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--folds", 33], "32 different essays cannot fill 33 folds"),
        (["--folds", 1], "not a whole number from 2"),
        (["--folds", "absent.txt"], "absent.txt: no such file"),
        (["--curve", 30], "a fold has only 25 essays"),
        (["--against", "other"], "Choose from: nea-disco, mean"),
        (["--lead", "mean"], "no such system"),
        (["--system", "mean"], "is kept for the baselines"),
        (["--system", "a", "--system", "a:pfe"], "a short name of its own"),
        (["--system", "encoder=x.h5"], "a short name of its own"),
        (["--system", "a:frozen"], '"frozen" is not a setting'),
        (["--system", "a:pfe=yes"], "pfe needs true or false"),
        (["--system", "a", "--system", f"b:encoder={TRAIN}"], "not a nea-disco model"),
        (["--grid", "dropout=0.5,2"], '--grid: argument --dropout: "2" is not a rate'),
        (["--systems", TRAIN], "not valid TOML"),
    ],
)
def test_bad_flags_stop_it_before_any_work(tmp_path, flags, message):
    result = run("crossval", TRAIN, "--score", "cohesion", *flags, "--out", tmp_path / "out")
    assert (bool(result.status), message in result.err, (tmp_path / "out").exists()) == (True, True, False), result.err
