"""Write a page that shows one essay's scores, and how the scorer came to them."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from nea_disco.cli.options import MODEL_HELP, Flags, add_language_model_folder, say
from nea_disco.cli.outputs import check_out_file, out_folder
from nea_disco.cli.reading import ESSAYS_HELP, add_prompt, add_reading_arguments, add_score_type, layout_of
from nea_disco.errors import ConfigError, InputError
from nea_disco.pretrained import ARGUMENT, scorer_to_use
from nea_disco.progress import log

if TYPE_CHECKING:
    from nea_disco.evaluation.probes.attribution import Attribution
    from nea_disco.io.essays import Essays
    from nea_disco.report.blocks import Table
    from nea_disco.scoring.predictor import Context, ScorerPredictor

_PAGE = "explanation.html"


def add_arguments(add: Flags) -> None:
    add("essays ESSAY", ESSAYS_HELP)
    add("--model FILE|NAME", MODEL_HELP)
    add_language_model_folder(add)
    add("--out FILE|DIR", "the .html file to write, or a folder for explanation.html", required=True)
    add("--id ID", "the id of the essay to explain, if the file has several")
    add_score_type(add, "to explain, which should be those that were issued")
    default = "the first of the scorer's --order-traits, or else its first trait"
    add("--trait NAME", f"the trait by which the sentences are marked (default: {default})")
    add_prompt(add)
    add("--prompt-id ID", "the essay's prompt, if the scorer has a scale for each prompt and the file does not say")
    add_reading_arguments(add, joins=True)


def run(args: argparse.Namespace) -> None:
    out = Path(args.out)
    if out.is_dir() or not out.suffix:
        outputs = out_folder(args, [_PAGE])
    elif out.suffix.lower() in (".html", ".htm"):
        outputs = None
        check_out_file(args)
    else:
        raise ConfigError(f"--out {out}: the page is HTML. End its name in .html.")
    essay = _the_essay(args)

    from nea_disco.evaluation.probes.explanation import explanation
    from nea_disco.inference import load_scorer, load_tagger
    from nea_disco.report.page import CAVEAT, write_explanation

    path = scorer_to_use(args.model)
    scorer = load_scorer(path)
    tagger = load_tagger(path if scorer.tagger else ARGUMENT)
    context = _context(args, scorer, essay)
    found = explanation(
        scorer, tagger, essay.ids[0], essay.documents[0], context=context, trait=args.trait, score_type=args.score_type
    )
    with outputs.writing() if outputs else nullcontext() as staging:
        write_explanation(staging / _PAGE if staging else out, found)
    say(f"Model: {found.fingerprint}", f"Score type: {found.score_type}")
    say(*(f"{score.trait}: {score.value:.2f}" for score in found.scores))
    grades = [f"{score.grade} for {score.trait}" for score in found.scores if score.grade]
    if grades:
        say(f"The grade is {', '.join(grades)}.")
    say("", *_parts_table(found.attribution).captioned_lines())
    say(f"Flags: {', '.join(flag.name for flag in found.flags) or 'none'}")
    say(*(f"  {flag.reason}" for flag in found.flags))
    for sentence in found.weakest[:1]:
        say(f"Weakest link: between sentences {sentence.number - 1} and {sentence.number}")
    say(CAVEAT)
    log.info(f"Wrote {out / _PAGE if outputs else out}")


def _the_essay(args: argparse.Namespace) -> "Essays":
    from nea_disco.io.essays import read_essays
    from nea_disco.io.problems import STRICT
    from nea_disco.io.tables.joins import id_key

    essays = read_essays(args.essays, layout_of(args))
    found = [at for at, name in enumerate(essays.ids) if args.id is None or id_key(name) == id_key(args.id)]
    if len(found) == 1:
        return essays.only(found).usable(STRICT)
    which = "" if args.id is None else f' with the id "{args.id[:60]}"'
    count = f"{len(found):,}" if found else "no"
    advice = "Put the one that you mean in a file of its own"
    if essays.ids and not (found and which):
        advice = f'Name one with --id, such as "{essays.ids[0][:60]}"'
    raise InputError(f"{essays.table.path}: there are {count} essays{which}. {advice}.")


def _context(args: argparse.Namespace, scorer: "ScorerPredictor", essay: "Essays") -> "Context":
    """The one that `score` gives the essay."""
    if scorer.spec.uses_prompts and not essay.prompts()[0]:
        raise ConfigError(f"{args.model} was trained with prompts. Give this essay's as --prompt.")
    scales = scorer.spec.scales
    if not scales.column:
        return scorer.contexts(essay)[0]
    group = (args.prompt_id or (essay.find([], scales.column) or [""])[0]).strip()
    known = ", ".join(scales.groups[:40])
    if not group:
        fault = f"{args.model} has a scale for each {scales.column}."
        raise ConfigError(fault, f"Give this essay's as --prompt-id: {known}.")
    if group not in scales.groups:
        fault = f'{args.model} has no scale for {scales.column} "{group[:40]}", so there is no score to explain.'
        raise ConfigError(fault, f"If that name is wrong, give the right one as --prompt-id: {known}.")
    return scorer.contexts(essay, groups=[group])[0]


def _parts_table(attribution: "Attribution") -> "Table":
    from nea_disco.report.blocks import Cell, Table

    parts = attribution.rounded(3)
    rows: list[list[Cell]] = [["Average score", *parts.average.tolist()]]
    rows += [[step.wording.title, *step.points.tolist()] for step in parts.steps]
    rows.append(["This essay's score", *parts.score.tolist()])
    return Table("parts", "From the average to this score", ["Part", *parts.traits], rows)
