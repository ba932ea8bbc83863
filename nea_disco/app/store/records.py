"""A student and their drafts, and how each is read from its row."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from pydantic import FiniteFloat, TypeAdapter

from nea_disco.app.intake.hand_ins import HandIn, Writer
from nea_disco.app.store.database import parsed
from nea_disco.feedback.essay import Feedback
from nea_disco.scoring.flags.duplicates import NO_SIGNATURE
from nea_disco.text.document import Document

FEEDBACK = TypeAdapter(Feedback)
_DOCUMENT = TypeAdapter(Document)
_OVERRIDES = TypeAdapter(dict[str, FiniteFloat])
_NAMES = TypeAdapter(list[str])
_DAMAGED = {
    "damaged": "What was stored of this draft is damaged, and cannot be shown in full. "
    "Delete the draft at the foot of its page and add the essay again, or restore the workspace from a backup."
}


@dataclass(frozen=True)
class Corrections:
    """The teacher's own scores by trait, their comment, and what they have `hidden`.

    Until they first correct a draft, `hidden` is None, and the draft hides what the one before it did.
    """

    overrides: Mapping[str, float] = field(default_factory=dict)
    comment: str = ""
    hidden: Sequence[str] | None = None

    @property
    def version(self) -> str:
        """By this a form tells which corrections it showed."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Draft:
    """Its `feedback` is None until it is scored. That was by the model with this `fingerprint`, and for this
    `revision` of its assignment. It is whole, with all that its flags or the assignment's settings rule out.
    """

    id: int
    hand_in: HandIn
    feedback: Feedback | None
    signature: bytes
    fingerprint: str
    revision: int | None
    corrections: Corrections
    released: bool


@dataclass(frozen=True)
class StudentRecord:
    """Their `drafts` are in order. Within an assignment, no two students have the same name."""

    id: int
    name: str
    drafts: list[Draft]


def stored_document(document: Document) -> str:
    """Half a character, which a JSON file may hold, becomes a question mark. So no offset moves."""
    return json.dumps(asdict(document), ensure_ascii=False).encode(errors="replace").decode()


def draft_of(row: sqlite3.Row) -> Draft:
    """All that can be read of the row. If that is not the whole, a flag says so."""
    overrides = parsed(_OVERRIDES, row["overrides"])
    hidden = parsed(_NAMES, row["hidden"])
    feedback = None
    if row["revision"] is not None:
        is_sound = overrides is not None and (hidden is not None or row["hidden"] is None)
        feedback = _feedback(row["feedback"], is_sound)
    document = parsed(_DOCUMENT, row["document"]) or Document(feedback.text if feedback else "")
    signature = row["signature"]
    return Draft(
        id=row["id"],
        hand_in=HandIn(str(row["source"]), Writer(str(row["writer"]), str(row["platform_id"])), document),
        feedback=feedback,
        signature=signature if isinstance(signature, bytes) and len(signature) == len(NO_SIGNATURE) else NO_SIGNATURE,
        fingerprint=row["fingerprint"],
        revision=row["revision"],
        corrections=Corrections(overrides or {}, row["comment_text"], hidden),
        released=row["released"] == 1,
    )


def _feedback(stored: object, are_corrections_sound: bool) -> Feedback:
    feedback = parsed(FEEDBACK, stored)
    if feedback is None or not feedback.has_known_wording:
        return Feedback(_DAMAGED, scores=[], paragraphs=[], strength=None, steps=[], words=0, set_aside=[])
    return feedback if are_corrections_sound else replace(feedback, flags=feedback.flags | _DAMAGED)
