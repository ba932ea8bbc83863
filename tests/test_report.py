"""The report, in a real browser."""

import base64
import csv
import io
import re
import shutil

import numpy as np
import pytest
from conftest import TEST, read_rows, run, succeed, write_rows
from pages import MARKUP, opened
from selenium.webdriver.common.by import By

from nea_disco.evaluation.bootstrap import Estimate
from nea_disco.report.plots import lines

GROUPS = ["<b>bold</b> $x^$", "_學校 {{ 7 * 7 }}", ""]
FLAGS = ["--human", "<i>mark", "--machine", "machine", "--scale", "1:5:1"]


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    rows = [
        {"id": f"e{at}", "text": "word " * (9 + at), "<i>mark": at % 4 + 1, "machine": at % 4 + 1 + rng.normal(0, 0.1)}
        | {"group": GROUPS[at % 3]}
        for at in range(120)
    ]
    rows[0] |= {"id": MARKUP, "text": f"Dear reader, {MARKUP}\n\nThe end.", "machine": 2.4}
    rows[1] |= {"id": "=1+1", "machine": 3.2}
    rows[2] |= {"id": "<u>bad", "machine": MARKUP}
    table = write_rows(folder / "in.csv", rows)
    succeed(
        "evaluate", table, *FLAGS, "--group", "group", "--skip-bad-rows", "--include-essays", "--out", folder / "out"
    )
    return folder


def cells(browser, table):
    rows = browser.find_elements(By.CSS_SELECTOR, f"#{table} tbody tr")
    return [[cell.text for cell in row.find_elements(By.TAG_NAME, "td")] for row in rows]


def test_markup_stays_text(browser, marked_up, tmp_path):
    assert opened(browser, marked_up / "out/report.html", tmp_path) == [
        "Measures",
        "Review by people",
        "Confusion matrix",
        "Score distributions",
        "Errors by length",
        "Errors by group",
        "Largest disagreements",
        "Rows left out",
        "Provenance",
    ]
    assert (browser.title, browser.find_element(By.ID, "verdict").text) == ("Evaluation of <i>mark", "Passes")
    assert browser.find_elements(By.CSS_SELECTOR, "script, b, i, u, img:not([src^='data:'])") == []
    assert len(browser.find_elements(By.TAG_NAME, "img")) == 4
    assert {row[1] for row in cells(browser, "subgroups")} == {*GROUPS[:2], "(blank)"}
    assert [row[1] for row in cells(browser, "left-out")] == ["<u>bad"]
    assert "The end." not in cells(browser, "disagreements")[0][-1]
    browser.find_element(By.CSS_SELECTOR, "#disagreements summary").click()
    first, second = cells(browser, "disagreements")[:2]
    assert (first[0], second[0]) == (MARKUP, "=1+1")
    assert first[-1].endswith(f"Dear reader, {MARKUP}\n\nThe end.")
    assert cells(browser, "confusion")[0] == ["1", "29", "1", "0", "0", "0"]


def test_each_table_has_its_csv_in_the_page_and_beside_it(browser, marked_up, tmp_path):
    opened(browser, marked_up / "out/report.html", tmp_path)
    links = {
        link.get_attribute("download"): link.get_attribute("href")
        for link in browser.find_elements(By.LINK_TEXT, "CSV")
    }
    assert set(links) == {f"{table.get_attribute('id')}.csv" for table in browser.find_elements(By.TAG_NAME, "table")}
    for name, link in links.items():
        content = base64.b64decode(link.partition("base64,")[2])
        assert content == (marked_up / "out/report-tables" / name).read_bytes()
        assert len({len(row) for row in csv.reader(io.StringIO(content.decode(), newline=""))}) == 1
    assert read_rows(marked_up / "out/report-tables/disagreements.csv")[1]["Essay"] == "'=1+1"


def test_training_runs_have_reports(browser, pretrained, trained, tmp_path):
    assert opened(browser, pretrained.folder / "report.html", tmp_path) == ["Order", "Training curves", "Rows left out"]
    assert {"Systems", "Training curves"} < set(opened(browser, trained.folder / "report.html", tmp_path))
    assert browser.find_element(By.ID, "verdict").text == "Too few essays to tell"


def test_a_second_report_leaves_no_table_of_the_first_and_spares_a_run(marked_up, trained, tmp_path):
    out = shutil.copytree(marked_up / "out", tmp_path / "out")
    succeed("evaluate", marked_up / "in.csv", *FLAGS, "--skip-bad-rows", "--out", out)
    assert not (out / "report-tables/subgroups.csv").exists()
    result = run("evaluate", TEST, "--human", "cohesion", "--machine", "content", "--out", trained.folder)
    assert (result.status, "holds a run of train-scorer" in result.err) == (1, True)


def test_a_curve_of_one_epoch_has_no_fractions_of_an_epoch():
    svg = lines("Loss", "Epoch", "Loss", {"corpus": [[(1, Estimate(500.0, None, None))]]}).svg
    labels = re.findall(r">([\d.]+)</text>", svg)
    assert [label for label in labels if float(label) < 2] == ["1"]
