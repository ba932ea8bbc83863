"""Write a page of feedback for each student, and an overview of the class for the teacher."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from nea_disco.cli.options import Flags, add_language_model_folder, say
from nea_disco.cli.outputs import out_folder
from nea_disco.cli.reading import ESSAYS_HELP, add_prompt, add_reading_arguments, layout_of
from nea_disco.errors import InputError, OutputError
from nea_disco.feedback.settings import Settings, Task
from nea_disco.pretrained import scorer_to_use
from nea_disco.progress import log, printable

if TYPE_CHECKING:
    from nea_disco.feedback.essay import Feedback
    from nea_disco.io.essays import Essays


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", ESSAYS_HELP)
    add_prompt(add)
    task = "what the students were asked to do, which decides the advice; other is a story, a report or the like"
    add("--task", f"{task} (default: guessed from the prompt)", choices=[task.value for task in Task])
    model = (
        "what gives the grades: a scorer.h5 from train-scorer, or the name of a shipped scorer, which is argument, "
        "language, argument-large or language-large"
    )
    add("--model FILE|NAME", model, default="argument")
    add_language_model_folder(add)
    add("--before ESSAYS", "earlier drafts, with the same ids or file names; each page then shows what has changed")
    out = (
        "the folder for the pages: index.html is the overview, students/ has the pages to hand out, and held/ has any "
        "that you should read first"
    )
    add("--out DIR", out, required=True)
    add_reading_arguments(add, joins=True)


def run(args: argparse.Namespace) -> None:
    from nea_disco.feedback.overview import Class, Student
    from nea_disco.feedback.pages import HELD, OVERVIEW, pages, paths_if_released
    from nea_disco.inference import load_adviser
    from nea_disco.io.essays import read_essays
    from nea_disco.io.output.files import write_bytes
    from nea_disco.io.tables.joins import id_key
    from nea_disco.scoring.flags.drift import Drift
    from nea_disco.scoring.flags.safeguarding import FOLLOW_PROCEDURE

    folder = Path(args.out)
    for source in map(Path, filter(None, (args.essays, args.before))):
        if folder.resolve().is_relative_to(source.resolve()):
            raise OutputError(f"{folder}: the pages would be taken for essays of {source}. Give an --out outside it.")
    outputs = out_folder(args, [OVERVIEW])
    essays = read_essays(args.essays, layout_of(args))
    drafts = read_essays(args.before, layout_of(args)) if args.before else None
    adviser = load_adviser(scorer_to_use(args.model))
    contexts = adviser.scorer.contexts(essays)
    settings = Settings(Task(args.task) if args.task else None)
    drift = Drift(adviser.scorer.spec.profile)
    earlier = dict[int, "Feedback"]()
    if drafts:
        places = _earlier_drafts(essays, drafts)
        documents = [drafts.documents[at] for at in places.values()]
        found = adviser.advise(documents, [contexts[at] for at in places], settings)
        earlier = {at: feedback for at, (feedback, _) in zip(places, found, strict=True)}
        lone = sorted(set(map(id_key, drafts.ids)) - set(map(id_key, essays.ids)))
        if lone:
            log.warning(printable(f"{args.before}: these have no later draft, and so no page: {', '.join(lone)}."))
            _screen(drafts.only([at for at, name in enumerate(drafts.ids) if id_key(name) in lone]))
    students = []
    for at, (feedback, signature) in enumerate(adviser.advise(essays.documents, contexts, settings, drift)):
        student = Student(essays.ids[at].strip() or f"Essay {at + 1}", feedback, signature)
        students.append(student.following(Student(student.name, earlier[at])) if at in earlier else student)
    drift.warn()
    prompts = {context.prompt for context in contexts}
    group = Class.of("Class overview", prompts.pop() if len(prompts) == 1 else "", students)
    # A page that is now held must leave no other copy among those to hand out.
    outputs.check(paths_if_released(group))
    with outputs.writing() as staging:
        for name, content in pages(group):
            write_bytes(staging / name, content)
    flagged = [one for one in group.students if one.needs_a_look]
    say(f"{len(students):,} essays, of which {len(flagged):,} need a look. Open {folder / OVERVIEW}")
    if not args.task:
        tasks = " and ".join(dict.fromkeys(student.feedback.task for student in students))
        grounds = "guessed from the prompt" if any(context.prompt for context in contexts) else "as there is no prompt"
        say(f"Task: {tasks}, {grounds}. Give --task if it is another.")
    names = [student.name for student in flagged if student.disclosures]
    if names:
        say(f"Safeguarding: these writers may be in danger: {', '.join(names)}. {FOLLOW_PROCEDURE}")
    held = sum(student.is_held for student in flagged)
    if held:
        say(f"Pages held for you to read first: {held:,}, in {folder / HELD}")
    for student in flagged:
        if "unreadable" in student.feedback.flags:
            log.warning(printable(f"{student.name}: {student.feedback.flags['unreadable']}"))


def _screen(drafts: "Essays") -> None:
    """Tell of any disclosure in drafts that get no page, and so stand on no overview."""
    from nea_disco.features.corpus import analyse
    from nea_disco.scoring.flags.safeguarding import FOLLOW_PROCEDURE, flags_of

    for name, flags in zip(drafts.ids, flags_of(analyse(drafts.documents), drafts.documents), strict=True):
        if flags:
            say(f"Safeguarding: read the earlier draft of {name}, whose writer may be in danger. {FOLLOW_PROCEDURE}")


def _earlier_drafts(essays: "Essays", drafts: "Essays") -> dict[int, int]:
    """For each essay that has one, its place among the `drafts`."""
    from nea_disco.io.labels.ratings import repeated_ids
    from nea_disco.io.tables.joins import id_key

    if len(essays.ids) == len(drafts.ids) == 1 and essays.table.unit == "file":
        return {0: 0}
    for side in (essays, drafts):
        if side.id_column is None:
            raise InputError(f"{side.table.path}: --before matches drafts by id. Name the ids with --id-column.")
        for place, reason in repeated_ids(side).values():
            raise InputError(f"{place}: {reason}. --before needs one essay for each id.")
    places = {id_key(name): at for at, name in enumerate(drafts.ids) if name.strip()}
    found = {at: places[id_key(name)] for at, name in enumerate(essays.ids) if id_key(name) in places}
    if not found:
        raise InputError(
            f'{drafts.table.path}: no id matches. They must be as the essays\', such as "{essays.ids[0]}".'
        )
    return found
