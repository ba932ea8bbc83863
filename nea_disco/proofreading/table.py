"""The table that `proofread` writes and `Proofreader` gives: a row a mistake."""

from collections.abc import Iterator, Sequence

from nea_disco.proofreading.finder import MistakeFinder
from nea_disco.text.document import Document

COLUMNS = ("essay_id", "start", "end", "text", "kind", "suggestion")


def mistake_rows(finder: MistakeFinder, ids: Sequence[object], documents: Sequence[Document]) -> Iterator[list[object]]:
    for name, mistakes in zip(ids, finder.find(documents), strict=True):
        for mistake in mistakes:
            yield [name, mistake.start, mistake.end, mistake.text, mistake.kind.value, mistake.suggestion]
