"""Spans: their measures, their decoding, their offsets and their table."""

import numpy as np
import pandas as pd
import pytest
from conftest import TEST, column
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss

from nea_disco import InputError
from nea_disco.evaluation.probes.arguments import draft_figures
from nea_disco.evaluation.spans import effectiveness_figures, span_figures
from nea_disco.features.corpus import analyse
from nea_disco.features.tagger import decoding
from nea_disco.features.tagger.segments import (
    paragraph_starts,
    segment_inputs,
    segment_labels,
    token_offsets,
    token_spans,
)
from nea_disco.io.labels.spans import read_labels, read_spans
from nea_disco.io.problems import STRICT, Problems
from nea_disco.scoring.attacks.evidence import Argument
from nea_disco.scoring.attacks.table import Originals, attacked
from nea_disco.scoring.predictor import Prediction
from nea_disco.text.cleaning import clean
from nea_disco.text.document import Document
from nea_disco.text.elements import Element, paragraph_functions
from nea_disco.text.tokenizer import PARAGRAPH, RESERVED, Tokenizer

TOKENIZER = Tokenizer(RESERVED, False, True)
DIGITS = "0 1 2 3 4 5 6 7 8 9"
TEXT = "Ban phones. They ring in class.\n\nSo ban them."
HEADER = "essay_id,discourse_type,start,end\n"


def over(name, first, last):
    """The words of DIGITS from `first` to `last`."""
    return Element(name, 2 * first, 2 * last + 1)


def found_in(text, *pieces):
    return [Element(name, text.index(piece), text.index(piece) + len(piece)) for name, piece in pieces]


@pytest.mark.parametrize(
    ("predicted", "f1"),
    [
        ([over("Claim", 0, 3)], 1),
        ([over("Claim", 2, 5)], 1),
        ([over("Claim", 3, 4)], 0),
        ([over("Claim", 0, 7)], 1),
        ([over("Claim", 0, 8)], 0),
        ([over("Lead", 0, 3)], 0),
        ([over("Claim", 0, 1), over("Claim", 2, 3)], 2 / 3),
        ([], 0),
    ],
)
def test_a_match_needs_half_of_each_side_and_counts_once(predicted, f1):
    assert span_figures([DIGITS], [[over("Claim", 0, 3)]], [predicted])["f1"] == pytest.approx(f1)


def test_span_f1_is_the_mean_over_types_of_the_labelled_essays_together():
    true = [[over("Lead", 0, 1), over("Claim", 2, 4), over("Claim", 5, 9)], [over("Claim", 0, 9)], []]
    predicted = [[over("Lead", 0, 1), over("Claim", 2, 4)], [over("Lead", 0, 9)], [over("Lead", 0, 9)]]
    found = span_figures([DIGITS] * 3, true, predicted, ["a", "b", "b"])
    assert [(row["type"], row["spans"]) for row in found["types"]] == [("Lead", 1), ("Claim", 3), ("(mean)", 4)]
    assert [row["f1"] for row in found["types"]] == pytest.approx([2 / 3, 2 / 4, 7 / 12])
    assert [row["f1"] for row in found["prompts"]] == pytest.approx([(1 + 2 / 3) / 2, 0])


def test_log_loss_is_scikit_learns():
    rng = np.random.default_rng(0)
    ratings, chances = rng.integers(3, size=40), rng.dirichlet(np.ones(3), 40)
    sides = [
        [[Element("Claim", 0, 1, tuple(row)) for row in part] for part in np.split(rows, [3, 3, 9, 10, 20, 31])]
        for rows in (np.eye(3)[ratings], chances)
    ]
    found = effectiveness_figures(*sides)
    assert found["log_loss"] == pytest.approx(log_loss(ratings, chances))
    assert found["prior"] == pytest.approx(log_loss(ratings, np.tile(np.bincount(ratings) / 40, (40, 1))))


@given(st.lists(st.tuples(st.integers(0, 3), st.lists(st.integers(1, 30), min_size=1, max_size=5)), min_size=1))
def test_sure_probabilities_decode_to_their_own_spans(runs):
    lengths = np.concatenate([sizes for _, sizes in runs])
    types = np.eye(4)[[kind for kind, sizes in runs for _ in sizes]][:, 1:]
    boundaries = np.array([float(at == 0) for _, sizes in runs for at in range(len(sizes))])
    ends = np.cumsum([len(sizes) for _, sizes in runs]).tolist()
    wanted = [(end - len(sizes), end, kind - 1) for (kind, sizes), end in zip(runs, ends, strict=True) if kind]
    assert decoding.chosen(decoding.candidates(types, boundaries, lengths), np.full(3, 0.3)) == wanted


def test_a_span_is_given_if_its_chance_of_a_match_passes_its_threshold():
    # Whole, it is exact at 0.4 x 0.8. Its first three quarters, exact at 0.6 x 0.8, match it too.
    found = decoding.candidates(np.full((2, 1), 0.8), np.array([1, 0.6]), np.array([6, 2]))
    assert dict(zip(zip(found.first, found.last, strict=True), found.matching[:, 0], strict=True)) == pytest.approx(
        {(0, 1): 0.8, (0, 2): 0.8, (1, 2): 0.48}
    )
    assert [len(decoding.chosen(found, np.array([threshold]))) for threshold in (0.3, 0.7, 0.9)] == [2, 1, 0]


def test_segments_end_at_sentences_commas_and_conjunctions():
    corpus = analyse([Document("First, we must go home, and rest because it is late.\n\nGo.")])
    inputs = segment_inputs(corpus, TOKENIZER)
    # The paragraph's mark goes with the segment before it.
    assert inputs["segments"][0].tolist() == [7, 7 + 1, 2]


@given(
    st.lists(
        st.sampled_from([*"ab, .\n\r\t\xa0\u2026\u201c\u200b\U0001f600", "e\u0301", "\ufb01", " but "]), min_size=1
    )
)
def test_each_tokens_offsets_give_it_back_from_the_raw_text(characters):
    documents = [Document("An essay before."), Document("A" + "".join(characters))]
    corpus = analyse(documents)
    inputs = segment_inputs(corpus, TOKENIZER)
    assert [row.sum() for row in inputs["segments"].padded(np.arange(2))] == inputs["tokens"].lengths.tolist()
    offsets = token_offsets(corpus, inputs["tokens"], documents)
    spans = offsets[1][inputs["tokens"][1] != PARAGRAPH].tolist()
    for number, (start, end) in zip(corpus.word_numbers()[1], spans, strict=True):
        assert corpus.words[number] in clean(documents[1].raw[start:end])
    starts = paragraph_starts(corpus, inputs["tokens"], offsets)[1].tolist()
    assert starts == [paragraph.start for paragraph in documents[1].paragraphs]


def test_a_span_that_is_a_character_off_labels_the_same_segments():
    corpus = analyse(documents := [Document(TEXT)])
    inputs = segment_inputs(corpus, TOKENIZER)
    offsets = token_offsets(corpus, inputs["tokens"], documents)[0]
    for elements in ([Element("A", 0, 11), Element("B", 33, 45)], [Element("A", 1, 13), Element("B", 31, 44)]):
        labels = segment_labels(token_spans(elements, offsets, ["A", "B"]), inputs["segments"][0])
        assert labels.tolist() == [[1, 1], [0, 1], [2, 1]]


def test_paragraph_functions_follow_the_spans():
    paragraphs = ["Title", "Hook. Ban them.", "They ring. Ours did.", "Some say no. Wrong.", "So ban them.", "Sam"]
    text = "\n\n".join(paragraphs)
    pieces = [("Lead", "Hook."), ("Position", "Ban them."), ("Claim", "They ring."), ("Evidence", "Ours did.")]
    pieces += [("Counterclaim", "Some say no."), ("Rebuttal", "Wrong."), ("Concluding Statement", "So ban them.")]
    assert paragraph_functions(found_in(text, *pieces), list(map(text.index, paragraphs))) == "IIBRCC"
    # A closing paragraph that gives the position is still the conclusion.
    assert paragraph_functions(found_in(TEXT, ("Claim", "Ban phones."), ("Position", "So ban them.")), [0, 33]) == "BC"


def test_evidence_is_removed_or_swapped_for_another_prompts():
    essays = {"A. Ours.\n\nB.": "phones", "C. Mine.\n\nD.": "phones", "E. Cars.\n\nF.": "cars"}
    arguments = [Argument(text, [Element("Evidence", 2, 10)], prompt) for text, prompt in essays.items()]
    arguments.append(Argument("None.", []))
    assert attacked("evidence removed", Originals(arguments=arguments), 0) == {
        0: "A. \n\nB.",
        1: "C. \n\nD.",
        2: "E. \n\nF.",
    }
    swapped = attacked("evidence swapped", Originals(arguments=arguments), 0)
    assert (swapped[0], swapped[1]) == ("A. Cars.\n\nB.", "C. Cars.\n\nD.")
    assert swapped[2] in ("E. Ours.\n\nF.", "E. Mine.\n\nF.")


def test_drafts_count_only_revisions_of_one_writer_that_changed_peoples_score():
    machine, lengths = [1, 2, 0, 5, 4, 4], [10, 20, 30, 10, 20, 15]
    drafts = [Prediction(Document(""), {"own": own}, [], {"words": n}) for own, n in zip(machine, lengths, strict=True)]
    rows = list(draft_figures(drafts, list("aaabbb"), np.array([1, 2, 2, 3, 2, 1])))
    assert [row["revisions"] for row in rows] == [3, 3]
    assert [row["same_way"] for row in rows] == pytest.approx([2.5 / 3, 2 / 3])


def read(table, tmp_path, problems=STRICT, text=TEXT):
    (path := tmp_path / "spans.csv").write_text(table, encoding="utf-8")
    return [row.element for row in read_spans(path, ["a", "twice", "twice"], [text] * 3, problems)]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("a,Claim,33,46", 'row 3: the span from 33 to 46 is outside essay "a", of 45 characters'),
        ("a,Claim,-1,4", "row 3: the span from -1 to 4 is outside"),
        ("b,Claim,12,31", 'row 3: no essay has the id "b"'),
        ("twice,Claim,12,31", "row 3: more than one essay has the id"),
        ("a,Claim,4,31", "row 3: the span overlaps that of row 2"),
        ("a,Claim,31,12", "row 3: the span from 31 to 12 holds no text"),
        ("a,Claim,31,33", "row 3: the span from 31 to 33 holds no text"),
        ("a,Claim,12.5,31", 'row 3: the start "12.5" is not a whole number'),
        ("a,,12,31", "row 3: the span has no type"),
    ],
)
def test_a_bad_span_is_named_by_its_row_or_listed(row, said, tmp_path):
    with pytest.raises(InputError, match=said):
        read(table := f"{HEADER}a,Position,0,11\n{row}\n", tmp_path)
    assert read(table, tmp_path, problems := Problems(skip=True)) == [Element("Position", 0, 11)]
    assert len(problems.left_out) == 1


def test_a_table_as_people_save_it_gives_the_same_spans(tmp_path):
    wanted = [Element("Position", 0, 11), Element("Concluding Statement", 33, 45)]
    saved = "\ufeffEssay ID;Discourse Type;Start;End\r\na.txt;concluding statement;33.0;45.0\r\n a ;POSITION ;0;11\r\n"
    assert read(saved, tmp_path) == wanted
    kaggle = "id,discourse_id,discourse_start,discourse_end,discourse_text,discourse_type,discourse_type_num\n"
    kaggle += "a,1.6e12,0.0,11.0,Ban phones.,Position,Position 1\n"
    kaggle += "a,1.6e12,12,31,They ring in class.,Unannotated,\n"
    kaggle += "a,1.6e12,30.0,43.0,So ban them. ,Concluding Statement,Concluding Statement 1\n"
    assert read(kaggle, tmp_path) == wanted
    assert read(kaggle, tmp_path, text=TEXT.replace("\n", "\r\n"))[1] == Element("Concluding Statement", 35, 47)


def test_ratings_may_be_in_a_table_of_their_own():
    spans = pd.DataFrame({"essay_id": "a", "discourse_type": "Claim", "start": [0, 12], "end": [11, 31]})
    rated = spans.assign(end=[10, 31], effectiveness=["effective", None])
    elements, with_ratings = read_labels(spans, rated, ["a"], [TEXT], STRICT)
    assert (elements, with_ratings) == (
        [[("Claim", 0, 11, ()), ("Claim", 12, 31, ())]],
        [[("Claim", 0, 10, (0, 0, 1))]],
    )
    with pytest.raises(InputError, match="is none of: Ineffective, Adequate, Effective"):
        read_labels(spans, rated.assign(effectiveness="good"), ["a"], column(TEST, "text")[:1], STRICT)


def test_a_span_with_no_rating_may_have_probabilities_or_counts_of_raters():
    spans = pd.DataFrame({"essay_id": "a", "discourse_type": "Claim", "start": [0, 12, 33], "end": [11, 31, 45]})
    spans = spans.assign(effectiveness=["Adequate", "", ""], ineffective=[1, 0.2, ""], adequate=[0, 0.8, 1])
    [rated] = read_labels(spans.assign(effective=[0, 0, 3]), None, ["a"], [TEXT], STRICT)[1]
    assert [element.probabilities for element in rated] == [(0, 1, 0), (0.2, 0.8, 0), (0, 0.25, 0.75)]
    for bad in ("many", -1):
        with pytest.raises(InputError, match="must be probabilities or counts"):
            read_labels(spans.assign(effective=bad), None, ["a"], [TEXT], STRICT)
