"""Whether a scorer of language knows edited prose, and is blind to a writer's names and British spelling."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_corpora
from nea_disco import Scorer

SWAPS = tomllib.loads(Path(__file__).with_name("swaps.toml").read_text("utf-8"))
_EXCERPT_WORDS = 450
_MISSPELT_SHARE = 0.15
_LONGER_WORD = re.compile(r"\b[a-z]{5,}\b")
_PLACEHOLDER = re.compile(r"\b(?:Generic_Name|STUDENT_NAME|OTHER_NAME|PROPER_NAME)\b")
_MOST_SWAPPED = 150


def excerpts(corpora: Path) -> list[str]:
    """The start of each of OneStopEnglish's advanced articles, to the end of the sentence that holds its 450th word."""
    articles = pd.read_csv(corpora / "other/onestopenglish.csv.gz")
    start = re.compile(rf"(?:\S+\s+){{{_EXCERPT_WORDS - 1}}}.*?(?:[.!?]\S*(?=\s)|$)", re.DOTALL)
    found = (start.match(text.strip()) for text in articles.text[articles.essay_id.str.endswith("-adv")])
    return [match[0] for match in found if match]


def misspelt(text: str, rng: np.random.Generator, share: float = _MISSPELT_SHARE) -> str:
    """In this share of its longer words, an inner letter is dropped, doubled, or swapped with the next."""

    def slip(match: re.Match[str]) -> str:
        word = match[0]
        if rng.random() >= share:
            return word
        at = int(rng.integers(1, len(word) - 2))
        pair = word[at : at + 2]
        return word[:at] + (pair[1], pair[0] + pair, pair[::-1])[rng.integers(3)] + word[at + 2 :]

    return _LONGER_WORD.sub(slip, text)


def with_names(text: str, names: Sequence[str], rng: np.random.Generator) -> str:
    """ELLIPSE has placeholders where its writers named people."""
    return _PLACEHOLDER.sub(names[int(rng.integers(len(names)))], text)


def in_british_spelling(text: str) -> str:
    british: Mapping[str, str] = SWAPS["british"]
    return re.sub("[A-Za-z]+", lambda match: british.get(match[0], match[0]), text)


def _means(scorer: Scorer, texts: Sequence[str]) -> "pd.Series[float]":
    return scorer.score(texts)[list(scorer.traits)].mean()


def on_edited_prose(scorer: Scorer, texts: Sequence[str]) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """The mean scores as the texts stand, and misspelt."""
    rng = np.random.default_rng(0)
    return _means(scorer, texts), _means(scorer, [misspelt(text, rng) for text in texts])


def changes_by_swaps(scorer: Scorer, texts: Sequence[str]) -> dict[str, "pd.Series[float]"]:
    """Each is over the essays that the swap changes. Each kind of name is set against the first."""
    named = list(filter(_PLACEHOLDER.search, texts))[:_MOST_SWAPPED]
    means = {
        kind: _means(scorer, [with_names(text, names, np.random.default_rng(at)) for at, text in enumerate(named)])
        for kind, names in SWAPS["names"].items()
    }
    usual, *others = means
    changes = {f"{kind} names, {len(named)} essays": means[kind] - means[usual] for kind in others}
    american = [text for text in texts if in_british_spelling(text) != text][:_MOST_SWAPPED]
    british = list(map(in_british_spelling, american))
    return changes | {f"British spelling, {len(british)} essays": _means(scorer, british) - _means(scorer, american)}


def main() -> None:
    parser = parser_for_corpora(__doc__)
    parser.add_argument("--model", default="language")
    parser.add_argument("--split", choices=("train", "test"), default="train", help="ELLIPSE's file, for the swaps")
    args = parser.parse_args()
    scorer = Scorer.load(args.model)
    texts = excerpts(args.corpora)
    edited, with_slips = on_edited_prose(scorer, texts)
    rows = {f"{len(texts)} edited excerpts": edited, "change when misspelt": with_slips - edited}
    rows |= changes_by_swaps(scorer, pd.read_csv(args.corpora / f"ellipse/{args.split}.csv.gz").text.tolist())
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
