"""What Word's and OpenDocument's files have in common: parts of XML in a zip, and styles that build on each other."""

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import TypeVar
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from nea_disco.io.documents.rich_text import MOST_ELEMENTS, Style, TooComplexError
from nea_disco.io.sources import Source

Name = TypeVar("Name", bound=Hashable)

# Styles may be based on each other in a ring.
_MOST_PARENTS = 20


def tree_of(part: Source | None) -> Element:
    """Without namespaces, which differ between the Strict and the Transitional forms. A missing part is empty."""
    if part is None:
        return Element("")
    content = part.content()
    if content.count(b"<") > MOST_ELEMENTS:
        raise TooComplexError
    root: Element = fromstring(content)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
    return root


def with_parents(
    styles: Mapping[Name, Element], parent_of: Callable[[Element], Name], formatting: Callable[[Element], Style]
) -> Callable[[Name], Style]:
    """A function from a style's name to its formatting, with all that it inherits."""

    @cache
    def own(name: Name) -> tuple[Style, Name]:
        return formatting(styles[name]), parent_of(styles[name])

    @cache
    def whole(name: Name) -> Style:
        style: Style = {}
        for _ in range(_MOST_PARENTS):
            if name not in styles:
                break
            inherited, name = own(name)
            style = {**inherited, **style}
        return style

    return whole
