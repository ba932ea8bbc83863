"""The sections that show where the judged scores go wrong. With several seeds, essays are counted under the first."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from nea_disco.evaluation.bootstrap import estimate
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.study import Part, Study
from nea_disco.io.labels.scales import ONE_GROUP, Scale
from nea_disco.report.blocks import NOTES, Cell, Essay, Section, Table
from nea_disco.report.plots import bars, intervals
from nea_disco.report.summaries import score_type_name

_MOST_POINTS = 17
_BANDS = 10
_LENGTH_BANDS = 5
_DISAGREEMENTS = 15


def _parts(studies: Sequence[Study]) -> Iterator[tuple[str, Study, Part]]:
    """Each trait and prompt, under its title."""
    for study in studies:
        for prompt, part in study.parts.items():
            yield study.trait.name + (f", prompt {prompt}" if prompt != ONE_GROUP else ""), study, part


def _bands(scale: Scale, scores: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The names of the scale's points, or of bands if it has too many, and where each of these scores falls."""
    if not scale.step:
        edges = np.linspace(scale.low, scale.high, _BANDS + 1)
        return [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)], np.digitize(scores, edges[1:-1])
    last = round((scale.high - scale.low) / scale.step)
    width = 1 if last < _MOST_POINTS else -(-last // (_BANDS + 2))
    spans = ((first, min(first + width - 1, last)) for first in range(0, last + 1, width))
    labels = [" to ".join(dict.fromkeys(f"{scale.low + scale.step * at:g}" for at in span)) for span in spans]
    return labels, scale.points(scores).astype(int) // width


def scores_sections(studies: Sequence[Study]) -> Iterator[Section]:
    parts = [*_parts(studies)]
    names = ("Raters", f"Machine, {score_type_name(studies[0].evidence.lead, 'raw')}", "Machine, scaled")
    matrices = []
    plots = []
    tallies = []
    for number, (title, study, part) in enumerate(parts, 1):
        machine = (study.scores(None, score_type)[0, part.mask] for score_type in ("raw", "scaled", None))
        labels, (human, raw, scaled, judged) = _bands(part.scale, np.array([part.human, *machine]))
        matrix = np.zeros((len(labels), len(labels)), int)
        np.add.at(matrix, (human, judged), 1)
        rows = [[label, *row] for label, row in zip(labels, matrix.tolist(), strict=True)]
        name = "confusion" + f"-{number}" * (len(parts) > 1)
        matrices.append(Table(name, title, ["Raters in rows, machine in columns", *labels], rows, shaded=True))
        counts = [np.bincount(bands, minlength=len(labels)).tolist() for bands in (human, raw, scaled)]
        plots.append(bars(title, "Score", labels, dict(zip(names, counts, strict=True))))
        tallies += [[title, *row] for row in zip(labels, *counts, strict=True)]
    yield Section("Confusion matrix", [NOTES["scores"]], matrices)
    table = Table("distributions", "Essays at each score", ("Trait", "Score", *names), tallies).fold()
    yield Section("Score distributions", [], [*plots, table])


def length_section(studies: Sequence[Study], found: Figures) -> Section:
    words = studies[0].evidence.words
    if words is None:
        return Section("Errors by length", ["The table has neither the essays nor a column of their word counts."])
    measures = {"human_r2": "R², raters", "machine_r2": "R², machine", "partial_r": "Correlation beyond length"}
    shares = Table.of("length", "What length explains", found["length"], "trait", *measures, **measures)
    plots = []
    rows = list[list[Cell]]()
    for title, study, part in _parts(studies):
        edges = np.quantile(words[part.mask], np.arange(1, _LENGTH_BANDS) / _LENGTH_BANDS)
        points = []
        band = np.searchsorted(edges, words)
        for essays in (part.mask & (band == number) for number in np.unique(band[part.mask])):
            errors = {name: estimate(draws) for name, draws in study.errors(essays).items()}
            points.append((f"{words[essays].min():,.0f} to {words[essays].max():,.0f} words", errors["mean_error"]))
            rows.append([title, points[-1][0], int(essays.sum()), errors["mean_error"], errors["mse"]])
        plots.append(intervals(title, "Mean error: machine less raters", points))
    table = Table(
        "errors-by-length", "Errors in each band of length", ("Trait", "Length", "Essays", "Mean error", "MSE"), rows
    ).fold()
    return Section("Errors by length", [NOTES["length"]], [shares, *plots, table])


def disagreements_section(studies: Sequence[Study]) -> Iterator[Section]:
    if not studies:
        return
    rows: list[list[Cell]] = []
    for study in studies:
        evidence = study.evidence
        trait = study.trait
        machine = study.scores()[0]
        misses = np.zeros(len(trait.human))
        for part in study.parts.values():
            misses[part.mask] = np.abs(machine[part.mask] - part.human) / part.span
        for essay in np.argsort(-misses, kind="stable")[: min(_DISAGREEMENTS, np.count_nonzero(misses))].tolist():
            given = [f"{rating:g}" for rating in trait.ratings[essay] if not np.isnan(rating)]
            scores = float(trait.human[essay]), ", ".join(given) * (len(given) > 1), float(machine[essay])
            words = "" if evidence.words is None else int(evidence.words[essay])
            text = Essay(evidence.texts[essay]) if evidence.texts else ""
            prompt = (evidence.groups if evidence.prompts is None else evidence.prompts)[essay]
            rows.append([trait.name, evidence.ids[essay], str(prompt), *scores, words, text])
    if not rows:
        yield Section("Largest disagreements", ["The machine gave every essay the score that the raters did."])
        return
    header = ("Trait", "Essay", "Prompt", "Raters' score", "Ratings", "Machine", "Words", "Text")
    table = Table("disagreements", "The essays to read first", header, rows).without_blank_columns()
    yield Section("Largest disagreements", [NOTES["with_essays" if evidence.texts else "without_essays"]], [table])
