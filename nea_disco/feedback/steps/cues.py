"""Words by which writers signal what a passage does. They check the tagger, and never find a fault alone."""

import re

_FLAGS = re.IGNORECASE | re.VERBOSE

CONCLUSION = re.compile(r"in\ (conclusion|summary|closing) | to\ (conclude|sum)\b", _FLAGS)
ENDING = re.compile(
    r"""\b(in\ (conclusion|summary|closing|short|the\ end) | to\ (conclude|sum|summari[sz]e|wrap) | all\ in\ all
    | overall | ultimately | thus | for\ (all\ )?(these|those)\ reasons | (that|this)(\ is|'?s)\ why
    | (these|those)\ are\ (\w+\ ){1,3}reasons | thank\ you\ for | i\ hope)\b""",
    _FLAGS,
)
NEW_POINT = re.compile(
    r"""\b(another|one\ (more|other|last)|(the|my|a)\ (second|third|next|last|final))\ (\w+\ )?
    (reason|thing|point|way|problem|benefit|advantage|example|issue|argument)\b
    | (^|[.!?]\ )(also|second(ly)?|third(ly)?|next|furthermore|moreover|in\ addition|additionally|besides|plus
    | by\ the\ way)\b""",
    _FLAGS,
)
OTHER_SIDE = re.compile(
    r"""\b(some|others?|many|critics|opponents|you|one)\ (\w+\ )?(may|might|would|will|could)
    \ (say|argue|think|believe|claim|object|disagree)\b
    | \b(some|others?|critics|opponents)\ (\w+\ )?(say|argue|think|believe|claim|worry)\b
    | \b(on\ the\ other\ hand|admittedly|it\ is\ true\ that)\b""",
    _FLAGS,
)
CARRYING_ON = re.compile(r"(they|it|this|that|these|those|then|so|because|for\ (example|instance))\b", _FLAGS)
ANSWER = re.compile(r"\b(but|however|yet|still|nevertheless|even\ so)\b", _FLAGS)
EXPLANATION = re.compile(
    r"""\b(shows?|showed|showing|proves?|proved|means?|meant|meaning|suggests?|explains?|demonstrates?|tells\ us
    | because | therefore | thus | so(?!\ (much|many)) | as\ a\ result | (that|this|which)(\ is|'?s)\ (why|how))\b""",
    _FLAGS,
)
EXAMPLE = re.compile(r"\b(for\ (example|instance)|such\ as|in\ fact|like\ (when|the\ time)|once)\b", _FLAGS)
# Words that fill a sentence and tell the reader nothing.
VAGUE = """good bad great nice fun important helpful useful really lot lots thing things stuff people way ways reason
    example instance fact true big better best different kind type like know think overall basically definitely
    various situation time often usually general matter agree obvious clear"""
_DETAIL = re.compile(
    r"""\d+ | "[^"]{12,400}"
    | \b(two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w{3,5}teen|twenty|thirty|forty|fifty|sixty
    | seventy|eighty|ninety|hundreds?|thousands?|millions?|billions?|percent|twice)\b
    | \b(my|our)\ (\w+\ )?(mom|mum|mother|dad|father|brother|sister|cousin|aunt|uncle|grand\w+|friend|neighbou?r
    | teacher|coach|classmate|class|team)\b
    | \b(last\ (year|month|week|night|term|semester|spring|summer|fall|autumn|winter)|yesterday|one\ (time|day)
    | \w+\ ago|when\ (i|we)\ (was|were)|i\ (once|remember)|once\ i|according\ to)\b""",
    _FLAGS,
)
_NAME = re.compile(r"(?<=[a-z,]\ )[A-Z]\w+")


def details(passage: str, elsewhere: str) -> list[re.Match[str]]:
    """Its numbers, quotations, real events and names. A name that stands `elsewhere` is the topic, not a detail."""
    names = (name for name in _NAME.finditer(passage) if name[0] not in elsewhere)
    return sorted([*_DETAIL.finditer(passage), *names], key=re.Match.end)
