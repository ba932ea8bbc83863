"""The names by which an essay's prompt can be recognised in another file: its text, and its id."""

from contextlib import suppress

from nea_disco.errors import InputError
from nea_disco.io.essays import Essays
from nea_disco.io.tables.names import ANY_PROMPT


def prompt_ids_of(essays: Essays) -> list[str]:
    """Each essay's cell in the first filled column that tells prompts apart, or "" if there is none.

    A prompt or a column of prompts that the user has named takes the place of all such columns.
    """
    layout = essays.layout
    is_replaced = layout.prompt is not None or (layout.prompt_column and not layout.prompts)
    for name in [] if is_replaced else ANY_PROMPT:
        with suppress(InputError):
            cells = [cell.strip() for cell in essays.find([[name]]) or []]
            if any(cells):
                return cells
    return [""] * len(essays.ids)


def prompt_names_of(essays: Essays) -> list[tuple[str, str]]:
    """Each essay's prompt and that prompt's id. Either is blank if the table does not clearly give it."""
    texts = [""] * len(essays.ids)
    with suppress(InputError):
        texts = essays.prompts()
    return list(zip(texts, prompt_ids_of(essays), strict=True))
