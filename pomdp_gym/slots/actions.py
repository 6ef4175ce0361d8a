"""The many-slot actions: `[verb, slot, value of slot 0, value of slot 1, ...]`."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..problems.draws import Numbers

if TYPE_CHECKING:
    from ..problems.user_model import User

CONFIRM = 1
OK = 2
STOP = 3
VERBS = ("ask", "confirm", "ok", "stop", "ask-warm", "confirm-warm")
# What to add to ask or confirm for the next tone.
NEXT_TONE = 4


def ends(verbs: Numbers) -> Numbers:
    """Whether a verb ends the dialogue."""
    return (verbs == OK) | (verbs == STOP)


def question_of(user: "User", verbs: Numbers, values: Numbers) -> Numbers:
    """In the user's terms, what a verb asks about a slot for which the action names that value."""
    return verbs // NEXT_TONE * user.per_tone + (verbs % NEXT_TONE == CONFIRM) * (1 + values)


def verbs_and_values(actions: np.ndarray, n_values: int, n_tones: int) -> tuple[np.ndarray, np.ndarray]:
    """A flat dialogue's actions as verbs, and the values that they name; 0 if none."""
    tones, questions = np.divmod(actions, n_values + 1)
    accepted = actions - n_tones * (n_values + 1)
    ending = np.where(accepted < n_values, OK, STOP)
    verbs = np.where(accepted < 0, tones * NEXT_TONE + (questions > 0), ending)
    return verbs, np.where(accepted < 0, np.maximum(questions - 1, 0), accepted % n_values)


def checked_actions(actions: ArrayLike, sizes: np.ndarray, copies: tuple[int, ...]) -> np.ndarray:
    """`actions` as integers of the shape (*copies, parts), each part under its size."""
    array = np.asarray(actions)
    shape = (*copies, len(sizes))
    if array.shape != shape or array.dtype.kind not in "iu":
        raise ValueError(f"an action is [verb, slot, a value for each slot]: expected integers of shape {shape}")
    array = array.astype(np.int64, copy=False)
    if (array.view(np.uint64) >= sizes.view(np.uint64)).any():  # a negative number is huge
        limits = f"a verb under {sizes[0]}, a slot under {sizes[1]} and values under {sizes[2]}"
        raise ValueError(f"an action needs {limits}, none negative")
    return array
