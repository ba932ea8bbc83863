"""Finding mistakes, choosing which to show, and the grammar head's training data. The shipped head has a slow test."""

import csv
import io
import pickle
from random import Random

import msgspec
import numpy as np
import pandas as pd
import pytest
from conftest import DATA, TRAIN, column, needs_data, read_rows, run, succeed, write_rows
from hypothesis import given
from hypothesis import strategies as st
from roberta import WIDTH, write_tiny_roberta

from benchmarks.proofreading import accuracy, examples, planting, training
from benchmarks.proofreading.corpora import Corrected
from nea_disco import Proofreader
from nea_disco.features.language_model.cache import language_model_of, network_of
from nea_disco.inference import load_mistake_finder
from nea_disco.model_file.grammar import GrammarHead
from nea_disco.proofreading.edits import KEEP, REWORD, Action, Edit, correction_of
from nea_disco.proofreading.finder import MistakeFinder
from nea_disco.proofreading.grammar import GrammarReader, edit_chances
from nea_disco.proofreading.mistake import Kind, Mistake
from nea_disco.proofreading.sentence import sentences_of, words_of
from nea_disco.proofreading.states import word_states
from nea_disco.proofreading.teaching import lessons, marks_to_show, patterns, patterns_to_practise
from nea_disco.text.document import Document, Markup


def found(text, finder=None):
    [mistakes] = (finder or MistakeFinder()).find([Document(text)])
    return [(mistake.text, mistake.kind, mistake.suggestion) for mistake in mistakes]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We go to the libary after school.", ("libary", "spelling", "library")),
        ("Becuase of the rain, we stayed.", ("Becuase", "spelling", "Because")),
        ("It took atleast an hour.", ("atleast", "spelling", "at least")),
        ("Then i went home.", ("i", "capital", "I")),
        ("We speak spanish at home.", ("spanish", "capital", "Spanish")),
        ("It rained. we stayed at home.", ("we", "capital", "We")),
        ("It rained. dont go out.", ("dont", "apostrophe", "Don't")),
        ("I think its a good plan.", ("its", "apostrophe", "it's")),
        ("They want there own room.", ("there", "confused-word", "their")),
        ("She ate a apple.", ("a", "article", "an")),
        ("We saw the the game.", ("the", "extra-word", "")),
        ("He teached us to swim.", ("teached", "verb-form", "taught")),
        ("You should goes home.", ("goes", "verb-form", "go")),
        ("My aunt says she have a car.", ("have", "agreement", "has")),
        ("I need more informations.", ("informations", "plural", "information")),
        ("It depends of the weather.", ("of", "preposition", "on")),
    ],
)
def test_a_mistake_is_found_with_its_kind_and_its_correction(text, expected):
    assert found(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "My favorite colour is grey, and my mom realised that at the theatre.",
        "Oluwaseun and Thandiwe met Mr. Kowalczyk in Ouagadougou.",
        "Posner says that Gartner is right.",
        'The sign said "we dont serve brekfast" in red.',
        "The sign said \u2018no brekfast today\u2019 in red.",
        "Write to jdoe@exmple.org or see https://exmple.org/abuot for more.",
        "An hour at a university is a one-off for an MP with an honest face.",
        "Does he have a pen? I ask that she have one, and let it go.",
        "We need pens, ink, etc. and some paper, i.e. the usual things.",
        "What she had had was what it is for.",
        "The seagrass shelters fish, and the seagrass feeds turtles.",
        "We do n't know , and they ca n't say .",
        "Each Each word word of of the the line line is is printed printed twice twice.",
        "",
    ],
)
def test_what_is_right_or_is_not_the_writers_gets_no_mark(text):
    assert found(text) == []


def test_a_quotation_that_is_never_closed_hides_nothing():
    assert found('He said "go to the libary.\n\nThen he said "stop".') == [("libary", "spelling", "library")]


def test_a_suggestion_fits_its_neighbours():
    assert found("I ate a peice of cake.")[0][2] == "piece"
    assert found("We pay a high peice for it.")[0][2] == "price"


def test_no_rude_word_is_suggested():
    assert not {"shit", "bitch"} & {suggestion for *_, suggestion in found("The shitt and the bitchh were there.")}


def test_offsets_are_into_the_raw_text_and_what_is_set_aside_is_not_read():
    raw = "Nmae: sam\r\n\r\n  Cafe\u0301s\u00a0are  fun\u2026 I be\u00adleive it.\r\n"
    [[mistake]] = MistakeFinder().find([Document(raw, [Markup(0, 9, part="heading")])])
    start = raw.index("be\u00ad")
    assert mistake == Mistake(start, start + 8, "be\u00adleive", Kind.SPELLING, "believe")


PIECES = [
    "i",
    "dont",
    "teh",
    "a",
    "apple",
    "the",
    "he",
    "have",
    "to",
    "its",
    "<s>",
    "</s>",
    "n't",
    "'s",
    "\u0130",
    "\xdf",
]
PIECES += [*" \n\r.,'\"\u2019\u200b\u0301\u2026\U0001f600", " ", " ", " ", " "]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=40).map("".join)


def assert_well_placed(text, mistakes):
    edges = [edge for mistake in mistakes for edge in (mistake.start, mistake.end)]
    assert edges == sorted(edges)
    assert all(mistake.text == text[mistake.start : mistake.end] != "" for mistake in mistakes)


@given(TEXTS)
def test_marks_are_in_order_and_apart_and_the_same_in_any_batch(text):
    alone, _, again = MistakeFinder().find([Document(text), Document("Teh Dont and Apple."), Document(text)])
    assert_well_placed(text, alone)
    assert alone == again
    assert msgspec.json.decode(msgspec.json.encode(alone), type=list[Mistake]) == alone


def test_the_command_and_python_give_the_same_table(tmp_path):
    rows = [{"id": "a", "text": "Then i lost my pensil."}, {"id": "b", "text": "All is well."}]
    path = write_rows(tmp_path / "essays.csv", rows)
    succeed("proofread", path, "--out", tmp_path / "out.csv")
    expected = [["a", 5, 6, "i", "capital", "I"], ["a", 15, 21, "pensil", "spelling", "pencil"]]
    written = pd.read_csv(tmp_path / "out.csv")
    assert list(written) == ["essay_id", "start", "end", "text", "kind", "suggestion"]
    assert written.to_numpy().tolist() == expected
    assert list(csv.DictReader(io.StringIO(succeed("proofread", path).out))) == read_rows(tmp_path / "out.csv")
    proofreader = pickle.loads(pickle.dumps(Proofreader.load()))
    assert proofreader.proofread(path).to_numpy().tolist() == expected
    assert proofreader.proofread(["", rows[0]["text"]])["essay_id"].tolist() == [1, 1]
    assert list(proofreader.proofread(["All is well."])) == list(written)


def test_a_model_with_no_language_model_is_warned_of_and_a_missing_one_refused():
    assert "only word lists and rules" in succeed("proofread", TRAIN, "--model", "language").err
    result = run("proofread", TRAIN, "--model", "nowhere.h5")
    assert (result.status, result.out) == (1, "")
    assert "nowhere.h5" in result.err


def mistakes_of(*entries):
    return [Mistake(10 * at, 10 * at + 1, text, Kind(kind), fix) for at, (kind, text, fix) in enumerate(entries)]


def test_every_kind_has_a_lesson_of_one_sentence():
    assert set(lessons()) == set(Kind)
    assert all(lesson.title and lesson.explanation.count(".") == 1 for lesson in lessons().values())


def test_the_patterns_to_practise_are_repeated_and_come_with_their_commonest_example():
    spelling = [("spelling", f"wrod{number}", "word") for number in range(5)]
    agreement = [("agreement", "go", ""), ("agreement", "is", "are"), *[("agreement", "have", "has")] * 2]
    mistakes = mistakes_of(*spelling, *agreement, ("article", "a", "an"))
    chosen = [(one.kind, one.count, one.example.text) for one in patterns_to_practise(mistakes)]
    assert chosen == [("agreement", 4, "have"), ("spelling", 5, "wrod0")]
    assert patterns_to_practise(mistakes[-1:]) == []


KINDS = st.sampled_from(list(Kind))


@given(st.lists(st.tuples(KINDS, st.sampled_from("abc"), st.sampled_from(["", "x"])), max_size=60))
def test_few_marks_are_shown_and_they_include_each_pattern_to_practise(entries):
    mistakes = mistakes_of(*entries)
    shown = marks_to_show(mistakes)
    assert len(shown) == min(len(mistakes), 12)
    assert shown == [mistake for mistake in mistakes if mistake in shown]
    assert all(pattern.example in shown for pattern in patterns_to_practise(mistakes))
    assert sum(pattern.count for pattern in patterns(mistakes)) == len(mistakes)


def mended(labelled):
    words = [word for word, _ in labelled]
    result = list(words)
    for place, (_, edit) in reversed(list(enumerate(labelled))):
        if correction := correction_of(words, place, edit):
            result[correction.first : correction.stop] = words_of(correction.suggestion)
    return result


def test_the_edits_of_planted_mistakes_give_back_the_sentence():
    rng = Random(0)
    sentences = [sentence for text in column(TRAIN, "text") for sentence in sentences_of(Document(text))]
    actions = set()
    for sentence in sentences:
        words = [word.text for word in sentence]
        labelled = planting.planted(words, rng)
        # The choice of "a" or "an" is left to a rule.
        unmended = ({word.lower(), edit.argument} == {"a", "an"} or edit == REWORD for word, edit in labelled)
        if not any(unmended):
            assert " ".join(mended(labelled)).lower() == " ".join(words).lower()
            actions |= {edit.action for _, edit in labelled}
    assert actions == set(Action) - {Action.REWORD, Action.SPLIT}


@pytest.mark.parametrize("seed", range(4))
def test_a_planted_run_on_is_split_again(seed):
    first, second = ([(word, KEEP) for word in words_of(text)] for text in ("It rained.", "We left."))
    joined = planting.run_on(first, second, Random(seed))
    assert "We" not in dict(joined)
    assert mended(joined) == words_of("It rained. We left.")


def test_peoples_corrections_become_edits():
    labelled = examples.labelled(words_of("so he go in cinema very often"), words_of("So, he goes in the cinema often"))
    expected = {"go": ("inflect", "third-person"), "cinema": ("insert", "the"), "very": ("delete", "")}
    assert {word: edit for word, edit in labelled if edit != KEEP} == expected


@pytest.mark.parametrize(
    ("text", "place", "edit", "expected"),
    [
        ("Dog barks", 0, ("insert", "the"), ("article", "The dog")),
        ("He walk home", 1, ("inflect", "third-person"), ("agreement", "walks")),
        ("He can walked", 2, ("inflect", "base"), ("verb-form", "walk")),
        ("Two child ran", 1, ("inflect", "plural"), ("plural", "children")),
        ("Is they here", 0, ("replace", "are"), ("agreement", "Are")),
        ("Good in maths", 1, ("replace", "at"), ("preposition", "at")),
        ("It rained we left", 2, ("split", ""), ("run-on", "rained. We")),
    ],
)
def test_an_edit_gives_the_kind_and_the_suggestion(text, place, edit, expected):
    assert correction_of(text.split(), place, Edit(*edit))[2:] == expected


def test_the_runtime_runs_the_head_that_keras_trained(tmp_path):
    """A word's label is told by the state of the word before it, so the order of the neighbours matters."""
    states = np.random.default_rng(0).choice([2.0, 6.0], size=(2000, 4))
    stream = training.Stream(states, np.roll(states[:, 0] > 4, 1).astype(int))
    training.fitted(stream, stream, [training.Stage(40, 1e-2, 1)]).write(tmp_path / "head.h5", licence="")
    chances = edit_chances(GrammarHead.read(tmp_path / "head.h5"), states[:100])
    assert chances.argmax(axis=1)[1:].tolist() == stream.labels[1:100].tolist()


@pytest.fixture
def tiny_network(tmp_path):
    return network_of(language_model_of(write_tiny_roberta(tmp_path / "roberta")))


def test_a_words_state_is_that_of_its_first_and_last_tokens(tiny_network):
    first, second = (tiny_network.tokenizer.encode(text, add_special_tokens=False).ids for text in ("Zqx", " thezqx"))
    tokens = tiny_network.states(np.array(first + second))
    expected = [(tokens[0] + tokens[len(first) - 1]) / 2, (tokens[len(first)] + tokens[-1]) / 2]
    np.testing.assert_allclose(word_states(tiny_network, ["Zqx", "thezqx"]), expected, atol=1e-6)


def test_a_head_that_doubts_every_word_spares_names_and_quotations_in_a_sentence_of_any_length(tiny_network):
    layers = [
        (np.zeros((WIDTH, 1)), np.zeros(1)),
        (np.zeros((3, 1, 1)), np.zeros(1)),
        (np.zeros((1, 2)), np.array([0, 9])),
    ]
    finder = MistakeFinder(GrammarReader(tiny_network, GrammarHead(layers, [("keep", ""), ("inflect", "plural")])))
    text = 'We saw Hill, Park and "cat, cow, cup" by the dog ' + "and dog " * 100
    [mistakes] = finder.find([Document(text)])
    assert_well_placed(text, mistakes)
    assert {mistake.suggestion for mistake in mistakes} - {"saws"} == {"dogs"}


def test_a_suggestion_is_judged_by_peoples_corrections():
    sentence = Corrected(words_of("he go to school"), [words_of("he goes to school"), words_of("he went to a school")])
    judge = lambda start, end, fix: accuracy.judged(sentence, Mistake(start, end, "", Kind.AGREEMENT, fix))  # noqa: E731
    assert judge(3, 5, "went") == judge(9, 15, "a school") == (True, True)
    assert judge(3, 5, "going") == judge(9, 15, "the school") == (True, False)
    assert judge(0, 2, "she") == (False, False)


@needs_data
def test_the_lists_and_rules_are_precise_on_learners_sentences():
    measures = accuracy.detection(accuracy.realec_words(MistakeFinder(), DATA))
    assert measures["precision"] >= 0.85
    assert measures["F0.5"] >= 0.46


@pytest.mark.slow
def test_the_shipped_head_finds_grammar_and_leaves_its_corrections_alone():
    finder = load_mistake_finder("language-large")
    text = "My brother play football every day. She is good in maths. We saw big dog in the park. I enjoy to swim."
    assert found(text, finder)[:3] == [
        ("play", "agreement", "plays"),
        ("in", "preposition", "at"),
        ("big", "article", "a big"),
    ]
    assert found("My brother plays football every day. She is good at maths. We saw a big dog there.", finder) == []
