"""The attacks, and the measures of overlap that catch some of them."""

from collections import Counter

import numpy as np
import pytest
from conftest import DATA, TRAIN, corpus_of, needs_data
from hypothesis import given
from hypothesis import strategies as st

from nea_disco.features.overlap import overlap, relatedness, repeats
from nea_disco.io.essays import read_essays
from nea_disco.scoring.attacks import table
from nea_disco.scoring.attacks.table import Group, Originals, attacks_in
from nea_disco.scoring.attacks.text import WORDS
from nea_disco.text.cleaning import clean
from nea_disco.text.document import Document
from nea_disco.text.tokenizer import RESERVED, Tokenizer

SAMPLE = read_essays(TRAIN).texts
ESSAYS = [Document(text).sentence_texts() for text in SAMPLE]
NO_WORDS = Tokenizer(RESERVED, False, True)
CHANGES = [*attacks_in(Group.IN_TRAINING), *attacks_in(Group.HELD_OUT)]
REFORMATS = attacks_in(Group.FORMATTING)


def attacked(name, essays, seed):
    return table.attacked(name, Originals(essays), seed)


def counted(text):
    return Counter(text.replace(".", " ").replace("?", " ").replace("!", " ").replace(",", " ").lower().split())


@pytest.mark.parametrize("name", CHANGES)
def test_an_attack_moves_words_or_adds_some_and_loses_none(name):
    found = attacked(name, ESSAYS, 0)
    assert len(found) >= 24
    assert found == attacked(name, ESSAYS, 0)
    only_moves = any(word in name for word in ("shuffled", "reversed", "moved"))
    for essay, text in found.items():
        assert text != SAMPLE[essay]
        assert counted(text) == counted(SAMPLE[essay]) if only_moves else counted(text) > counted(SAMPLE[essay])


def test_attacks_by_hand():
    essays = [[["A b.", "C d."], ["E f."]], [["Other."]]]
    assert attacked("paragraphs shuffled", essays, 0) == {0: "E f.\n\nA b. C d."}
    assert attacked("sentences reversed", essays, 0) == {0: "E f. C d.\n\nA b."}
    assert attacked("words shuffled", essays, 0) == {0: "b A. d C.\n\nf E."}
    assert attacked("foreign essay appended", essays, 0)[0] == "A b. C d.\n\nE f.\n\nOther."
    assert attacked("pasted twice", essays, 0)[1] == "Other.\n\nOther."


def test_the_held_out_attacks_share_no_words_with_those_in_training():
    words = WORDS
    assert not {*words["connectives"], *words["rare_words"]} & {*words["other_connectives"], *words["other_rare_words"]}


@pytest.mark.parametrize("name", REFORMATS)
def test_cleaning_undoes_a_change_of_formatting(name):
    texts = [*SAMPLE, 'She said "no".\n\nIt isn\'t fair.']
    found = attacked(name, [Document(text).sentence_texts() for text in texts], 0)
    assert found
    assert {essay: clean(text) for essay, text in found.items()} == {essay: texts[essay] for essay in found}


@given(st.lists(st.text("ab .!?\n'É1", min_size=1, max_size=30).map(clean).filter(bool), min_size=1, max_size=3))
def test_odd_texts_can_be_attacked_and_measured(texts):
    for name in (*CHANGES, *REFORMATS):
        assert all(map(clean, attacked(name, [Document(text).sentence_texts() for text in texts], 0).values()))
    together = overlap(corpus_of(texts), NO_WORDS)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, np.vstack([overlap(corpus_of([text]), NO_WORDS) for text in texts]), atol=1e-6)


@given(st.lists(st.lists(st.sampled_from(["a", "a", "A", "a,", "b"]), min_size=1, max_size=40), min_size=1, max_size=4))
def test_the_share_of_repeats_is_that_of_a_plain_search(essays):
    def share(words):
        runs = [words[at : at + 8] for at in range(len(words) - 7)]
        return len({at + step for at, run in enumerate(runs) if run in runs[:at] for step in range(8)}) / len(words)

    found = repeats(corpus_of([" ".join(words) for words in essays])).shares
    assert found == pytest.approx([share([word[0].lower() for word in words]) for words in essays])


def test_what_is_flagged_as_repeated():
    def run(start, count):
        return " ".join(f"w{number}" for number in range(start, start + count))

    cases = {
        f"{run(0, 300)} x {run(0, 59)}": False,
        f"{run(0, 300)} x {run(0, 60)}": True,
        f"{run(0, 30)} x {run(0, 30)}": True,
        f"My title\n\nW {run(0, 300)}\n\nMY TITLE!": True,
        f"{run(0, 30)}\n\n***\n\n{run(30, 30)}\n\n***": False,
        run(0, 300): False,
    }
    assert dict(zip(cases, repeats(corpus_of(cases)).flagged.tolist(), strict=True)) == cases


def test_relatedness_by_hand():
    # The first two paragraphs each share both their words with a rest of four words; "Planets" is "plane" too.
    ((least, share, astray),) = relatedness(corpus_of(["plane sky.\n\nPlanets sky\n\nFish soup"]), NO_WORDS)
    usual = 2 / 3 * (2 / (2 * 4) ** 0.5)
    assert least == pytest.approx(usual * 5 / 7)
    assert share == pytest.approx((least + 0.01) / (usual + 0.01))
    assert astray == pytest.approx((1 - 0.01 / (0.7 * usual + 0.01)) / 3)


@needs_data
def test_few_real_essays_are_flagged_and_nearly_all_that_repeat():
    texts = read_essays(DATA / "ellipse/train.csv.gz").texts
    assert repeats(corpus_of(texts)).flagged.mean() < 0.02
    essays = [essay for text in texts[:500] if len(essay := Document(text).sentence_texts()) > 2]
    for name in ("pasted twice", "paragraph repeated"):
        assert repeats(corpus_of(map(clean, attacked(name, essays, 0).values()))).flagged.mean() > 0.95
