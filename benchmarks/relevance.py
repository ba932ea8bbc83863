"""Training the relevance model on essays with their own prompts, and with others drawn on the fly."""

import json
import subprocess
import tomllib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from benchmarks.persuade import Persuade
from nea_disco.backend import keras, tf
from nea_disco.features.corpus import Corpus, Ragged, analyse
from nea_disco.features.relevance import Bag, Words, bags_of, measures, words_of
from nea_disco.model_file.relevance import RelevanceModel
from nea_disco.text.document import Document
from nea_disco.text.stems import stem

_TEACHERS_PYTHON = Path(__file__).parents[1] / ".venv-words/bin/python"
_WIDTH = 112
_SPARE_ROWS = 1024
_FEWEST_ESSAYS = 10
_MOST_OF_A_PROMPT = 250
# A stem in this share of the usual prompt's essays tells no topic.
_EVERYWHERE = 0.6
_RARE = 0.003
_SPARE_WEIGHT = 0.7
# How much nearer to its title's essays than to any other's an essay must be.
_CLEAR = 1.25
_INSTRUCTIONS = (
    "write essay response article passage excerpt text source paragraph author evidence support detail example reason "
    "explain explanation describe argument argue claim position persuade persuasive convince include "
    "specific relevant question conclusion introduction read assignment prompt task topic draft "
    "information plan revise edit"
)
_STEPS = 600
_BATCH = 64
_RATE = 0.004
_DECAY = 0.005
_MARGIN = 1.0


def with_titles(essays: pd.DataFrame) -> pd.DataFrame:
    """ELLIPSE's essays whose `prompt` can be guessed, by k-means from each title's seed words."""
    seeds = tomllib.loads(Path(__file__).with_name("ellipse_titles.toml").read_text())
    vectorizer = TfidfVectorizer(min_df=3, max_df=0.5, sublinear_tf=True)
    bags = vectorizer.fit_transform(essays.text)
    centres = vectorizer.transform(seeds.values()).toarray()
    for _ in range(2):
        nearest = (bags @ centres.T).argmax(axis=1)
        centres = normalize(centres + 2 * normalize((bags.T @ np.eye(len(seeds))[nearest]).T))
    second, best = np.sort(bags @ centres.T)[:, -2:].T
    is_clear = pd.Series(best > _CLEAR * second, essays.index)
    return essays.assign(prompt=np.array(list(seeds))[(bags @ centres.T).argmax(axis=1)])[is_clear]


def training_pairs(corpora: Path) -> pd.DataFrame:
    """`topic` names each essay's prompt. Half of PERSUADE's get the prompt in full, and half only that name."""
    persuade = Persuade(corpora).essays.query("split == 'train'").rename(columns={"prompt_id": "topic"})
    persuade.loc[persuade.index[::2], "prompt"] = persuade.topic
    ellipse = with_titles(pd.read_csv(corpora / "ellipse/train.csv.gz"))
    pairs = pd.concat([persuade, ellipse.assign(topic=ellipse.prompt)])[["text", "prompt", "topic"]]
    return pairs.sample(frac=1, random_state=0).groupby("prompt").head(_MOST_OF_A_PROMPT).reset_index(drop=True)


def taught_vectors(corpus: Corpus, folder: Path) -> dict[str, np.ndarray]:
    """By stem."""
    taught = folder / "taught.npz"
    if not taught.exists():
        holders = corpus.counts(lowercase=True, clusters=np.arange(len(corpus))).items()
        common = [word for word, essays in holders if essays >= _FEWEST_ESSAYS and word.isalpha()]
        listed = folder / "words.json"
        listed.write_text(json.dumps(common))
        subprocess.run([_TEACHERS_PYTHON, Path(__file__).with_name("side_words.py"), listed, taught], check=True)
    found = np.load(taught)
    forms = defaultdict(list)
    pca = PCA(_WIDTH, random_state=0).fit(units := normalize(found["vectors"]))
    vectors = normalize(pca.transform(units) / pca.singular_values_**0.25)
    for rank, word in enumerate(found["words"].tolist()):
        forms[stem(word)].append(vectors[rank] / (rank + 1000))
    return {name: np.sum(rows, axis=0) for name, rows in forms.items()}


def starting_model(corpus: Corpus, topics: np.ndarray, taught: dict[str, np.ndarray]) -> RelevanceModel:
    """A stem weighs by how few essays hold it under the usual prompt, so that no one prompt's words count less."""
    spare = np.random.default_rng(0).normal(size=(_SPARE_ROWS, _WIDTH))
    vectors = normalize(np.vstack([np.zeros(_WIDTH), *taught.values(), spare])).astype(np.float32)
    model = RelevanceModel(("", *taught), vectors, np.ones(len(vectors), np.float32), np.zeros(0), np.zeros(1))
    names, numbers, sizes = np.unique(topics, return_inverse=True, return_counts=True)
    holders = np.zeros((len(names), len(vectors)))
    for number, bag in zip(numbers, bags_of(corpus, model), strict=True):
        holders[number, bag.rows] += 1 / sizes[number]
    weights = np.maximum(np.log((np.quantile(holders, 0.6, axis=0) + _RARE) / _EVERYWHERE) / np.log(_RARE), 0)
    weights[len(model.stems) :] = _SPARE_WEIGHT
    weights[[model.index[stem(word)] for word in _INSTRUCTIONS.split()]] = 0
    weights[[row for name, row in model.index.items() if len(name) < 2]] = 0
    return replace(model, weights=weights.astype(np.float32))


def trained(pairs: pd.DataFrame, folder: Path) -> RelevanceModel:
    """The logistic unit is fitted before the vectors are tuned, so that it stays right for prompts never seen."""
    corpus = analyse(map(Document, pairs.text))
    rng = np.random.default_rng(0)
    topics = pd.factorize(pairs.topic)[0]
    model = starting_model(corpus, topics, taught_vectors(corpus, folder))
    essays = bags_of(corpus, model)
    prompts = bags_of(analyse(map(Document, pairs.prompt)), model)

    def mismatched(rows: np.ndarray, pool: np.ndarray) -> np.ndarray:
        return np.array([rng.choice(pool[topics[pool] != topics[row]]) for row in rows])

    rows = np.arange(len(pairs))
    both = zip(np.r_[rows, rows], np.r_[rows, mismatched(rows, rows)], strict=True)
    features = np.array(
        [measures(words_of(essays[one], model), words_of(prompts[other], model)) for one, other in both]
    )
    unit = LogisticRegression(solver="newton-cholesky").fit(features, np.repeat([1, 0], len(rows)))
    model = replace(model, kernel=unit.coef_[0].astype(np.float32), bias=unit.intercept_.astype(np.float32))

    shifts = tf.Variable(tf.zeros(model.vectors.shape))
    optimizer = keras.optimizers.Adam(_RATE)
    # Only the titles' words move. A prompt in full needs no tuning, and a new one is then read much as before.
    titled = np.flatnonzero(pairs.prompt == pairs.topic)
    may_move = np.isin(np.arange(len(model.vectors)), np.concatenate([prompts[at].rows for at in titled]))[:, None]

    def vectors_of(rows: tf.Tensor) -> tf.Tensor:
        moved = tf.gather(shifts, rows) * tf.gather(may_move.astype(np.float32), rows)
        return tf.math.l2_normalize(tf.gather(model.vectors, rows) + moved, axis=-1)

    @tf.function(reduce_retracing=True)
    def step(essay: Bag, own: Bag, other: Bag) -> None:
        with tf.GradientTape() as tape:
            sides = [
                Words(vectors_of(rows), tf.gather(model.weights, rows), counts) for rows, counts in (essay, own, other)
            ]
            right, wrong = (
                measures(sides[0], side, keras.ops) @ model.kernel[:, None] + model.bias for side in sides[1:]
            )
            loss = tf.reduce_mean(tf.nn.softplus(_MARGIN - right) + tf.nn.softplus(wrong))
            loss += _DECAY * tf.reduce_sum(shifts**2)
        optimizer.apply([tf.convert_to_tensor(tape.gradient(loss, shifts))], [shifts])

    for batch in rng.choice(titled, (_STEPS, _BATCH)):
        step(_padded(essays, batch), _padded(prompts, batch), _padded(prompts, mismatched(batch, titled)))
    return replace(model, vectors=vectors_of(np.arange(len(model.vectors))).numpy())


def _padded(bags: list[Bag], chosen: np.ndarray) -> Bag:
    rows, counts = (Ragged.of([bags[at][part].astype(int) for at in chosen]) for part in range(2))
    every = np.arange(len(chosen))
    return Bag(tf.constant(rows.padded(every)), tf.constant(counts.padded(every), tf.float32))
