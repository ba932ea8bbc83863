"""The negatives of the speed benchmark. We make them while we are timed, and the peers get theirs ready made."""

from nea_disco.config import Move
from nea_disco.data.negatives import NegativeSampler
from nea_disco.data.pieces import PieceFinder
from nea_disco.features.corpus import Corpus
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.tokenizer import Tokenizer


def paragraph_shuffles(corpus: Corpus, tokenizer: Tokenizer) -> NegativeSampler:
    pieces = PieceFinder(tokenizer, built_in_indicators(), by_sense=False).pieces(corpus, "paragraph")
    return NegativeSampler(corpus.ids(tokenizer), [pieces], [Move.SHUFFLE], tokenizer.recased_ids(), errors=None)
