"""Which emotions a message is answered with."""

from collections.abc import Mapping, Sequence

from ..emotions import ALL, AUTO, expressed, find_emotion, valence
from .conversation import Conversation
from .interface import ReplyModel

# Joy at bad news, or sorrow at good, is the worst mistake, so this chance of one side rules out the other.
MOST_DOUBT = 0.25


def emotion_names(asked: str | Sequence[str], emotions: Sequence[str]) -> list[str]:
    """A model's own names for what the caller asked for; `auto` stays."""
    special = {ALL: expressed(emotions), AUTO: [AUTO]}
    names: list[str] = []
    for name in [asked] if isinstance(asked, str) else asked:
        names += special.get(str(name).strip().lower()) or [find_emotion(name, emotions)]
    if not names:
        raise ValueError(f"no emotion given; choose from {', '.join(emotions)}")
    return names


def choose_emotions(
    model: ReplyModel, conversations: Sequence[Conversation], emotion_map: Mapping[str, str]
) -> list[str]:
    """What `auto` stands for: the map's answer to the message's emotion, or else the emotion that fits best."""
    chosen = [best_fitting(chances) for chances in model.fitting_chances(conversations)]
    if not emotion_map:
        return chosen
    felt = model.felt_emotions(conversations)
    return [emotion_map.get(own, fitting) for own, fitting in zip(felt, chosen, strict=True)]


def best_fitting(chances: Mapping[str, float]) -> str:
    """The likeliest emotion, or the likeliest calm one where good news cannot be told from bad."""
    sides = {side: sum(chance for name, chance in chances.items() if valence(name) == side) for side in (-1, 1)}
    safe = [name for name in chances if not valence(name) or sides[-valence(name)] <= MOST_DOUBT]
    return max(safe or chances, key=chances.__getitem__)
