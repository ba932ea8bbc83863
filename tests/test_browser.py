"""A teacher's journeys in a real browser. Every screen passes axe-core, and fits a phone."""

from pathlib import Path

import pandas as pd
import pytest
import selenium_axe_python
from conftest import TRAIN, succeed
from pages import MARKUP, opened
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select
from servers import CLASS, ESSAYS, PROMPT, assignment, gradebook, served, until

AXE = next(Path(selenium_axe_python.__file__).parent.rglob("axe.min.js")).read_text("utf-8")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("served") / "workspace") as started:
        yield started


def checked(browser):
    """The page's text, once it is known to be sound at both widths."""
    browser.execute_script(AXE)
    for width in (360, 1200):
        browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False},
        )
        violations = browser.execute_async_script("axe.run().then(found => arguments[0](found.violations))")
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == []
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
    return browser.find_element(By.TAG_NAME, "main").text


def field(browser, label):
    return browser.find_element(
        By.XPATH, f"//*[@id = //label[contains(., '{label}')]/@for] | //label[contains(., '{label}')]/input"
    )


def leaving(browser, action):
    left = browser.execute_script("return performance.timeOrigin")
    action()
    has_arrived = "return performance.timeOrigin !== arguments[0] && document.readyState === 'complete'"
    until(lambda: browser.execute_script(has_arrived, left), 60)
    return checked(browser)


def press(browser, text):
    """By the keyboard alone."""
    for _ in range(200):
        ActionChains(browser).send_keys(Keys.TAB).perform()
        if browser.execute_script(
            "const e = document.activeElement; return e.matches('a,button') && e.innerText.startsWith(arguments[0])",
            text,
        ):
            return leaving(browser, ActionChains(browser).send_keys(Keys.ENTER).perform)
    raise AssertionError(f"no Tab reaches {text}")


def unfold(browser, summary):
    browser.find_element(By.XPATH, f"//summary[starts-with(., '{summary}')]").send_keys(Keys.ENTER)


def students(browser):
    return "".join(
        cell.text[-1] for cell in browser.find_elements(By.CSS_SELECTOR, "#students tbody th") if cell.is_displayed()
    )


def test_the_sample_class_is_corrected_and_deleted(server, browser):
    browser.get(server.url)
    checked(browser)
    assert "Language to practise" in press(browser, "Open a sample class")
    press(browser, "Change the task")
    field(browser, "Show the other side").send_keys(Keys.SPACE)
    assert "Showing the other side" not in press(browser, "Save")
    assert "Practise this" in press(browser, "Student E")
    press(browser, "Back to")
    press(browser, "Student D")
    Select(field(browser, "Overall")).select_by_visible_text("4")
    field(browser, "Comment").send_keys(MARKUP)
    field(browser, "paragraph belongs").send_keys(Keys.SPACE)
    said = press(browser, "Save")
    assert ("4 out of 6" in said, MARKUP in said, "1. Check that" in said) == (True, True, False)
    assert "yours" in press(browser, "Back to")
    unfold(browser, "Delete")
    assert "Open a sample class" in press(browser, "Delete for good")
    browser.get(f"{server.url}essays/1")
    assert "may have been deleted" in checked(browser)


def test_an_essay_is_pasted_and_edited(server, browser):
    browser.get(f"{server.url}try")
    checked(browser)
    browser.execute_script("arguments[0].value = arguments[1]", field(browser, "The essay"), ESSAYS["B"])
    assert "What to try next" in press(browser, "Get feedback")
    field(browser, "The essay").send_keys("\n\nIn conclusion, we should keep them.")
    assert "Words added: 6" in press(browser, "Show what changed")
    assert "What to try next" in leaving(browser, browser.back)


def test_an_assignment_gets_a_spreadsheet_and_then_a_dropped_draft(server, browser):
    browser.get(server.url)
    field(browser, "Name").send_keys(MARKUP)
    field(browser, "The question").send_keys(PROMPT)
    assert MARKUP in press(browser, "Create")
    field(browser, "Add the class").send_keys(str(CLASS))
    assert "Nothing has been scored" in press(browser, "Read")
    Select(field(browser, "names are in")).select_by_index(0)
    assert not browser.find_element(By.ID, "confirm").is_displayed()
    Select(field(browser, "names are in")).select_by_visible_text("essay_id")
    press(browser, "Read again")
    assert "8 new essays" in press(browser, "Score these 8")
    drop = """const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([arguments[0]], "Student B.txt"));
        document.querySelector(".drop").dispatchEvent(new DragEvent("drop", {dataTransfer, cancelable: true}))"""
    assert "draft 2" in leaving(browser, lambda: browser.execute_script(drop, f"{ESSAYS['B']} That is all."))
    press(browser, "Score this essay")
    assert "What changed" in press(browser, "Student B")


def test_two_rounds_of_drafts_with_the_usual_slips(server, browser, tmp_path):
    def hand_in(label, files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        field(browser, label).send_keys("\n".join(str(tmp_path / name) for name in files))
        return press(browser, "Read")

    path = assignment(server.client, name="Two rounds")
    browser.get(server.url + path[1:])
    hand_in("Add the class", {"Ann Lee.txt": ESSAYS["B"], "Bo Ng.txt": ESSAYS["C"], "Cy Orr.txt": ESSAYS["D"]})
    button = browser.find_element(By.XPATH, "//button[starts-with(., 'Score')]")
    assert "3 new essays" in leaving(browser, ActionChains(browser).double_click(button).perform)
    press(browser, "Ann Lee")
    Select(field(browser, "Overall")).select_by_visible_text("6")
    field(browser, "Comment").send_keys("Never saved by hand.")
    press(browser, "Next")
    press(browser, "Back to")
    assert gradebook(server.client, path)["Ann Lee"]["Comment"] == "Never saved by hand."

    second = {"ann_lee FINAL (1).txt": f"{ESSAYS['B']} That is all.", "BO NG.txt": ESSAYS["G"], "Cy Orr.txt": " "}
    assert "Look at the row" in hand_in("Add late", second)
    choices = [Select(one) for one in browser.find_elements(By.CSS_SELECTOR, "#hand-ins select")]
    assert [one.first_selected_option.text for one in choices] == [
        "Ann Lee: draft 2",
        "A new student",
        "Cy Orr: draft 2",
    ]
    choices[1].select_by_visible_text("Bo Ng: draft 2")
    assert "Draft 1 keeps its place" in press(browser, "Score these 3")
    assert [row["Draft"] for row in gradebook(server.client, path).values()] == ["2", "2", "1"]

    field(browser, "Find").send_keys("ann")
    assert "Overall: from 6 to" in press(browser, "Ann Lee")
    leaving(browser, browser.back)
    assert (field(browser, "Find").get_attribute("value"), students(browser)) == ("ann", "2")

    press(browser, "Ann Lee")
    server.client.post(browser.current_url, data={"comment": "From another tab."})
    field(browser, "Comment").send_keys("From this tab.")
    assert "not saved yet" in press(browser, "Back to")
    assert "From this tab." in press(browser, "Save")
    field(browser, "Comment").send_keys(" And more.")
    unfold(browser, "Rename")
    field(browser, "name").send_keys("son")
    press(browser, "Rename")
    assert gradebook(server.client, path)["Ann Leeson"]["Comment"] == "From this tab. And more."


def test_a_scorer_is_trained_from_a_spreadsheet_of_grades(server, browser, tmp_path):
    table = pd.read_csv(TRAIN)
    table.assign(**{"Grade, /4": pd.cut(table.cohesion, 3, labels=[*"CBA"])})[["text", "Grade, /4"]].to_excel(
        path := tmp_path / "marks.xlsx", index=False
    )
    browser.get(f"{server.url}scorers")
    checked(browser)
    field(browser, "Your scored essays").send_keys(str(path))
    press(browser, "Read")
    field(browser, "Grade").click()
    assert "The best grade is A, and the worst is C" in press(browser, "Check them")
    field(browser, "All the grades").send_keys(", D")
    assert "Ready to train on 32 essays" in press(browser, "Check them again")
    field(browser, "Name of").send_keys("Grades")
    assert "Cancel the training" in press(browser, "Train")
    until(
        lambda: browser.execute_script(
            "return !document.querySelector('progress') && document.readyState === 'complete'"
        )
    )
    assert "exactly your score" in checked(browser)
    press(browser, "Use it")
    assert Select(field(browser, "Scorer")).first_selected_option.text.startswith("Yours: Grades (")


def test_the_overview_sorts_and_filters_from_a_file(browser, tmp_path):
    succeed("feedback", CLASS, "--out", tmp_path / "out")
    assert "What to try next" in opened(browser, tmp_path / "out/students/Student-D.html", tmp_path)
    checked(browser)
    opened(browser, tmp_path / "out/index.html", tmp_path)
    checked(browser)
    assert students(browser)[0] == "F"
    words = browser.find_element(By.XPATH, "//button[. = 'Words']")
    for sign in (1, -1):
        words.send_keys(Keys.ENTER)
        assert students(browser) == "".join(sorted(ESSAYS, key=lambda name: sign * len(ESSAYS[name].split())))
    Select(field(browser, "Show")).select_by_visible_text("Needs: staying on the topic")
    assert students(browser) == "D"
    Select(field(browser, "Show")).select_by_index(0)
    field(browser, "Find").send_keys("nt g")
    assert students(browser) == "G"
