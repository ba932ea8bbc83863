"""Each group's figures, and what the verdict says when it is open."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from test_measures import compared, kappa, simulated
from test_raters import evaluated

from nea_disco.evaluation.bootstrap import Estimate
from nea_disco.evaluation.verdict import QWK, SMD, Check, more_essays

FLAGS = "--human", "human", "--machine", "machine", "--scale", "0:5:1"


def test_each_groups_figures_against_scikit_learn(tmp_path):
    table = simulated(600).assign(flags=np.where(np.arange(600) % 7, "", "short"))
    table["machine"] = (table["machine"] - 0.4 * (table["school"] == "b")).clip(0)
    found, _ = evaluated(tmp_path, table, *FLAGS, "--group", "school", "--cut", 3)
    rows = {row["subgroup"]: row for row in found["subgroups"]}
    for name, own in table.groupby("school"):
        wanted = {
            "qwk": kappa(own["human"], own["machine"], np.arange(6)),
            "flag_rate": np.mean(own["flags"] != ""),
            "pass_rate": np.mean(own["machine"].round() >= 3),
            "human_pass_rate": np.mean(own["human"] >= 3),
        }
        assert {key: rows[name][key] for key in wanted} == pytest.approx(wanted)
        assert all(low < rows[name][key] < high for key, (low, high) in rows[name]["intervals"].items())
    # RSMTool's conditional score difference: the error on the group, with the human score as a factor.
    terms = pd.get_dummies(table[["school", "human"]], columns=["school", "human"], drop_first=True)
    gaps = LinearRegression().fit(terms, table["machine"] - table["human"]).coef_[:2]
    ours = {name: row["conditional_difference"] for name, row in rows.items()}
    assert [ours["b"] - ours["a"], ours["c"] - ours["a"]] == pytest.approx(gaps)
    assert sum(ours[name] * rows[name]["essays"] for name in rows) == pytest.approx(0, abs=1e-6)
    assert rows["b"]["intervals"]["conditional_difference"][1] < 0
    assert "Share passed by the machine low" in (tmp_path / "out/report-tables/subgroup-rates.csv").read_text()


@pytest.mark.parametrize(("shift", "settled"), [(0.1, "passes"), (0.2, "fails")])
def test_as_many_more_essays_as_are_asked_for_settle_the_verdict(shift, settled):
    table = simulated(100)
    human = table["human"].to_numpy()
    machine = table["machine"].to_numpy() - table["machine"].mean() + human.mean() + shift * human.std()

    def found_on(count):
        copies = round(count / 100)
        return compared(np.tile(human, copies), {"a": np.tile(machine, copies)})

    needed = 100 + found_on(100)["more_essays"]
    assert found_on(0.6 * needed)["verdict"] == "too few essays to tell"
    assert (found_on(1.4 * needed)["verdict"], found_on(1.4 * needed)["more_essays"]) == (settled, None)


def test_more_essays_by_hand():
    def check(threshold, essays, *found):
        return Check("", "", threshold, essays, essays, Estimate(*found))

    met, missed = check(QWK, 100, 0.72, 0.64, 0.78), check(SMD, 100, 0.2, 0.1, 0.3)
    assert [more_essays(checks, 100) for checks in ([met], [met, missed])] == [1500, 300]
    assert more_essays([check(QWK, 12, 0.99, 0.98, 1)], 12) == 18
    assert more_essays([check(QWK, 50, None)], 50) is None
    assert more_essays([check(QWK, 50, 0.7, 0.6, 0.8)], 50) == 1_000_000


def test_a_printout_names_and_explains_each_qwk(tmp_path):
    found, printed = evaluated(tmp_path, simulated(60, noise=0.75), *FLAGS)
    assert f"About {found['more_essays']:,} more essays" in printed
    (in_verdict,) = re.findall(r"Continuous QWK is ([\d.]+)", printed)
    assert re.findall(r"QWK, continuous +([\d.]+)", printed) == [in_verdict]
    assert "after rounding the scores" in " ".join(printed.split())
    assert "The verdict uses continuous QWK, which does not round" in " ".join(printed.split())
