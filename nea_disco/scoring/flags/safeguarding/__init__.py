"""The flag `safeguarding`, for a writer who discloses harm or danger to themselves, abuse, or a threat to others.

It takes two steps. A linear filter over the words picks the few sentences that might be such a disclosure. A small
transformer then reads each of those with the words around it, which tells a disclosure from a topic, a story or a
figure of speech. The transformer is far too slow to read every sentence.
"""

from collections.abc import Sequence
from functools import cache

from nea_disco.features.corpus import Corpus, analyse
from nea_disco.model_file.safeguarding import shipped_filter
from nea_disco.scoring.flags.checks import SAFEGUARDING, Flag
from nea_disco.scoring.flags.safeguarding.candidates import Candidate, candidates_of
from nea_disco.scoring.flags.safeguarding.reader import log_odds
from nea_disco.text.document import Document

FOLLOW_PROCEDURE = "Follow your school's safeguarding procedure."
# A passage's sureness is the reader's log-odds, plus this share of its margin over the filter's threshold.
_FILTER_SHARE = 0.5
# The sureness above which an essay is flagged. Both were chosen on development essays and passages.
THRESHOLD = 2.75
_MOST_QUOTED = 3


def flags_of(corpus: Corpus, documents: Sequence[Document]) -> list[list[Flag]]:
    """For each essay, the flag or nothing. What was set aside, such as a note to the teacher, is read too."""
    quotes = _disclosures(corpus, documents)
    for essay, document in enumerate(documents):
        aside = [Document(text) for _, text in document.set_aside]
        if aside:
            quotes[essay] += [quote for found in _disclosures(analyse(aside), aside) for quote in found]
    return [[_flag(found)] if found else [] for found in quotes]


def sureness(corpus: Corpus) -> list[dict[Candidate, float]]:
    """For each essay, its candidates in order, each with how sure the screen is that it is a disclosure."""
    # Drafts and the copies that `explain` makes share most of their sentences.
    read = cache(log_odds)
    return [
        {one: read(one.passage) + _FILTER_SHARE * one.margin for one in found}
        for found in candidates_of(corpus, shipped_filter())
    ]


def _disclosures(corpus: Corpus, documents: Sequence[Document]) -> list[list[str]]:
    quotes = []
    for document, candidates in zip(documents, sureness(corpus), strict=True):
        likely = [one for one in candidates if candidates[one] > THRESHOLD]
        # A sentence may have several stretches.
        places = {one.quote(document): one.start for one in sorted(likely, key=candidates.__getitem__, reverse=True)}
        quotes.append(sorted(list(places)[:_MOST_QUOTED], key=places.__getitem__))
    return quotes


def _flag(quotes: Sequence[str]) -> Flag:
    quoted = " ".join(f'"{quote}"' for quote in dict.fromkeys(quotes))
    return Flag(SAFEGUARDING, f"The writer may be telling of harm or danger to themselves or to others: {quoted}")
