"""How a model's output moves under each attack."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from nea_disco.evaluation.findings import Figures, mean_figures
from nea_disco.evaluation.probes.contents import FEWEST_ESSAYS
from nea_disco.progress import progress
from nea_disco.scoring.attacks.evidence import Argument
from nea_disco.scoring.attacks.table import Group, Originals, attacked, attacks_in
from nea_disco.scoring.attacks.text import Essay
from nea_disco.scoring.flags.checks import SAFEGUARDING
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
# The copies of several attacks are scored together, which gives fuller batches and work for every thread.
_COPIES_AT_ONCE = 2048


class _Copy(NamedTuple):
    attack: str
    essay: int
    document: Document


class _Outcome(NamedTuple):
    """How far an attack moved each output of one essay."""

    essay: int
    moves: list[float]
    is_flagged: bool


def attack_figures(
    model: Predictor, real: Sequence[Prediction], contexts: Sequence[Context], arguments: Sequence[Argument], seed: int
) -> Figures:
    """On the essays of three or more paragraphs, or on all if those are few. An attack counts where it changes one.

    Those on the evidence are made on every essay whose argument has some.
    """
    parsed = [prediction.document.sentence_texts() for prediction in real]
    fewest = _FEWEST_PARAGRAPHS if sum(len(essay) >= _FEWEST_PARAGRAPHS for essay in parsed) >= FEWEST_ESSAYS else 1
    used = np.flatnonzero([len(essay) >= fewest for essay in parsed])
    prompts = np.array([context.prompt for context in contexts], np.object_)[used]
    by_prompt = [pool for prompt in sorted(set(prompts)) if len(pool := used[prompts == prompt]) > 1 and prompt]

    def copies() -> Iterator[_Copy]:
        for name, group in progress(_GROUPS.items(), "Attacks", unit="attack"):
            if group is Group.EVIDENCE:
                texts = attacked(name, Originals(arguments=arguments), seed)
            elif name == _ON_TOPIC:
                texts = _attacked_within(by_prompt, "foreign paragraph", parsed, seed)
            else:
                texts = _attacked_within([used], name, parsed, seed)
            yield from (_Copy(name, essay, Document(text)) for essay, text in texts.items())

    rows = [row for name, own in _outcomes(model, copies(), real, contexts).items() for row in _rows(model, name, own)]
    rows.sort(key=lambda row: model.probed_outputs.index(row["output"]))
    unchanged = mean_figures(flagged=np.array([*map(_is_flagged, real)]))
    return {"fewest_paragraphs": fewest, "real": unchanged, "changes": rows}


def _is_flagged(prediction: Prediction) -> bool:
    """A writer in danger is no sign of an attack."""
    return any(flag.name != SAFEGUARDING for flag in prediction.flags)


def _attacked_within(pools: Sequence[np.ndarray], attack: str, essays: Sequence[Essay], seed: int) -> dict[int, str]:
    """What is foreign to an essay comes from another in its pool."""
    texts: dict[int, str] = {}
    for number, pool in enumerate(pools):
        found = attacked(attack, Originals([essays[essay] for essay in pool]), seed + number)
        texts |= {int(pool[at]): text for at, text in found.items()}
    return texts


def _outcomes(
    model: Predictor, copies: Iterator[_Copy], real: Sequence[Prediction], contexts: Sequence[Context]
) -> dict[str, list[_Outcome]]:
    """By attack. A copy that cleaning has restored to the very same text need not be scored again."""
    outcomes = defaultdict(list)
    outputs = model.probed_outputs
    while some := list(islice(copies, _COPIES_AT_ONCE)):
        changed = {at: copy for at, copy in enumerate(some) if copy.document.text != real[copy.essay].document.text}
        documents = [copy.document for copy in changed.values()]
        predictions = model.predict(documents, [contexts[copy.essay] for copy in changed.values()], are_copies=True)
        scored = dict(zip(changed, predictions, strict=True))
        for at, (attack, essay, _) in enumerate(some):
            after = scored.get(at, real[essay])
            moves = [after.scores[output] - real[essay].scores[output] for output in outputs]
            outcomes[attack].append(_Outcome(essay, moves, _is_flagged(after)))
    return outcomes


def _rows(model: Predictor, attack: str, outcomes: Sequence[_Outcome]) -> Iterator[Figures]:
    """One for each output that any of the essays has."""
    _, all_moves, is_flagged = map(np.array, zip(*sorted(outcomes), strict=True))
    for output, moves in zip(model.probed_outputs, all_moves.T, strict=True):
        known = ~np.isnan(moves)
        if known.any():
            moves = moves[known]
            changes = {"lower": moves < -_SAME, "same": abs(moves) <= _SAME, "mean_change": moves}
            figures = mean_figures(**changes, flagged=is_flagged[known])
            yield {"output": output, "trick": attack, "group": _GROUPS[attack].value, **figures}
