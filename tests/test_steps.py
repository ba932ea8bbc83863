"""Which steps and praise an essay gets, where they point, and how the teacher's settings change them."""

from dataclasses import replace

import pytest
from conftest import ROOT
from drafts import PROMPT, SAMPLE, advised, adviser, step_of
from pydantic import TypeAdapter

from nea_disco.feedback.essay import WORDING, Feedback, Trait
from nea_disco.feedback.settings import Settings, Task, guess_task
from nea_disco.feedback.steps import findings
from nea_disco.feedback.steps.finding import TaggedEssay
from nea_disco.feedback.steps.praise import strongest
from nea_disco.io.labels.scales import Scale
from nea_disco.scoring.predictor import Context, Prediction
from nea_disco.text.document import Document
from nea_disco.text.elements import DISCOURSE_TYPES, Element

WEAK = (0.9, 0.1, 0)
STRONG = (0, 0.1, 0.9)


def tagged_by_hand(text, parts, ratings=WEAK, doubt=0.0):
    elements = [Element(name, at := text.index(part), at + len(part), ratings) for part, name in parts.items()]
    chances = [{name: float(name == own) for name in DISCOURSE_TYPES} for own in parts.values()]
    likeliest = {name: max(float(name in parts.values()), doubt) for name in DISCOURSE_TYPES}
    return TaggedEssay(Prediction(Document(text), {}, [], elements=elements, type_chances=chances, likeliest=likeliest))


def kinds(steps):
    return [step.kind for step in steps]


def test_the_steps_of_a_hand_worked_argument():
    text = "I say yes.\n\nIt is fun. We laughed.\n\nIt is cheap.\n\nSome say no."
    parts = {
        "I say yes.": "Position",
        "It is fun.": "Claim",
        "We laughed.": "Evidence",
        "It is cheap.": "Claim",
        "Some say no.": "Counterclaim",
    }
    assert [(one.kind, one.side, one.passage.text) for one in findings(tagged_by_hand(text, parts))] == [
        ("unsupported-claim", "at", "It is cheap."),
        ("unanswered-counterclaim", "at", "Some say no."),
        ("no-conclusion", "after", "Some say no."),
        ("weak-evidence", "at", "We laughed."),
        ("no-lead", "before", "I say yes."),
    ]
    assert kinds(findings(tagged_by_hand(text, parts, doubt=0.5))) == ["unsupported-claim", "weak-evidence"]


@pytest.mark.parametrize(
    ("evidence", "kind"),
    [
        ("Lots of people like it.", "weak-evidence"),
        ("A ticket costs 2 dollars.", "unexplained-evidence"),
        ("A ticket costs 2 dollars, so anyone can go.", "undeveloped-evidence"),
    ],
)
def test_evidence_is_asked_only_for_what_it_lacks(evidence, kind):
    essay = tagged_by_hand(f"It is cheap. {evidence}", {"It is cheap.": "Claim", evidence: "Evidence"}, doubt=1)
    assert kinds(findings(essay)) == [kind]


@pytest.mark.parametrize(
    ("student", "kind", "passage"),
    [
        ("D", "stray-paragraph", "My favorite thing to cook"),
        ("I", "long-paragraph", "i think phones should be aloud"),
        ("J", "misplaced-paragraph", "In conclusion, phones distract"),
        ("J", "repeated-point", "Students who watch videos under the desk also"),
        ("C", "unanswered-counterclaim", "Some teachers say"),
        ("B", "no-conclusion", "Some kids do not have anyone"),
    ],
)
def test_steps_point_at_the_faults_of_the_sample(student, kind, passage):
    raw = "Name: A\r\n\r\n" + SAMPLE[student].replace("\n", "\r\n")
    feedback = advised(raw)
    step = step_of(feedback, kind)
    assert step in feedback.steps
    assert raw[step.start : step.end] == feedback.text[slice(*step.place)]
    assert raw[step.start :].startswith(passage)


def test_an_abrupt_change_of_subject_is_found():
    foreign = "Volcanoes erupt when magma rises through cracks in the crust. Lava and ash can bury forests for miles."
    feedback = advised(SAMPLE["B"].replace("If you do not know", f"{foreign} If you do not know"))
    assert step_of(feedback, "abrupt-change").quote == foreign


def test_advice_uses_the_writers_own_words():
    advice = step_of(advised(SAMPLE["B"]), "no-counterclaim").advice
    assert advice.startswith(
        "What would someone say against “students should be allowed to use their phones at school”?"
    )


@pytest.mark.parametrize("student", "BDE")
def test_a_letters_only_paragraph_is_not_off_the_subject(student):
    body = " ".join(SAMPLE[student].split("\n\n")[:2])
    letter = f"Dear Principal of Lakeside Middle School,\n\n{body}\n\nThank you for reading.\n\nSincerely,\n\nA student"
    assert step_of(advised(letter), "stray-paragraph") is None


@pytest.mark.parametrize(
    "above", ["", "Buses\n\n", "Should We Ride The Bus?\n\n", "Dear Mayor,\n\n", "Look around.\n\n"]
)
def test_reasons_that_an_opening_lists_need_no_evidence_there(above):
    text = f"{above}Buses are cheap, and they are clean.\n\nFares are low. Mine is 2 dollars."
    parts = {
        "Buses are cheap,": "Claim",
        "they are clean.": "Claim",
        "Fares are low.": "Claim",
        "Mine is 2": "Evidence",
    }
    assert "unsupported-claim" not in kinds(findings(tagged_by_hand(text, parts)))


@pytest.mark.parametrize(
    ("ending", "is_praised"),
    [
        ("In conclusion, buses are cheap and clean, so ride the bus.", True),
        ("In conclusion, buses are cheap. Another reason is that buses are clean.", False),
        ("In conclusion, buses are cheap. Drivers deserve longer holidays and higher wages.", False),
    ],
)
def test_an_ending_that_opens_a_new_point_is_not_praised(ending, is_praised):
    text = f"We should ride the bus. Buses are cheap and clean.\n\n{ending}"
    essay = tagged_by_hand(text, {ending: "Concluding Statement"}, STRONG)
    assert (strongest(essay, []) is not None) == is_praised


def test_an_ending_that_is_there_is_not_asked_for():
    for text in (SAMPLE["J"], (ROOT / "tests/cases/literary_analysis.txt").read_text()):
        assert step_of(advised(text, prompt=""), "no-conclusion") is None


def test_a_writer_who_takes_no_side_is_not_asked_for_the_other():
    analysis = (ROOT / "tests/cases/literary_analysis.txt").read_text()
    assert step_of(advised(analysis, prompt=""), "no-counterclaim") is None


@pytest.mark.parametrize(
    ("prompt", "task"),
    [
        (PROMPT, "argue"),
        ("", "argue"),
        ("School uniforms", "argue"),
        ("Should homework be banned? Explain your answer.", "argue"),
        ("Explain whether zoos do more good than harm.", "argue"),
        ("Read the story. Write a letter to persuade the mayor to save the park.", "argue"),
        ("Explain why sleep matters to teenagers.", "explain"),
        ("Explain why students should read every day.", "explain"),
        ("How does Shakespeare present guilt in Macbeth?", "explain"),
        ("Write an essay about the story that analyses its ending.", "explain"),
        ("Compare and contrast two ways of travelling.", "explain"),
        ("Write a short story in which someone has to argue with a friend.", "other"),
        ("Describe a time when you were brave, and explain how you felt.", "other"),
        ("Write a lab report on the experiment.", "other"),
    ],
)
def test_the_task_is_guessed(prompt, task):
    assert guess_task(prompt) == task


def test_a_step_that_is_ruled_out_gives_its_place_to_the_next():
    assert kinds(advised(SAMPLE["B"]).steps) == ["no-conclusion", "weak-evidence", "no-counterclaim"]
    for prompt, settings in (
        ("Explain why phones are useful in school.", Settings()),
        (PROMPT, Settings(Task.EXPLAIN)),
        (PROMPT, Settings(switched_off=("no-counterclaim",))),
    ):
        assert kinds(advised(SAMPLE["B"], prompt, settings).steps) == ["no-conclusion", "weak-evidence", "no-lead"]


@pytest.mark.parametrize(
    "settings", [Settings(), Settings(Task.OTHER), Settings(Task.EXPLAIN, ("weak-evidence",), {"holistic": ("a", "b")})]
)
def test_stored_feedback_takes_later_settings(settings):
    def stored(value, kind):
        return TypeAdapter(kind).validate_json(TypeAdapter(kind).dump_json(value))

    predictions = adviser().predict([document := Document(SAMPLE["B"])], [Context(PROMPT)])
    (whole,) = adviser().whole_feedback(predictions, adviser().finder.find([document]))
    assert stored(whole, Feedback).under(stored(settings, Settings), PROMPT) == advised(SAMPLE["B"], settings=settings)


def test_other_writing_gets_no_grade_of_an_argument():
    feedback = advised(SAMPLE["B"])
    flagged = replace(feedback, flags={"not-argument": ""})
    for other in (flagged.under(Settings(), ""), flagged.under(Settings(Task.OTHER), "")):
        assert (other.scores, other.outline, other.steps, other.strength) == ([], [], [], None)
        assert (other.text, other.needs_release) == (feedback.text, False)
    own = replace(flagged, scores=[replace(score, meanings=()) for score in feedback.scores])
    assert own.under(Settings(), "").scores == own.scores


@pytest.mark.parametrize(("flags", "waits"), [("formulaic", True), ("off-topic", True), ("formulaic short", False)])
def test_some_grades_wait_for_the_teacher(flags, waits):
    feedback = replace(advised(SAMPLE["B"]), flags=dict.fromkeys(flags.split(), ""))
    assert (feedback.do_grades_wait, feedback.needs_release) == (waits, waits)


def test_a_half_point_has_the_words_of_the_level_below():
    trait = Trait.of("grammar", Scale(1, 5, 0.5), is_shipped=True)
    ours = WORDING["levels"]["grammar"]
    assert [trait.meaning(level) for level in trait.levels] == ours
    assert trait.meaning(2.5) == f"{ours[1]} {WORDING['between_levels']}"
    own = trait.under(Settings(level_words={"grammar": ("Emerging.", "Developing.", "")}))
    assert [own.meaning(score) for score in (2, 3, 5)] == ["Developing.", ours[2], ours[4]]
    assert own.meaning(1.5).startswith("Emerging.")


def test_no_two_levels_share_their_words():
    words = [meaning for trait in WORDING["traits"] for meaning in WORDING["levels"][trait]]
    assert len(set(words)) == len(words)
