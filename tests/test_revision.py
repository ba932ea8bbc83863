"""What changed between two drafts, and what became of each step."""

from dataclasses import replace

import pytest
from drafts import SAMPLE, advised
from hypothesis import given, settings
from hypothesis import strategies as st

from nea_disco.feedback.changes import changes_of
from nea_disco.feedback.diff import stretches

TEXTS = st.lists(st.sampled_from(["One", "two", "three", " ", ". ", "\n\n", "?", "'"]), max_size=25).map("".join)
WORDS = st.sampled_from(["the", "phone", "is", "good.", "bad.", "so,", "not.\n\n"])
PANCAKES = SAMPLE["D"].split("\n\n")[2]
OPENING, ENDING, *BODY = SAMPLE["J"].split("\n\n")


def changed(before, after, change):
    return " ".join(text for kind, text in stretches(before, after) if kind == change).split()


def longest_common_subsequence(one, other):
    row = [0] * (len(other) + 1)
    for word in one:
        above = row.copy()
        for at, own in enumerate(other):
            row[at + 1] = above[at] + 1 if word == own else max(above[at + 1], row[at])
    return row[-1]


def revised(student, old, new):
    assert old in SAMPLE[student]
    return changes_of(advised(SAMPLE[student]), advised(SAMPLE[student].replace(old, new)))


def outcomes(changes):
    return {one.step.kind: one.outcome for one in changes.followed}


@settings(derandomize=True)
@given(TEXTS, TEXTS)
def test_the_changes_give_back_both_drafts(before, after):
    found = stretches(before, after)
    assert ["".join(text for kind, text in found if kind != other) for other in ("added", "removed")] == [before, after]


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.tuples(WORDS, st.booleans()), max_size=60))
def test_adding_removes_nothing_and_removing_adds_nothing(words):
    short = " ".join(word for word, is_kept in words if is_kept)
    long = " ".join(word for word, _ in words)
    assert (changed(short, long, "removed"), changed(long, short, "added")) == ([], [])


@settings(derandomize=True, max_examples=300)
@given(*[st.lists(st.sampled_from("abcd."), max_size=30)] * 2)
def test_no_more_is_removed_than_must_be(old, new):
    assert len(changed(" ".join(old), " ".join(new), "removed")) == len(old) - longest_common_subsequence(old, new)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("We agree. Phones help us talk. Yes.", [("removed", "learn"), ("added", "talk")]),
        ("We agree. Phones help us learn, and talk. Yes.", [("added", ", and talk")]),
        ("We agree. Phones ring. Phones help us learn. Yes.", [("added", "Phones ring. ")]),
    ],
)
def test_a_change_is_shown_alone(after, expected):
    found = stretches("We agree. Phones help us learn. Yes.", after)
    assert [stretch for stretch in found if stretch.change != "same"] == expected


@pytest.mark.parametrize("copies", [1000, 10_000])
def test_a_draft_of_one_repeated_sentence(copies):
    half = "I dont know. " * (copies // 2)
    assert changed(half + half, f"{half}Now we do. {half}", "added") == ["Now", "we", "do."]


@pytest.mark.parametrize(
    ("added", "outcome"),
    [
        ("Last March I broke my wrist in gym and called my mom from the nurse.", "done"),
        ("For example, a boy in band missed the late bus and had to walk home in the rain.", "done"),
        ("A survey found that 62% of parents text their child during school.", "done"),
        ("This is really important for a lot of people and it is a good thing in many different ways.", "tried"),
        ("That is good for school.", "open"),
    ],
)
def test_a_detail_that_was_asked_for_is_acknowledged(added, outcome):
    changes = revised("B", "do not answer them.", f"do not answer them. {added}")
    assert (changes.words("added"), changes.words("removed")) == (len(added.split()), 0)
    assert outcomes(changes) == {"no-conclusion": "open", "weak-evidence": outcome, "no-counterclaim": "open"}
    if outcome == "done":
        assert "Make this evidence stronger" not in [step.title for step in changes.next_steps]


@pytest.mark.parametrize(
    ("student", "old", "new", "kind", "outcome"),
    [
        ("B", "good for school.", "good for school. Last week I found 3 videos on fractions.", "weak-evidence", "open"),
        ("B", SAMPLE["B"].split("\n\n")[2], "", "weak-evidence", "removed"),
        ("B", "to do.", "to do.\n\nIn conclusion, phones help with work, parents and lunch.", "no-conclusion", "done"),
        ("B", "to do.", f"to do.\n\n{PANCAKES}", "no-conclusion", "tried"),
        ("B", "to do.", "to do.\n\nSome people say phones distract us. But we can wait.", "no-counterclaim", "done"),
        ("C", "for it.", "for it. This shows that one office phone is not enough.", "unexplained-evidence", "done"),
        ("C", "enforce.", "enforce. But today's rule is even harder to keep.", "unanswered-counterclaim", "done"),
        ("D", PANCAKES, "", "stray-paragraph", "done"),
        ("D", "blueberries", "raspberries", "stray-paragraph", "open"),
        ("I", " Another reason", "\n\nAnother reason", "long-paragraph", "done"),
        ("I", "aloud", "allowed", "long-paragraph", "open"),
        ("J", SAMPLE["J"], "\n\n".join([OPENING, *BODY, ENDING]), "misplaced-paragraph", "done"),
        ("J", ENDING, "", "misplaced-paragraph", "removed"),
        ("J", "Students who watch videos under the desk also miss", "They ring during", "repeated-point", "done"),
        ("J", "Many schools", "Lots of schools", "repeated-point", "open"),
    ],
    ids=lambda value: value[:20],
)
def test_a_step_is_followed_by_its_passage(student, old, new, kind, outcome):
    assert outcomes(revised(student, old, new))[kind] == outcome


@pytest.mark.parametrize("student", "BCDEJ")
def test_a_worse_draft_gets_no_credit_for_steps_that_it_pushes_off_the_list(student):
    assert "done" not in outcomes(revised(student, "\n\n", " ")).values()


def test_steps_that_an_early_release_stored_are_followed_too():
    before = advised(SAMPLE["B"])
    steps = [replace(step, place=None) for step in before.steps]
    after = advised(SAMPLE["B"].replace("answer them.", "answer them. Last May my dad waited 2 hours."))
    assert outcomes(changes_of(replace(before, steps=steps, all_steps=[]), after))["weak-evidence"] == "done"


SENTENCES = st.lists(
    st.sampled_from([*SAMPLE["J"].split(". "), *SAMPLE["B"].split(". "), "\n\n", "\u2026"]), max_size=25
)


@settings(derandomize=True, max_examples=25)
@given(SENTENCES, SENTENCES)
def test_any_two_drafts_can_be_compared_and_an_unchanged_one_has_done_nothing(one, other):
    before, after = (advised(". ".join(sentences)) for sentences in (one, other))
    assert all(followed.message for followed in changes_of(before, after).followed)
    assert set(outcomes(changes_of(before, before)).values()) <= {"open"}
