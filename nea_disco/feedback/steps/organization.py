"""Faults in the order and the paragraphs of an essay."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from operator import itemgetter

import numpy as np

from nea_disco.features.corpus import analyse
from nea_disco.features.relevance import bags_of, log_odds, paragraph_log_odds
from nea_disco.features.runtime.layers import sigmoid
from nea_disco.feedback.steps import cues
from nea_disco.feedback.steps.finding import Finding, TaggedEssay, content_stems, overlap, word_count
from nea_disco.model_file.reading import shipped_relevance
from nea_disco.model_file.tuned import read_encoder
from nea_disco.pretrained import ENCODER
from nea_disco.scoring.flags.checks import OFF_TOPIC_BELOW
from nea_disco.scoring.predictor import Predictor
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.document import Document, Span
from nea_disco.text.elements import CONCLUDING_STATEMENT, LEAD, POSITION

_FEWEST_PARAGRAPHS = 3
# Trying a paragraph elsewhere takes a reading of the whole essay, so only so many are tried.
_MOST_PARAGRAPHS = 8
_MOST_SENTENCES = 150
# In characters.
_SHORTEST_TO_MOVE = 80
_SHORTEST_TO_STRAY = 150
_LONG_PASSAGE = 1500
# By logistic regression, on planted passages: for a passage's two log-odds, the others', its log length, and 1.
_STRAY_WEIGHTS = (-0.67, -0.28, 0.16, 0.28, 2.38, -21.1)
_PAIR_WEIGHTS = (-0.08, -0.73, 0.08, 0.13, 1.61, -11.39)
# Likewise: for a pair's log-odds of straying, the encoder's gain without it, the share of its stems in the rest, and 1.
_ABRUPT_WEIGHTS = (0.61, 1.2, -2.66, 0.76)
# A passage with more of its stems in the rest of the essay belongs there, whatever its topic.
_MOST_SHARED = 0.22
# The log-odds of being intact above which no move of a paragraph raises them enough.
_SURELY_INTACT = 2.0
_MOST_OF_ESSAY = 0.65
_FEWEST_STEMS = 5


def stray_paragraphs(essay: TaggedEssay) -> Iterator[Finding]:
    """The first paragraph may rightly start from afar, and one that is half the essay sets its subject."""
    paragraphs = essay.paragraphs
    if len(paragraphs) < _FEWEST_PARAGRAPHS:
        return
    half = sum(len(paragraph.text) for paragraph in paragraphs) / 2
    straying = _log_odds_of_straying(paragraphs, essay.prompt, _STRAY_WEIGHTS)
    for paragraph, own in zip(paragraphs[1:], straying[1:], strict=True):
        if own > 0 and _SHORTEST_TO_STRAY <= len(paragraph.text) < half and _stands_apart(essay, paragraph):
            yield Finding("stray-paragraph", _chance(own), paragraph, related=essay.position)


def abrupt_changes(essay: TaggedEssay) -> Iterator[Finding]:
    """The two sentences in a paragraph that have least to do with the rest, if the essay reads better without them."""
    straying: list[tuple[float, Span]] = []
    for passages in _pairs_of_sentences(essay):
        found = _log_odds_of_straying([pair for pair, _ in passages], essay.prompt, _PAIR_WEIGHTS)
        straying += [(own, pair) for (pair, can_stray), own in zip(passages, found, strict=True) if can_stray]
    highest, pair = max(straying, key=itemgetter(0), default=(-np.inf, None))
    if pair is None or highest < 0 or cues.CARRYING_ON.match(pair.text) or not _stands_apart(essay, pair):
        return
    rest = essay.text_without(pair)
    as_written, without = _log_odds_of_being_intact([essay.document.text, rest])
    known = content_stems(rest)
    stems = [content_stems(sentence.text) for sentence in pair.sentences]
    shared = max(len(own & known) / max(len(own), 1) for own in stems)
    yield Finding("abrupt-change", _chance(np.dot([highest, without - as_written, shared, 1], _ABRUPT_WEIGHTS)), pair)


def _stands_apart(essay: TaggedEssay, passage: Span) -> bool:
    stems = content_stems(passage.text)
    return len(stems & content_stems(essay.text_without(passage))) < _MOST_SHARED * len(stems)


def _pairs_of_sentences(essay: TaggedEssay) -> Iterator[list[tuple[Span, bool]]]:
    """The essay cut into pairs in both ways, each with whether it may be an abrupt change. An opening may not."""
    opening = [part.span for part in essay.parts_of(LEAD)][:1]
    for shift in (0, 1):
        passages = []
        for number, paragraph in enumerate(essay.paragraphs):
            sentences = paragraph.sentences
            cuts = sorted({0, *range(shift, len(sentences), 2), len(sentences)})
            for first, last in pairwise(cuts):
                passage = Span(essay.document, sentences[first].clean_start, sentences[last - 1].clean_end)
                is_opening = not number and (len(essay.paragraphs) > 1 or any(overlap(passage, one) for one in opening))
                passages.append((passage, first > 0 and last - first == 2 and not is_opening))
        yield passages


def _log_odds_of_straying(passages: Sequence[Span], prompt: str, weights: Sequence[float]) -> list[float]:
    """That each passage is on another subject than the rest. None that is on the prompt can be."""
    model = shipped_relevance()
    related = paragraph_log_odds(analyse([Document(PARAGRAPH_BREAK.join(one.text for one in passages))]), model)
    known = np.flatnonzero(~np.isnan(related[:, 0]))
    straying = np.full(len(passages), -np.inf)
    if len(known) < _FEWEST_PARAGRAPHS or len(related) != len(passages):
        return list(straying)
    for at in known.tolist():
        usual = np.median(related[known[known != at]], axis=0)
        straying[at] = np.r_[related[at], usual, np.log(min(len(passages[at].text), _LONG_PASSAGE)), 1] @ weights
    doubted = np.flatnonzero(straying > 0)
    if prompt and len(doubted):
        bags = bags_of(analyse(Document(passages[at].text) for at in doubted.tolist()), model)
        straying[doubted[log_odds(bags, [prompt] * len(bags), model) > OFF_TOPIC_BELOW]] = -np.inf
    return list(straying)


def _chance(log_odds: float) -> float:
    return float(sigmoid(np.asarray(log_odds)))


@cache
def _encoder() -> Predictor:
    return Predictor(read_encoder(ENCODER))


def _log_odds_of_being_intact(texts: Iterable[str]) -> list[float]:
    """By the shipped encoder, which was pre-trained to tell essays from their shuffled copies."""
    vectors = _encoder().encode([Document(text) for text in texts])
    return list(_encoder().log_odds(vectors)[:, 0].tolist())


def misplaced_paragraphs(essay: TaggedEssay) -> Iterator[Finding]:
    """The paragraph whose move to the start or the end most raises the encoder's log-odds that the essay is intact.

    The sureness is that rise. The encoder cannot tell which of two middle paragraphs should come first.
    """
    paragraphs = [paragraph for paragraph in essay.paragraphs if len(paragraph.text) >= _SHORTEST_TO_MOVE]
    if not _FEWEST_PARAGRAPHS <= len(paragraphs) <= _MOST_PARAGRAPHS:
        return
    texts = [paragraph.text for paragraph in paragraphs]
    (as_written,) = _log_odds_of_being_intact([PARAGRAPH_BREAK.join(texts)])
    if as_written > _SURELY_INTACT:
        return
    orders = {}
    for at, text in enumerate(texts):
        others = texts[:at] + texts[at + 1 :]
        orders[at, "first"] = [text, *others]
        orders[at, "last"] = [*others, text]
    del orders[0, "first"], orders[len(texts) - 1, "last"]
    intact = dict(zip(orders, _log_odds_of_being_intact(map(PARAGRAPH_BREAK.join, orders.values())), strict=True))
    at, where = max(intact, key=intact.__getitem__)
    yield Finding("misplaced-paragraph", intact[at, where] - as_written, paragraphs[at], variant=where)


def long_paragraphs(essay: TaggedEssay) -> Iterator[Finding]:
    """A paragraph that is most of the essay. The sureness is its number of words.

    The tagger leans on paragraph breaks, and so cannot tell where the missing ones belong.
    """
    longest = max(essay.paragraphs, key=lambda paragraph: len(paragraph.text))
    if len(longest.text) >= _MOST_OF_ESSAY * len(essay.document.text):
        yield Finding("long-paragraph", word_count(longest.text), longest)


def repeated_points(essay: TaggedEssay) -> Iterator[Finding]:
    """A sentence with much the same words as an earlier one. Words that are rare in the essay count most.

    An opening, an ending and a paragraph's last sentence may rightly repeat, and so are left out.
    """
    framing = [part.span for part in essay.parts_of(LEAD, POSITION, CONCLUDING_STATEMENT)][:_MOST_SENTENCES]
    sentences = [
        (number, sentence) for number, paragraph in enumerate(essay.paragraphs) for sentence in paragraph.sentences
    ][:_MOST_SENTENCES]
    stems = [content_stems(sentence.text) for _, sentence in sentences]
    alike = _likeness(stems)
    is_divided = len(essay.paragraphs) >= _FEWEST_PARAGRAPHS
    body = [
        at
        for at, (number, sentence) in enumerate(sentences)
        if len(stems[at]) >= _FEWEST_STEMS
        and (number > 0 or not is_divided)
        and not any(overlap(sentence, span) for span in framing)
    ]
    for count, at in enumerate(body[1:], 1):
        earlier = body[int(alike[at, body[:count]].argmax())]
        number, sentence = sentences[at]
        closes_paragraph = sentence.clean_end == essay.paragraphs[number].clean_end
        if not closes_paragraph:
            yield Finding("repeated-point", float(alike[at, earlier]), sentence, related=sentences[earlier][1])


def _likeness(stems: Sequence[set[str]]) -> np.ndarray:
    """The cosine of each pair of sentences, with each stem weighted by its inverse frequency among them."""
    columns = {one: column for column, one in enumerate(sorted(set().union(*stems)))}
    has = np.zeros((len(stems), len(columns)))
    for row, own in enumerate(stems):
        has[row, [columns[one] for one in own]] = 1
    weighted = has * np.log(1 + len(stems) / has.sum(axis=0))
    unit = weighted / np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-9)
    return np.asarray(unit @ unit.T)
