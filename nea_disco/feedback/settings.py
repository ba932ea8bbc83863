"""What a teacher may choose for an assignment, and the guess at its kind of task."""

import re
from dataclasses import dataclass, field
from enum import StrEnum


class Task(StrEnum):
    """What the students were asked to do. `OTHER` is a story, a report, a description or the like."""

    ARGUE = "argue"
    EXPLAIN = "explain"
    OTHER = "other"


@dataclass(frozen=True)
class Settings:
    """With no `task`, it is guessed from each essay's prompt. The kinds of step in `switched_off` are not given.

    `level_words` has, by trait, the teacher's words for each of its `Trait.levels`. A blank one keeps our own.
    """

    task: Task | None = None
    switched_off: tuple[str, ...] = ()
    level_words: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def task_for(self, prompt: str) -> Task:
        return self.task or guess_task(prompt)


DEFAULT_SETTINGS = Settings()

_CUE_FLAGS = re.IGNORECASE | re.VERBOSE
_OTHER_FORMS = r"""story(?!['\u2019]s)|narrative|poem|memoir|diary|journal\ entry|fable|fairy\ tale|script|dialogue
    |lab(oratory)?\ report|summary|description|biography|autobiography|recipe|instructions|postcard"""
# The first that is found decides. A named form or a call to take a side says more than a verb such as "explain".
_CUES = (
    (
        Task.OTHER,
        rf"""\b(write|tell|create|compose|continue|finish)\ (us\ |me\ |up\ )?(an?|the|your|this)
        \ ((?!about\b|on\b|of\b|essay\b)[\w-]+,?\ ){{0,3}}({_OTHER_FORMS})\b | \bnarrative\ essay\b""",
    ),
    (
        Task.ARGUE,
        r"""\b(persuade|persuasive|convince|convincing\ (her|him|them|others|your)|argumentative|arguing|argue
        | (write|create|make|construct|develop|present)\ an?\ (\w+\ )?argument | agree\ or\ disagree | do\ you\ agree
        | for\ or\ against | (take|state|support|defend)\ (a|your)\ (position|side|stand|stance)
        | (give|state)\ your\ (own\ )?(opinion|view) | to\ what\ extent | outweigh
        | (explain|discuss|say|decide)\ (if|whether) | should\ or\ should\ not | why\ or\ why\ not)\b""",
    ),
    (
        Task.OTHER,
        r"""\b((write|tell|think)\ (\w+\ )?(about|of)|describe|recount)\ (an?|the|your)\ (\w+\ )?
        (time|day|moment|experience|memory|occasion|trip|holiday|vacation|weekend)\b | \b(narrate|retell)\b""",
    ),
    (Task.ARGUE, r"(^|[.!?:,\n]\s{0,4})(should|is\ it\ (better|right|fair)|which\ is\ better)\b"),
    (
        Task.EXPLAIN,
        r"""\b(explain|explains|explanatory|expository|informative|informational|inform|analy[sz]es?|analysis|compare
        | describe | how\ well | discuss\ (how|why|the) )\b
        | (^|[.!?:,\n]\s{0,4})(why|how|what\ (are|were|causes?|caused|makes))\b""",
    ),
    (Task.OTHER, r"\b(summari[sz]e|write\ about\ (a|an|your|someone))\b"),
)


def guess_task(prompt: str) -> Task:
    """From the words that set the task. A prompt without any, such as a title, is taken to ask for an argument."""
    return next((task for task, cue in _CUES if re.search(cue, prompt, _CUE_FLAGS)), Task.ARGUE)
