"""Learning the user model's five parameters from logged dialogues."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize

from .checks import named_index
from .interface import Model
from .problems.user_model import PARAMETERS, REWARDS, UserModel
from .slots.actions import STOP, ends, verbs_and_values
from .slots.model import Form

EDGE = 1e-6
# Beyond a half, p_oe only swaps the names of the two affects, unless factors tell them apart.
HIGHEST = (1 - EDGE, 1 - EDGE, 1 - EDGE, 1 - EDGE, 0.5)
STARTS = ((0.1,) * 5, (0.02, 0.3, 0.5, 0.3, 0.3))
NUMBERS_AT_ONCE = 2_000_000
SAMPLED_DIALOGUES = 500
STEP_SHARES = (1, 1 / 4, 1 / 16)
# In log likelihood; a whole standard error is worth a half.
LEAST_GAIN = 0.001

Dialogue = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class FittedUser:
    """`parameters` are keywords for the environment. A standard error is infinite where the log cannot tell."""

    parameters: dict[str, float]
    standard_errors: dict[str, float]
    log_likelihood: float
    dialogues: int
    turns: int


def fit_user_model(dialogues: Iterable[Dialogue], model: Model) -> FittedUser:
    """Maximum likelihood, through the belief tracker.

    `model` gives the sizes, the names, and any `panic` or `factors`, which are held fixed; its five parameters are
    unused. A parameter whose factor is replaced has no effect, and so an infinite standard error.

    A dialogue has `actions`, and `observations` with the one that followed each; the last action's may be missing.
    The tunnel's may be numbers or names. Whatever policy chose the actions, the estimate is not biased by it.
    """
    user = getattr(model, "user", None)
    if not isinstance(user, UserModel):
        raise ValueError("only the tunnel's user, with one slot or many, has a user model that can be fitted")
    n_slots = model.n_slots
    turns = [_turns(number, dialogue, model, user) for number, dialogue in enumerate(dialogues, 1)]
    turns = sorted(filter(len, turns), key=len)
    if not turns:
        raise ValueError("the log has no turn in which the user answered")
    size = max(1, NUMBERS_AT_ONCE // (n_slots * user.n_values))

    def log_likelihoods(parameters: np.ndarray, batches: list[np.ndarray]) -> np.ndarray:
        candidate = Form(user.with_parameters(parameters), n_slots, REWARDS, discount=0)
        totals = []
        for batch in batches:
            belief = candidate.tracker(batch.shape[1])
            totals.append(sum(np.log(belief.update(turn[:, :-1], turn[:, -1])) for turn in batch))
        return np.concatenate(totals)

    # A sample finds the right hill, and a few steps on the whole log reach its top.
    bounds = optimize.Bounds(EDGE, HIGHEST if user.is_symmetric else 1 - EDGE)
    sample = _batches(turns[:: math.ceil(len(turns) / SAMPLED_DIALOGUES)], size)
    fits = [optimize.minimize(lambda p: -log_likelihoods(p, sample).mean(), start, bounds=bounds) for start in STARTS]
    whole = partial(log_likelihoods, batches=_batches(turns, size))
    best, at_best, slopes = _climb(whole, min(fits, key=lambda fit: fit.fun).x, bounds)
    errors = np.sqrt(np.linalg.inv(slopes @ slopes.T + 1e-6 * np.eye(len(best))).diagonal())
    return FittedUser(
        dict(zip(PARAMETERS, best.round(5).tolist(), strict=True)),
        dict(zip(PARAMETERS, np.where(errors < 1, errors.round(5), np.inf).tolist(), strict=True)),
        float(at_best.sum()),
        len(turns),
        sum(map(len, turns)),
    )


def _climb(
    log_likelihoods: Callable[[np.ndarray], np.ndarray], best: np.ndarray, bounds: optimize.Bounds
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The steps of Berndt, Hall, Hall and Hausman. Returns the top, and each dialogue's value and slopes there."""
    at_best = log_likelihoods(best)
    while True:
        nudged = [log_likelihoods(best + nudge) for nudge in EDGE / 2 * np.eye(len(best))]
        slopes = (np.array(nudged) - at_best) / (EDGE / 2)
        step = optimize.lsq_linear(slopes.T, np.ones(len(at_best)), (bounds.lb - best, bounds.ub - best)).x
        for share in STEP_SHARES:
            moved = np.clip(best + share * step, bounds.lb, bounds.ub)
            at_moved = log_likelihoods(moved)
            if at_moved.sum() > at_best.sum() + LEAST_GAIN:
                break
        else:
            return best, at_best, slopes
        best = moved
        at_best = at_moved


def _batches(dialogues: list[np.ndarray], size: int) -> list[np.ndarray]:
    return [_padded(dialogues[start : start + size]) for start in range(0, len(dialogues), size)]


def _turns(number: int, dialogue: Dialogue, model: Model, user: UserModel) -> np.ndarray:
    """A row for each question: the many-slot action, then the observation."""
    try:
        if not isinstance(dialogue, Mapping) or not all(key in dialogue for key in ("actions", "observations")):
            raise ValueError("expected actions and observations")
        actions = list(dialogue["actions"])
        observations = list(dialogue["observations"])
        if observations[:1] == [model.n_observations]:  # what reset() returned
            observations.pop(0)
        if len(actions) - len(observations) not in (0, 1):
            raise ValueError(f"{len(actions)} actions do not match {len(observations)} observations")
        seen = [named_index("observation", one, model.observation_names) for one in observations]
        slots, questions = np.array([model.read_action(one) for one in actions], int).reshape(-1, 2).T
        verbs, values = verbs_and_values(questions, user.n_values, user.n_tones)
        if ends(verbs[:-1]).any():
            raise ValueError("it goes on after ok or stop")
    except (TypeError, ValueError) as error:
        raise ValueError(f"dialogue {number}: {error}") from error
    answered = ~ends(verbs[: len(seen)])
    asked = np.column_stack([verbs, slots, *[values] * model.n_slots])[: len(seen)]
    return np.column_stack([asked, np.array(seen, int)])[answered]


def _padded(dialogues: list[np.ndarray]) -> np.ndarray:
    """(turns, dialogues, columns). The tracker passes over a stop."""
    batch = np.zeros((len(dialogues[-1]), len(dialogues), dialogues[0].shape[1]), np.int64)
    batch[..., 0] = STOP
    for column, turns in enumerate(dialogues):
        batch[: len(turns), column] = turns
    return batch
