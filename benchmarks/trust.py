"""The flags and the ranges: what each catches, and what it costs real essays."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_a_split
from benchmarks.persuade import HOLISTIC, Persuade
from benchmarks.relevance import trained, training_pairs, with_titles
from nea_disco import Scorer, read_essays
from nea_disco.features.corpus import analyse
from nea_disco.features.relevance import bags_of, log_odds
from nea_disco.inference import load_scorer
from nea_disco.io.cells import document_of
from nea_disco.pretrained import ARGUMENT, SCORER
from nea_disco.scoring.attacks.table import Originals, attacked
from nea_disco.scoring.flags.checks import OFF_TOPIC, OFF_TOPIC_BELOW
from nea_disco.scoring.flags.duplicates import duplicates, signatures_of
from nea_disco.scoring.flags.prose import languages_and_prose
from nea_disco.scoring.predictor import Context
from nea_disco.text.document import Document

_RNG = np.random.default_rng(0)
_ASAP_ESSAYS = 1600
_SWAPPED = 0.2


def _corpora(folder: Path, split: str) -> dict[str, pd.DataFrame]:
    """Each with `prompt`, its name as `topic`, and people's `level`. ELLIPSE's `dev` is among its training essays."""
    persuade = Persuade(folder).essays.rename(columns={"prompt_id": "topic"})
    ellipse = pd.read_csv(folder / f"ellipse/{'test' if split == 'test' else 'train'}.csv.gz")
    ellipse = ellipse if split == "test" else with_titles(ellipse).sample(1000, random_state=0)
    asap = read_essays(folder / "asap/training_set_rel3.tsv.gz").astype({"essay_set": int, "domain1_score": int})
    asap["level"] = np.ceil(4 * asap.groupby("essay_set").domain1_score.rank(pct=True))
    asap = asap.merge(pd.read_csv(folder / "asap/prompts.csv"), left_on="essay_set", right_on="prompt_id")
    asap = asap.sample(frac=1, random_state=0)[_ASAP_ESSAYS * (split == "test") :][:_ASAP_ESSAYS]
    return {
        "ELLIPSE": ellipse.assign(topic=ellipse.prompt, level=np.floor(ellipse.cohesion)),
        "PERSUADE": persuade[persuade.split == split].assign(level=persuade[HOLISTIC]),
        "ASAP": asap.assign(topic=asap.essay_set),
    }


def _swapped(prompts: Iterable[str]) -> list[str]:
    every = np.array(list(prompts), object)
    return [_RNG.choice(every[every != prompt]) for prompt in every]


def _shares(values: pd.Series, levels: pd.Series) -> str:
    groups = values.groupby(levels.to_numpy())
    return ", ".join(f"{level:g}: {some.mean():.1%} of {len(some)}" for level, some in groups)


def _rates(flags: Sequence[set[str]]) -> str:
    counts = Counter(flag for own in flags for flag in own)
    each = ", ".join(f"{flag} {count / len(flags):.1%}" for flag, count in counts.most_common())
    return f"{np.mean(list(map(bool, flags))):.1%}; {each}"


def _model_for(corpus: str) -> str:
    return ARGUMENT if corpus == "PERSUADE" else SCORER


def in_a_batch(name: str, essays: pd.DataFrame, trait: str | None) -> Iterator[str]:
    scorer = Scorer.load(_model_for(name))
    scored = scorer.score(essays[["text", "prompt"]], details=True)
    yield f"flagged in one batch: {_rates([set(filter(None, row.split(';'))) for row in scored['flags']])}"
    yield f"  by people's score: {_shares(scored.review, essays.level)}"
    for column in scored.columns[scored.columns.isin(essays.columns)]:
        inside = essays[column].between(scored[f"{column}_low"], scored[f"{column}_high"])[essays[column].notna()]
        width = np.mean(scored[f"{column}_high"] - scored[f"{column}_low"])
        yield f"{column}: the range holds {inside.mean():.1%}, and is {width:.2f} wide"
        if column == trait:
            yield f"  by the machine's score: {_shares(inside, scored[f'{column}_rounded'][inside.index])}"
            yield f"  by people's: {_shares(inside, essays[column][inside.index])}"
    is_swapped = _RNG.random(len(essays)) < _SWAPPED
    mixed = scorer.score(
        list(essays.text), np.where(is_swapped, np.array(_swapped(essays.prompt), object), essays.prompt)
    )
    caught = mixed["flags"][is_swapped].str.contains("off-topic").mean()
    yield f"off-topic, where a fifth have another prompt: {caught:.1%}"
    parsed = [Document(text).sentence_texts() for text in essays.text]
    documents = list(map(Document, attacked("words shuffled", Originals(parsed), seed=0).values()))
    yield f"not-prose, with the words shuffled: {1 - languages_and_prose(analyse(documents), documents)[1].mean():.1%}"
    copies = [" ".join(word for word in text.split() if _RNG.random() > 0.1) for text in essays.text]
    found = duplicates(b"".join(signatures_of(analyse(map(Document, [*essays.text, *copies])))), range(2 * len(copies)))
    caught = sum(at >= len(copies) for at in found) / len(copies)
    yield f"duplicate, with a tenth of the words left out: {caught:.1%}"


class Halves:
    """Two relevance models, each trained without half of the prompts, so that every prompt is new to one of them."""

    def __init__(self, corpora: Path, out: Path) -> None:
        pairs = training_pairs(corpora)
        topics = sorted(set(pairs.topic))
        self._left_out = [topics[0::2], topics[1::2]]
        self._models = [trained(pairs[~pairs.topic.isin(own)].reset_index(drop=True), out) for own in self._left_out]

    def is_off_topic(self, essays: pd.DataFrame, prompts: list[str]) -> np.ndarray:
        """Each essay is judged by the model that has not seen the prompt that it is given here."""
        corpus = analyse(map(Document, essays.text))
        first, second = (log_odds(bags_of(corpus, one), prompts, one) < OFF_TOPIC_BELOW for one in self._models)
        new_to_second = essays.prompt[essays.topic.isin(self._left_out[1])]
        return np.where(pd.Series(prompts).isin(new_to_second), second, first)


def alone(name: str, essays: pd.DataFrame, halves: Halves) -> Iterator[str]:
    """With no batch to compare an essay with, as when a platform sends one essay a request."""
    documents = list(map(document_of, essays.text))
    predictions = load_scorer(_model_for(name)).predict(documents, list(map(Context, essays.prompt)))
    flags = [{flag.name for flag in one.flags} for one in predictions]
    yield f"flagged alone: {_rates(flags)}"
    verdicts = zip(flags, halves.is_off_topic(essays, list(essays.prompt)), strict=True)
    flags = [own | {OFF_TOPIC.name} if is_off else own - {OFF_TOPIC.name} for own, is_off in verdicts]
    yield f"flagged alone, on a new prompt: {_rates(flags)}"
    caught = halves.is_off_topic(essays, _swapped(essays.prompt)).mean()
    yield f"off-topic, alone, under another prompt that is new: {caught:.1%}"


def main() -> None:
    parser = parser_for_a_split(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the teacher's word vectors")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    corpora = _corpora(args.corpora, args.split)
    halves = Halves(args.corpora, args.out)
    for (name, essays), trait in zip(corpora.items(), ("cohesion", HOLISTIC, None), strict=True):
        print(name, *in_a_batch(name, essays, trait), *alone(name, essays, halves), sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
