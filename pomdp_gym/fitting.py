"""Learning the user model's five parameters from logged dialogues."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize

from .problems.tunnel import AffectiveTunnel
from .problems.user_model import ASK, PARAMETERS
from .slots.belief import SlotsBelief
from .slots.model import CONFIRM, OK, STOP, AffectiveSlots

EDGE = 1e-6
# Beyond a half, p_oe only swaps the names of the two affects.
HIGHEST = (1 - EDGE, 1 - EDGE, 1 - EDGE, 1 - EDGE, 0.5)
STARTS = ((0.1,) * 5, (0.02, 0.3, 0.5, 0.3, 0.3))
NUMBERS_AT_ONCE = 2_000_000

Dialogue = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class FittedUser:
    """`parameters` are keywords for the environment. A standard error is infinite where the log cannot tell."""

    parameters: dict[str, float]
    standard_errors: dict[str, float]
    log_likelihood: float
    dialogues: int
    turns: int


def fit_user_model(dialogues: Iterable[Dialogue], model: AffectiveTunnel | AffectiveSlots) -> FittedUser:
    """Maximum likelihood, through the belief tracker. `model` gives the sizes and names; its parameters are unused.

    A dialogue has `actions`, and `observations` with the one that followed each; the last action's may be missing.
    The tunnel's may be numbers or names. Whatever policy chose the actions, the estimate is not biased by it.
    """
    sizes = (1, model.n_locations) if isinstance(model, AffectiveTunnel) else (model.n_slots, model.n_values)
    turns = [_turns(number, dialogue, model) for number, dialogue in enumerate(dialogues, 1)]
    if not any(map(len, turns)):
        raise ValueError("the log has no turn in which the user answered")
    turns, size = sorted(filter(len, turns), key=len), max(1, NUMBERS_AT_ONCE // (sizes[0] * sizes[1]))
    batches = [_padded(turns[start : start + size]) for start in range(0, len(turns), size)]

    def log_likelihoods(parameters: np.ndarray) -> np.ndarray:
        candidate, totals = AffectiveSlots(*sizes, *parameters), []
        for batch in batches:
            belief = SlotsBelief(candidate, batch.shape[1])
            totals.append(sum(np.log(belief.update(turn[:, :-1], turn[:, -1])) for turn in batch))
        return np.concatenate(totals)

    bounds = [(EDGE, highest) for highest in HIGHEST]
    fits = [optimize.minimize(lambda p: -log_likelihoods(p).mean(), start, bounds=bounds) for start in STARTS]
    best = min(fits, key=lambda fit: fit.fun).x
    at_best = log_likelihoods(best)
    slopes = np.array([log_likelihoods(best + step) - at_best for step in EDGE / 2 * np.eye(len(best))]) / (EDGE / 2)
    errors = np.sqrt(np.linalg.inv(slopes @ slopes.T + 1e-6 * np.eye(len(best))).diagonal())
    return FittedUser(
        dict(zip(PARAMETERS, best.round(5).tolist(), strict=True)),
        dict(zip(PARAMETERS, np.where(errors < 1, errors.round(5), np.inf).tolist(), strict=True)),
        float(at_best.sum()),
        len(turns),
        sum(map(len, turns)),
    )


def _turns(number: int, dialogue: Dialogue, model: AffectiveTunnel | AffectiveSlots) -> np.ndarray:
    """A row for each question: the many-slot action, then the observation."""
    try:
        if not isinstance(dialogue, Mapping) or not all(key in dialogue for key in ("actions", "observations")):
            raise ValueError("expected actions and observations")
        actions, observations = list(dialogue["actions"]), list(dialogue["observations"])
        if observations[:1] == [model.n_observations]:  # what reset() returned
            observations.pop(0)
        if len(actions) - len(observations) not in (0, 1):
            raise ValueError(f"{len(actions)} actions do not match {len(observations)} observations")
        if isinstance(model, AffectiveTunnel):
            observations = [_index("observation", one, model.observation_names) for one in observations]
            flat, n = [_index("action", one, model.action_names) for one in actions], model.n_locations
            actions = [[ASK if one == ASK else CONFIRM if one <= n else OK, 0, (one - 1) % n] for one in flat]
        else:
            observations = [_index("observation", one, range(model.n_observations)) for one in observations]
            actions = [model.checked(one, ()).tolist() for one in actions]
        if any(action[0] >= OK for action in actions[:-1]):
            raise ValueError("it goes on after ok or stop")
    except (TypeError, ValueError) as error:
        raise ValueError(f"dialogue {number}: {error}") from error
    return np.array([[*action, seen] for action, seen in zip(actions, observations, strict=False) if action[0] < OK])


def _index(kind: str, given: Any, names: Sequence[Any]) -> int:
    if isinstance(given, int | np.integer) and 0 <= given < len(names):
        return int(given)
    if isinstance(given, str) and (name := given.strip().lower()) in names:
        return names.index(name)
    raise ValueError(f"unknown {kind} {given!r}; give a number under {len(names)} or a name such as {names[1]}")


def _padded(dialogues: list[np.ndarray]) -> np.ndarray:
    """(turns, dialogues, columns). The tracker passes over a stop."""
    batch = np.zeros((len(dialogues[-1]), len(dialogues), dialogues[0].shape[1]), np.int64)
    batch[..., 0] = STOP
    for column, turns in enumerate(dialogues):
        batch[: len(turns), column] = turns
    return batch
