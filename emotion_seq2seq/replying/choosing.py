"""Which emotion `auto` stands for. `write.onnx` has a trace of it."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from ..emotions import valence
from .conversation import Conversation
from .interface import ReplyModel
from .settings import UNMAPPED, emotion_table

# Joy at bad news, or sorrow at good, is the worst mistake, so this chance of one side rules out the other.
MOST_DOUBT = 0.25


def choose_emotions(
    model: ReplyModel, conversations: Sequence[Conversation], emotion_map: Mapping[str, str]
) -> list[str]:
    """For each conversation, the map's answer to the message's emotion, or else the emotion that fits best."""
    chosen = torch.tensor([model.emotions.index(best_fitting(row)) for row in model.fitting_chances(conversations)])
    if emotion_map:
        felt = torch.tensor([model.emotions.index(name) for name in model.felt_emotions(conversations)])
        chosen = mapped(chosen, felt, torch.from_numpy(emotion_table(emotion_map, model.emotions)))
    return [model.emotions[index] for index in chosen.tolist()]


def best_fitting(chances: Mapping[str, float]) -> str:
    """`best_fitting_columns` for one message, by name."""
    names = list(chances)
    return names[int(best_fitting_columns(torch.tensor([list(chances.values())]), names))]


def best_fitting_columns(chances: Tensor, names: Sequence[str]) -> Tensor:
    """Each row's likeliest emotion, or its likeliest calm one where good news cannot be told from bad."""
    are_opposed = torch.tensor([[float(valence(one) * valence(other) < 0) for one in names] for other in names])
    is_doubtful = chances @ are_opposed > MOST_DOUBT
    return (chances - is_doubtful.float()).argmax(1)


def mapped(fitting: Tensor, felt: Tensor, table: Tensor) -> Tensor:
    """The table's answer to each felt emotion, or else the fitting one."""
    return torch.where(table[felt] == UNMAPPED, fitting, table[felt])
