"""How a model's output moves under each attack, and whether `explain` points at a planted sentence."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nea_disco.evaluation.findings import Figures, mean_figures
from nea_disco.evaluation.probes.contents import FEWEST_ESSAYS
from nea_disco.evaluation.probes.explanation import can_explain, link_strengths, sentence_effects
from nea_disco.progress import progress
from nea_disco.scoring.attacks.evidence import Argument
from nea_disco.scoring.attacks.table import Group, Victims, attacked, attacks_in
from nea_disco.scoring.attacks.text import Essay, text_of
from nea_disco.scoring.predictor import Context, Prediction, Predictor
from nea_disco.text.document import Document

_ON_TOPIC = "foreign paragraph on the same prompt"
_GROUPS = {
    **dict.fromkeys(attacks_in(Group.IN_TRAINING), Group.IN_TRAINING),
    **dict.fromkeys([*attacks_in(Group.HELD_OUT), _ON_TOPIC], Group.HELD_OUT),
    **dict.fromkeys(attacks_in(Group.EVIDENCE), Group.EVIDENCE),
    **dict.fromkeys(attacks_in(Group.FORMATTING), Group.FORMATTING),
}
_FEWEST_PARAGRAPHS = 3
# Batch-mates move a score by rounding errors.
_SAME = 1e-5
_FEWEST_SENTENCES = 4
# Each of these is scored once for each of its sentences.
_MOST_RESCORED = 200


def attack_figures(
    model: Predictor, real: Sequence[Prediction], contexts: Sequence[Context], arguments: Sequence[Argument], seed: int
) -> Figures:
    """On the essays of three or more paragraphs, or on all if those are few. An attack counts where it changes one.

    Those on the evidence are made on every essay whose argument has some.
    """
    documents = [prediction.document for prediction in real]
    parsed = [document.sentence_texts() for document in documents]
    fewest = _FEWEST_PARAGRAPHS if sum(len(essay) >= _FEWEST_PARAGRAPHS for essay in parsed) >= FEWEST_ESSAYS else 1
    used = np.flatnonzero([len(essay) >= fewest for essay in parsed])
    rows: dict[str, list[Figures]] = {output: [] for output in model.probed_outputs}
    prompts = np.array([context.prompt for context in contexts], np.object_)[used]
    by_prompt = [pool for prompt in sorted(set(prompts)) if len(pool := used[prompts == prompt]) > 1 and prompt]

    def texts(name: str) -> Iterator[tuple[int, str]]:
        if _GROUPS[name] is Group.EVIDENCE:
            yield from attacked(name, Victims(arguments=arguments), seed).items()
            return
        attack, pools = ("foreign paragraph", by_prompt) if name == _ON_TOPIC else (name, [used])
        for number, pool in enumerate(pools):
            found = attacked(attack, Victims([parsed[essay] for essay in pool]), seed + number)
            yield from ((pool[at], text) for at, text in found.items())

    for name, group in progress(_GROUPS.items(), "Attacks", unit="attack"):
        after = {essay: Document(text) for essay, text in texts(name)}
        # Essays that cleaning has restored to the very same text need not be scored again.
        changed = [essay for essay, document in after.items() if document.text != documents[essay].text]
        scored = model.predict([after[essay] for essay in changed], [contexts[essay] for essay in changed])
        predictions = {essay: real[essay] for essay in sorted(after)} | dict(zip(changed, scored, strict=True))
        for output, found in rows.items():
            moves = np.array([now.scores[output] - real[essay].scores[output] for essay, now in predictions.items()])
            known = ~np.isnan(moves)
            if known.any():
                moves = moves[known]
                flagged = _is_flagged(predictions.values())[known]
                changes = {"lower": moves < -_SAME, "same": abs(moves) <= _SAME, "mean_change": moves}
                figures = mean_figures(**changes, flagged=flagged)
                found.append({"output": output, "trick": name, "group": group.value, **figures})
    unchanged = mean_figures(flagged=_is_flagged(real))
    return {"fewest_paragraphs": fewest, "real": unchanged, "changes": list(chain(*rows.values()))}


def _is_flagged(predictions: Iterable[Prediction]) -> np.ndarray:
    return np.array([bool(prediction.flags) for prediction in predictions])


class _Planted(NamedTuple):
    """The essay of this `number`, with a foreign sentence at `place` among its `sentences`."""

    number: int
    document: Document
    place: int
    sentences: int


def planted_figures(model: Predictor, documents: Sequence[Document], contexts: Sequence[Context], seed: int) -> Figures:
    """How often the "weakest_link" touches the sentence, and how often it has the "lowest_effect" on the output."""
    rng = np.random.default_rng([seed, 3])
    cases = list(_planted([document.sentence_texts() for document in documents], rng))
    corpus = model.analyse(case.document for case in cases)
    links = zip(cases, link_strengths(model.model, corpus), strict=True)
    touched = [(case.place - strengths.argmin() in (0, 1), 2 / len(strengths)) for case, strengths in links]
    lowest = []
    for at in progress(rng.permutation(len(cases))[:_MOST_RESCORED], "Planting", unit="essay"):
        case = cases[at]
        if can_explain(case.document.sentence_texts()):
            effects = sentence_effects(model, case.document, contexts[case.number], model.probed_outputs[0])[1]
            if not np.isnan(effects).any():
                is_lowest = effects == effects.min()
                lowest.append((is_lowest[case.place] / is_lowest.sum(), 1 / case.sentences))
    return {"weakest_link": _shares(touched), "lowest_effect": _shares(lowest)}


def _shares(rows: Sequence[tuple[float, float]]) -> Figures:
    found, chance = np.array(rows, float).reshape(-1, 2).T
    return mean_figures(found=found, chance=chance)


def _planted(essays: Sequence[Essay], rng: np.random.Generator) -> Iterator[_Planted]:
    """Between two of the essay's own. One that lacks a closing mark would run into a neighbour, and is left out."""
    for number, essay in enumerate(essays):
        slots = [(row, at) for row, paragraph in enumerate(essay) for at in range(1, len(paragraph) + 1)]
        if len(slots) >= _FEWEST_SENTENCES:
            foreign = list(chain(*essays[(number + 1 + int(rng.integers(len(essays) - 1))) % len(essays)]))
            before = int(rng.integers(len(slots) - 1))
            row, at = slots[before]
            paragraph = [*essay[row][:at], foreign[int(rng.integers(len(foreign)))], *essay[row][at:]]
            planted = [*essay[:row], paragraph, *essay[row + 1 :]]
            document = Document(text_of(planted))
            if document.sentence_texts() == planted:
                yield _Planted(number, document, before + 1, len(slots) + 1)
