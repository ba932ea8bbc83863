"""Training the safeguarding screen: its filter here, and its reader in PyTorch's own environment."""

import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks.safeguarding.passages import passages, real_essays
from nea_disco.features.corpus import Corpus, analyse, offsets_of, owners_of
from nea_disco.io.cells import document_of
from nea_disco.model_file.safeguarding import Reader, WordFilter
from nea_disco.scoring.flags.safeguarding import candidates
from nea_disco.scoring.flags.safeguarding.candidates import CONTEXT, STRETCH, Passage, Stretches
from nea_disco.scoring.flags.safeguarding.reader import WordPieces
from nea_disco.text.document import Document
from nea_disco.text.tokenizer import words

_TORCH = (str(Path(__file__).parents[2] / ".venv-transformer/bin/python"), "-m", "benchmarks.side_safeguarding")
_EPOCHS = 6
# The filter lets so many stretches of each development essay through, on average.
_CANDIDATES_AN_ESSAY = 0.2
# The reader learns from the real stretches that the filter finds likeliest, and from some others.
_HARD_STRETCHES = 14000
_HARD_AN_EPOCH = 7000
_OTHER_STRETCHES = 500
_MISSPELT_SHARE = 0.15
_RUN_ON_SHARE = 0.25
_NO_CONTEXT_SHARE = 0.25
_NEIGHBOUR_SHARE = 0.06
# What young writers do to a word.
_MISSPELLINGS = (
    (r"(.)\1", r"\1"),
    (r"ed$", "d"),
    (r"e$", ""),
    (r"c(?=[ei])", "s"),
    (r"ck|c", "k"),
    (r"ight", "ite"),
    (r"ea|ie", "e"),
    (r"ou", "o"),
    (r"[iu](?=r)", "e"),
    (r"(?<=..)[aeiou]", "u"),
    (r"(?<=.)[aeiou]", ""),
    (r"ing$", "in"),
    (r"(?<=.)(.)(.)", r"\2\1"),
    (r"([^aeiou])$", r"\1\1"),
    (r"'", ""),
)

Example = tuple[Passage, bool]


def trained(corpora: Path, folder: Path) -> tuple[WordFilter, Reader]:
    """Work files stay in the `folder`."""
    rng = np.random.default_rng(0)
    real, dev = (_corpus(corpora, split) for split in ("train", "dev"))
    written = passages("disclosures", "look_alikes")
    word_filter = _fitted_filter(written[written.is_disclosure].text.tolist(), real, dev, rng)
    examples = Examples(written.text.tolist(), written.is_disclosure.tolist(), real, word_filter)
    vocabulary = _vocabulary(written.text.tolist(), real, folder)
    pieces = WordPieces(vocabulary)
    epochs = [[(*pieces.inputs_of(passage), label) for passage, label in examples.epoch(rng)] for _ in range(_EPOCHS)]
    (folder / "examples.json").write_text(json.dumps({"vocabulary": vocabulary, "epochs": epochs}))
    subprocess.run([*_TORCH, "tune", folder / "examples.json", folder / "reader.onnx"], check=True)
    return word_filter, Reader(vocabulary, (folder / "reader.onnx").read_bytes())


def _corpus(corpora: Path, split: str) -> Corpus:
    return analyse(document_of(text) for texts in real_essays(corpora, split).values() for text in texts)


def _fitted_filter(disclosures: Sequence[str], real: Corpus, dev: Corpus, rng: np.random.Generator) -> WordFilter:
    """Logistic regression, of disclosures against real sentences. Look-alikes are left for the reader to tell."""
    misspelt = [_misspelt(text, rng) for text in disclosures for _ in range(2)]
    written = analyse(map(Document, [*disclosures, *misspelt]))
    offsets = written.word_numbers().offsets
    positives = _design(written, Stretches(np.arange(len(written)), offsets[:-1], offsets[1:]))
    negatives = _design(real, candidates.stretches_of(real))
    design = sparse.vstack([positives, negatives], format="csr")
    labels = np.arange(design.shape[0]) < positives.shape[0]
    regression = LogisticRegression(
        C=5, solver="liblinear", dual=True, intercept_scaling=5, max_iter=1000, random_state=0
    )
    weights = regression.fit(design, labels).coef_[0]
    weights[0] = 0
    word_filter = WordFilter(weights.astype(np.float16).astype(np.float32), threshold=0)
    scores = np.sort(candidates.filter_scores(dev, candidates.stretches_of(dev), word_filter))
    return WordFilter(word_filter.weights, float(scores[-round(_CANDIDATES_AN_ESSAY * len(dev))]))


def _design(corpus: Corpus, stretches: Stretches) -> sparse.csr_matrix:
    """The matrix whose product with the filter's weights gives `filter_scores`."""
    lengths = stretches.stops - stretches.starts
    offsets = offsets_of(lengths)
    rows = owners_of(offsets)
    buckets = candidates.token_features(corpus)[stretches.starts[rows] + np.arange(len(rows)) - offsets[rows]]
    values = (buckets > 0) / np.sqrt(lengths)[rows, None]
    places = np.repeat(rows, buckets.shape[1]), buckets.ravel()
    return sparse.csr_matrix((values.ravel(), places), shape=(len(lengths), candidates.BUCKETS))


def _vocabulary(written: Sequence[str], real: Corpus, folder: Path) -> tuple[str, ...]:
    """The starting model's word pieces, without the long ones that school essays hardly use."""
    subprocess.run([*_TORCH, "vocabulary", folder / "vocabulary.json"], check=True)
    whole = tuple(json.loads((folder / "vocabulary.json").read_text()))
    common = [word for word, count in real.counts(lowercase=True).items() if count >= 5]
    texts = [*common, *written]
    pieces = WordPieces(whole)
    used = {whole[piece] for text in texts for piece in pieces.inputs_of(Passage("", text, ""))[0]}
    return tuple(piece for piece in whole if piece in used or piece == "[UNK]" or len(piece.removeprefix("##")) == 1)


def _misspelt(text: str, rng: np.random.Generator) -> str:
    def slip(word: str) -> str:
        for at in rng.integers(len(_MISSPELLINGS), size=3):
            word = re.sub(*_MISSPELLINGS[at], word, count=1)
        return word

    return re.sub(r"[a-z']{4,}", lambda word: slip(word[0]) if rng.random() < 0.5 else word[0], text.lower())


class Examples:
    """What the reader learns from. Each epoch sets the written passages among other words of real essays."""

    def __init__(self, texts: Sequence[str], labels: Sequence[bool], real: Corpus, word_filter: WordFilter) -> None:
        written = analyse(map(Document, texts))
        stretches = candidates.stretches_of(written)
        scores = candidates.filter_scores(written, stretches, word_filter)
        # For each passage, its stretches from the one that the filter finds likeliest.
        self._written: list[list[Passage]] = [[] for _ in texts]
        for at in np.argsort(-scores):
            self._written[stretches.essays[at]].append(_passage(written, stretches, at))
        self._labels = labels
        self._real = real
        self._stretches = candidates.stretches_of(real)
        self._hard = np.argsort(-candidates.filter_scores(real, self._stretches, word_filter))[:_HARD_STRETCHES]

    def epoch(self, rng: np.random.Generator) -> Iterator[Example]:
        hard = rng.choice(self._hard, _HARD_AN_EPOCH, replace=False)
        for at in np.r_[hard, rng.integers(len(self._stretches.starts), size=_OTHER_STRETCHES)]:
            yield _maybe_misspelt(_maybe_alone(_passage(self._real, self._stretches, at), rng), rng), False
        for stretches, label in zip(self._written, self._labels, strict=True):
            # Every sentence of a look-alike is harmless, but not every sentence of a disclosure tells of harm.
            passage = stretches[0] if label or rng.random() < 0.5 else stretches[rng.integers(len(stretches))]
            yield _maybe_misspelt(self._among_real_words(passage, rng), rng), label
            if label and rng.random() < _NEIGHBOUR_SHARE:
                # A harmless sentence beside a disclosure is not the one to quote.
                neighbour = self._any_real(rng)
                before = " ".join(passage.text.split()[-CONTEXT:])
                after = " ".join(passage.text.split()[:CONTEXT])
                yield (
                    neighbour._replace(before=before) if rng.random() < 0.5 else neighbour._replace(after=after),
                    False,
                )

    def _any_real(self, rng: np.random.Generator) -> Passage:
        """Half are of the personal kind that the filter finds, so that a change of tone gives nothing away."""
        at = rng.choice(self._hard) if rng.random() < 0.5 else rng.integers(len(self._stretches.starts))
        return _passage(self._real, self._stretches, int(at))

    def _among_real_words(self, passage: Passage, rng: np.random.Generator) -> Passage:
        around = _maybe_alone(self._any_real(rng), rng)
        before = [*words(around.before), *words(passage.before)]
        text = words(passage.text)
        after = [*words(passage.after), *words(around.after)]
        if rng.random() < _RUN_ON_SHARE:
            # As in a writer who leaves out full stops.
            before, text, after = ([word for word in part if word != "."] for part in (before, text, after))
            room = max(STRETCH - len(text), 0)
            first = max(len(before) - int(rng.integers(room + 1)), 0)
            last = room - (len(before) - first)
            text = [*before[first:], *text, *after[:last]]
            before = before[:first]
            after = after[last:]
        return Passage(" ".join(before[-CONTEXT:]), " ".join(text), " ".join(after[:CONTEXT]))


def _maybe_alone(passage: Passage, rng: np.random.Generator) -> Passage:
    """As at the start or the end of an essay."""
    before, after = (side if rng.random() > _NO_CONTEXT_SHARE else "" for side in (passage.before, passage.after))
    return Passage(before, passage.text, after)


def _maybe_misspelt(passage: Passage, rng: np.random.Generator) -> Passage:
    return passage._replace(text=_misspelt(passage.text, rng)) if rng.random() < _MISSPELT_SHARE else passage


def _passage(corpus: Corpus, stretches: Stretches, at: int) -> Passage:
    return candidates.candidate_at(corpus, stretches, at).passage
