"""`reproduce`, on tiny stand-ins for both sets of corpora."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, read_rows, run, succeed, write_rows
from scipy.stats import wilcoxon

from nea_disco.errors import InputError
from nea_disco.experiments.trials import Trials
from nea_disco.io.labels.spans import read_mean_effectiveness
from nea_disco.reproduction import results
from nea_disco.reproduction.corpora import icle_corpora
from nea_disco.reproduction.rows import ROWS, Folders
from nea_disco.reproduction.study import Settings, Study

ESSAYS = read_rows(TRAIN) + read_rows(TEST)
ASAP, PERSUADE = ESSAYS[::2], ESSAYS[1::2]
SMALL = "--sample", 10, "--epochs", 2


def with_vectors(folder, *others):
    for name in ("vectors", "indicators", *others):
        (folder / name).mkdir(parents=True)
    (folder / "vectors/zou2013_50d.txt").write_text("the 0.1 0.2 0.3 0.4\nschool 0.3 0.1 -0.2 0.2\n")
    (folder / "indicators/paper_847.txt").write_text("however\nbecause\nbut\nalso\n")
    return folder


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = with_vectors(tmp_path_factory.mktemp("corpora"), "asap", "persuade")
    asap = [
        # As many of ASAP's essays begin, and as a spreadsheet's formulas do.
        {"essay_id": at, "prompt_id": 1 + (at > 4), "prompt": row["prompt"], "text": f"@CAPS1, {row['text']}"}
        | {"organization": 1 + at % 6}
        for at, row in enumerate(ASAP)
    ]
    write_rows(folder / "asap/persuasive_traits.csv", asap)
    names = {prompt: f"name {at}" for at, prompt in enumerate(dict.fromkeys(row["prompt"] for row in PERSUADE))}
    levels = ["Ineffective", "Adequate", "Effective"]
    tables = {
        "essays": [{"essay_id": row["essay_id"], "text": row["text"]} for row in PERSUADE],
        "splits": [{"essay_id": row["essay_id"], "prompt_name": names[row["prompt"]]} for row in PERSUADE],
        "prompts": [{"prompt_name": name, "prompt": prompt} for prompt, name in names.items()],
        "effectiveness": [
            {"essay_id": row["essay_id"], "effectiveness": level}
            for at, row in enumerate(PERSUADE[:14])
            for level in ("Adequate", levels[at % 3])
        ],
    }
    for name, rows in tables.items():
        write_rows(folder / f"persuade/{name}.csv", rows)
    return folder


@pytest.fixture(scope="module")
def study(corpora, tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    command = "reproduce", corpora, *SMALL, "--trait", "argument_strength", "--out", out
    return command, out, succeed(*command, "--rows", "none,paragraph+second")


def test_the_first_stage_never_reads_a_scored_essay_of_either_trait(study):
    _, out, said = study
    assert f"{len(ESSAYS)} essays; 20 left out by --exclude." in said.err
    drawn = pd.read_json(out / "organization/essays.jsonl", lines=True)
    assert len(drawn) == 10
    assert (drawn.essay_id > 4).all()
    assert list(drawn.score) == list(1 + drawn.essay_id % 6)


def test_the_table_is_that_of_the_predictions_and_the_mean_ratings(study):
    _, out, said = study
    ids = pd.read_json(out / "argument_strength/essays.jsonl", lines=True).essay_id
    human = ids.map({row["essay_id"]: (2 + 1 + at % 3) / 2 for at, row in enumerate(PERSUADE)})
    tables = {
        row: pd.read_csv(out / f"argument_strength/{row}/essays-all/seed-0/predictions.csv")
        for row in ("none", "paragraph+second")
    }
    plain, pretrained = ((table[row] - human) ** 2 for row, table in tables.items())
    assert list(tables["none"].fold) == list(tables["paragraph+second"].fold)
    first, second, *baselines = json.loads((out / "metrics.json").read_text())["traits"]["argument_strength"]["table"]
    assert (first["mse"], second["difference"]) == pytest.approx((plain.mean(), (pretrained - plain).mean()))
    assert second["wilcoxon_p"] == pytest.approx(wilcoxon(pretrained, plain).pvalue)
    assert len(baselines) == 3
    assert f"{pretrained.mean():.3f}" in said.out
    assert "Development loss: First" in (out / "report.html").read_text()


def test_a_study_that_is_stopped_and_added_to_redoes_nothing(study, tmp_path, monkeypatch):
    command, out, _ = study
    shutil.copytree(out, copy := tmp_path / "copy")
    command, fitted, fit = (*command[:-1], copy, "--rows", "none", "--curve", 5), [], Trials._fit

    def stop_at_the_third(trials, name, *others):
        fitted.append(name)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return fit(trials, name, *others)

    monkeypatch.setattr(Trials, "_fit", stop_at_the_third)
    assert "Pass --resume" in run(*command).err
    assert "another --epochs" in run(*command, "--resume", "--epochs", 1).err
    assert run(*command, "--resume").status == 130
    said = succeed(*command, "--resume")
    assert fitted == [f"none, fold {fold}, 5 essays" for fold in (1, 2, 3, 3, 4, 5)]
    assert "Paragraph shuffle, second stage" in said.out
    curve = json.loads((copy / "metrics.json").read_text())["traits"]["argument_strength"]["curve"]
    assert [(point["system"], point["scored_essays"]) for point in curve] == [
        (system, size) for system in ("No pre-training", "TF-IDF ridge") for size in (5, 8)
    ]
    human = pd.read_json(copy / "argument_strength/essays.jsonl", lines=True).score
    from_five = pd.read_csv(copy / "argument_strength/none/essays-5/seed-0/predictions.csv")["TF-IDF ridge"]
    assert curve[2]["mse"] == pytest.approx(((from_five - human) ** 2).mean())


def test_a_row_of_an_earlier_recipe_is_not_reported_and_is_run_again(study, tmp_path, monkeypatch):
    command, out, _ = study
    shutil.copytree(out, copy := tmp_path / "copy")
    command = *command[:-1], copy, "--resume", "--rows"
    assert "Ours" in succeed(*command, "ours").out
    assert "earlier recipe" not in succeed(*command, "ours").err
    monkeypatch.setattr("nea_disco.reproduction.rows.DEFAULT_RECIPE_VERSION", 0)
    assert "Ours" not in succeed(*command, "none").out
    again = succeed(*command, "none,ours")
    assert ("Ours" in again.out, again.err.count("earlier recipe"), "Split 5 of 5" in again.err) == (True, 1, True)


def test_a_study_without_its_encoders_is_reported_and_trains_one_only_when_it_is_needed(study, corpora, tmp_path):
    command, out, first = study
    shutil.copytree(out, copy := tmp_path / "copy", ignore=shutil.ignore_patterns("*.h5"))
    command = *command[:-1], copy, "--resume", "--rows"
    assert succeed(*command, "none,paragraph+second").out == first.out
    assert not list(copy.rglob("*.h5"))

    assert "Paragraph shuffle  " in succeed(*command, "paragraph").out
    retrained, original = (pd.read_csv(at / "first-stage/paragraph/history.csv") for at in (copy, out))
    assert list(retrained.dev_loss) == pytest.approx(list(original.dev_loss))

    shutil.copytree(corpora, edited := tmp_path / "edited")
    (essays := edited / "persuade/essays.csv").write_text(essays.read_text("utf-8").replace(" the ", " a "), "utf-8")
    assert "the run began with other values of: essays" in run("reproduce", edited, *command[2:], "none").err


def test_what_cannot_be_run_is_said_before_any_training(corpora, study, tmp_path, trained):
    def said(folder, *flags, out=tmp_path / "out"):
        result = run("reproduce", folder, "--out", out, *flags)
        assert result.status == 1
        assert "epoch" not in result.err
        return result.err

    assert "persuasive_traits: there is no file or folder of this name" in said(tmp_path)
    assert "15 essays have a score, and 1,000 are wanted" in said(corpora)
    assert "--curve 8: the table's own scorers learn from 8" in said(corpora, *SMALL, "--curve", 8)
    assert "results of another command" in said(corpora, *SMALL, "--overwrite", out=trained.folder)


def test_icles_layout_gives_the_papers_systems(tmp_path, monkeypatch):
    folder = with_vectors(tmp_path / "corpora", "icle/essays", "unscored")
    ids = [f"BGSU{1000 + at}" for at in range(len(ESSAYS))]
    for name, row in zip(ids, ESSAYS, strict=True):
        (folder / f"icle/essays/{name}.txt").write_text(f"<ICLE-BG-SUN-0001.1>\n{row['text']}")
    write_rows(folder / "icle/prompts.csv", [{"essay_id": name, "prompt": "Is it so?"} for name in ids[:20]])
    for trait, own in (("Organization", ids[:12]), ("ArgumentStrength", ids[8:20])):
        (folder / f"icle/{trait}Scores.txt").write_text(
            "".join(f"{name}\t{2 + at % 4 / 2},1\n" for at, name in enumerate(own))
        )
        (folder / f"icle/{trait}Folds.txt").write_text("\n".join(["Fold 1:", *own[:5], "", "Fold 2:", *own[5:]]))
    said = succeed(
        "reproduce",
        folder,
        "--icle",
        "--rows",
        "indicator",
        "--trait",
        "organization",
        "--epochs",
        1,
        "--out",
        tmp_path / "out",
    )
    assert "20 left out by --exclude" in said.err
    assert "built-in list" not in said.err
    predicted = pd.read_csv(tmp_path / "out/organization/indicator/essays-all/seed-0/predictions.csv")
    assert list(predicted.fold) == [1] * 5 + [2] * 7

    corpora = icle_corpora(folder, None)
    assert [essay.score for essay in corpora.targets["argument_strength"].essays] == [2, 2.5, 3, 3.5] * 3
    monkeypatch.setattr(Study, "_pretrained", lambda study, files, shuffle, folder: folder)
    study = Study(corpora, Settings(icle=True, tune=True), Folders(tmp_path))
    grids = {row: list(study._grid("argument_strength", row).values()) for row in ROWS}
    assert [len(grid) for grid in grids.values()] == [12] * 7 + [1] * 2
    assert len({grid[0].encoder for grid in grids.values()}) == 8
    assert {(system.pfe, system.prompt_encoder, system.schedule.patience) for system in grids["none"]} == {
        (False, True, 15)
    }


def test_the_smallest_detectable_difference_is_found_four_times_in_five():
    rng = np.random.default_rng(0)
    detectable = results.compared({0: rng.normal(size=400)}, {0: np.zeros(400)})["detectable"]
    samples = rng.normal(detectable, size=(2000, 400))
    assert np.mean(samples.mean(axis=1) > 1.96 * samples.std(axis=1) / 20) == pytest.approx(0.8, abs=0.06)


def test_rows_are_compared_on_the_seeds_that_both_have():
    found = results.compared({0: np.full(9, 3.0), 1: np.full(9, 5.0)}, {0: np.ones(9), 2: np.zeros(9)})
    assert (found["seeds"], found["mse"], found["difference"]) == (2, 4, 2)


def test_mean_effectiveness_is_read_from_kaggles_columns_and_a_bad_rating_is_named(tmp_path):
    (path := tmp_path / "spans.csv").write_text("essay_id,discourse_effectiveness\na,Effective\nb,\na, adequate\n")
    assert read_mean_effectiveness(path) == {"a": 2.5}
    path.write_text(f"{path.read_text()}b,Good\n")
    with pytest.raises(InputError, match='row 5: the effectiveness "Good" is none of'):
        read_mean_effectiveness(path)
