"""Text that was typed into a form or a Markdown editor. It may be HTML, or may only speak of HTML."""

import re

from nea_disco.io.documents.rich_text import Extracted
from nea_disco.text.edges import with_line_feeds
from nea_disco.text.edges.opening import FRONT_MATTER
from nea_disco.text.set_aside import HEADING

_TAG = r"(p|div|span|html|body|h\d|[ou]l|li|[biu]|em|strong|font|section|article|meta|style|table)"
# A tag that is only named goes on as a sentence does: "<br> makes a line", "such as <br>."
_NOT_NAMED = r"""(?! [a-z]|[.,;:)`]|["'\u201d\u2019]\W)"""
_HTML_START = re.compile(rf"\s*<(?i:{_TAG}(\s|>{_NOT_NAMED}|>(?=.*</))|!doctype|!--)", re.DOTALL)
_STYLED = re.compile(r"<span (style|class)=", re.IGNORECASE)
_BREAKING_TAG = re.compile(rf"(?i:<br ?/?>){_NOT_NAMED}|(?i:</{_TAG}>\s*\Z|[.!?]</?p>|<br ?/?>[^<\n]*<br.*<br)")
_BARE_BLANK_LINE = re.compile(r"[^>\s][^\S\n]*+\n[^\S\n]*+\n\s*+[^<\s]")
# As in "x<y". A browser would hide all that follows it.
_UNCLOSED = re.compile(r"<(?=[a-zA-Z][^<>]*+(?:<|\Z))")
_CLOSING_TAG = re.compile(r"</\w+>|<!--|<img ")


def typed_text(text: str) -> str:
    """The text that the HTML shows, if it is HTML. Otherwise the text itself."""
    if "<" not in text or not _is_html(text):
        return text
    from nea_disco.io.documents.web import html_text

    return html_text(_UNCLOSED.sub("&lt;", text), "")


def _is_html(text: str) -> bool:
    if _HTML_START.match(text) or _STYLED.search(text):
        return True
    return bool(_BREAKING_TAG.search(text)) and not _BARE_BLANK_LINE.search(text)


def markdown_text(text: str, place: str) -> Extracted:
    """As writers mean it: a line break is one, and an indented paragraph is not code."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.footnote import footnote_plugin

    from nea_disco.io.documents.web import html_text

    front_matter = FRONT_MATTER.match(with_line_feeds(text))
    has_tags = bool(_CLOSING_TAG.search(text) or _BREAKING_TAG.search(text))
    parser = MarkdownIt(options_update={"breaks": True, "html": has_tags})
    parser.disable("code").enable(["strikethrough", "table"]).use(footnote_plugin)
    found = html_text(parser.render(text[front_matter.end() :] if front_matter else text), place)
    if front_matter:
        found.set_aside[HEADING] = front_matter[0]
    return found
