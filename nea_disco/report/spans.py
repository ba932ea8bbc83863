"""The section on a tagger's spans, against people's."""

from collections.abc import Iterator

from nea_disco.evaluation.findings import Figures
from nea_disco.report.blocks import NOTES, Section, Table


def span_tables(found: Figures) -> Iterator[Table]:
    yield Table.of("span-types", "Span F1, by type", found["types"], "type", "spans", "f1", f1="F1")
    if len(found["prompts"]) > 1:
        rows = [row | {"prompt": row["prompt"][:60] or "(none)"} for row in found["prompts"]]
        yield Table.of("span-prompts", "Span F1, by prompt", rows, "prompt", "essays", "f1", f1="F1")
    rated = found["effectiveness"]
    if rated:
        caption = "Effectiveness, on people's spans"
        yield Table.of("effectiveness", caption, [rated], "spans", "log_loss", "prior", prior="Log loss of the prior")
    functions = found.get("paragraph_functions")
    if functions:
        caption = "Paragraph functions: accuracy, and F1 by function"
        keys = list(functions[0]["intervals"])
        yield Table.of("paragraph-functions", caption, functions, "source", "paragraphs", *keys)


def spans_section(found: Figures) -> Section:
    notes = [NOTES["span_f1"], *([NOTES["effectiveness"]] if found["effectiveness"] else [])]
    return Section(
        "Spans", notes + ([NOTES["functions"]] if "paragraph_functions" in found else []), list(span_tables(found))
    )
