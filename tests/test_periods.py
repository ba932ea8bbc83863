"""Periods in the order of time, and the report's figures for each."""

import numpy as np
import pandas as pd
import pytest
from test_raters import FLAGS, evaluated, long_table, marking

from nea_disco import InputError
from nea_disco.io.labels.periods import periods_of


@pytest.mark.parametrize(
    "labels",
    [
        "2025-11|2025-12|2026-01",
        "2011-11|2011-12|2012-01",
        "202511|202512|202601",
        "11/2025|12/2025|1/2026",
        "11/25|12/25|01/26",
        "Nov 2025|December 2025|jan 2026",
        "Nov-25|Dec-25|Jan-26",
        "Jan-25|Jun-25|Jan-26|Jun-26",
        "Jan 5|Jan 19|Feb 2|Feb 16",
        "Jan 26|Jan 28|Feb 16|Feb 23",
        "Feb|Mar|Apr|Aug",
        "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
        "Sept|October|November|January|March",
        "Q3 2025|Q4 2025|Q1 2026",
        "2025Q4|2026-Q1|2026 Q2",
        "Q4 '25|Q1 '26|Q2 '26",
        "Spring 2025|Summer 2025|Fall 2025|Spring 2026",
        "Fall 2024|Winter 2025|Spring 2025",
        "Summer 2025|Autumn 2025|Winter 2025|Spring 2026",
        "Autumn 25|Spring 26|Summer 26|Autumn 26",
        "Autumn 2025/26|Spring 2025/26|Summer 2025/26|Autumn 2026/27",
        "Autumn|Spring|Summer",
        "Fall|Winter|Spring",
        "Autumn 1|Autumn 2|Spring 1",
        "Term 3 2025|Term 1 2026|Term 2 2026",
        "2024-25 T2|2025-26 T1|2025-26 T2",
        "Week 2|Wk 9|week 10|Week 21",
        "Year 9 Term 3|Year 10 Term 1",
        "1st sitting|Second sitting|third sitting",
        "Pre|Mid|Post",
        "2|9|10|2000",
    ],
)
def test_labels_are_put_in_the_order_of_time(labels):
    labels = labels.split("|")
    shuffled = np.random.default_rng(0).permutation(labels * 5).tolist()
    for cells in (shuffled, sorted(labels * 2), labels):
        periods = periods_of(cells, "when")
        assert periods.names == labels
        assert [periods.names[at] for at in periods.of_essays] == cells


def test_the_tables_order_decides_what_the_labels_do_not():
    labels = ["Pilot", "Live", "Audit", "Paused"]
    assert periods_of(labels * 3, "when").names == labels


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT09:30:00Z",
        "%d/%m/%Y",
        "%m/%d/%y 2:05 PM",
        "%d.%m.%Y",
        "%A, %B %d, %Y",
        "%d-%b-%y",
        "%Y%m%d",
    ],
)
def test_a_year_of_dates_is_gathered_into_months(form):
    days = pd.Series(pd.date_range("2025-09-01", "2026-06-30", freq="3D")).sample(frac=1, random_state=0)
    periods = periods_of([*days.dt.strftime(form), "", "n/a"], "when")
    assert periods.names == sorted(set(days.dt.strftime("%Y-%m")))
    assert [periods.names[at] for at in periods.of_essays[:-2]] == list(days.dt.strftime("%Y-%m"))
    assert list(periods.of_essays[-2:]) == [-1, -1]


def test_dates_that_could_be_read_two_ways():
    for firsts in (["01/03/2026", "01/01/2026", "01/02/2026"], ["03/01/2026", "01/01/2026", "02/01/2026"]):
        assert periods_of(firsts, "when").names == ["2026-01-01", "2026-02-01", "2026-03-01"]
    with pytest.raises(InputError, match="either the day or the month"):
        periods_of(["05/01/2026", "03/02/2026"], "when")
    with pytest.raises(InputError, match='"2026-02-30" is not a date'):
        periods_of(["2026-01-30", "2026-02-30", "2026-03-30"], "when")


def test_a_drifting_rater_shows_in_the_figures_of_each_period(tmp_path):
    terms = ["Fall 2025", "Spring 2026", "Fall 2026"]
    table = long_table(*marking(0, "alone", (0, 0, 0, 0), 600)).assign(term=np.repeat(terms[::-1], 200))
    table["mark"] = (table["mark"] - ((table["rater"] == "B") & (table["term"] == terms[-1]))).clip(1)
    found, printed = evaluated(tmp_path, table, *FLAGS, "--period", "term")
    means = (table["machine"] - table["mark"]).groupby(table["term"]).mean()
    assert [(row["period"], row["mean_error"]) for row in found["periods"]] == [
        (term, pytest.approx(means[term])) for term in terms
    ]
    apart = [(row["rater"], row["period"]) for row in found["raters_by_period"] if abs(row["difference"]) > 0.4]
    assert apart == [("B", "Fall 2026")]
    page = (tmp_path / "out/report.html").read_text()
    assert all(f'alt="{plot} on mark"' in page for plot in ("Agreement", "Mean difference", "Each rater"))
    assert "Spring 2026" in printed
