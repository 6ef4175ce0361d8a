"""The paper's label set."""

EMOTIONS = ("anger", "disgust", "fear", "guilt", "joy", "love", "sadness", "surprise", "thankfulness")
NON_EMOTION = "non-emotion"


def normalise_label(label: str) -> str:
    """One spelling for ` Joy` and `joy`, and for the usual names of no emotion."""
    label = label.strip().lower()
    return NON_EMOTION if label in ("neutral", "none", "no emotion") else label
