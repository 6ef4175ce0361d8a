"""What the columns of a table of dialogues mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from ..emotions import CRISIS_SUPPORT, EMOTIONS, NON_EMOTION
from .columns import ambiguous, bare, columns_named, listing
from .names import emotion_name

# Each role's other names. Where a row may have several, the first counts.
ROLES = {
    "message": "prompt input question query context instruction",
    "reply": "response answer output completion target assistant",
    "emotion": "emotions label reply_emotion",
    "turns": "messages dialog dialogue conversation conversations utterances",
    "conversation_id": "conv_id dialogue_id dialog_id chat_id thread_id session_id scene_id",
    "text": "content utterance message",
    "speaker": "role from character sender sender_name author speakers speaker_id speaker_idx speaker_name "
    "author_id sender_id agent participant username user user_id names name",
    "order": "turn turn_id turn_index turn_idx turn_number turn_no utterance_idx utterance_index utterance_id number",
    "id": "utterance_id message_id comment_id tweet_id turn_id",
    "parent": "parent_id reply_to reply_to_id in_reply_to in_reply_to_id in_response_to_tweet_id",
    "persona": "system system_prompt",
    "split": "",
    "history": "",
    "fitting": "",
}
NAMES = {role: (role, *others.split()) for role, others in ROLES.items()}
# These count only in a row that has none of the above.
LAST_RESORTS = {
    "message": ("human",),
    "reply": ("bot",),
    "turns": ("log",),
    "text": ("value", "transcript", "body", "sentence", "line"),
}
TIMES = ("timestamp", "timestamp_ms", "created_at", "created_date", "created_utc", "sent_at", "datetime", "start_time")
# Ids start again in each of these, so they are part of a conversation's key.
SCOPES = ("season", "episode", "scene", "movie", "film", "sheet")
IDS_BESIDE_A_TEXT = ("conversation", "dialogue", "dialog", "chat", "thread", "session", "channel_id", "room_id", "room")
# These hold a message only beside their partner, or if nothing else could: `user` is as often a name.
PARTNERS = {"user": ("assistant", "bot"), "source": ("target",)}
REPLY_LABELS = (*EMOTIONS, NON_EMOTION, CRISIS_SUPPORT)
KNOWN_NAMES = tuple(dict.fromkeys(chain(NAMES, *NAMES.values(), *LAST_RESORTS.values(), PARTNERS, REPLY_LABELS)))

_ID_NAME = re.compile(r"(id|idx|[ _]no\.?|num|number|#|channel)$")


@dataclass(frozen=True)
class Layout:
    """The columns that a header has for each role.

    Attributes:
        replies: In a wide table, each emotion's column.
        key: The columns that together name a conversation; the first is its id, if `has_id`.
        spare_ids: Without that id, the columns that might be it.
        time: A turn's time, which may take two columns.
    """

    found: dict[str, list[str]]
    replies: dict[str, str]
    key: list[str]
    has_id: bool
    spare_ids: list[str]
    number: str | None
    time: list[str]

    def first(self, role: str) -> str | None:
        """The likeliest column of a role."""
        return self.found[role][0] if self.found[role] else None

    @property
    def places_a_turn(self) -> bool:
        """Whether a row tells more than a text, and so belongs to a dialogue."""
        return self.has_id or bool(self.number or self.found["speaker"] or self.found["parent"])

    def only(self, role: str, place: str) -> str | None:
        """The column of a role, where choosing wrongly would be a silent misreading."""
        found = self.found[role]
        if len(found) > 1 and bare(found[0]) != bare(role):
            raise ambiguous(role, found, place)
        return self.first(role)


@lru_cache(256)
def find_layout(header: tuple[str, ...]) -> Layout:
    """The meaning of a header, whose names are in lower case."""
    found = {role: columns_named(header, names) for role, names in NAMES.items()}
    found |= {role: columns_named(header, names) for role, names in LAST_RESORTS.items() if not found[role]}
    if found["text"] and not found["conversation_id"]:
        found["conversation_id"] = columns_named(header, IDS_BESIDE_A_TEXT)
    replies = _reply_columns(header, found)
    if found["reply"] or replies:
        found["message"] = _message_columns(header, found)
    ids = found["conversation_id"][:1]
    scopes = columns_named(header, [name + ending for name in SCOPES for ending in ("", "_id", "_number")])
    used = {*scopes, *found["speaker"], *found["order"]}
    spare_ids = [name for name in header if _ID_NAME.search(name) and name not in used]
    return Layout(
        found=found,
        replies=replies,
        key=list(dict.fromkeys(ids + scopes)),
        has_id=bool(ids),
        spare_ids=[] if ids or found["parent"] else spare_ids,
        number=next(iter(found["order"]), None),
        time=columns_named(header, TIMES)[:1] or columns_named(header, ("date", "time")),
    )


def unrecognised(header: Iterable[str], place: str) -> ValueError:
    """The error for a row of no known layout."""
    expected = "message and reply; turns; or text with conversation_id or speaker"
    advice = "name them, as in --columns message=NAME,reply=NAME or --columns text=NAME,speaker=NAME"
    return ValueError(f"{place}: expected the columns {expected}. Found {listing(header)}; {advice}")


def _reply_columns(header: tuple[str, ...], found: dict[str, list[str]]) -> dict[str, str]:
    """In a table of turns, columns named after emotions are scores and not replies."""
    names = {emotion_name(column) or "": column for column in header}
    replies = {emotion: column for emotion, column in names.items() if emotion in REPLY_LABELS}
    is_wide = found["fitting"] or (len(replies) > 1 and not found["conversation_id"] and not found["speaker"])
    return replies if is_wide and not found["reply"] else {}


def _message_columns(header: tuple[str, ...], found: dict[str, list[str]]) -> list[str]:
    """What could be the message of a row that has a reply; more than one is for the user to settle."""
    named = found["message"]
    # Beside a `target` or an `output`, a `text` is more likely labelled than answered.
    texts = [] if found["reply"] in (["target"], ["output"]) else found["text"]
    if named:
        return texts + named if named == ["context"] else named
    doubtful = columns_named(header, PARTNERS)
    paired = [name for name in doubtful if set(PARTNERS[bare(name)]) & set(found["reply"])]
    if paired or texts or not doubtful:
        return paired or texts
    known = columns_named(header, KNOWN_NAMES)
    return [name for name in header if name and name not in known] + doubtful
