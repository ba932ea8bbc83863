"""The flags and the ranges: what each catches, and what it costs real essays."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_a_split
from benchmarks.persuade import HOLISTIC, Persuade
from benchmarks.relevance import trained, training_pairs, with_titles
from nea_disco import Scorer, read_essays
from nea_disco.features.corpus import analyse
from nea_disco.features.relevance import bags_of, log_odds
from nea_disco.model_file.reading import shipped_relevance
from nea_disco.scoring.attacks.table import Victims, attacked
from nea_disco.scoring.flags.checks import OFF_TOPIC_BELOW
from nea_disco.scoring.flags.duplicates import BINS, duplicates, signatures_of
from nea_disco.scoring.flags.prose import languages_and_prose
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


def flags(name: str, essays: pd.DataFrame, trait: str | None) -> Iterator[str]:
    scorer = Scorer.load("argument" if name == "PERSUADE" else None)
    scored = scorer.score(essays[["text", "prompt"]], details=True)
    counts = Counter(flag for row in scored["flags"] for flag in filter(None, row.split(";")))
    yield f"flagged: {scored.review.mean():.1%}; " + ", ".join(
        f"{flag} {count / len(essays):.1%}" for flag, count in counts.most_common()
    )
    yield f"flagged, by people's score: {_shares(scored.review, essays.level)}"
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
    for attack in ("words shuffled", "words shuffled across the essay"):
        documents = list(map(Document, attacked(attack, Victims(parsed), seed=0).values()))
        yield f"not-prose, {attack}: {1 - languages_and_prose(analyse(documents), documents)[1].mean():.1%}"
    copies = [" ".join(word for word in text.split() if _RNG.random() > 0.1) for text in essays.text]
    found = duplicates(b"".join(signatures_of(analyse(map(Document, [*essays.text, *copies])))), range(2 * len(copies)))
    caught = sum(at >= len(copies) for at in found) / len(copies)
    yield f"duplicate, with a tenth of the words left out: {caught:.1%}"


def off_topic(corpora: dict[str, pd.DataFrame], folder: Path, out: Path) -> Iterator[str]:
    """Each half of the prompts is judged by a model that was trained on the other half."""
    pairs = training_pairs(folder)
    rows = []
    topics = sorted(set(pairs.topic))
    halves = [trained(pairs[~pairs.topic.isin(topics[half::2])].reset_index(drop=True), out) for half in (0, 1)]
    for name, essays in corpora.items():
        corpus = analyse(map(Document, essays.text))
        is_second = essays.topic.isin(topics[1::2])
        for given, prompts in {"own": list(essays.prompt), "another": _swapped(essays.prompt)}.items():
            shipped, first, second = (
                log_odds(bags_of(corpus, one), prompts, one) < OFF_TOPIC_BELOW for one in (shipped_relevance(), *halves)
            )
            # The prompt that is given decides which model has not seen it.
            unseen = np.where(pd.Series(prompts).isin(essays.prompt[is_second]), second, first)
            rows.append(
                f"{name}, alone, {given} prompt: {shipped.mean():.1%} flagged; {unseen.mean():.1%} if never seen"
            )
    return iter(rows)


def duplicates_time() -> str:
    seconds = []
    for essays in (10_000, 100_000):
        # A quarter of each signature is as common as a prompt's own phrases.
        least = _RNG.integers(np.resize([2**32, 2**32, 2**32, 3], BINS), size=(essays, BINS)).astype(np.uint32)
        start = time.perf_counter()
        duplicates(_RNG.permuted(least, axis=0)[:, _RNG.permutation(BINS)].tobytes(), range(essays))
        seconds.append(time.perf_counter() - start)
    return f"duplicates among 100,000 essays: {seconds[1]:.1f} s, or {seconds[1] / seconds[0]:.1f} times 10,000's"


def main() -> None:
    parser = parser_for_a_split(__doc__)
    parser.add_argument("--flags-only", action="store_true", help="train nothing")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    corpora = _corpora(args.corpora, args.split)
    for (name, essays), trait in zip(corpora.items(), ("cohesion", HOLISTIC, None), strict=True):
        print(name, *flags(name, essays, trait), sep="\n  ", flush=True)
    if not args.flags_only:
        print("off-topic", *off_topic(corpora, args.corpora, args.out), sep="\n  ", flush=True)
        print(duplicates_time())


if __name__ == "__main__":
    main()
