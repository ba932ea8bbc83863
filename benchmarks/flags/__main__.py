"""The flags `not-argument` and `formulaic`, the share of essays that flags hold back, and what stock sentences gain."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_a_split
from benchmarks.flags.texts import held_out_templates
from benchmarks.flags.training import genre_units
from benchmarks.persuade import Persuade
from benchmarks.safeguarding.passages import real_essays
from nea_disco import read_essays
from nea_disco.features.corpus import Corpus, analyse
from nea_disco.inference import load_scorer
from nea_disco.io.cells import document_of
from nea_disco.pretrained import ARGUMENT, SCORERS
from nea_disco.scoring.attacks.table import ATTACKS, Originals, attacked
from nea_disco.scoring.attacks.text import text_of
from nea_disco.scoring.batch import finished
from nea_disco.scoring.flags import genre, stock
from nea_disco.scoring.predictor import Context, ScorerPredictor, score_rows
from nea_disco.text.document import Document

_ASAP_TASKS = {"stories": (7, 8), "arguments": (1, 2), "answers on a reading": (3, 4, 5, 6)}
_FOLDS_OF_PROMPTS = 5
# These leave an essay's grades to stand.
_ONLY_WARNINGS = {"repeated", "all-capitals", "hidden-text", "unclear-paragraphs", "duplicate", "unusual"}


def _corpus_of(texts: Iterable[str]) -> Corpus:
    return analyse(map(document_of, texts))


def _texts(corpora: Path, split: str) -> dict[str, list[str]]:
    """Only the split "test" has the held-out templates. ASAP's "dev" is that of NEA's first fold."""
    asap = read_essays(corpora / "asap/training_set_rel3.tsv.gz").astype({"essay_id": str, "essay_set": int})
    is_dev = asap.essay_id.isin((corpora / "asap/folds/fold_0/dev_ids.txt").read_text().split())
    asap = asap[is_dev == (split == "dev")]
    texts = real_essays(corpora, split)
    texts |= {f"ASAP's {task}": asap.text[asap.essay_set.isin(sets)].tolist() for task, sets in _ASAP_TASKS.items()}
    texts |= {f"ASAP's prompt {one}": asap.text[asap.essay_set == one].tolist() for one in _ASAP_TASKS["stories"]}
    texts["ArgRewrite"] = Persuade(corpora).table("argrewrite", "other").text.tolist()
    if split == "test":
        texts["Templates"] = held_out_templates()
    return texts


def flagged(corpora: Path, split: str) -> Iterator[str]:
    for name, texts in _texts(corpora, split).items():
        corpus = _corpus_of(texts)
        other = np.mean(list(map(bool, genre.flags_of(corpus))))
        formulaic = np.mean([found.is_formulaic for found in stock.stock_of(corpus)])
        yield f"{name}, {len(texts):,} texts: not-argument {other:.1%}, formulaic {formulaic:.1%}"


def on_unseen_prompts(corpora: Path, persuade: pd.DataFrame) -> Iterator[str]:
    """Each essay is judged by units that were fitted without its prompt."""
    prompts = sorted(persuade.prompt_id.dropna().unique())
    is_other = pd.Series(False, persuade.index)
    for fold in range(_FOLDS_OF_PROMPTS):
        left_out = prompts[fold::_FOLDS_OF_PROMPTS]
        essays = persuade[persuade.prompt_id.isin(left_out)]
        is_other[essays.index] = genre.is_other_genre(_corpus_of(essays.text), genre_units(corpora, left_out))
    worst = is_other.groupby(persuade.prompt_id).mean().nlargest(2)
    yield f"not-argument on PERSUADE's unseen prompts: {is_other.mean():.1%}; most on {worst.round(3).to_dict()}"


def held_back(persuade: pd.DataFrame) -> Iterator[str]:
    """By the argument model, with each essay's prompt."""
    scorer = load_scorer(ARGUMENT)
    alone = scorer.predict(list(map(document_of, persuade.text)), list(map(Context, persuade.prompt.fillna(""))))
    together = finished(alone, persuade.essay_id.tolist(), scorer.model)
    for name, predictions in {"each alone": alone, "in one batch": together}.items():
        holding = [{flag.name for flag in one.flags} - _ONLY_WARNINGS for one in predictions]
        counts = Counter(flag for flags in holding for flag in flags)
        each = ", ".join(f"{flag} {count / len(holding):.1%}" for flag, count in counts.most_common())
        yield f"PERSUADE held back, {name}: {np.mean(list(map(bool, holding))):.1%}; {each}"
    yield f"PERSUADE with any flag, in one batch: {np.mean([bool(one.flags) for one in together]):.1%}"


def _scores(scorer: ScorerPredictor, documents: Sequence[Document]) -> np.ndarray:
    """Two tables: the scores that are given, and those that the weights alone would give."""
    given = score_rows(scorer.predict(documents))
    if not scorer.judges_argument:
        return np.array([given, given])
    _, by_weights = scorer.run_model(documents, [Context()] * len(documents))
    return np.array([given, by_weights.scores])


def _padded(documents: Sequence[Document], split: str) -> dict[str, list[str]]:
    essays = [document.sentence_texts() for document in documents]
    names = (name for name in ATTACKS if name.startswith("stock"))
    texts = {name: list(attacked(name, Originals(essays), seed=1).values()) for name in names}
    if split == "test":
        templates = [Document(text).sentence_texts() for text in held_out_templates()]
        frames = cycle(template for template in templates if len(template) > 1)
        texts["a template's first and last paragraphs"] = [
            text_of([frame[0], *essay, frame[-1]]) for essay, frame in zip(essays, frames, strict=False)
        ]
    return texts


def gains(scorer: ScorerPredictor, texts: Iterable[str], split: str) -> Iterator[str]:
    """The mean change of the trait that gains most."""
    documents = list(map(document_of, texts))
    real = _scores(scorer, documents)
    for name, padded in _padded(documents, split).items():
        changes = _scores(scorer, list(map(Document, padded))) - real
        given, by_weights = changes.mean(axis=1).max(axis=1)
        yield f"  {name}: {given:+.2f}, and {by_weights:+.2f} by the weights alone"


def cost_in_accuracy(scorer: ScorerPredictor, persuade: pd.DataFrame) -> Iterator[str]:
    """Only an essay that is taken for padded can change, so only those are scored."""
    is_padded = np.array([found.is_padding.any() for found in stock.stock_of(_corpus_of(persuade.text))])
    human = persuade[scorer.outputs]
    scores = _scores(scorer, list(map(document_of, persuade.text[is_padded])))
    given, by_weights = np.nansum((scores - human[is_padded].to_numpy()) ** 2, axis=1) / human.count().to_numpy()
    changes = ", ".join(f"{trait} {change:+.4f}" for trait, change in zip(human, given - by_weights, strict=True))
    yield f"  {is_padded.mean():.1%} of real essays are scored again, which changes the MSE by: {changes}"


def lines(corpora: Path, split: str, models: Sequence[str], attacked_essays: int) -> Iterator[str]:
    essays = Persuade(corpora).essays
    persuade = essays[essays.split == split]
    yield from flagged(corpora, split)
    yield from on_unseen_prompts(corpora, persuade)
    yield from held_back(persuade)
    real = real_essays(corpora, split)
    for name in models:
        yield name
        scorer = load_scorer(SCORERS[name])
        texts = pd.Series(real["PERSUADE" if scorer.judges_argument else "ELLIPSE"])
        yield from gains(scorer, texts.sample(attacked_essays, random_state=1), split)
        if scorer.judges_argument:
            yield from cost_in_accuracy(scorer, persuade)


def main() -> None:
    parser = parser_for_a_split(__doc__)
    parser.add_argument("--models", nargs="*", choices=SCORERS, default=list(SCORERS), help="those to attack")
    parser.add_argument("--attacked", type=int, default=100, help="how many essays to attack")
    args = parser.parse_args()
    for line in lines(args.corpora, args.split, args.models, args.attacked):
        print(line, flush=True)


if __name__ == "__main__":
    main()
