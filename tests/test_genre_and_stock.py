"""The flags `not-argument` and `formulaic`, and shared sentences. All the texts here are model-written."""

from itertools import combinations

import numpy as np
import pytest
from conftest import DATA, TRAIN, column, corpus_of, needs_data
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.flags.texts import held_out_templates
from benchmarks.flags.training import sentence_features
from nea_disco import Scorer, read_essays
from nea_disco.inference import load_scorer
from nea_disco.pretrained import ARGUMENT
from nea_disco.scoring.attacks.table import Originals, attacked
from nea_disco.scoring.attacks.text import text_of, unrelated_essays
from nea_disco.scoring.flags import genre, stock
from nea_disco.scoring.flags.shared import shared_sentences
from nea_disco.scoring.flags.weights import STOCK, shipped_unit
from nea_disco.scoring.head import Scored
from nea_disco.scoring.predictor import Context, score_rows
from nea_disco.text.document import Document, Markup

STORY = (
    "The tractor stalled at the top of the hill, and my aunt climbed down to look. I held the torch while she pulled "
    'straw out of the filter. "Try it now," she said. I turned the key and nothing happened. We walked home in the '
    "dark, and the next morning she found that the tank was empty."
)
REPORT = (
    "We measured how fast ice melts in salt water. Four beakers were filled with 200 mL of water, and 0, 5, 10 and "
    "20 g of salt were added. One cube was placed in each, and the time was recorded. The mean of three trials rose "
    "from 310 to 540 seconds. The main source of error was the size of the cubes."
)
ESSAY = (
    "Our town should keep the ferry running in winter. The bridge is nine miles upstream, so nurses who live on the "
    "east bank would drive forty minutes to a hospital that they can see from their kitchens.\n\n"
    "The council says that the boat loses money in January. However, the bus that would replace it costs more, "
    "because it needs two drivers and a snow plow."
)
OPENING = (
    "Down the ages, people have argued over countless questions, and ferries are among them. Although opinions differ "
    "widely, I am convinced that this issue is of great importance. There are several compelling reasons for my view."
)
ENDING = (
    "In conclusion, the evidence clearly shows that this matter affects us all. We must consider every perspective "
    "before it is too late. Only by acting together can we ensure a brighter future for society."
)
TEMPLATE = f"{OPENING}\n\n{ENDING}"
PADDED = f"{OPENING}\n\n{ESSAY}\n\n{ENDING}"
ODD_TEXTS = st.lists(st.sampled_from([OPENING, STORY, "Yes.", "é", " ", "\n\n", "\r\n", "?", "\u200b"])).map("".join)


@pytest.fixture(scope="module")
def argument():
    return load_scorer(ARGUMENT)


def test_only_a_scorer_of_argument_flags_a_story_or_a_report(trained):
    texts = [STORY, REPORT, ESSAY]
    assert Scorer.load("argument").score(texts)["flags"].tolist() == ["not-argument", "not-argument", ""]
    for scorer in (Scorer.load(), Scorer.load(trained.model)):
        assert not scorer.score(texts, "Write an essay.")["flags"].str.contains("not-argument").any()


def test_the_genre_is_known_without_a_scorer_unless_the_text_is_too_short():
    texts = [STORY, REPORT, ESSAY, "I went home and slept.", ""]
    assert list(map(bool, genre.flags_of(corpus_of(texts)))) == [True, True, False, False, False]


def test_the_rates_of_groups_by_hand():
    (rates,) = genre.group_rates(corpus_of(["We were 12, and WALKED and jumped"]))
    assert sorted(18 * rates[rates > 0] ** 2) == pytest.approx([1, 1, 1, 2])


def test_any_scorer_flags_a_template_and_quotes_it():
    for name in ("language", "argument"):
        found = Scorer.load(name).score([TEMPLATE, ESSAY], details=True)
        assert ["formulaic" in names for names in found["flags"]] == [True, False]
        assert '"Although opinions differ widely' in found["reasons"][0]


def test_most_held_out_templates_are_formulaic_and_no_sample_essay_is():
    assert np.mean([found.is_formulaic for found in stock.stock_of(corpus_of(held_out_templates()))]) >= 0.7
    assert not any(found.is_formulaic for found in stock.stock_of(corpus_of(column(TRAIN, "text"))))


def test_stock_sentences_have_their_places_in_the_raw_text():
    raw = f"Name: A\r\n\r\n  {ESSAY}\r\n\r\n{ENDING.replace(' ', '  ')}\r\n"
    document = Document(raw, [Markup(0, len("Name: A"), part="heading")])
    found = [raw[start:end] for start, end in stock.stock_sentences(document)]
    assert (len(found), "  ".join(found)) == (3, ENDING.replace(" ", "  "))
    assert stock.stock_sentences(Document(" ")) == []


@settings(max_examples=50)
@given(st.lists(ODD_TEXTS, min_size=1, max_size=3))
def test_what_is_found_in_an_essay_owes_nothing_to_its_batch(texts):
    together = corpus_of(texts)
    for text, found, flags in zip(texts, stock.stock_of(together), genre.flags_of(together), strict=True):
        document = Document(text)
        assert len(stock.stock_sentences(document)) == found.is_stock.sum()
        assert found.is_stock.tolist() == stock.stock_of(corpus_of([text]))[0].is_stock.tolist()
        assert genre.flags_of(corpus_of([text])) == [flags]
        assert bool(stock.without_padding(found, document).text) == bool(document.text)


def test_scoring_reads_a_sentence_as_training_does():
    unit = shipped_unit(STOCK)
    expected = sentence_features([PADDED, STORY]) @ unit.kernel + unit.bias
    np.testing.assert_allclose(stock.log_odds(corpus_of([PADDED, STORY]), unit), expected, atol=1e-6)


@pytest.mark.parametrize("score_type", ["raw", "scaled"])
def test_a_padded_essay_gets_the_lower_of_its_scores_with_and_without_the_padding(argument, score_type):
    documents = [Document(ESSAY), Document(PADDED)]
    by_weights = argument.run_model(documents, [Context()] * 2, score_type)[1].scores
    assert (by_weights[1] > by_weights[0]).any()
    given = score_rows(argument.predict(documents, score_type=score_type))
    np.testing.assert_allclose(given, [by_weights[0], by_weights.min(axis=0)], atol=1e-4)


def test_only_three_sure_stock_sentences_in_a_row_are_padding():
    log_odds = np.array([2, 2, -9, 0, 0, -2, -2, -2, -9, 1])
    found = stock.Stock(is_stock=log_odds > -9, log_odds=log_odds, lengths=np.full(10, 8))
    assert np.flatnonzero(found.is_padding).tolist() == [3, 4, 5]


def test_each_trait_is_capped_apart_and_takes_its_range_along():
    def scored(*rows):
        scores = np.array(rows, float)
        return Scored(scores, 2 * scores, np.dstack([scores - 1, scores + 1]), 0 * scores, np.zeros(len(rows), bool))

    found = scored([1, 2], [3, 4], [5, 6]).capped_by(scored([0, 9], [7, 1]), rows=[0, 2])
    np.testing.assert_equal(tuple(found), tuple(scored([0, 2], [3, 4], [5, 1])))


@pytest.mark.parametrize("name", ["stock opening and ending", "stock paragraph", "stock sentences"])
def test_stock_sentences_add_little_to_any_argument_score(argument, name):
    essays = unrelated_essays()
    versions = map(text_of, essays), attacked(name, Originals(essays), seed=0).values()
    real, padded = (score_rows(argument.predict(list(map(Document, texts)))) for texts in versions)
    assert (padded - real).mean(axis=0).max() <= 0.1


def test_classmates_share_a_sentence_unless_it_is_short_or_from_the_prompt():
    prompt = "Should the town keep the ferry running in winter? Give reasons."
    common = "I agree. The town should keep the ferry running in winter. We can't afford to ignore this issue."
    texts = [f"{common} {common}", ESSAY, common.upper(), f"{STORY}\n\n{common.replace(chr(39), '')}", ""]
    assert shared_sentences(texts, [prompt]) == [("We can't afford to ignore this issue.", [0, 2, 3])]
    assert len(shared_sentences(texts)) == 2
    assert shared_sentences(texts[:3], [prompt]) == []


@given(st.lists(st.lists(st.sampled_from([f"This is the sentence called {name}." for name in "abcd"])), max_size=6))
def test_shared_sentences_are_those_that_a_plain_search_finds(essays):
    found = shared_sentences(list(map(" ".join, essays)), fewest_essays=2)
    assert {one.text for one in found} == {text for pair in combinations(essays, 2) for text in {*pair[0]} & {*pair[1]}}
    assert all(one.essays == [at for at, essay in enumerate(essays) if one.text in essay] for one in found)
    counts = [len(one.essays) for one in found]
    assert counts == sorted(counts, reverse=True)


@needs_data
def test_real_stories_are_flagged_and_few_real_arguments_are():
    asap = read_essays(DATA / "asap/training_set_rel3.tsv.gz")
    stories = corpus_of(asap.text[asap.essay_set.astype(int) >= 7][::3])
    assert np.mean(list(map(bool, genre.flags_of(stories)))) >= 0.85
    arguments = corpus_of(read_essays(DATA / "persuade/essays.csv.gz").text[::20])
    assert np.mean(list(map(bool, genre.flags_of(arguments)))) <= 0.03
    learners = corpus_of(read_essays(DATA / "ellipse/test.csv.gz").text[::3])
    for corpus in (arguments, learners):
        assert np.mean([found.is_formulaic for found in stock.stock_of(corpus)]) <= 0.02


@needs_data
def test_the_shared_cases_have_their_flags():
    names = ["narrative", "lab_report", "literary_analysis", "template"]
    texts = [(DATA.parent / f"cases/{name}.txt").read_text() for name in names]
    assert Scorer.load("argument").score(texts)["flags"].tolist() == ["not-argument", "not-argument", "", "formulaic"]
