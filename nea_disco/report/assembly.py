"""The report on a scorer, whichever command measured it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nea_disco.evaluation.evidence import Evidence
from nea_disco.evaluation.findings import Figures, findings, studies_of
from nea_disco.evaluation.study import Study
from nea_disco.io.problems import Problems
from nea_disco.report import error_analysis, fairness, raters, runs, summaries, trust
from nea_disco.report.blocks import Section, counted
from nea_disco.report.page import write_report


@dataclass(frozen=True)
class ReportContext:
    """What the command adds to the evidence. `figures` join the figures, and `sections` the page."""

    title: str
    about: str
    problems: Problems
    caveats: Sequence[str] = ()
    history: runs.History = field(default_factory=dict)
    figures: Mapping[str, object] = field(default_factory=dict)
    sections: Sequence[Section] = ()


def write_evaluation(folder: Path, evidence: Evidence, context: ReportContext) -> Figures:
    """Write `report.html` and its tables. Gives the figures for `metrics.json`."""
    caveats = list(_caveats(evidence))
    evidence = evidence.as_given().without_groups_of_raters()
    studies = studies_of(evidence)
    found = {**findings(evidence, studies), "left_out": len(context.problems.left_out), **context.figures}
    found["caveats"] = [*raters.odd_raters(found), *caveats, *context.caveats]
    sections = [
        summaries.verdict_section(found, [*trust.indistinct_traits(found), *found["caveats"]]),
        *_measured_sections(studies, found),
        *runs.training_section(context.history),
        *context.sections,
        *error_analysis.disagreements_section(studies),
        runs.left_out_section(context.problems),
        *trust.provenance_section(found),
    ]
    write_report(folder, context.title, context.about, sections)
    return found


def _caveats(evidence: Evidence) -> Iterator[str]:
    if evidence.trained_on:
        yield (
            f"{counted(evidence.trained_on, 'essay is', 'essays are')} left out of every figure, because the scorer, "
            "or a model that it is built on, learned from their labels."
        )
    if evidence.ids and evidence.is_refitted(evidence.lead, evidence.score_type):
        yield (
            f"The verdict is not on the {evidence.score_type} scores that you asked for, because the scaling was "
            "fitted to these very essays, and so they cannot test it."
        )


def _measured_sections(studies: Sequence[Study], found: Figures) -> list[Section]:
    if not studies:
        return []
    return [
        summaries.measures_section(found),
        *summaries.systems_section(found),
        *raters.raters_section(found),
        *raters.periods_section(found),
        trust.review_section(found),
        *trust.correlations_section(found),
        *summaries.ranking_section(found),
        *summaries.curve_section(found),
        *error_analysis.scores_sections(studies),
        error_analysis.length_section(studies, found),
        fairness.groups_section(found),
    ]
