"""The benchmarks' own logic. Nothing here is timed."""

import sys

import numpy as np
import pytest
from conftest import TRAIN, column
from scipy.stats import wilcoxon

from benchmarks import deberta, table1
from benchmarks.held_out import HeldOut
from nea_disco.cli.main import _parser
from nea_disco.cli.systems import systems_of
from nea_disco.config import SCORER_PRESETS
from nea_disco.pretrained import ENCODER


def test_table_1_has_the_papers_seven_systems_and_our_default(tmp_path, monkeypatch):
    commands = []

    def run(*argv):
        commands.append(_parser().parse_args(list(map(str, argv))))
        if argv[0] == "crossval":
            raise SystemExit

    flags = "--unscored a b --with-paragraphs b --embeddings v.txt --indicators i.txt --branch pfe --epochs 4 5 6"
    flags += " --grid dropout=0.3,0.5 --first-stage first --out out --score cohesion --folds f.txt"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(table1, "run", run)
    monkeypatch.setattr("sys.argv", ["table1", str(TRAIN), *flags.split()])
    with pytest.raises(SystemExit):
        table1.main()

    *stages, crossval = commands
    assert [own.epochs for own in stages] == [4, 5] * 3
    assert [own.encoder for own in stages[1::2]] == [f"{own.out}/encoder.h5" for own in stages[::2]]
    *papers, default = (list(grid.values()) for grid in systems_of(crossval).values())
    assert [(own.recipe, own.encoder, own.pfe) for own in default] == [(SCORER_PRESETS["default"], ENCODER, False)]
    assert [grid[0].encoder for grid in papers] == [None, *(str(tmp_path / own.out / "encoder.h5") for own in stages)]
    assert papers[0][0].embeddings == str(tmp_path / "v.txt")
    for grid in papers:
        assert [(own.pfe, own.schedule.epochs, own.schedule.dropout) for own in grid] == [
            (True, 6, 0.3),
            (True, 6, 0.5),
        ]
    assert (crossval.folds, crossval.against) == ("f.txt", "no pre-training")


def test_table_1_keeps_to_one_prompt_without_a_sample_too(tmp_path, monkeypatch):
    (essays := tmp_path / "all.csv").write_text("essay_id,prompt_id,text\na,1,One.\nb,2,Two.\nc,2,Three.\n")
    flags = "--prompt-id 2 --unscored a --embeddings v --indicators i --branch pfe --first-stage first --out out"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(table1, "run", lambda *argv: sys.exit())
    monkeypatch.setattr("sys.argv", ["table1", str(essays), *flags.split()])
    with pytest.raises(SystemExit):
        table1.main()
    assert column(tmp_path / "out/essays.csv", "essay_id") == ["b", "c"]


def test_the_table_pairs_each_essays_errors():
    human = np.arange(8.0)
    held_out = HeldOut([], human, human, {"near": human + 1, "far": human - 2})
    assert held_out.table(held_out.scores, "near").splitlines()[2:] == [
        "| near | 1.000 |  |  |",
        f"| far | 4.000 | 3.000 (3.000 to 3.000) | {wilcoxon([3] * 8).pvalue:.2g} |",
    ]


def test_the_gap_to_a_peer_is_paired_and_is_of_the_mean_of_the_traits_errors():
    human = np.random.default_rng(0).normal(size=(30, 6))
    table = deberta.accuracy({"ours": human + np.arange(6), "theirs": human - 1}, human)
    np.testing.assert_allclose(table.loc["ours"][:7].astype(float), [0, 1, 2, 3, 4, 5, 2.5], atol=1e-9)
    assert table.loc["theirs"].iloc[-1] == "-1.500 (-1.500 to -1.500)"


def test_distinctness_gives_nothing_for_the_overall_level():
    level, own, noise = np.random.default_rng(0).normal(size=(3, 2000, 6))
    human = 5 * level[:, :1] + own
    table = deberta.distinctness({"level": 5 * level[:, :1] + noise, "profile": own}, human)
    np.testing.assert_allclose(table.iloc[:, :6], [[0] * 6, [1] * 6], atol=0.08)
    np.testing.assert_allclose(table["closest_traits"], [25 / 26, 0], atol=0.08)
