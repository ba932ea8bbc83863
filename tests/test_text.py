import re
from collections import Counter

import numpy as np
import pytest
from conftest import DATA, corpus_of, needs_data
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem import PorterStemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from nea_disco.data.vocabulary import commonest
from nea_disco.errors import NeaDiscoError
from nea_disco.io.essays import read_essays
from nea_disco.io.sources import text_lines
from nea_disco.model_file.tuned import read_encoder
from nea_disco.pretrained import ENCODER
from nea_disco.text.cleaning import clean
from nea_disco.text.indicators import built_in_indicators, parse_indicators
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.text.sentences import _CANDIDATE, _candidates, sentences
from nea_disco.text.stems import stem
from nea_disco.text.tokenizer import RESERVED, Tokenizer, words

BITS = ["I", "a", "U", "S", "cat", "Mr", "etc", "3", "don't", "\u00e9", "e\u0301", "@", "\u201c", "\u00a0", "\u200b"]
messy = st.lists(st.sampled_from([*BITS, *" .,!?\"'()\n\r\t:", " ", "\n\n"]), max_size=40).map("".join) | st.text()


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("One.\r\n\r\nTwo.\r\n \r\n", "One.\n\nTwo."),
        ("One.\nTwo.\rThree.", "One.\n\nTwo.\n\nThree."),
        ("It broke in A\n\nproblem here.\n\nnew one.", "It broke in A problem here.\n\nnew one."),
        ("Dear Sir,\nI write.", "Dear Sir,\n\nI write."),
        (
            "It is\nwrapped at\nthe edge.\nStill one.\n\nThe next\none.",
            "It is wrapped at the edge. Still one.\n\nThe next one.",
        ),
        ("\ufeff\u201cIt\u2019s\u00a0 cafe\u0301\u2026\u201d", '"It\'s caf\u00e9..."'),
        (" \n\u00a0\u200b", ""),
    ],
)
def test_clean(raw, cleaned):
    assert clean(raw) == cleaned


@given(messy)
def test_cleaning_twice_changes_nothing(text):
    assert clean(clean(text)) == clean(text)


@given(st.text("ab Z.,\n\r\t"))
def test_cleaning_changes_only_the_spaces_of_plain_text(text):
    assert clean(text).split() == text.split()


@pytest.mark.parametrize(
    "expected",
    [
        ["I like it.", " it is good!!", "We agree ?", " Yes"],
        ["So am I.", "I think so.", "a dog ran ."],
        ["Mr. Lee and J. Doe paid 3.50 at 5 p.m. today.", " See www.shop.com now."],
        ["The U.S. is big, e.g. Texas.", " The U.S. Senate runs the U.S.A today.", " It is far."],
        ['"Why?" he asked.', ' He said "go."', ' "No," I said (twice.)', " Fine."],
        ["We had pens, etc. and waited...and left...", " Then it rained."],
        ["1. First point.", " 2. Second point. :)"],
    ],
)
def test_sentences(expected):
    assert sentences("".join(expected)) == [sentence.strip() for sentence in expected]


def test_words():
    assert words("Don't pay $1,000.50,ok?@CAPS1 Generic_Name's well-known") == (
        ["Don't", "pay", "$", "1,000.50", ",", "ok", "?", "@CAPS1", "Generic_Name's", "well", "-", "known"]
    )


@given(st.lists(messy, max_size=4), st.booleans(), st.booleans())
def test_the_stored_pattern_gives_the_ids_of_the_full_analysis(texts, lowercase, paragraph_tokens):
    texts = [text for text in map(clean, texts) if text]
    corpus = corpus_of(texts)
    tokenizer = Tokenizer(commonest(corpus.counts(lowercase), 12, 1), lowercase, paragraph_tokens)
    ids = corpus.ids(tokenizer)
    assert len(ids) == len(texts)
    for number, text in enumerate(texts):
        assert ids[number].tolist() == tokenizer.ids(re.findall(tokenizer.pattern, text)).tolist()
        assert all(sentence for paragraph in corpus.paragraphs(number) for sentence in paragraph)


def test_vocabulary_is_ranked_cut_and_completed():
    counts = {"b": 5, "a": 5, "However": 4, "rare": 1, "cut": 2}
    assert commonest(counts, 3, 2, ["however", "thus"]) == (*RESERVED, "a", "b", "However", "however")


def test_indicators_match_whole_tokens_longest_first():
    indicators = built_in_indicators()
    tokens = words("as a result of butter and rain , however , as a result")
    found = [(start, " ".join(phrase), indicators.senses[phrase]) for start, phrase in indicators.find(tokens)]
    assert found == [(0, "as a result of", "cause"), (8, "however", "contrast"), (10, "as a result", "result")]
    assert len(indicators.senses) > 400


def test_a_list_of_indicators(tmp_path):
    path = tmp_path / "list.txt"
    path.write_bytes(b"So far\r\nand\rbut\n\n[cause]\nsince\nbecause \n")
    expected = {("so", "far"): "so far", ("but",): "but", ("since",): "cause", ("because",): "cause"}
    assert parse_indicators(text_lines(path), path).senses == expected
    path.write_text("\n")
    with pytest.raises(NeaDiscoError, match="no indicators"):
        parse_indicators(text_lines(path), path)


def paragraphs(text):
    return corpus_of([text]).paragraphs(0)


def test_sentence_labels():
    text = (
        "I think they agree. In addition, it rains. However, it is hard. It is red. We should go. Therefore they left."
    )
    labels = ["thesis", "transition", "rebuttal", None, "suggestion", "conclusion"]
    assert default_rules().sentence_labels(paragraphs(text)[0]) == labels


def test_the_prompt_label_needs_two_fifths_of_the_content_words():
    text = "Gardens help towns. Gardens cost money, labour, water and land."
    assert default_rules().sentence_labels(paragraphs(text)[0], frozenset(map(stem, ["garden", "town"]))) == [
        "prompt",
        None,
    ]


@pytest.mark.parametrize(
    ("middle", "label"),
    [
        ("It is red.", "B"),
        ("Some argue no. However, it works.", "R"),
        ("Some argue no. For instance, facts support it.", "B"),
        ("The solution is easy.", "B"),
        ("I think so. I agree. That is our opinion.", "I"),
    ],
)
def test_paragraph_functions(middle, label):
    assert default_rules().functions(paragraphs(f"I think so.\n\n{middle}\n\nIn conclusion, yes.")) == f"I{label}C"


def test_short_essays_have_one_label_a_paragraph():
    assert [default_rules().functions(paragraphs(text)) for text in ("Yes.", "Yes.\n\nNo.")] == ["I", "IC"]


@needs_data
def test_real_essays_mostly_run_introduction_body_conclusion():
    corpus, rules = corpus_of(read_essays(DATA / "ellipse/train.csv.gz").texts[:400]), default_rules()
    labels = [label for essay in range(400) if len(label := rules.functions(corpus.paragraphs(essay))) > 2]
    middle = Counter("".join(label[1:-1] for label in labels))
    assert sum(label[0] == "I" for label in labels) > 0.9 * len(labels)
    assert sum(label[-1] == "C" for label in labels) > 0.8 * len(labels)
    assert middle["B"] > 0.8 * middle.total()
    assert middle["R"] > 0.02 * middle.total()


@given(
    st.lists(st.sampled_from([*BITS, "approx", "Prof", "www", "com", "e.g", "J", "Doe", *'....  !?")'])).map("".join)
)
def test_searching_near_marks_finds_what_searching_everywhere_does(text):
    assert [match.span() for match in _candidates(text)] == [match.span() for match in _CANDIDATE.finditer(text)]


ENDINGS = "a b e i y l s t w z ed ing ies ied eed alli logi ation ational ion ement ent bli ful li ness at bl iz al"


def test_stems_are_nltks():
    rng, nltk = np.random.default_rng(0), PorterStemmer()
    made_up = ("".join(rng.choice(ENDINGS.split(), rng.integers(1, 6))) for _ in range(20_000))
    real = map(str.lower, read_encoder(ENCODER).tokenizer.vocabulary)
    assert [word for word in (*real, *made_up, *nltk.pool) if stem(word) != nltk.stem(word)] == []


def test_the_stop_words_are_scikit_learns():
    assert default_rules().stop_words == sorted(ENGLISH_STOP_WORDS)
