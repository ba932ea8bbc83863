"""The sections that `metrics.json` is enough for: the verdict and the measures."""

from collections.abc import Iterator, Sequence
from itertools import product
from textwrap import shorten

from nea_disco.evaluation.baselines import MEAN
from nea_disco.evaluation.bootstrap import Estimate, estimate_in
from nea_disco.evaluation.breakdowns.severity import NAMED
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.tables import MACHINE
from nea_disco.evaluation.verdict import (
    DEGRADATION,
    FAILS,
    FEWEST_ESSAYS,
    MOST_ESSAYS_ASKED,
    NOT_JUDGED,
    PASSES,
    QWK,
    UNDEFINED,
    WITHIN_PROMPTS,
)
from nea_disco.report.blocks import (
    MEASURES,
    NOTES,
    Cell,
    PValue,
    Section,
    Table,
    Verdict,
    counted,
    listed,
    with_interval,
)
from nea_disco.report.plots import lines

SCALED_QWK = "QWK, scaled"
_MOST_REASONS = 4
# A longer table of prompts is folded, so that it does not bury the sections after it.
_MOST_PROMPTS_SHOWN = 12
_LIKE = {
    f"{prefix}{name}": f"{MEASURES[name]}, {side}"
    for name in ("qwk", "exact", "adjacent")
    for prefix, side in (("machine_", "machine"), ("", "second rater"))
}


def reasons(found: Figures) -> list[str]:
    """The verdict's grounds, a sentence each."""
    judged = [check for check in found["checks"] if check["verdict"] != NOT_JUDGED]
    if not judged:
        return [f"No essay is left to measure the scorer on, and a verdict needs at least {FEWEST_ESSAYS}."]
    if found["verdict"] == PASSES:
        said = [f"All {len(judged)} checks are met, with the whole of their 95% intervals."]
        unjudged = list(dict.fromkeys(check["where"] for check in found["checks"] if check not in judged))
        if unjudged:
            said.append(
                f"These have too few essays for some of their checks, which are not judged: {listed(unjudged)}."
            )
        return said
    failed = [check for check in judged if check["verdict"] == FAILS]
    telling = failed or [check for check in judged if check["verdict"] != PASSES]
    said = [_reason(check, found) for check in telling[:_MOST_REASONS]]
    if len(telling) > len(said):
        said.append(f"The same holds for {len(telling) - len(said)} more of the checks.")
    return said if failed else [*said, _what_would_settle(found)]


def _what_would_settle(found: Figures) -> str:
    more = found["more_essays"]
    if more is None:
        return "To settle it, add essays whose scores differ."
    if more == MOST_ESSAYS_ASKED:
        return f"A figure lies so close to its threshold that even {more:,} more essays might not settle it."
    return f"About {counted(more, 'more essay')} like these would settle it, if the figures stay as they are."


def _check_name(check: Figures) -> str:
    """The name says which QWK is meant, as the tables of measures do."""
    is_within = check["where"].endswith(WITHIN_PROMPTS)
    names = {
        QWK.name: "QWK within prompts" if is_within else "Continuous QWK",
        DEGRADATION.name: "QWK within prompts, less the raters' own,"
        if is_within
        else "Continuous QWK, less the raters' own,",
    }
    return names.get(check["check"], str(check["check"]))


def _subject(check: Figures) -> str:
    """The prompt or group that it is made for, if any."""
    return str(check["where"]).removesuffix(WITHIN_PROMPTS).removesuffix(", ")


def _reason(check: Figures, found: Figures) -> str:
    several_traits = len(found["traits"]) > 1
    subject = ", ".join(
        filter(None, (check["trait"] * several_traits, shorten(_subject(check), 60, placeholder="...")))
    )
    name = f"{_check_name(check)} for {subject}" if subject else _check_name(check)
    if check["verdict"] == UNDEFINED:
        return f"{name} is undefined, because the scores do not vary."
    is_corrected = any(row["trait"] == check["trait"] and row["finding"] in NAMED for row in found["each_rater"])
    after = " once the ratings are corrected for severity" * is_corrected
    said = f"{name} is {with_interval(_found(check))}{after}, and should be {check['needs']}."
    if check["verdict"] == FAILS:
        return said
    if check["essays"] < FEWEST_ESSAYS:
        return f"{said} It rests on {counted(check['essays'], 'essay')}, and needs {FEWEST_ESSAYS}."
    if check["independent"] < FEWEST_ESSAYS:
        writers = counted(check["independent"], "writer", "different writers")
        return f"{said} It rests on {writers}, and needs {FEWEST_ESSAYS}."
    return f"{said} On {check['essays']:,} essays, it could lie on either side."


def _found(check: Figures) -> Estimate:
    return Estimate(check["value"], check["low"], check["high"])


def verdict_section(found: Figures, caveats: Sequence[str]) -> Section:
    rows = [
        check
        | {"check": _check_name(check).removesuffix(","), "where": _subject(check)}
        | {"found": _found(check), "verdict": Verdict(check["verdict"])}
        for check in found["checks"]
    ]
    keys = "trait", "check", "where", "essays", "found", "needs", "verdict"
    caption = f"The usual thresholds, on {judged_scores(found)}"
    table = Table.of("verdict", caption, rows, *keys, where="For", needs="Should be").without_blank_columns()
    return Section("Verdict", [*reasons(found), *caveats, NOTES["verdict"]], [table] if rows else [], found["verdict"])


def judged_scores(found: Figures) -> str:
    """What the verdict is on."""
    if (found["system"], found["score_type"]) == (MACHINE, "raw"):
        return "the machine's scores as given"
    return f"the {found['score_type']} scores of {found['system']}"


def score_type_name(system: str, score_type: str) -> str:
    """Scores that come from a table are not called raw, since they may have been scaled or rounded already."""
    return "as given" if (system, score_type) == (MACHINE, "raw") else score_type


def score_type_title(system: str, score_type: str, figures: Figures) -> str:
    name = score_type_name(system, score_type)
    return f"{name} (what rescaling could reach)" if figures["refitted"] else name


def measures_section(found: Figures) -> Section:
    system = found["system"]
    raters = found["raters"]
    by_type = []
    by_prompt = []
    for trait, systems in found["traits"].items():
        for name, figures in systems[system]["score_types"].items():
            title = score_type_title(system, name, figures)
            by_type.append(figures | {"trait": trait, "scores": title, "verdict": Verdict(figures["verdict"])})
        for name, figures in systems[system].get("prompts", {}).items():
            by_prompt.append(figures | {"trait": trait, "prompt": name})
    prompt_keys = "trait", "prompt", "essays", *MEASURES
    prompts = Table.of("prompts", f"Each prompt, on {judged_scores(found)}", by_prompt, *prompt_keys)
    tables = [
        Table.of(
            "measures", f"Agreement of {system} with the raters", by_type, "trait", "scores", *MEASURES, "verdict"
        ),
        prompts.fold() if len({row["prompt"] for row in by_prompt}) > _MOST_PROMPTS_SHOWN else prompts,
        Table.of("raters", "The second rater against the first", raters, *prompt_keys),
        Table.of("like-for-like", "Agreement with the first rater", raters, *prompt_keys[:3], *_LIKE, **_LIKE),
    ]
    notes = [f"{NOTES['as_given' if system == MACHINE else 'raw']} {NOTES['scaled']} {NOTES['rounded']}"]
    if any(row["refitted"] for row in by_type):
        notes.append(NOTES["refitted"])
    notes += [f"{NOTES['mse']} {NOTES['qwk']} {NOTES['qwk_continuous']}", f"{NOTES['exact']} {NOTES['smd']}"]
    if any(check["required"] and check["where"].startswith("prompt ") for check in found["checks"]):
        notes.append(NOTES["prompts_apart"])
    if any("qwk_within" in row for row in by_type):
        notes.append(f"{NOTES['qwk_within']} {NOTES['within_prompts']}")
    if raters:
        notes += [NOTES["prmse"], NOTES["like_for_like"]]
    if any(row["ratings_summed"] > 1 for row in raters):
        notes.append(NOTES["summed_ratings"])
    return Section("Measures", notes, [table.without_blank_columns() for table in tables if table.rows])


def comparison(found: Figures) -> Table:
    """The paper's kind of table."""
    rows: list[list[Cell]] = []
    other = ""
    for trait, systems in found["traits"].items():
        for name, figures in systems.items():
            tests: list[Cell] = [""] * 3
            against = figures.get("against")
            if against:
                other = against["system"]
                p_values = (against["bootstrap_p"], against["wilcoxon_p"])
                tests = [estimate_in(against, "mse_difference"), *(p if p is None else PValue(p) for p in p_values)]
            scaled = figures["score_types"]["scaled"]
            scaled_qwk = estimate_in(scaled, "qwk") if found["score_type"] == "raw" and not scaled["refitted"] else ""
            measures = (
                estimate_in(figures, "mse"),
                figures.get("mse_seed_sd", ""),
                estimate_in(figures, "qwk"),
                scaled_qwk,
            )
            rows.append([trait, name, *measures, *tests, Verdict(figures["verdict"])])
    names = ("Trait", "System", "MSE", "SD over seeds", "QWK", SCALED_QWK)
    header = (*names, f"MSE less {other}'s", "Bootstrap p", "Wilcoxon p", "Verdict")
    return Table("systems", f"Each system's {found['score_type']} scores", header, rows).without_blank_columns()


def systems_section(found: Figures) -> Iterator[Section]:
    if any(len(systems) > 1 for systems in found["traits"].values()):
        yield Section("Systems", [NOTES["systems"]], [comparison(found)])


def curve_table(found: Figures) -> Table:
    keys = "trait", "system", "scored_essays", "mse", "qwk"
    return Table.of("learning-curve", "The points of the learning curve", found["curve"], *keys).fold()


def ranking_table(found: Figures) -> Table:
    return Table.of("ranking", "Pairs put in the right order", found["ranking"], "trait", "system", "pairs", "accuracy")


def ranking_section(found: Figures) -> Iterator[Section]:
    if "ranking" in found:
        yield Section("Ranking", [NOTES["ranking"]], [ranking_table(found)])


def curve_section(found: Figures) -> Iterator[Section]:
    if not found.get("curve"):
        return
    plots = []
    for (trait, systems), name in product(found["traits"].items(), ("mse", "qwk")):
        # The mean learns nothing, and would squeeze the other lines together.
        series = {system: [_points(found["curve"], trait, system, name)] for system in systems if system != MEAN}
        plots.append(lines(f"{trait}: {MEASURES[name]}", "Scored essays", MEASURES[name], series, log_x=True))
    yield Section("Learning curve", [NOTES["curve"]], [*plots, curve_table(found)])


def _points(curve: Sequence[Figures], trait: str, system: str, name: str) -> list[tuple[float, Estimate]]:
    rows = (row for row in curve if (row["trait"], row["system"]) == (trait, system))
    return [(row["scored_essays"], estimate_in(row, name)) for row in rows]
