"""The table that `tag` writes and `Tagger` gives: a row a span."""

from collections.abc import Iterator, Sequence

import numpy as np

from nea_disco.errors import ConfigError, argument
from nea_disco.io.labels.spans import by_essay, read_spans
from nea_disco.io.problems import Problems
from nea_disco.io.tables.table import Readable
from nea_disco.scoring.predictor import Context, Predictor
from nea_disco.text.document import Document
from nea_disco.text.elements import EFFECTIVENESS, Element

COLUMNS = ("essay_id", "discourse_type", "start", "end", "text", "effectiveness", *map(str.lower, EFFECTIVENESS))

Row = list[object]


def found_rows(tagger: Predictor, ids: Sequence[object], documents: Sequence[Document]) -> Iterator[list[Row]]:
    """For each essay, the spans that the tagger finds."""
    for name, prediction in zip(ids, tagger.predict(documents), strict=True):
        yield [_row(name, prediction.document, element) for element in prediction.elements]


def rated_rows(
    tagger: Predictor, ids: Sequence[object], documents: Sequence[Document], spans: Readable, problems: Problems
) -> list[Row]:
    """The table's own spans, in its order."""
    spec = tagger.model.tagging
    assert spec is not None
    if not spec.rates:
        raise ConfigError(f"{argument('spans')}: this tagger was trained on no effectiveness, so it cannot rate spans.")
    texts = [document.raw if document.text else "" for document in documents]
    rows = read_spans(spans, list(map(str, ids)), texts, problems, spec.types, as_labels=False)
    given = {essay: elements for essay, elements in enumerate(by_essay(rows, len(ids))) if elements}
    contexts = [Context(elements=tuple(elements)) for elements in given.values()]
    predictions = tagger.predict([documents[essay] for essay in given], contexts)
    rated = {essay: iter(prediction.elements) for essay, prediction in zip(given, predictions, strict=True)}
    return [_row(ids[row.essay], documents[row.essay], next(rated[row.essay])) for row in rows]


def _row(name: object, document: Document, element: Element) -> Row:
    kind, start, end, probabilities = element
    rating = element.effectiveness, *(probabilities or [np.nan] * len(EFFECTIVENESS))
    return [name, kind, start, end, document.raw[start:end], *rating]
