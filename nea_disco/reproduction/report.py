"""A study's `report.html` and `metrics.json`."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import median_low

from nea_disco.evaluation.bootstrap import Estimate, estimate_in
from nea_disco.evaluation.findings import Figures
from nea_disco.io.output.files import write_json
from nea_disco.io.output.folder import OutputFolder
from nea_disco.report import page, plots
from nea_disco.report.blocks import NOTES, Plot, PValue, Section, Table
from nea_disco.reproduction import results
from nea_disco.reproduction.corpora import Target
from nea_disco.reproduction.rows import NONE, ROWS, SHUFFLES, Folders

_COMPARISON = ("seeds", "mse", "difference", "wilcoxon_p", "detectable")
_DIFFERENCE = "Change in MSE from no pre-training"
_TITLES = {
    "difference": _DIFFERENCE,
    "wilcoxon_p": "Wilcoxon's p",
    "detectable": "Smallest detectable change",
    "kept_epoch": "Epoch kept",
    "epochs": "Epochs run",
}
_ACCURACY = {
    "single": "Accuracy",
    "shape_single": "Baseline's accuracy",
    "paper": "Authors' accuracy",
    "pairwise": "Pairwise accuracy",
    "shape_pairwise": "Baseline's pairwise accuracy",
}


def report_folder(folders: Folders) -> OutputFolder:
    """The report is replaced each time that runs are added to the study, apart from the study's other files."""
    return OutputFolder(folders.out, "reproduce-report")


def write_report(folders: Folders, targets: Mapping[str, Target]) -> list[Table]:
    """Gives the tables that are not folded away."""
    titles = {trait: target.title for trait, target in targets.items()}
    stages = list(_finished_stages(folders, titles))
    encoders = [{"stage": stage, **results.encoder(folder, shuffle)} for stage, shuffle, folder in stages]
    found: Figures = {"traits": {}, "encoders": encoders}
    sections = []
    for trait, title in titles.items():
        runs = results.finished_scorers(folders, trait, targets[trait])
        if runs:
            figures = found["traits"][trait] = {"table": results.table(runs), "curve": results.curve(runs)}
            sections += [
                _table_section(trait, title, figures["table"], runs),
                *_curve_section(trait, title, figures["curve"]),
            ]
    if stages:
        keys = "stage", "shuffle", "kept_epoch", "epochs", "essays", *_ACCURACY
        table = Table.of("encoders", "Accuracy on held-out essays", encoders, *keys, **_TITLES, **_ACCURACY)
        by_stage = {stage: [(kind, at) for name, kind, at in stages if name == stage] for stage, _, _ in stages}
        curves = [_loss_plot(stage, own) for stage, own in by_stage.items()]
        sections.append(Section("Pre-training", [NOTES["table_1_encoders"]], [table, *curves]))
    with report_folder(folders).writing() as staging:
        page.write_report(staging, "Table 1 of Mim et al. (2019)", NOTES["table_1_study"], sections)
        write_json(staging / "metrics.json", found)
    return [block for section in sections for block in section.blocks if isinstance(block, Table) and not block.folded]


def _finished_stages(folders: Folders, titles: Mapping[str, str]) -> Iterator[tuple[str, str, Path]]:
    for shuffle in SHUFFLES:
        seconds = {f"Second stage, on {title}": folders.second_stage(trait, shuffle) for trait, title in titles.items()}
        for stage, folder in ({"First stage": folders.first_stage(shuffle)} | seconds).items():
            if results.is_finished(folder):
                yield stage, shuffle, folder


def _comparison(name: str, caption: str, rows: list[Figures], *first: str) -> Table:
    shown = [
        row | ({"wilcoxon_p": PValue(row["wilcoxon_p"])} if row.get("wilcoxon_p") is not None else {}) for row in rows
    ]
    return Table.of(name, caption, shown, *first, *_COMPARISON, **_TITLES).without_blank_columns()


def _table_section(trait: str, title: str, rows: list[Figures], runs: list[results.Scorers]) -> Section:
    blocks: list[Table | Plot] = [_comparison(trait, title, rows, "system")]
    papers = [run for run in runs if run.size is None and ROWS[run.row].plain == NONE]
    titles = {ROWS[run.row].title for run in papers}
    differences = [
        (row["system"], estimate_in(row, "difference"))
        for row in rows
        if row["system"] in titles and "difference" in row
    ]
    if differences:
        blocks.append(plots.intervals("What each kind of pre-training changes", _DIFFERENCE, differences))
    for run in papers:
        blocks.append(_loss_plot(ROWS[run.row].title, [(f"seed {seed}", at) for seed, at in run.folders.items()]))
    return Section(title, [NOTES["table_1"]], [*blocks, _epochs_table(trait, runs)])


def _epochs_table(trait: str, runs: list[results.Scorers]) -> Table:
    rows = []
    for run in runs:
        kept, last = zip(*(fit for folder in run.folders.values() for fit in results.epochs_of(folder)), strict=True)
        rows.append((ROWS[run.row].title, run.known, len(kept), median_low(kept), min(kept), max(kept), max(last)))
    epochs = "Median epoch kept", "Earliest epoch kept", "Latest epoch kept", "Most epochs run"
    header = "System", "Scored essays", "Models trained", *epochs
    return Table(f"{trait}-epochs", "How long the scorers trained", header, rows, folded=True)


def _curve_section(trait: str, title: str, rows: list[Figures]) -> Iterator[Section]:
    if not rows:
        return
    # Both plots hold every system, even one without a line, so that it has the same colour in both.
    errors: dict[str, plots.Lines] = {}
    gains: dict[str, plots.Lines] = {}
    for system in dict.fromkeys(row["system"] for row in rows):
        own = {row["scored_essays"]: row for row in rows if row["system"] == system}
        errors[system] = [[(size, Estimate(row["mse"])) for size, row in own.items()]]
        points = [(size, estimate_in(row, "difference")) for size, row in own.items() if "difference" in row]
        gains[system] = [points] if points else []
    caption = f"{title}, by the number of scored essays"
    draw = partial(plots.lines, log_x=True)
    blocks: list[Table | Plot] = [_comparison(f"{trait}-curve", caption, rows, "system", "scored_essays")]
    blocks.append(draw("Error on the test essays", "Scored essays", "MSE", errors))
    if any(gains.values()):
        blocks.append(draw("What pre-training changes", "Scored essays", _DIFFERENCE, gains, zero=True))
    yield Section(f"{title}, with fewer scored essays", [NOTES["table_1_curve"]], blocks)


def _loss_plot(caption: str, runs: Iterable[tuple[str, Path]]) -> Plot:
    series = {
        name: [list(zip(fit.epoch, map(Estimate, fit.dev_loss), strict=True)) for fit in results.histories(folder)]
        for name, folder in runs
    }
    return plots.lines(f"Development loss: {caption}", "Epoch", "Development loss", series)
