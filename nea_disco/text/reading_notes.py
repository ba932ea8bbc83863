"""What a person should know of how an essay was read, in plain sentences."""

from collections import defaultdict

from nea_disco.text.cleaning import PARAGRAPH_BREAK, normalised
from nea_disco.text.document import Document
from nea_disco.text.edges.opening import is_instruction

_QUOTED_CHARACTERS = 60
_OPENING_PARAGRAPHS = 2


def reading_notes(document: Document) -> list[str]:
    """A sentence for each part that was set aside, which quotes its start, and one for each doubt."""
    texts_by_part = defaultdict(list)
    for part, text in document.set_aside:
        texts_by_part[part].append(text)
    left_out = [
        f"Left out, as not part of the essay: the {part}{_quoted(' '.join(texts))}."
        for part, texts in texts_by_part.items()
    ]
    unclear = ["The line breaks do not show for certain where the paragraphs are."] * document.has_unclear_paragraphs
    return [*left_out, *doubts(document), *unclear]


def doubts(document: Document) -> list[str]:
    """Those that no flag tells. They quote nothing, so that a command can count the essays that share one."""
    opening = document.text.split(PARAGRAPH_BREAK, _OPENING_PARAGRAPHS)[:_OPENING_PARAGRAPHS]
    if any(map(is_instruction, opening)):
        return ["The essay seems to start with the assignment's instructions, which were read as part of it."]
    return []


def _quoted(text: str) -> str:
    plain = " ".join(normalised(text).split())
    start = plain if len(plain) <= _QUOTED_CHARACTERS else f"{plain[:_QUOTED_CHARACTERS].rstrip()}\u2026"
    return f" (\u201c{start}\u201d)" if plain else ""
