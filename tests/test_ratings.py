import gzip
import json

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, TEST, TRAIN, column, needs_data, read_rows, run, succeed, write_rows
from sklearn.metrics import cohen_kappa_score
from test_reading import saved, zipped

from nea_disco import NeaDiscoError, Scorer
from nea_disco.config import SCORER_PRESETS, System
from nea_disco.experiments.scoring import ScorerJob, read_scored
from nea_disco.io.essays import Layout, read_essays
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric, rated_files, subgroups_of
from nea_disco.io.labels.scales import Scale
from nea_disco.io.problems import Problems

MARK = Trait("mark")
TEXTS = column(TRAIN, "text")
NAN = np.nan


def rated(tmp_path, content, traits=(MARK,), scores=None, problems=None, **rubric):
    wanted = [trait.name for trait in traits]
    layout = Layout(scores=scores and saved(tmp_path, "scores.csv", scores), wanted=wanted)
    essays = read_essays(saved(tmp_path, "a.csv", content), layout)
    return rated_files([essays], Rubric(traits, **rubric), problems or Problems())[0]


@pytest.mark.parametrize(("combine", "expected"), [("mean", [2.75, 4]), ("sum", [5.5, 8])])
@pytest.mark.parametrize(
    ("content", "trait", "scores"),
    [
        ("id,text,Ann,Bo\na,A.,2.5,3\nb,B.,4,4\n", Trait("mark", ["ann", "bo"]), None),
        ("id;text;Mark 1;Mark 2\na;A.;2,5;3\nb;B.;4;4\n", MARK, None),
        ('id,text,rater1_mark,rater2_mark\na,A.,"2,5",3\nb,B.,4,4\n', MARK, None),
        ("id,text,rater,mark\na,A.,x,2.5\nb,B.,x,4\na,,y,3\nb,B.,y,4\n", MARK, None),
        ("id,text\na,A.\nb,B.\n", MARK, "id,rater,mark\nb,x,4\na.txt,x,2.5\n a,y,3\nb,y,4\n"),
    ],
)
def test_several_raters_in_any_layout(tmp_path, content, trait, scores, combine, expected):
    found = rated(tmp_path, content, [trait], scores, combine=combine)
    assert (found.essays.texts, found.scores[:, 0].tolist()) == (["A.", "B."], expected)
    assert found.ratings[0].tolist() == [[2.5, 3], [4, 4]]


def test_a_missing_score_leaves_the_other_traits_in_use(tmp_path):
    problems = Problems()
    found = rated(tmp_path, "text,mark,style\nA.,1,\nB.,NA,2\nC., ,\n", [MARK, Trait("style")], problems=problems)
    np.testing.assert_array_equal(found.scores, [[1, NAN], [NAN, 2]])
    assert [(row.essay_id, row.reason) for row in problems.left_out] == [("3", "no score")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b;B.;6", 'row 3, column "mark": score "6" is off the scale 1:5:0.5'),
        ("b;B.;2.25", "off the scale"),
        ("b;B.;nan", 'row 3, column "mark": score "nan" is not a number'),
        ("b;B.;1_0", "not a number"),
        ("b;B.;4,5,3", "not a number"),
        ("b;B.;1,500", "could mark decimals or thousands"),
        ("a;B.;2", 'row 3, column "id": the id "a" is repeated; it is first at .*row 2'),
        ("b; ;2", "row 3: the essay is empty"),
        ("b;B.", "row 3: 2 cells"),
    ],
)
def test_a_bad_row_stops_the_reading_or_is_listed(tmp_path, row, message):
    content, scales = f"id;text;mark\na;A.;3.5\n{row}\nc;C.;1\n", [Scale(1, 5, 0.5)]
    with pytest.raises(NeaDiscoError, match=rf"a\.csv.*{message}.*--skip-bad-rows"):
        rated(tmp_path, content, scales=scales)
    problems = Problems(skip=True)
    assert rated(tmp_path, content, scales=scales, problems=problems).essays.texts == ["A.", "C."]
    assert [fault.place.split(", ")[1] for fault in problems.left_out] == ["row 3"]


@pytest.mark.parametrize(
    ("content", "scores", "message"),
    [
        ("text,mark1,mark2\nA.,1,2\nB.,1,1\nC.,2,\n", None, "1 ratings to add up, where most essays have 2"),
        ("id,text,rater,mark\na,A.,x,1\na,A.,x,2\n", None, 'repeated by rater "x"'),
        ("id,text,rater,mark\na,A.,x,1\na,Other.,y,2\n", None, 'the id "a" is repeated'),
        ("id,text\na,A.\n", "id,mark\na,1\na,2\n", r"scores\.csv, row 3: .* no column names a rater"),
        ("id,text\n007,A.\n", "id,mark\n7,1\n", 'must match the essays\', such as "007"'),
        ("text\nA.\n", "id,mark\n1,1\n", "needs the essays' ids"),
    ],
)
def test_ratings_that_do_not_add_up(tmp_path, content, scores, message):
    with pytest.raises(NeaDiscoError, match=message):
        rated(tmp_path, content, scores=scores, combine="sum")


def test_a_table_that_only_looks_like_icles_keeps_its_commas(tmp_path):
    scores = saved(tmp_path, "MyScores.txt", "id\tmark\nABCD0001\t3,5\n")
    prompts = saved(tmp_path, "prompts.txt", "id\tprompt\nABCD0001\tWhy, then.\n")
    essays = read_essays(saved(tmp_path, "ABCD0001.txt", "Hi."), Layout(scores=scores, prompts=prompts))
    assert (essays.prompts(), rated_files([essays], Rubric([MARK]), Problems())[0].scores) == (["Why, then."], [[3.5]])


def icle_essays(folder, ids):
    for number, name in enumerate(ids):
        saved(folder, f"{name}.txt", "<ICLE-XX-YYY-0001.1>\r\n" + TEXTS[number % 32].replace("\n\n", "<R>\r\n"))
    return folder


@needs_data
@pytest.mark.parametrize(
    ("trait", "scores", "count", "mse_of_the_mean"),
    [
        ("organization", "OrganizationScores.txt", 1003, 0.347),
        ("organization", "OrganizationScores.original.txt", 1003, 0.347),
        ("argument_strength", "ArgumentStrengthScores.txt", 1000, 0.247),
    ],
)
def test_icles_own_scores_and_folds(tmp_path, trait, scores, count, mse_of_the_mean):
    scores, folds = DATA / "icle" / scores, DATA / "icle" / f"{scores.partition('Scores')[0]}Folds.txt"
    lines = [line.split("\t") for line in scores.read_text().splitlines() if not line.startswith("Essay")]
    essays, errors = icle_essays(tmp_path, [name for name, _ in lines] + ["ZZZZ0001"]), []
    for fold in range(1, 6):
        job = ScorerJob(essays, Rubric([Trait(trait)]), Layout(scores=scores), folds=folds, fold=fold)
        data, split = read_scored(job, System(SCORER_PRESETS["paper"]), Problems(), seed=0)
        errors += list((data.scores[split.test, 0] - data.scores[np.r_[split.train, split.dev]].mean()) ** 2)
    assert dict(zip(data.ids, data.scores[:, 0], strict=True)) == {name: float(s.split(",")[0]) for name, s in lines}
    assert (len(errors), set(data.texts)) == (count, set(TEXTS))
    assert 75 < len(split.dev) <= 100
    assert np.mean(errors) == pytest.approx(mse_of_the_mean, abs=0.002)


@needs_data
def test_asap_has_a_scale_for_each_prompt_and_keeps_its_raters():
    job = ScorerJob(DATA / "asap/training_set_rel3.tsv.gz", Rubric([Trait("domain1_score"), Trait("domain2_score")]))
    data, _ = read_scored(job, System(), Problems(), seed=0)
    first, second = data.scales.by_trait.values()
    assert [scale.high for scale in first.values()] == [12, 6, 3, 3, 4, 4, 30, 60]
    assert (second, data.scores.shape, data.ratings[0].shape) == ({"2": Scale(1, 4, 1)}, (12_978, 2), (12_978, 3))
    own = data.groups == "1"
    np.testing.assert_array_equal(data.scores[own, 0], data.ratings[0][own, :2].sum(axis=1))


def test_training_on_icles_files(pretrained, tmp_path):
    ids, marks = [f"ABCD{number:04}" for number in range(32)], column(TRAIN, "cohesion")
    scores = "".join(
        f"{name}\t{mark}{',3.0' * (at % 2)}\n" for at, (name, mark) in enumerate(zip(ids, marks, strict=True))
    )
    folds = "\n".join(["Fold 1:", *ids[:8], "", "Fold 2:", *ids[8:31], "ABCD9999"])
    flags = ["--scores", saved(tmp_path, "OrganizationScores.txt", scores), "--score", "organization"]
    flags += ["--folds", saved(tmp_path, "folds.txt", folds), icle_essays(tmp_path / "in", [*ids, "ABCD0099"])]
    assert "8 essays in fold 1, 23 essays in fold 2; 1 ids have no essay" in succeed("check", *flags).out
    result = succeed("train-scorer", *flags, "--fold", 1, "--encoder", pretrained.encoder, "--out", tmp_path / "out")
    assert "second rater against the first" in result.out
    assert column(tmp_path / "out/predictions.csv", "organization_rater2") == ["", "3.0"] * 4
    assert column(tmp_path / "out/left-out.csv", "essay_id") == ["ABCD0099", "ABCD0031", "ABCD9999"]


def test_a_scale_for_each_prompt_with_missing_scores_and_a_bad_row(pretrained, tmp_path):
    def file(name, source):
        rows = []
        for at, row in enumerate(read_rows(source)):
            mark = round(2 * float(row["cohesion"])) + 10 * (at % 2)
            style = "" if at % 2 else row["content"]
            rows.append({"id": at, "essay_set": 1 + at % 2, "text": row["text"], "mark": mark, "style": style})
        return write_rows(tmp_path / name, [*rows, rows[0] | {"id": "=bad", "mark": "four"}])

    out, test = tmp_path / "out", file("test.csv", TEST)
    command = ["train-scorer", file("train.csv", TRAIN), "--score", "mark,style", "--test", test, "--out", out]
    assert "1 rows" not in succeed(*command, "--encoder", pretrained.encoder, "--skip-bad-rows").err
    assert column(out / "left-out.csv", "essay_id") == ["'=bad"] * 2
    found, metrics = pd.read_csv(out / "predictions.csv"), json.loads((out / "metrics.json").read_text())
    assert (found["mark"] > 10).tolist() == found["style"].isna().tolist() == [False, True] * 4
    kappas = [
        cohen_kappa_score(own["mark_human"], own["mark"].round(), weights="quadratic", labels=np.arange(21.0))
        for _, own in found.groupby("essay_set")
    ]
    assert metrics["traits"]["mark"]["nea-disco"]["qwk"] == pytest.approx(np.mean(kappas))

    scorer, texts = Scorer.load(out / "scorer.h5"), column(TEST, "text")
    for scores in (
        scorer.score(test)[:8],
        scorer.score(pd.read_csv(test)[:8]),
        scorer.score(texts, prompt_ids=[1, 2] * 4),
    ):
        np.testing.assert_allclose(scores[["mark", "style"]], found[["mark", "style"]], atol=1e-4)
    for ids, message in ((None, "Pass prompt_ids"), (3, 'no scale for essay_set "3"')):
        with pytest.raises(NeaDiscoError, match=message):
            scorer.score(texts, prompt_ids=ids)

    model = "--model", out / "scorer.h5"
    said = succeed("explain", test, "--id", 1, *model, "--out", tmp_path / "page.html").out
    assert (f"mark: {found['mark'][1]:.2f}" in said, "style" in said) == (True, False)
    succeed("probe", write_rows(test, read_rows(tmp_path / "train.csv")[:20]), *model, "--out", tmp_path / "probe")
    changes = json.loads((tmp_path / "probe/metrics.json").read_text())["tricks"]["changes"]
    tried = [row for row in read_rows(test) if row["text"].count("\n\n") >= 2]
    counts = {"mark": len(tried), "style": sum(bool(row["style"]) for row in tried)}
    assert {row["output"]: row["essays"] for row in changes if row["trick"] == "pasted twice"} == counts


def test_score_gives_a_row_for_every_essay(trained, tmp_path):
    texts = column(TEST, "text")
    files = {"1.txt": texts[0], "2.txt": " \n", "3.docx": "not Word", "4.txt": "Zxq vbnm."}
    prompts = saved(tmp_path, "p.csv", f'id,prompt\n1,"{column(TEST, "prompt")[0]}"\n4,Why?\n')
    command = ["score", saved(tmp_path, "in.zip", zipped(files)), "--prompts", prompts, "--model", trained.model]
    assert "in.zip/3.docx: no text can be read" in run(*command).err
    succeed(*command, "--skip-bad-rows", "--out", tmp_path / "s.xlsx")
    found = pd.read_excel(tmp_path / "s.xlsx", engine="openpyxl")
    assert found["flags"].fillna("").tolist() == ["", "empty", "unreadable", "short;unknown-words"]
    assert found["content"].isna().tolist() == [False, True, True, False]
    assert found["content"][0] == pytest.approx(
        float(column(trained.folder / "predictions.csv", "content")[0]), abs=1e-4
    )
    assert Scorer.load(trained.model).score(["", None, NAN], "Why?")["flags"].tolist() == ["empty"] * 3


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (str, None),
        (lambda text: text.replace("\n\n", " "), r"fewer than \d paragraphs"),
        (lambda text: text.replace(".", " and so on and so on and so on and so on and so on."), r"more than \d+ words"),
        (lambda text: text.replace("e", "ee"), "unknown words"),
    ],
)
def test_essays_unlike_the_training_ones_get_a_warning(trained, tmp_path, change, warning):
    essays = write_rows(tmp_path / "in.csv", [row | {"text": change(row["text"])} for row in read_rows(TRAIN)])
    said = [line for line in succeed("score", essays, "--model", trained.model).err.splitlines() if "unlike" in line]
    assert pd.Series(said).str.contains(warning).any() if warning else said == []


def test_check_shows_what_was_understood(tmp_path):
    content = 'Autumn\nID;Essay;Mark\n1;Caf\u00e9 one.;2,5\n2;"Two is here.\nMore.";4\n2;Three.;3\n4;Four.;x\n'
    path = saved(tmp_path, "a.csv.gz", gzip.compress(content.encode("cp1252")))
    result = run("check", path, "--score", "mark")
    facts = ["ISO-8859-1 text, separated by semicolons", '"Essay"', "1 to 4, median 2", "3 essays have only one"]
    facts += ["scale 2.5:4:0.5", 'row 5, column "ID": the id "2" is repeated', 'row 6, column "Mark": score "x"']
    assert (result.status, [fact for fact in facts if fact not in result.out]) == (1, [])
    assert '"cohesion" (1:5:0.5)' in succeed("check", TRAIN).out


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4 / 5", "2/5", "3,5 / 5,00", "1 out of 5", "5"], [4, 2, 3.5, 1, 5]),
        (["70%", "85.5 %", "0%", "100"], [70, 85.5, 0, 100]),
        (["4 pts", "N/A", "n/a", "-", "#N/A", "\u22121", "2 points"], [4, -1, 2]),
    ],
)
def test_scores_as_teachers_write_them(tmp_path, cells, expected):
    found = rated(tmp_path, "text;mark\n" + "".join(f"A.;{cell}\n" for cell in cells))
    assert found.scores[:, 0].tolist() == expected


def test_scores_out_of_different_totals_are_refused(tmp_path):
    with pytest.raises(NeaDiscoError, match=r'row 3.*"8/10" is out of 10, and earlier ones are out of 5'):
        rated(tmp_path, "text,mark\nA.,4/5\nB.,8/10\n")


@pytest.mark.parametrize("slips", [["35"], ["-99"], ["-99"] * 8, ["45", "999", "-9"]])
def test_a_slip_stops_training_unless_a_scale_or_skipping_settles_it(tmp_path, slips):
    marks = ["3.5", *slips, *["1", "2.5", "3", "3", "4", "5"] * 2]
    content = "text,mark\n" + "".join(f"A.,{mark}\n" for mark in marks)
    with pytest.raises(NeaDiscoError, match=f"row 3.*score {slips[0]} is far from the others, which run from 1 to 5"):
        rated(tmp_path, content)
    assert rated(tmp_path, content, problems=Problems(skip=True)).scores.max() == 5
    assert len(rated(tmp_path, content, scales=[Scale(-99, 999, 0)]).scores) == len(marks)
    checked = run("check", tmp_path / "a.csv", "--score", "mark")
    assert (checked.status, checked.out.count("is far from")) == (1, len(slips))


@pytest.mark.parametrize(
    "marks", [[0, 71, 80, 85, 92], [0, 0, 0, 0, 3], [1, 1, 2, 6, 4], [-3, 0, 0, 1, 3], [0.1, 0.1, 1]]
)
def test_the_ends_of_real_scales_are_no_slips(tmp_path, marks):
    assert rated(tmp_path, "text,mark\n" + "".join(f"A.,{mark}\n" for mark in marks)).scores[:, 0].tolist() == marks


def test_levels_are_told_apart_by_their_signs_and_not_by_case(tmp_path):
    content = "text,mark\nA.,b+\nB.,B\u2212\nC., B \nD.,N/A\n"
    assert rated(tmp_path, content, levels=["B-", "B", "B+"]).scores[:, 0].tolist() == [3, 1, 2]
    with pytest.raises(NeaDiscoError, match=r'"b\+" is not a number.*--levels'):
        rated(tmp_path, content)
    with pytest.raises(NeaDiscoError, match=r'"b\+" is none of the levels B, A'):
        rated(tmp_path, content, levels=["B", "A"])


def test_labels_train_as_their_numbers_do_and_come_back_as_labels(tmp_path, pretrained):
    levels, rows = ["Beginning", "Developing", "Proficient", "Advanced"], read_rows(TRAIN)
    unseen = [text + " That is all." for text in TEXTS]
    numbers = [min(int(float(row["cohesion"])), 4) for row in rows]
    for name, marks, flags in (
        ("numbers", numbers, ["--scale", "1:4:1"]),
        ("labels", [levels[number - 1] for number in numbers], ["--levels", ",".join(levels)]),
    ):
        path = write_rows(
            tmp_path / f"{name}.csv", [{**row, "mark": mark} for row, mark in zip(rows, marks, strict=True)]
        )
        test = write_rows(tmp_path / "test.csv", [{"text": t, "mark": m} for t, m in zip(unseen, marks, strict=True)])
        quick = "--encoder", pretrained.encoder, "--freeze-encoder", "--epochs", 1, "--test", test
        succeed("train-scorer", path, "--score", "mark", *flags, *quick, "--out", tmp_path / name)
    by_numbers, by_labels = (Scorer.load(tmp_path / name / "scorer.h5").score(unseen) for name in ("numbers", "labels"))
    np.testing.assert_allclose(by_labels["mark"], by_numbers["mark"], atol=1e-6)
    scaled = Scorer.load(tmp_path / "numbers/scorer.h5").score(unseen, score_type="scaled")
    expected = [levels[round(score) - 1] for score in scaled["mark"]]
    succeed("score", test, "--model", tmp_path / "labels/scorer.h5", "--out", tmp_path / "scores.csv")
    assert len(set(expected)) > 1
    assert list(by_labels["mark_level"]) == column(tmp_path / "scores.csv", "mark_level") == expected
    assert column(tmp_path / "labels/predictions.csv", "mark_level") == expected
    table = saved(tmp_path, "both.csv", "human,machine\n" + "B,B\nA,A\nC,1.2\nA,B\n" * 3)
    succeed("evaluate", table, "--human", "human", "--machine", "machine", "--levels", "C,B,A", "--out", tmp_path / "r")
    assert "0.26" in (tmp_path / "r/metrics.json").read_text()


def test_a_group_is_one_however_its_label_is_typed():
    groups = subgroups_of(["Female", " female", "FEMALE ", "Not  given", "not given", "Male"], "gender")
    assert list(groups) == ["Female", "Female", "Female", "Not given", "Not given", "Male"]


def test_a_total_s_scale_without_combine_sum_gets_that_advice(tmp_path):
    (tmp_path / "a.csv").write_text("id,text,first,second\na,One.,1,2\nb,Two.,5,6\n")
    result = run("check", tmp_path / "a.csv", "--score", "total=first+second", "--scale", "2:12:1")
    assert result.status == 1
    assert "give --combine sum" in result.out + result.err
