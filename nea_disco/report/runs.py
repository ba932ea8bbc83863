"""The sections on the run itself: its training curves, the rows left out, and a pre-trained encoder's accuracy."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from nea_disco.evaluation.bootstrap import Estimate
from nea_disco.evaluation.findings import Figures
from nea_disco.io.problems import Problems
from nea_disco.report.blocks import NOTES, Cell, Section, Table, counted
from nea_disco.report.plots import Lines, lines

# Each stage's epochs. Stages that are named alike up to a comma, as a system's folds are, are drawn in one colour.
History = Mapping[str, Sequence[Mapping[str, float]]]

_MOST_WORDS_IN_AN_ID = 6
_ORDER = ("essays", "pairwise", "single", "named", "shape_pairwise", "shape_single")
_BEST_IS_KEPT = "The epoch that did best on the development essays is kept."
_TITLES = {"named": "Kind named", "shape_pairwise": "Shape-only pairwise", "shape_single": "Shape-only single"}


def history_table(history: History) -> Table:
    rows: list[dict[str, Cell]] = [{"stage": name, **row} for name, epochs in history.items() for row in epochs]
    header = list(dict.fromkeys(name for row in rows for name in row))
    return Table("training", "Each epoch", header, [[row.get(name, "") for name in header] for row in rows]).fold()


def training_section(history: History, note: str = _BEST_IS_KEPT) -> Iterator[Section]:
    """None if nothing followed the starting weights."""
    table = history_table(history)
    plots = []
    if "loss" not in table.header:
        return
    chosen_by = {"dev_qwk": "Development QWK"} if "dev_qwk" in table.header else {"dev_loss": "Development loss"}
    for name, title in {"loss": "Training loss", **chosen_by}.items():
        series: dict[str, Lines] = defaultdict(list)
        for stage, epochs in history.items():
            points = [(row["epoch"], Estimate(row[name])) for row in epochs if name in row]
            if points:
                series[stage.partition(",")[0]].append(points)
        plots += [lines(title, "Epoch", title, series)] if series else []
    yield Section("Training curves", [note], [*plots, table])


def left_out_table(problems: Problems) -> Table:
    """A row that is out of line may have a piece of an essay where its id should be. That is not shown."""
    rows = [
        (row.place, "" if len(row.essay_id.split()) > _MOST_WORDS_IN_AN_ID else row.essay_id, row.reason)
        for row in problems.left_out
    ]
    return Table(
        "left-out", f"{counted(len(rows), 'row')} that no figure includes", ("place", "essay_id", "reason"), rows
    )


def left_out_section(problems: Problems) -> Section:
    if not problems.left_out:
        return Section("Rows left out", ["No row was left out."])
    return Section("Rows left out", [], [left_out_table(problems)])


def order_table(found: Figures) -> Table:
    rows = [[stage, kind, *map(row.get, _ORDER)] for stage, kinds in found.items() for kind, row in kinds.items()]
    names_kinds = any("named" in row for kinds in found.values() for row in kinds.values())
    chance = "0.5" + (", and one in as many kinds for naming" if names_kinds else "")
    caption = f"Accuracy on held-out essays (chance is {chance})"
    table = Table("order", caption, ("Stage", "Shuffle", *(_TITLES.get(key, key.title()) for key in _ORDER)), rows)
    return table if names_kinds else table.without(_TITLES["named"])


def order_section(found: Figures) -> Section:
    return Section("Order", [NOTES["order"]], [order_table(found)])
