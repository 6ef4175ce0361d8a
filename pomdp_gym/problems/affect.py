"""How a user feels, and how that answers to the system: the paper's stress, and our rapport."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import probability
from .draws import NoisyCopy

STRESS, NO_STRESS = range(2)
PLAIN, WARM = range(2)


@dataclass(frozen=True, eq=False)
class Affect:
    """Tables over the user's level of affect, their temperament, which never changes, and the system's tone.

    Attributes:
        parameters: The numbers that the tables were made from.
        start: [level]. Temperaments are equally likely.
        change: [tone, level, temperament, next level].
        hang_up: [tone, level, temperament]: the chance of leaving instead of answering.
        slip: [level]: the chance of saying another act than the one meant.
        seen: [level, stress or no stress]: how the user seems.
        stressed: [level]: whether it counts as stress.
        misplaced: [level]: how many values on from the goal the user believes it to be.
    """

    parameters: dict[str, float]
    levels: tuple[str, ...]
    temperaments: tuple[str, ...]
    tones: tuple[str, ...]
    start: np.ndarray
    change: np.ndarray
    hang_up: np.ndarray
    slip: np.ndarray
    seen: np.ndarray
    stressed: np.ndarray
    misplaced: np.ndarray


def paper_affect(p_ec: float, p_e: float, p_oe: float, panic: bool) -> Affect:
    """Stress that comes and goes by itself. In a `panic`, a stressed user believes in the next value."""
    parameters = _probabilities(p_ec=p_ec, p_e=p_e, p_oe=p_oe)
    stressed = np.arange(2) == STRESS
    return Affect(
        parameters,
        levels=("stress", "nostress"),
        temperaments=("any",),
        tones=("plain",),
        start=np.full(2, 0.5),
        change=NoisyCopy(2, p_ec).table[None, :, None],
        hang_up=np.zeros((1, 2, 1)),
        slip=p_e * stressed,
        seen=NoisyCopy(2, p_oe).table,
        stressed=stressed,
        misplaced=int(panic) * stressed,
    )


def rapport_affect(
    p_soothe: float, p_upset: float, p_hang_up: float, p_e: Sequence[float], p_seen: Sequence[float]
) -> Affect:
    """Stress that falls under the tone that suits the user's temperament, and rises under the other."""
    parameters = _probabilities(p_soothe=p_soothe, p_upset=p_upset, p_hang_up=p_hang_up)
    parameters |= _by_level("p_e", p_e) | _by_level("p_seen", p_seen)
    same = np.eye(3)
    soothed = same + p_soothe * (same[[0, 0, 1]] - same)
    upset = same + p_upset * (same[[1, 2, 2]] - same)
    suits = np.eye(2, dtype=bool)[:, None]  # [tone, 1, temperament]
    distressed = (np.arange(3) == 2)[:, None]
    seen = np.array(p_seen, float)
    return Affect(
        parameters,
        levels=("calm", "uneasy", "distressed"),
        temperaments=("brisk", "tender"),
        tones=("plain", "warm"),
        start=np.array([0, 0.5, 0.5]),
        change=np.where(suits[..., None], soothed[:, None], upset[:, None]),
        hang_up=p_hang_up * (distressed & ~suits),
        slip=np.array(p_e, float),
        seen=np.column_stack([seen, 1 - seen]),
        stressed=np.arange(3) > 0,
        misplaced=np.zeros(3, int),
    )


def _probabilities(**given: float) -> dict[str, float]:
    return {name: probability(name, chance) for name, chance in given.items()}


def _by_level(name: str, chances: Sequence[float]) -> dict[str, float]:
    if not isinstance(chances, list | tuple | np.ndarray) or len(chances) != 3:
        raise ValueError(f"{name} must be three probabilities, for calm, uneasy and distressed, not {chances!r}")
    return {f"{name}[{level}]": probability(name, chance) for level, chance in enumerate(chances)}
