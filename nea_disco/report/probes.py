"""The page that `probe` writes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nea_disco.evaluation.bootstrap import estimate_in
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.probes.contents import TRAINED, UNTRAINED, Facts
from nea_disco.io.essays import Essays
from nea_disco.io.problems import Problems
from nea_disco.report import page, runs
from nea_disco.report.blocks import NOTES, Cell, Essay, Section, Table, with_interval
from nea_disco.report.plots import intervals, scatter
from nea_disco.report.spans import spans_section

_GROUPS = {
    "in training": "Tricks that a scorer is trained against",
    "held out": "Tricks that no scorer is trained against",
    "evidence": "Changes to the evidence",
    "formatting": "Changes of formatting",
}
_PLANTED = {"weakest_link": "The weakest link is next to it", "lowest_effect": "It has the lowest effect on the score"}
_NEIGHBOURS_SHOWN = 5
_MOST_MAPS = 4
_LEAST_GAIN = 0.0005


def write_probe_report(
    folder: Path,
    found: Figures,
    essays: Essays,
    others: np.ndarray,
    facts: Facts,
    problems: Problems,
    includes_essays: bool,
) -> None:
    """`others` are the essays' nearest neighbours, and `facts` what is known of each essay."""
    some = f" of the {found['essays_read']:,}" if found["essays"] < found["essays_read"] else ""
    about = f"The model was tested on {found['essays']:,}{some} essays of {Path(essays.table.path).name}. "
    about += "Figures come with 95% intervals. They flatter the model if it was trained on any of these essays."
    sections = [
        Section("In short", summary(found)),
        _attacks_section(found),
        *_argument_sections(found),
        _order_section(found),
        _probes_section(found),
        _neighbours_section(found, essays, others, includes_essays),
        _map_section(found, facts),
        _ratings_section(found),
        _planted_section(found),
        runs.left_out_section(problems),
    ]
    page.write_report(folder, f"Probing {found['model']}", about, sections)


def main_tables(found: Figures) -> list[Table]:
    """Those that `probe` also prints."""
    argued = (table for section in _argument_sections(found) for table in section.blocks if isinstance(table, Table))
    tables = [*_attack_tables(found), *argued, _order_table(found, "pairwise"), _planted_table(found["planted"])]
    return tables + ([_ratings_table(found["ratings"])] if found["ratings"] else [])


def _attack_tables(found: Figures) -> Iterator[Table]:
    keys = "output", "trick", "essays", "lower", "same", "mean_change", "flagged"
    titles = {"output": "Trait", "lower": "Share lower", "same": "Share unchanged", "flagged": "Share flagged"}
    for group, caption in _GROUPS.items():
        rows = [row for row in found["tricks"]["changes"] if row["group"] == group]
        if rows:
            yield Table.of(f"tricks-{group.replace(' ', '-')}", caption, rows, *keys, **titles)


def _argument_sections(found: Figures) -> Iterator[Section]:
    if found["length"]:
        titles = {
            "pearson": "This model",
            "length_pearson": "Length alone",
            "partial_r": "This model, apart from length",
        }
        table = Table.of(
            "length", "Correlation with the raters' scores", found["length"], "trait", "essays", *titles, **titles
        )
        yield Section("Beyond length", [NOTES["probe_length"]], [table])
    if found["spans"]:
        yield spans_section(found["spans"])
    drafts = found["drafts"]
    if drafts:
        caption = f"Revisions in {drafts['source']} that move a score the same way as the raters' score"
        titles = {"same_way": "Share that agree", "over_length": "Gain over length alone"}
        table = Table.of("drafts", caption, drafts["outputs"], "output", "revisions", *titles, **titles)
        yield Section("Drafts", [NOTES["probe_drafts"]], [table])


def summary(found: Figures) -> list[str]:
    gains: dict[str, list[str]] = {row["output"]: [] for row in found["tricks"]["changes"]}
    for row in found["tricks"]["changes"]:
        if (estimate_in(row, "mean_change").low or 0) > _LEAST_GAIN:
            gains[row["output"]].append(f"{row['trick']} ({row['mean_change']:+.3f})")
    sentences = [
        f"These tricks clearly raise {output}: {'; '.join(names)}." if names else f"No trick clearly raises {output}."
        for output, names in gains.items()
    ]
    flagged = with_interval(estimate_in(found["tricks"]["real"], "flagged"))
    sentences.append(f"Before any trick, the share of the essays that are flagged is {flagged}.")
    if found["trained_on"]:
        sentences.append(
            f"The model learned from {found['trained_on']:,} of these essays, so the figures may be too good."
        )
    return sentences


def _attacks_section(found: Figures) -> Section:
    attacks = found["tricks"]
    rows = found["tricks"]["changes"]
    what = "its score" if found["kind"] == "scorer" else "the encoder's log-odds that it is intact"
    which = " of three or more paragraphs" if attacks["fewest_paragraphs"] > 1 else ""
    traits = ", ".join(found["order_traits"])
    order = f" This one was also trained to lower {traits} when an essay is shuffled." if traits else ""
    notes = [
        f"Each essay{which} is changed, and {what} is compared with the original's. "
        "No trick should bring a gain, and formatting should change nothing.",
        "By default, a scorer is trained to give no credit for padding." + order,
        *([NOTES["probe_evidence"]] if any(row["group"] == "evidence" for row in rows) else []),
    ]
    plots = []
    for output in found["order_traits"] or [row["output"] for row in rows[:1]]:
        changes = [row for row in rows if row["output"] == output and row["group"] != "formatting"]
        points = [(row["trick"], estimate_in(row, "mean_change")) for row in changes]
        plots += [intervals(f"Mean change: {output}", "Change from the original", points)] if points else []
    return Section("Tricks", notes, [*plots, *_attack_tables(found)])


def _order_table(found: Figures, measure: str) -> Table:
    systems = list(dict.fromkeys(row["system"] for row in found["order"]))
    rows: dict[str, list[Cell]] = {}
    for row in found["order"]:
        rows.setdefault(row["corruption"], [row["corruption"], row["essays"]]).append(estimate_in(row, measure))
    header = ("Corruption", "Essays", *map(str.capitalize, systems))
    return Table(f"order-{measure}", f"{measure.capitalize()} accuracy", header, list(rows.values()))


def _order_section(found: Figures) -> Section:
    tables = [_order_table(found, "pairwise"), _order_table(found, "single")]
    return Section("Corruptions", [NOTES["corruptions"], NOTES["linear_probes"]], tables)


def _probes_section(found: Figures) -> Section:
    keys = "target", "essays", "measure", TRAINED, UNTRAINED, "chance"
    table = Table.of("probes", "Linear probes", found["probes"], *keys, **{TRAINED: "This model"})
    note = (
        "Ridge regression predicts each target from an essay's vector, and is tested in five folds. "
        "The raters' scores and the prompt are among the targets if the essays have columns for them."
    )
    return Section("What the vectors hold", [note], [table])


def _neighbours_section(found: Figures, essays: Essays, others: np.ndarray, includes_essays: bool) -> Section:
    keys = "target", "measure", "neighbours", "chance"
    alike = Table.of("neighbours", "How alike neighbours are", found["neighbours"], *keys, chance="Any two essays")
    rows = [
        [row["essay_id"], Essay(text), row["neighbour"], Essay(essays.texts[other]), row["cosine"]]
        for row, text, other in zip(found["map"][:_NEIGHBOURS_SHOWN], essays.texts, others, strict=False)
    ]
    header = ("Id", "Essay", "Neighbour's id", "Neighbour", "Cosine")
    examples = Table("examples", "The first essays, and their neighbours", header, rows)
    notes = [
        "An essay's nearest neighbour is the one whose standardised vector has the highest cosine with its own.",
        NOTES["with_essays" if includes_essays else "without_essays"],
    ]
    if not includes_essays:
        examples = examples.without("Essay", "Neighbour")
    return Section("Nearest neighbours", notes, [alike, examples])


def _map_section(found: Figures, facts: Facts) -> Section:
    places = np.array([(row["x"], row["y"]) for row in found["map"]])
    targets = [row["target"] for row in found["probes"]]
    scores = [name for name in targets if name.startswith("score")]
    shown = [name for name in targets if name not in scores[1:]][:_MOST_MAPS] or ["log of words"]
    plots = [scatter(f"Coloured by {name}", places, facts[name]) for name in shown]
    table = Table("map", "Each essay", list(found["map"][0]), [list(row.values()) for row in found["map"]]).fold()
    return Section("Map", [NOTES["probe_map"]], [*plots, table])


def _ratings_table(ratings: Figures) -> Table:
    caption = f"Agreement with the ratings of {ratings['texts']:,} texts of {ratings['source']}"
    return Table.of("ratings", caption, ratings["systems"], "system", "spearman")


def _ratings_section(found: Figures) -> Section:
    title = "Raters' scores for coherence"
    if not found["ratings"]:
        return Section(title, ["To measure this, give a table of rated texts, such as CoheSentia, as --ratings."])
    return Section(title, [NOTES["probe_ratings"]], [_ratings_table(found["ratings"])])


def _planted_table(planted: Figures) -> Table:
    rows = [planted[name] | {"sign": sign} for name, sign in _PLANTED.items()]
    keys = ("essays", "found", "chance")
    return Table.of("planted", "How often a foreign sentence is found", rows, "sign", *keys, found="Share found")


def _planted_section(found: Figures) -> Section:
    return Section("Planted sentences", [NOTES["probe_planted"]], [_planted_table(found["planted"])])
