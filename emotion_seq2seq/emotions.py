"""Emotions' names, synonyms and valence. No other code names an emotion."""

import unicodedata
from collections.abc import Sequence

EMOTIONS = ("anger", "disgust", "fear", "guilt", "joy", "love", "sadness", "surprise", "thankfulness")
NON_EMOTION = "non-emotion"
CRISIS_SUPPORT = "crisis-support"  # what `auto` reports when the risk screen answers
ALL = "all"
AUTO = "auto"

# Other corpora's words for the nine, chiefly EmpatheticDialogues'.
SYNONYMS = {
    synonym: emotion
    for emotion, synonyms in {
        "anger": ("angry", "furious", "mad"),
        "disgust": ("disgusted",),
        "fear": ("afraid", "terrified", "scared"),
        "guilt": ("guilty", "ashamed", "remorse"),
        "joy": ("joyful", "excited", "happy", "happiness"),
        "sadness": ("sad", "devastated"),
        "surprise": ("surprised",),
        "thankfulness": ("grateful", "gratitude"),
    }.items()
    for synonym in synonyms
}
NAMES_OF_NO_EMOTION = ("neutral", "none", "no emotion", "no_emotion", "non emotion", "non_emotion")
VALENCE = {"anger": -1, "disgust": -1, "fear": -1, "guilt": -1, "sadness": -1, "joy": 1, "love": 1, "thankfulness": 1}
SYMPATHY = "sadness"  # the emotion of a condolence
APOLOGY = "guilt"  # the emotion of "sorry, my fault", which says nothing of stress


def normalise_label(label: str) -> str:
    """One spelling for ` Joy` and `joy`, and for the usual names of no emotion."""
    label = unicodedata.normalize("NFC", " ".join(label.split())).lower()
    return NON_EMOTION if label in NAMES_OF_NO_EMOTION else label


def valence(emotion: str) -> int:
    """1 for a glad emotion, -1 for a grim one, and 0 for any other name."""
    return VALENCE.get(SYNONYMS.get(emotion, emotion), 0)


def expressed(emotions: Sequence[str]) -> list[str]:
    """What `all` stands for among a model's emotions."""
    return [name for name in emotions if name not in (NON_EMOTION, CRISIS_SUPPORT)]


def find_emotion(name: str, emotions: Sequence[str]) -> str:
    """The one of a model's `emotions` that `name` means, whatever its letter case, or by a synonym."""
    wanted = normalise_label(str(name))
    known = {normalise_label(emotion): emotion for emotion in emotions}
    for spelling in (wanted, SYNONYMS.get(wanted)):
        if spelling in known:
            return known[spelling]
    raise ValueError(f"unknown emotion {name!r}; choose from {', '.join(emotions)}")


def emotion_names(asked: str | Sequence[str], emotions: Sequence[str]) -> list[str]:
    """A model's own names for what the caller asked for; `auto` stays."""
    special = {ALL: expressed(emotions), AUTO: [AUTO]}
    names: list[str] = []
    for name in [asked] if isinstance(asked, str) else asked:
        names += special.get(str(name).strip().lower()) or [find_emotion(name, emotions)]
    if not names:
        raise ValueError(f"no emotion given; choose from {', '.join(emotions)}")
    return names
