"""The sections that show where the judged scores go wrong. With several seeds, essays are counted under the first."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from nea_disco.evaluation.bootstrap import Estimate, estimate
from nea_disco.evaluation.findings import Figures, estimate_in
from nea_disco.evaluation.study import Study
from nea_disco.evaluation.verdict import SUBGROUP
from nea_disco.io.scales import ONE_GROUP, Scale
from nea_disco.report.blocks import Cell, Essay, Plot, Section, Table
from nea_disco.report.plots import bars, intervals

_MOST_POINTS, _BANDS, _LENGTH_BANDS, _DISAGREEMENTS = 17, 10, 5, 15


def _parts(studies: Sequence[Study]) -> Iterator[tuple[str, str, Study, str]]:
    """For each trait and prompt: a suffix for file names, a title, the study and the prompt."""
    parts = [(study, prompt) for study in studies for prompt in study.prompts]
    for number, (study, prompt) in enumerate(parts, 1):
        title = study.trait.name + ("" if prompt == ONE_GROUP else f", prompt {prompt}")
        yield f"-{number}" * (len(parts) > 1), title, study, prompt


def _bands(scale: Scale, *scores: np.ndarray) -> tuple[list[str], list[np.ndarray]]:
    """The names of the scale's points, or of bands if it has too many, and where each of these scores falls."""
    if not scale.step:
        edges = np.linspace(scale.low, scale.high, _BANDS + 1)
        return [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)], [
            np.digitize(own, edges[1:-1]) for own in scores
        ]
    last = round((scale.high - scale.low) / scale.step)
    width = 1 if last < _MOST_POINTS else -(-last // (_BANDS + 2))
    ends = (
        (scale.low + scale.step * at for at in (first, min(first + width - 1, last)))
        for first in range(0, last + 1, width)
    )
    labels = [" to ".join(dict.fromkeys(f"{end:g}" for end in pair)) for pair in ends]
    return labels, [scale.points(own).astype(int) // width for own in scores]


def scores_sections(studies: Sequence[Study]) -> Iterator[Section]:
    matrices, plots, tables = [], list[Plot | Table](), []
    for suffix, title, study, prompt in _parts(studies):
        own, trait = study.prompts[prompt], study.trait
        raw, scaled, judged = (study.evidence.scores(trait, None, name)[0, own] for name in ("raw", "scaled", None))
        labels, (human, *machine) = _bands(trait.scales[prompt], trait.human[own], raw, scaled, judged)
        counts = np.zeros((len(labels), len(labels)), int)
        np.add.at(counts, (human, machine[2]), 1)
        rows = [[label, *row] for label, row in zip(labels, counts.tolist(), strict=True)]
        matrices.append(Table(f"confusion{suffix}", title, ["People ↓, machine →", *labels], rows, shaded=True))
        names = ("People", "Machine, raw", "Machine, scaled")
        series = {
            name: np.bincount(at, minlength=len(labels)).tolist()
            for name, at in zip(names, (human, *machine), strict=False)
        }
        plots.append(bars(title, "Score", labels, series))
        tables += [[title, *row] for row in zip(labels, *series.values(), strict=True)]
    note = "Essays by people's score and by the machine's, rounded. Those on the outlined diagonal agree."
    yield Section("Confusion matrix", [note], matrices)
    plots.append(Table("distributions", "The counts", ("Trait", "Score", *names), tables, folded=True))
    yield Section("Score distributions", [], plots)


def length_section(studies: Sequence[Study], found: Figures) -> Section:
    words = studies[0].evidence.words
    if words is None:
        return Section("Errors by length", ["The table has neither the essays nor a column of their word counts."])
    measures = {"human_r2": "R², people", "machine_r2": "R², machine", "partial_r": "Correlation beyond length"}
    shares = [[own["trait"], *(estimate_in(own, name) for name in measures)] for own in found["length"]]
    blocks: list[Table | Plot] = [Table("length", "What length explains", ("Trait", *measures.values()), shares)]
    rows: list[list[Cell]] = []
    for _, title, study, prompt in _parts(studies):
        own, points = study.prompts[prompt], []
        band = np.searchsorted(np.quantile(words[own], np.arange(1, _LENGTH_BANDS) / _LENGTH_BANDS), words)
        for essays in (own & (band == number) for number in np.unique(band[own])):
            errors = {name: estimate(draws) for name, draws in study.errors(essays).items()}
            points.append((f"{words[essays].min():,.0f} to {words[essays].max():,.0f} words", errors["mean_error"]))
            rows.append([title, points[-1][0], int(essays.sum()), errors["mean_error"], errors["mse"]])
        blocks.append(intervals(title, "Mean error: machine less people", points))
    header = ("Trait", "Length", "Essays", "Mean error", "MSE")
    note = (
        "R² is the share of the scores' variance that the log of the word count explains. The machine's is usually the "
        "higher, as it lacks raters' noise. It leans on length if little correlation with people is left beyond that, "
        "or if its errors rise from short essays to long ones."
    )
    return Section(
        "Errors by length", [note], [*blocks, Table("errors-by-length", "The points", header, rows, folded=True)]
    )


def subgroups_section(found: Figures) -> Section:
    if not found["subgroups"]:
        return Section("Errors by group", ["No groups were named. evaluate, crossval and train-scorer take --group."])
    measures = {"difference": "Difference", "mean_error": "Mean error", "mse": "MSE"}
    rows, plots = [], dict[str, list[tuple[str, Estimate]]]()
    for own in found["subgroups"]:
        rows.append(
            [
                own["trait"],
                own["column"],
                own["subgroup"],
                own["essays"],
                *(estimate_in(own, name) for name in measures),
            ]
        )
        plots.setdefault(f"{own['trait']} by {own['column']}", []).append(
            (own["subgroup"], estimate_in(own, "difference"))
        )
    table = Table("subgroups", "Each group", ("Trait", "Column", "Group", "Essays", *measures.values()), rows)
    drawn = (intervals(title, "Difference, in standard deviations", own, SUBGROUP.high) for title, own in plots.items())
    note = (
        "A group's difference is its mean of the machine's standardised score less people's. Above zero, the machine "
        "favours it more than people do. The shaded band is the usual allowance."
    )
    return Section("Errors by group", [note], [table, *drawn])


def disagreements_section(studies: Sequence[Study]) -> Section:
    rows: list[list[Cell]] = []
    for study in studies:
        evidence, trait = study.evidence, study.trait
        machine, misses = evidence.scores(trait)[0], np.zeros(len(trait.human))
        for prompt, own in study.prompts.items():
            misses[own] = np.abs(machine - trait.human)[own] / (
                trait.scales[prompt].high - trait.scales[prompt].low or 1
            )
        for essay in np.argsort(-misses, kind="stable")[: min(_DISAGREEMENTS, np.count_nonzero(misses))].tolist():
            given = [f"{rating:g}" for rating in trait.ratings[essay] if not np.isnan(rating)]
            scores = float(trait.human[essay]), ", ".join(given) * (len(given) > 1), float(machine[essay])
            words = "" if evidence.words is None else int(evidence.words[essay])
            text = Essay(evidence.texts[essay]) if evidence.texts else ""
            rows.append([trait.name, evidence.ids[essay], str(evidence.prompts[essay]), *scores, words, text])
    if not rows:
        return Section("Largest disagreements", ["The machine gave every essay the score that people did."])
    header = ("Trait", "Essay", "Prompt", "People", "Ratings", "Machine", "Words", "Text")
    table = Table("disagreements", "The essays to read first", header, rows).without_blank_columns()
    notes = ["This page holds these essays whole. Share it as you would share them."] * bool(evidence.texts)
    return Section("Largest disagreements", notes, [table])
