"""How a model's output moves under each attack."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from nea_disco.evaluation.attacks import HELD_OUT_ATTACKS, REFORMATS, TRAINING_ATTACKS, attacked
from nea_disco.evaluation.findings import Figures, mean_figures
from nea_disco.evaluation.probes.linear import FEWEST_ESSAYS
from nea_disco.progress import progress
from nea_disco.runtime.predictor import Context, Prediction, Predictor
from nea_disco.text.document import Document

_ON_TOPIC = "foreign paragraph on the same prompt"
_FEWEST_PARAGRAPHS = 3
# Batch-mates move a score by rounding errors.
_SAME = 1e-5


def attack_figures(model: Predictor, documents: Sequence[Document], contexts: Sequence[Context], seed: int) -> Figures:
    """On the essays of three or more paragraphs, or on all if those are few. An attack counts where it changes one."""
    real, parsed = model.predict(documents, contexts), [document.sentence_texts() for document in documents]
    fewest = _FEWEST_PARAGRAPHS if sum(len(essay) >= _FEWEST_PARAGRAPHS for essay in parsed) >= FEWEST_ESSAYS else 1
    used = np.flatnonzero([len(essay) >= fewest for essay in parsed])
    rows: dict[str, list[Figures]] = {output: [] for output in model.probed_outputs}
    prompts = np.array([context.prompt for context in contexts], np.object_)[used]
    by_prompt = [pool for prompt in sorted(set(prompts)) if len(pool := used[prompts == prompt]) > 1 and prompt]
    for name in progress([*TRAINING_ATTACKS, *HELD_OUT_ATTACKS, _ON_TOPIC, *REFORMATS], "Attacks", unit="attack"):
        attack, pools = ("foreign paragraph", by_prompt) if name == _ON_TOPIC else (name, [used])
        after = {
            pool[at]: Document(text)
            for number, pool in enumerate(pools)
            for at, text in attacked(attack, [parsed[essay] for essay in pool], seed + number).items()
        }
        # Essays that cleaning has restored to the very same text need not be scored again.
        changed = [essay for essay, document in after.items() if document.text != documents[essay].text]
        scored = model.predict([after[essay] for essay in changed], [contexts[essay] for essay in changed])
        predictions = {essay: real[essay] for essay in after} | dict(zip(changed, scored, strict=True))
        group = "formatting" if name in REFORMATS else "in training" if name in TRAINING_ATTACKS else "held out"
        for output, found in rows.items():
            moves = np.array([now.scores[output] - real[essay].scores[output] for essay, now in predictions.items()])
            if (known := ~np.isnan(moves)).any():
                moves, flagged = moves[known], _is_flagged(predictions.values())[known]
                changes = {"lower": moves < -_SAME, "same": abs(moves) <= _SAME, "mean_change": moves}
                figures = mean_figures(**changes, flagged=flagged)
                found.append({"output": output, "trick": name, "group": group, **figures})
    unchanged = mean_figures(flagged=_is_flagged(real))
    return {"fewest_paragraphs": fewest, "real": unchanged, "changes": list(chain(*rows.values()))}


def _is_flagged(predictions: Iterable[Prediction]) -> np.ndarray:
    return np.array([bool(prediction.flags) for prediction in predictions])
