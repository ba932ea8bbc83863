"""The argument model on one of PERSUADE's splits: beside fine-tuned DeBERTa, length alone, and unseen prompts."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

from benchmarks import shipped
from benchmarks.commands import parser_for_corpora
from benchmarks.persuade import HOLISTIC, Persuade
from nea_disco import Scorer, Tagger
from nea_disco.evaluation.bootstrap import Draws, Sample, estimate
from nea_disco.evaluation.measures import Moments, length_measures
from nea_disco.evaluation.spans import by_essay_sample, f1_scores, log_losses, span_counts
from nea_disco.text.elements import ARGUMENT_STRENGTH, DISCOURSE_TYPES, EFFECTIVENESS, Element

_SPAN = ["essay_id", "discourse_type", "start", "end"]
# Two with a source text, and two without.
_LEFT_OUT = {"Driverless cars", "Exploring Venus", "Seeking multiple opinions", "Summer projects"}


def _print(measure: str, systems: Mapping[str, Draws]) -> None:
    """The first system is ours, and each other is paired with it."""
    ours = next(iter(systems.values()))
    for name, draws in systems.items():
        cells = [_interval(draws), "" if draws is ours else _interval(draws - ours)]
        print(f"| {measure} | {name} | {' | '.join(cells)} |", flush=True)


def _interval(draws: Draws) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*estimate(draws))


def span_f1(essays: pd.DataFrame, true: pd.DataFrame, found: pd.DataFrame) -> Draws:
    """A row for each type of span."""
    essays = essays[essays.essay_id.isin(true.essay_id)]
    sides = []
    for spans in (true, found):
        by_essay: dict[str, list[Element]] = {name: [] for name in essays.essay_id}
        for name, kind, start, end in spans.loc[spans.essay_id.isin(by_essay), _SPAN].to_numpy():
            by_essay[name].append(Element(kind, start, end))
        sides.append(list(by_essay.values()))
    counts = span_counts(essays.text.tolist(), sides[0], sides[1], DISCOURSE_TYPES)
    return np.asarray(f1_scores(counts, Sample.resampled(len(essays))))


def print_span_f1(essays: pd.DataFrame, true: pd.DataFrame, found: pd.DataFrame) -> None:
    by_type = span_f1(essays, true, found)
    _print("Span F1", {"nea-disco": by_type.mean(axis=0)})
    for kind, draws in zip(DISCOURSE_TYPES, by_type, strict=True):
        _print(f"F1 of {kind}", {"nea-disco": draws})
    for prompt, own in essays.groupby("prompt_id"):
        _print(f"Span F1 on {prompt}", {"nea-disco": span_f1(own, true, found).mean(axis=0)})


def print_log_losses(corpus: Persuade, tagger: Tagger, essays: pd.DataFrame) -> None:
    everyone = corpus.table("effectiveness")
    columns = [name.lower() for name in EFFECTIVENESS]
    rated = everyone.merge(corpus.table("persuade_effectiveness", "reference")).merge(essays[["essay_id"]])
    training = everyone.merge(corpus.essays.query("split == 'train'")[["essay_id"]]).effectiveness
    chances = {
        "nea-disco": tagger.tag(essays[["essay_id", "text"]], rated[_SPAN])[columns].to_numpy(),
        "DeBERTa": rated[columns].to_numpy(),
        "the prior": training.value_counts(normalize=True)[list(EFFECTIVENESS)].to_numpy(),
    }
    is_given = rated.effectiveness.to_numpy()[:, None] == np.array(EFFECTIVENESS)
    losses = [log_losses(is_given, values) for values in chances.values()]
    _, *means = by_essay_sample(rated.essay_id.to_numpy()).means(*losses)
    _print(f"Effectiveness log loss, {len(rated):,} spans", dict(zip(chances, means, strict=True)))


def print_scores(corpus: Persuade, scorer: Scorer, essays: pd.DataFrame, trait: str) -> None:
    """DeBERTa's argument strength is the mean of what it expects of people's spans, so it is given those."""
    essays = essays.dropna(subset=trait)
    training = corpus.essays.query("split == 'train'").dropna(subset=trait)
    human = essays[trait].to_numpy()
    words = essays.text.str.split().map(len).to_numpy()
    by_length = IsotonicRegression(out_of_bounds="clip").fit(training.text.str.split().map(len), training[trait])
    if trait == HOLISTIC:
        peer = corpus.table("persuade_holistic", "reference").set_index("essay_id").holistic
    else:
        spans = corpus.table("persuade_effectiveness", "reference")
        peer = (spans.ineffective + 2 * spans.adequate + 3 * spans.effective).groupby(spans.essay_id).mean()
    systems = {"nea-disco": scorer.score(essays.text)[trait].to_numpy(), "DeBERTa": peer[essays.essay_id].to_numpy()}
    sample = Sample.resampled(len(essays))
    about = f"{trait}, {len(essays):,} essays"
    beyond = {name: length_measures(human, scores, words, sample)["partial_r"] for name, scores in systems.items()}
    systems["length alone"] = by_length.predict(words)
    if trait == HOLISTIC:
        graded = systems | {"nea-disco": scorer.score(essays.text, score_type="scaled")[trait].to_numpy()}
        rounded = {name: scores.round().clip(1, 6) for name, scores in graded.items()}
        _print(
            f"QWK of the grades of {about}",
            {name: Moments.of(human, scores, sample).qwk for name, scores in rounded.items()},
        )
    _print(f"MSE of {about}", {name: Moments.of(human, scores, sample).mse for name, scores in systems.items()})
    _print(f"Partial r given length, of {about}", beyond)


def main() -> None:
    parser = parser_for_corpora(__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    parser.add_argument("--model", default="argument", help="a scorer that carries a tagger (default: the shipped one)")
    parser.add_argument("--left-out", type=Path, metavar="DIR", help="train a tagger here, without four of the prompts")
    parser.add_argument("--tables", type=Path, metavar="DIR", help="write the split's tables here, for probe")
    args = parser.parse_args()
    corpus = Persuade(args.corpora)
    tagger = Tagger.load(args.model)
    essays = corpus.essays[corpus.essays.split == args.split]
    true = corpus.table("elements")
    if args.tables:
        corpus.write(args.tables, [args.split])
    print("| Measure | System | Value | Less the first |\n|---|---|---|---|")
    print_span_f1(essays, true, tagger.tag(essays[["essay_id", "text"]]))
    if args.left_out:
        other = Tagger.load(shipped.tagger(args.corpora, args.left_out, set(corpus.essays.prompt_id) - _LEFT_OUT))
        theirs = essays[essays.prompt_id.isin(_LEFT_OUT)]
        taggers = {"trained on all": tagger, "trained without them": other}
        found = {name: one.tag(theirs[["essay_id", "text"]]) for name, one in taggers.items()}
        both = {name: span_f1(theirs, true, spans).mean(axis=0) for name, spans in found.items()}
        _print(f"Span F1 on four prompts, {len(theirs):,} essays", both)
    print_log_losses(corpus, tagger, essays)
    for trait in (HOLISTIC, ARGUMENT_STRENGTH):
        print_scores(corpus, Scorer.load(args.model), essays, trait)


if __name__ == "__main__":
    main()
