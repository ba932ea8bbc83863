"""Fit the detectors of genre and of stock sentences, and write their weights into the package."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks.commands import parser_for_corpora
from benchmarks.flags.texts import as_essay, model_written
from benchmarks.persuade import Persuade
from benchmarks.safeguarding.passages import passages, real_essays
from nea_disco.features.corpus import analyse, owners_of
from nea_disco.model_file.reading import shipped_relevance
from nea_disco.scoring.attacks.text import text_of, unrelated_essays
from nea_disco.scoring.flags import genre, stock
from nea_disco.scoring.flags.weights import GENRE, STOCK, Logistic, write_unit
from nea_disco.text.document import Document

_ESSAYS_A_CORPUS = 3000
_SENTENCES_A_CORPUS = 25_000
_FILLINGS = 8
_ACCOUNTS = 400
_PASSAGES_AN_ACCOUNT = 12
_PASSAGES_AN_ANECDOTE = 4
_PHRASE = re.compile(r"\b(?:of|about) ((?:[a-z]{4,} )?[a-z]{5,})[.,]")
_CLAIM = re.compile(r"\b(?:think|believe) that ((?:[a-z']+ ){3,9}[a-z]+)[.,]")


class Rows(NamedTuple):
    """Examples of one kind, and the weight that they have together."""

    features: sparse.csr_array
    weight: float


def _fitted(positives: Sequence[Rows], negatives: Sequence[Rows], prior_variance: float) -> Logistic:
    parts = [*positives, *negatives]
    counts = [part.features.shape[0] for part in parts]
    labels = np.repeat(np.arange(len(parts)) < len(positives), counts)
    weights = np.repeat([part.weight for part in parts], counts) / np.repeat(counts, counts)
    model = LogisticRegression(C=prior_variance, max_iter=1000, tol=1e-6)
    model.fit(sparse.vstack([part.features for part in parts]), labels, weights)
    return Logistic(model.coef_[0], model.intercept_[0])


def _sample(texts: Sequence[str], rng: np.random.Generator) -> list[str]:
    return [texts[at] for at in rng.permutation(len(texts))[:_ESSAYS_A_CORPUS]]


def _group_rates(texts: Sequence[str], weight: float) -> Rows:
    return Rows(sparse.csr_array(genre.group_rates(analyse(map(Document, texts)))), weight)


def _with_reflection(stories: Sequence[str], essay: str, rng: np.random.Generator) -> str:
    """Two stories and four sentences of an essay, since a student's story often says what it shows."""
    sentences = [sentence for paragraph in Document(essay).sentence_texts() for sentence in paragraph]
    return " ".join([*rng.choice(stories, 2), *rng.choice(sentences, 4)])


def genre_units(corpora: Path, left_out: Collection[str] = ()) -> Logistic:
    """One tells stories from arguments, and the other reports. Neither sees PERSUADE's prompts that are `left_out`."""
    rng = np.random.default_rng(0)
    persuade = Persuade(corpora).essays
    persuade = persuade[(persuade.split == "train") & ~persuade.prompt_id.isin(left_out)]
    written = {kind: list(map(as_essay, texts)) for kind, texts in model_written("essays_train").items()}
    clear = Persuade(corpora).table("clear", "other")
    told = passages("look_alikes").query("kind in ('everyday', 'story')").text.to_numpy()
    accounts = [" ".join(rng.choice(told, _PASSAGES_AN_ACCOUNT)) for _ in range(_ACCOUNTS)]
    learners = _sample(real_essays(corpora, "train")["ELLIPSE"], rng)
    reflections = [_with_reflection(written["stories"], essay, rng) for essay in learners[:_ACCOUNTS]]
    unrelated = list(map(text_of, unrelated_essays()))
    # An argument that draws on its writer's life is still an argument.
    with_anecdotes = [
        " ".join([essay, *rng.choice(told, _PASSAGES_AN_ANECDOTE)])
        for essay in rng.choice(written["arguments"] + unrelated, _ACCOUNTS)
    ]
    arguments = [
        _group_rates(_sample(persuade.text.tolist(), rng), 3000),
        _group_rates(learners, 2000),
        _group_rates(written["arguments"], 600),
        _group_rates(unrelated, 100),
        _group_rates(with_anecdotes, 600),
    ]
    stories = [
        _group_rates(clear.text[clear.kind == "literary"].tolist(), 600),
        _group_rates(written["stories"], 600),
        _group_rates(accounts, 800),
        _group_rates(reflections, 200),
    ]
    reports = [
        _group_rates(clear.text[clear.kind == "informative"].tolist(), 100),
        _group_rates(written["reports"], 400),
    ]
    kernels, biases = zip(*(_fitted(kind, arguments, prior_variance=10) for kind in (stories, reports)), strict=True)
    return Logistic(np.column_stack(kernels), np.array(biases))


def sentence_features(texts: Sequence[str]) -> sparse.csr_array:
    """A row a sentence. Its product with a kernel is what `stock.log_odds` gives, but for the bias."""
    corpus = analyse(map(Document, texts))
    lengths = np.diff(corpus.sentence_offsets)
    sentences = owners_of(corpus.sentence_offsets)
    gains = 1 / np.sqrt(lengths[sentences])

    def counted(columns: np.ndarray, width: int) -> sparse.csr_array:
        return sparse.csr_array((gains, (sentences, columns)), shape=(len(lengths), width))

    words, pairs = (counted(buckets, stock.BUCKETS) for buckets in stock.buckets_of(corpus).T)
    vectors = counted(corpus.tokens, len(corpus.words)) @ stock.word_features(corpus)
    return sparse.hstack([words + pairs, sparse.csr_array(vectors)], format="csr")


def filled(templates: Sequence[str], essays: Sequence[str], rng: np.random.Generator) -> list[str]:
    """Each several times, with phrases and claims from these essays, so that no topic's words look like stock."""
    phrases = np.array([phrase for text in essays for phrase in _PHRASE.findall(text)])
    claims = np.array([claim for text in essays for claim in _CLAIM.findall(text)])
    return [
        as_essay(template.format(claim=rng.choice(claims), **{slot: rng.choice(phrases) for slot in ("topic", *"ab")}))
        for template in templates
        for _ in range(_FILLINGS)
    ]


def stock_unit(corpora: Path, templates: Sequence[str]) -> Logistic:
    """Every sentence of a real essay counts as its writer's own, although a few of them are stock too."""
    rng = np.random.default_rng(0)
    real = {name: _sample(texts, rng) for name, texts in real_essays(corpora, "train").items()}

    def sentences(texts: Sequence[str], weight: float) -> Rows:
        features = sentence_features(texts)
        return Rows(features[rng.permutation(features.shape[0])[:_SENTENCES_A_CORPUS]], weight)

    own = [
        sentences(real["PERSUADE"], 10_000),
        sentences(real["ELLIPSE"], 8000),
        sentences(real["CLEAR"], 3000),
        sentences([as_essay(text) for texts in model_written("essays_train").values() for text in texts], 2000),
        sentences(list(map(text_of, unrelated_essays())), 700),
        sentences(passages("look_alikes").text.tolist(), 2500),
    ]
    memorised = filled(templates, [text for texts in real.values() for text in texts], rng)
    return _fitted([sentences(memorised, 6000)], own, prior_variance=2)


def training_templates() -> list[str]:
    file = model_written("templates_train")
    return [*file["templates"], *file["sentences"].strip().splitlines()]


def main() -> None:
    corpora = parser_for_corpora(__doc__).parse_args().corpora
    # They learn from the same corpora.
    licence = shipped_relevance().licence
    write_unit(GENRE, genre_units(corpora), licence)
    write_unit(STOCK, stock_unit(corpora, training_templates()), licence)


if __name__ == "__main__":
    main()
