from dataclasses import replace

import numpy as np
import pytest
from conftest import TEST, corpus_of, read_rows, run, succeed
from pages import MARKUP, opened
from selenium.webdriver.common.by import By

from nea_disco import Scorer, Tagger
from nea_disco.evaluation.probes.explanation import explanation
from nea_disco.evaluation.probes.links import link_strengths
from nea_disco.evaluation.probes.passages import MOST_PASSAGES, passage_effects
from nea_disco.evaluation.probes.planted import _planted, planted_figures
from nea_disco.inference import load_scorer, load_tagger
from nea_disco.model_file.contents import ModelFile
from nea_disco.models.encoder import encoder_network
from nea_disco.models.inference import layer_weights
from nea_disco.pretrained import ARGUMENT
from nea_disco.scoring.flags.checks import SHORT
from nea_disco.scoring.predictor import Context, Predictor
from nea_disco.text.document import Document
from nea_disco.text.tokenizer import RESERVED, Tokenizer

SENTENCES = ["I think phones distract us.", "For example, they ring.", "However, they help too.", "In conclusion, no."]
TEXT = "{} {}\n\n{}\n\n{}".format(*SENTENCES)
PROMPT = "Should phones be allowed?"


@pytest.fixture(scope="module")
def scorer(trained):
    return load_scorer(trained.model)


@pytest.fixture(scope="module")
def by_topic():
    """An encoder whose word vectors know twenty topics, of two words each."""
    filler = [f"filler{number}" for number in range(100)]
    vocabulary = (*RESERVED, *filler, *(f"{word}{topic}" for topic in range(20) for word in ("One", "two")))
    vectors = np.vstack([np.ones((103, 20)), np.repeat(np.eye(20), 2, axis=0)]).astype(np.float32)
    weights, head = layer_weights(encoder_network(vectors, 2).layers), [np.zeros((4, 1)), np.zeros(1)]
    return ModelFile(Tokenizer(vocabulary, False, True), weights, {"coherence": head})


def test_a_sentences_effect_is_what_the_score_loses_without_it(scorer, trained):
    found = explanation(scorer, load_tagger(ARGUMENT), "1", Document(TEXT), context=Context(PROMPT), trait="CONTENT")
    whole, *less = Scorer.load(trained.model).score([TEXT, *(TEXT.replace(own, "") for own in SENTENCES)], PROMPT)[
        "content"
    ]
    assert [sentence.text for sentence in found.sentences] == SENTENCES
    assert [sentence.effect for sentence in found.sentences] == pytest.approx([whole - own for own in less], abs=1e-5)
    assert [(score.trait, score.value) for score in found.scores][1] == ("content", pytest.approx(whole, abs=1e-5))
    assert (found.paragraphs[0].function, found.paragraphs[2].function, found.flags) == ("I", "C", [SHORT])
    assert {sense: dict(own) for sense, own in found.indicators.items() if sense != "stance"} == {
        "example": {"for example": 1},
        "contrast": {"however": 1},
        "summary": {"in conclusion": 1},
    }


def test_a_long_essay_is_scored_a_fixed_number_of_times_without_each_passage(scorer, monkeypatch):
    sentences = [f"{SENTENCES[at % 4][:-1]} {at}." for at in range(3 * MOST_PASSAGES)]
    read = []
    predict = scorer.predict

    def noting(documents, *rest, **options):
        read.extend(documents)
        return predict(documents, *rest, **options)

    monkeypatch.setattr(scorer, "predict", noting)
    effects = passage_effects(scorer, Document(" ".join(sentences)), Context(PROMPT), "content")
    assert (len(read), list(effects)) == (MOST_PASSAGES + 1, [range(at, at + 3) for at in range(0, len(sentences), 3)])
    whole, rest = predict([read[0], Document(" ".join(sentences[:3] + sentences[6:]))], [Context(PROMPT)] * 2)
    assert effects[range(3, 6)] == pytest.approx(whole.scores["content"] - rest.scores["content"], abs=1e-5)


def test_the_page_says_when_sentences_share_a_mark(trained, tmp_path):
    (tmp_path / "long.txt").write_text("Go on. " * 120)
    succeed("explain", tmp_path / "long.txt", "--model", trained.model, "--prompt", PROMPT, "--out", tmp_path)
    page = (tmp_path / "explanation.html").read_text()
    assert ("divided into passages" in page, "for sentences 118 to 120" in page) == (True, True)


def test_stopping_early_finds_the_same_planted_sentences_as_trying_every_one(scorer):
    documents, contexts = [Document(row["text"]) for row in read_rows(TEST)] * 2, [Context(PROMPT)] * 16
    cases = _planted([one.sentence_texts() for one in documents], contexts, np.random.default_rng([0, 3]))
    effects = [(case.place, passage_effects(scorer, case.document, case.context, "cohesion")) for case in cases]
    is_lowest = [place in min(own, key=own.get) for place, own in effects]
    assert planted_figures(scorer, documents, contexts, 0)["lowest_effect"]["found"] == pytest.approx(
        np.mean(is_lowest)
    )
    assert any(is_lowest)


def test_the_page_lists_the_weakest_links(scorer):
    found = explanation(scorer, load_tagger(ARGUMENT), "1", Document(TEXT), context=Context(PROMPT))
    marks = zip(found.sentences, (0.2, -0.3, 0.4, 0.001), (None, 0.9, 0.1, 0.5), strict=True)
    sentences = [sentence._replace(effect=effect, link=link) for sentence, effect, link in marks]
    found = replace(found, paragraphs=[found.paragraphs[0]._replace(sentences=sentences)])
    assert (found.trait, [sentence.number for sentence in found.weakest]) == ("cohesion", [3])


def test_link_strengths_by_hand(by_topic):
    (links,) = link_strengths(by_topic, corpus_of(["One1 filler1. Filler two1. One2 filler1."]))
    fitting, foreign = (1 + 1.6) / 3, 1.6 / 3
    assert links == pytest.approx([1.5 * fitting, 1.5 * foreign])


def test_a_word_that_only_one_sentence_has_is_compared_with_the_other_sentences_words(by_topic):
    (links,) = link_strengths(by_topic, corpus_of(["One1 two1. One2 One3. One3 two2."]))
    alone, supported = 1.6 / 4, (2 + 1.6) / 4
    assert links == pytest.approx([1.5 * alone, 1.5 * supported])


def test_the_check_finds_planted_sentences_that_can_be_found(by_topic):
    texts = [" ".join([f"One{topic} two{topic}."] * 10) for topic in range(20)]
    found = planted_figures(Predictor(by_topic), list(map(Document, texts)), [Context("", "")] * 20, 0)
    assert (found["weakest_link"]["found"], found["weakest_link"]["chance"]) == pytest.approx((1, 2 / 10))
    assert (found["lowest_effect"]["found"], found["lowest_effect"]["chance"]) == pytest.approx((1 / 11, 1 / 11))


def test_the_page_holds_the_whole_essay_as_text_and_says_what_it_is_not(browser, trained, tmp_path):
    text = f"{TEXT}\n\n{MARKUP}\n\n{MARKUP}"
    (tmp_path / "<i>mine.txt").write_text(text)
    result = succeed(
        "explain", tmp_path / "<i>mine.txt", "--model", trained.model, "--prompt", PROMPT, "--out", tmp_path / "out"
    )
    assert "Linking words" in opened(browser, tmp_path / "out/explanation.html", tmp_path)
    assert browser.title == "Essay <i>mine"
    shown = "".join(own.text for own in browser.find_elements(By.CLASS_NAME, "sentence"))
    assert "".join(shown.split()) == "".join(text.split())
    parts = "".join(own.text for own in browser.find_elements(By.CSS_SELECTOR, "#argument bdi"))
    assert "".join(parts.split()) == "".join(text.split())
    assert "not a rater's feedback" in browser.find_element(By.ID, "caveat").text
    assert any("repeats" in flag.text for flag in browser.find_elements(By.CLASS_NAME, "flag"))
    score = f"{Scorer.load(trained.model).score([text], PROMPT)['cohesion'][0]:.2f}"
    assert browser.find_element(By.CSS_SELECTOR, "#scores b").text == score
    assert f"cohesion: {score}\n" in result.out


@pytest.mark.parametrize("flags", [[], ["--model", "argument"]])
def test_the_page_shows_each_span_by_label_and_colour_and_names_a_closing_paragraph(flags, browser, tmp_path):
    row = max(read_rows(TEST), key=lambda row: float(row["cohesion"]))
    succeed("explain", TEST, "--id", row["essay_id"], *flags, "--out", tmp_path / "page.html")
    assert "The parts of the argument" in opened(browser, tmp_path / "page.html", tmp_path)
    spans, shown = Tagger.load().tag([row["text"]]), browser.find_elements(By.CLASS_NAME, "element")
    wanted = [
        f"{span.discourse_type} \u00b7 {span.effectiveness.lower()} {piece}"
        for span in spans.itertuples()
        for piece in span.text.split("\n\n")
    ]
    assert [element.text for element in shown] == wanted
    colours = {(own.text.split(" \u00b7")[0], own.value_of_css_property("background-color")) for own in shown}
    assert len(colours) == len({colour for _, colour in colours}) == spans.discourse_type.nunique() > 3
    titles = [title.text.title() for title in browser.find_elements(By.CSS_SELECTOR, "#argument h3")]
    assert (titles[0], titles[-1].split()[-1]) == ("Paragraph 1: Introduction", "Conclusion")


def test_one_essay_of_a_table_and_one_of_one_word(trained, tmp_path):
    row = read_rows(TEST)[3]
    succeed("explain", TEST, "--id", row["essay_id"], "--model", trained.model, "--out", tmp_path / "one.html")
    assert row["text"].split()[2] in (tmp_path / "one.html").read_text()
    (tmp_path / "word.txt").write_text("Hello")
    succeed(
        "explain", tmp_path / "word.txt", "--model", trained.model, "--prompt", PROMPT, "--out", tmp_path / "word.html"
    )
    assert "too few sentences" in (tmp_path / "word.html").read_text()


@pytest.mark.parametrize(
    ("text", "flags", "said"),
    [
        (None, [], "there are 8 essays. Name one with --id"),
        (None, ["--id", "nobody"], 'no essays with the id "nobody"'),
        (TEXT, [], "Give this essay's as --prompt"),
        (TEXT, ["--prompt", PROMPT, "--trait", "style"], "Choose from: cohesion, content"),
        (TEXT, ["--out", "page.pdf"], "End its name in .html"),
        (" ", [], "the essay is empty"),
    ],
)
def test_bad_requests_are_refused(text, flags, said, trained, tmp_path):
    (tmp_path / "essay.txt").write_text(text or "")
    source = tmp_path / "essay.txt" if text else TEST
    result = run("explain", source, "--model", trained.model, "--out", tmp_path / "page.html", *flags)
    assert (result.status, said in result.err, (tmp_path / "page.html").exists()) == (1, True, False)
