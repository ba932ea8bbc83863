"""How a model's output moves under each trick."""

from collections.abc import Sequence

import numpy as np

from nea_disco.evaluation.attacks import HELD_OUT, REFORMATS, TAUGHT, paragraphs_of, tricked
from nea_disco.evaluation.bootstrap import Sample
from nea_disco.evaluation.findings import Figures, figures_of
from nea_disco.evaluation.probes.linear import FEWEST_ESSAYS
from nea_disco.evaluation.probes.subject import Context, Subject
from nea_disco.progress import progress
from nea_disco.text.cleaning import clean

_ON_TOPIC = "foreign paragraph on the same prompt"
_FEWEST_PARAGRAPHS = 3
# Batch-mates move a score by rounding errors.
_SAME = 1e-5


def trick_figures(subject: Subject, texts: Sequence[str], contexts: Sequence[Context], seed: int) -> Figures:
    """On the essays of three or more paragraphs, or on all if those are few. A trick counts where it changes one."""
    real, parsed = subject.judged(texts, contexts), list(map(paragraphs_of, texts))
    fewest = _FEWEST_PARAGRAPHS if sum(len(own) >= _FEWEST_PARAGRAPHS for own in parsed) >= FEWEST_ESSAYS else 1
    used = np.flatnonzero([len(own) >= fewest for own in parsed])
    rows: list[Figures] = []
    prompts = np.array([context.prompt for context in contexts], np.object_)[used]
    by_prompt = [own for prompt in sorted(set(prompts)) if len(own := used[prompts == prompt]) > 1 and prompt]
    for name in progress([*TAUGHT, *HELD_OUT, _ON_TOPIC, *REFORMATS], "Tricks", unit="trick"):
        trick, pools = ("foreign paragraph", by_prompt) if name == _ON_TOPIC else (name, [used])
        twins = {
            pool[at]: clean(text)
            for number, pool in enumerate(pools)
            for at, text in tricked(trick, [parsed[essay] for essay in pool], seed + number).items()
        }
        # Essays that cleaning has restored to the very same text need not be scored again.
        after, changed = real.loc[list(twins)].copy(), [essay for essay, text in twins.items() if text != texts[essay]]
        if changed:
            judged = subject.judged([twins[essay] for essay in changed], [contexts[essay] for essay in changed])
            after.loc[changed] = judged.set_axis(changed)
        group = "formatting" if name in REFORMATS else "in training" if name in TAUGHT else "held out"
        for output in subject.outputs:
            if len(moves := (after[output] - real[output]).dropna()):
                values = {"lower": moves < -_SAME, "same": moves.abs() <= _SAME, "mean_change": moves}
                values["flagged"] = after["flags"][moves.index] != ""
                draws = Sample.resampled(len(moves)).means(*(own.to_numpy(float) for own in values.values()))[1:]
                found = figures_of(dict(zip(values, draws, strict=True)))
                rows.append({"output": output, "trick": name, "group": group, "essays": len(moves), **found})
    rows.sort(key=lambda row: subject.outputs.index(row["output"]))
    flagged = figures_of({"flagged": Sample.resampled(len(real)).means((real["flags"] != "").to_numpy(float))[1]})
    return {"fewest_paragraphs": fewest, "real": {"essays": len(real), **flagged}, "changes": rows}
