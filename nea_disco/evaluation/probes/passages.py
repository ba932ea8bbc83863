"""What each passage of an essay does to its score, found by scoring the essay again without it."""

from collections.abc import Iterable, Sequence
from itertools import count, pairwise

import numpy as np

from nea_disco.scoring.attacks.text import Essay, text_of
from nea_disco.scoring.predictor import Context, Predictor
from nea_disco.text.document import Document

# No essay is scored more often than this, so the work grows only as fast as its length.
MOST_PASSAGES = 50


def passages_of(essay: Essay) -> list[range]:
    """Each passage's sentences, by their numbers from 0. It has just one, unless the essay has too many for that."""
    sentences = sum(map(len, essay))
    passages = min(sentences, MOST_PASSAGES)
    return [range(*ends) for ends in pairwise(number * sentences // passages for number in range(passages + 1))]


def without(essay: Essay, passage: range) -> Document:
    numbers = count()
    paragraphs = ([sentence for sentence in paragraph if next(numbers) not in passage] for paragraph in essay)
    return Document(text_of(list(filter(None, paragraphs))))


def outputs_of(model: Predictor, documents: Iterable[Document], contexts: Sequence[Context], output: str) -> np.ndarray:
    predictions = model.predict(list(documents), contexts, are_copies=True)
    return np.array([prediction.scores[output] for prediction in predictions])


def passage_effects(model: Predictor, document: Document, context: Context, output: str) -> dict[range, float]:
    """This raw output less the essay's without each passage. A lone sentence has no effect to measure, and gets 0."""
    essay = document.sentence_texts()
    passages = passages_of(essay)
    documents = [document, *(without(essay, passage) for passage in passages)]
    outputs = outputs_of(model, documents, [context] * len(documents), output)
    return dict(zip(passages, np.nan_to_num(outputs[0] - outputs[1:]).tolist(), strict=True))
