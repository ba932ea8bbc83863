"""Prints essays through LibreOffice, which must be on the PATH as `soffice`."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

_PREFIXES = {name: name for name in ("office", "style", "text")}
_PREFIXES |= {"draw": "drawing", "fo": "xsl-fo-compatible", "svg": "svg-compatible"}
_NAMESPACES = " ".join(
    f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in _PREFIXES.items()
)

_INDENTED = 'fo:text-indent="0.5in"'
_SPACED = 'fo:margin-bottom="8pt" fo:line-height="108%"'
_DOUBLE = f'{_INDENTED} fo:line-height="200%"'
_JUSTIFIED = 'fo:text-align="justify"'
_TWO_COLUMNS = '<style:columns fo:column-count="2" fo:column-gap="0.3in"/>'
_HEADS = """<style:header><text:p>Pat Sample</text:p><text:p>Persuasive essay, final draft</text:p></style:header>
<style:footer><text:p>Page <text:page-number/> of <text:page-count/></text:p></style:footer>"""
_SHORT_HEAD = "<style:header><text:p>A SHORT TITLE <text:page-number/></text:p></style:header>"
_WATERMARK = """<style:header><text:p><draw:frame text:anchor-type="paragraph" draw:style-name="Behind"
draw:text-style-name="Stamp" svg:width="6in" svg:height="1.5in" draw:transform="rotate(0.785) translate(1in 5.5in)">
<draw:text-box><text:p><text:span text:style-name="Pale">DRAFT</text:span></text:p></draw:text-box>
</draw:frame></text:p></style:header>"""
_LINE_NUMBERS = '<text:linenumbering-configuration text:number-lines="true" text:offset="0.2in" text:increment="1"/>'
_NOTE = """<text:note text:note-class="footnote"><text:note-citation/><text:note-body><text:p text:style-name="Note">\
Some Writer, A Short Book About Towns and the People Who Live in Them (Example Press, 2019), 44. The second edition \
gives other figures.</text:p></text:note-body></text:note>"""


@dataclass(frozen=True)
class Layout:
    """Pieces of OpenDocument's XML. The `note` follows every other paragraph."""

    paragraph: str
    page: str = ""
    heads: str = ""
    numbering: str = ""
    note: str = ""


LAYOUTS = {
    "Space between paragraphs": Layout(_SPACED),
    "Indented paragraphs": Layout(_INDENTED),
    "Double spaced": Layout(_DOUBLE),
    "Justified": Layout(f"{_SPACED} {_JUSTIFIED}"),
    "Two columns": Layout(_DOUBLE, page=_TWO_COLUMNS),
    "Two justified columns": Layout(f"{_SPACED} {_JUSTIFIED}", page=_TWO_COLUMNS),
    "Header and footer": Layout(_DOUBLE, heads=_HEADS),
    "Short running head": Layout(_SPACED, heads=_SHORT_HEAD),
    "Footnotes": Layout(_DOUBLE, note=_NOTE),
    "Line numbers": Layout(_DOUBLE, numbering=_LINE_NUMBERS),
    "Watermark": Layout(_SPACED, heads=_WATERMARK),
    "No indent or space": Layout(""),
}


def print_all(essays: Mapping[Path, tuple[Sequence[str], Layout]]) -> None:
    """Write each PDF from its paragraphs and layout. They must all be in one folder."""
    (folder,) = {path.parent for path in essays}
    with TemporaryDirectory() as scratch:
        names = [f"{path.stem}.fodt" for path in essays]
        for name, (paragraphs, layout) in zip(names, essays.values(), strict=True):
            Path(scratch, name).write_text(_document(paragraphs, layout), encoding="utf-8")
        profile = f"-env:UserInstallation={Path(scratch, 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", str(folder.resolve()), *names]
        subprocess.run(command, cwd=scratch, check=True, capture_output=True)


def _document(paragraphs: Sequence[str], layout: Layout) -> str:
    body = "".join(
        f'<text:p text:style-name="Essay">{escape(paragraph)}{"" if number % 2 else layout.note}</text:p>'
        for number, paragraph in enumerate(paragraphs)
    )
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<office:document {_NAMESPACES} office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.text">
<office:styles>
  <style:style style:name="Essay" style:family="paragraph">
    <style:paragraph-properties fo:widows="2" fo:orphans="2" text:number-lines="true" {layout.paragraph}/>
  </style:style>
  <style:style style:name="Note" style:family="paragraph"><style:text-properties fo:font-size="10pt"/></style:style>
  {layout.numbering}
</office:styles>
<office:automatic-styles>
  <style:style style:name="Pale" style:family="text">
    <style:text-properties fo:font-size="90pt" fo:color="#c0c0c0"/>
  </style:style>
  <style:style style:name="Behind" style:family="graphic">
    <style:graphic-properties draw:fill="none" draw:stroke="none"
      style:wrap="run-through" style:run-through="background"/>
  </style:style>
  <style:page-layout style:name="Letter">
    <style:page-layout-properties fo:page-width="8.5in" fo:page-height="11in" fo:margin="1in">
      {layout.page}
    </style:page-layout-properties>
    <style:header-style><style:header-footer-properties fo:margin-bottom="0.1in"/></style:header-style>
    <style:footer-style><style:header-footer-properties fo:margin-top="0.1in"/></style:footer-style>
  </style:page-layout>
</office:automatic-styles>
<office:master-styles>
  <style:master-page style:name="Standard" style:page-layout-name="Letter">{layout.heads}</style:master-page>
</office:master-styles>
<office:body><office:text>{body}</office:text></office:body>
</office:document>"""
