"""What an explanation calls each step from the average score to an essay's, and what it says of that step."""

from typing import NamedTuple


class Wording(NamedTuple):
    title: str
    meaning: str


# The steps that follow the blocks of features, in their order.
DEDUCTION = "deduction"
CLIPPING = "clipping"
STOCK = "stock"
SCALING = "scaling"
ROUNDING = "rounding"

_PADDING = Wording("Signs of padding", "repeats, stray passages, lists, many connectives and unusual length")
_WORDINGS = {
    "mean_over_time": Wording("Style and order", "the encoder's reading of the text, on average"),
    "variances": Wording("Variety", "how much the encoder's reading varies along the text"),
    "error_rates": Wording("Likely errors", "how often the encoder suspects a wrong, missing or extra word"),
    "misspellings": Wording("Spelling", "the share of words that are misspelt"),
    "language_model": Wording("Language model", "the language model's reading of the text"),
    "length": Wording("Length", "the number of words, and of different words"),
    "distinct_words": Wording("Length", "the number of different words"),
    "pfe": Wording("Paragraph functions", "the order of introduction, body, rebuttal and conclusion"),
    "prompt": Wording("The prompt", "the scorer's reading of the prompt"),
    "local_coherence": Wording("Local coherence", "how each sentence follows from the one before"),
    "segment_means": Wording("The argument's wording", "the tagger's reading of the clauses"),
    "type_counts": Wording("The argument's parts", "how much there is of claims, evidence and the other parts"),
    "tagger_scores": Wording("The tagger's scores", "the scores that the tagger itself gives the essay"),
    "type_overlap": Wording("Related parts", "how far each kind of part keeps to the essay's subject"),
    "words": Wording("Choice of words", "which words the essay uses"),
    "incoherence": Wording("Signs of disorder", "how much the essay reads like a shuffled one"),
    "signs_of_padding": _PADDING,
    "padding": _PADDING,
    "overlap": Wording("Repeats and stray paragraphs", "how far the essay's parts share their words"),
    DEDUCTION: Wording("Relevance", "what the prompt changes, such as points taken off for not answering it"),
    CLIPPING: Wording("End of the scale", "no score lies beyond the scale"),
    STOCK: Wording("Stock sentences", "the essay gets no more than it would without them"),
    SCALING: Wording("Scaling", "scores are spread as widely as the raters' are, within the scale"),
    ROUNDING: Wording("Rounding", "to the nearest point of the scale"),
}


def wording_of(step: str) -> Wording:
    return _WORDINGS.get(step, Wording(step.replace("_", " ").capitalize(), "a block of features"))
