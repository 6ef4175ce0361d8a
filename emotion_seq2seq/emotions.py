"""The paper's label set."""

import unicodedata

EMOTIONS = ("anger", "disgust", "fear", "guilt", "joy", "love", "sadness", "surprise", "thankfulness")
NON_EMOTION = "non-emotion"
CRISIS_SUPPORT = "crisis-support"  # the label of replies to talk of self-harm or abuse
# Other corpora's words for the nine, chiefly EmpatheticDialogues'.
SYNONYMS = {
    synonym: emotion
    for emotion, synonyms in {
        "anger": ("angry", "furious"),
        "disgust": ("disgusted",),
        "fear": ("afraid", "terrified"),
        "guilt": ("guilty", "ashamed", "remorse"),
        "joy": ("joyful", "excited", "happy", "happiness"),
        "sadness": ("sad", "devastated"),
        "surprise": ("surprised",),
        "thankfulness": ("grateful", "gratitude"),
    }.items()
    for synonym in synonyms
}


def normalise_label(label: str) -> str:
    """One spelling for ` Joy` and `joy`, and for the usual names of no emotion."""
    label = unicodedata.normalize("NFC", " ".join(label.split())).lower()
    return (
        NON_EMOTION if label in ("neutral", "none", "no emotion", "no_emotion", "non emotion", "non_emotion") else label
    )
