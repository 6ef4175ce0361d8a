"""The exact Bayes filter."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .checks import index, indices
from .interface import Tracker

if TYPE_CHECKING:
    from .model import POMDP


class ImpossibleObservation(ValueError):
    """The belief gives the observation no probability."""


def update_belief(
    model: "POMDP", belief: ArrayLike, action: ArrayLike, observation: ArrayLike, ended: ArrayLike | None = None
) -> np.ndarray:
    """The belief after an action and an observation: (states,) with two integers, or (n, states) with two arrays.

    `ended` says whether the episode terminated, which is evidence too. By default that is unknown.
    """
    model = model.flat("update_belief")
    beliefs = np.asarray(belief, float)
    if beliefs.ndim not in (1, 2) or beliefs.shape[-1] != model.n_states:
        raise ValueError(f"a belief must have {model.n_states} entries, not the shape {beliefs.shape}")
    if not (beliefs >= 0).all():
        raise ValueError("a belief has a probability outside 0 to 1")
    batch = beliefs.reshape(-1, model.n_states)
    actions = np.broadcast_to(indices("action", action, model.n_actions), len(batch))
    observations = np.broadcast_to(indices("observation", observation, model.n_observations), len(batch))
    updated = model.observations[actions, :, observations]
    for taken in np.unique(actions):
        rows = actions == taken
        updated[rows] *= batch[rows] @ model.transitions[taken]
    if ended is not None:
        updated *= model.terminal == np.reshape(ended, (-1, 1))
    likelihoods = updated.sum(1, keepdims=True)
    if not likelihoods.all():
        row = int(likelihoods.argmin())
        raise ImpossibleObservation(
            f"the observation {model.observation_names[observations[row]]} is impossible after the action "
            f"{model.action_names[actions[row]]} from this belief" + f" (row {row})" * (beliefs.ndim == 2)
        )
    updated /= likelihoods
    return updated.reshape(beliefs.shape)


class ExactBelief(Tracker):
    """Episodes with the same history share a belief, which is updated once.

    Attributes:
        beliefs, steps: For each distinct history, its belief and its length.
        owners: Each episode's history.
    """

    def __init__(self, model: "POMDP", size: int = 1) -> None:
        self.model = model
        self._start = (model.start[None], np.zeros(1, int), np.zeros(size, int))
        self.beliefs, self.steps, self.owners = self._start
        self._evidence: dict[tuple[int, int, bool], np.ndarray] = {}

    def update(self, actions: np.ndarray | None, observations: np.ndarray, ended: np.ndarray | None = None) -> None:
        """See `Tracker`."""
        model = self.model
        observations = indices("observation", observations, model.n_observations + 1)
        going = np.flatnonzero(observations != model.n_observations)
        if not len(going):
            self.reset(slice(None))
            return
        if actions is None:
            raise ValueError(f"an episode must begin with the start symbol, {model.n_observations}")
        actions = np.asarray(actions, np.int64)
        histories = (self.owners * model.n_actions + actions) * model.n_observations + observations
        if ended is not None:
            histories = 2 * histories + ended
        _, first, owners = np.unique(histories[going], return_index=True, return_inverse=True)
        rows = going[first]
        parents = self.owners[rows]
        known = None if ended is None else ended[rows]
        beliefs = update_belief(model, self.beliefs[parents], actions[rows], observations[rows], known)
        if ended is None and model.terminal.any():
            alive = beliefs * ~model.terminal
            chances = alive.sum(1, keepdims=True)
            np.divide(alive, chances, out=beliefs, where=chances > 0)
        self.beliefs = np.vstack([model.start, beliefs])
        self.steps = np.append(0, self.steps[parents] + 1)
        self.owners = np.zeros(len(observations), int)
        self.owners[going] = 1 + owners

    def update_one(self, action: int, observation: int, ended: bool) -> np.ndarray:
        """The same rule with a handful of NumPy calls, whose overhead is all that a small model costs."""
        action = index("action", action, self.model.n_actions)
        evidence = self._evidence.get((action, observation, ended))
        if evidence is None:
            evidence = self.model.observations[action, :, observation] * (self.model.terminal == ended)
            self._evidence[action, observation, ended] = evidence
        belief = self.model.forward[action].dot(self.beliefs[-1])
        likelihood = belief.dot(evidence)
        if not likelihood:
            return super().update_one(action, observation, ended)  # which explains
        belief *= evidence
        belief /= likelihood
        self.beliefs = belief[None]
        return belief.astype(np.float32)

    def reset(self, rows: np.ndarray | slice) -> None:
        """See `Tracker`."""
        if isinstance(rows, slice) and rows == slice(None):
            self.beliefs, self.steps, self.owners = self._start
        else:
            self.owners = self.owners.copy()
            self.owners[rows] = 0  # the first history is always the empty one

    def summary(self) -> np.ndarray:
        """The beliefs themselves."""
        return self.beliefs.astype(np.float32).take(self.owners, 0)

    def choose(self, policy: Any) -> np.ndarray:
        """See `Tracker`."""
        if getattr(policy, "steps", None) is None:
            return policy.action(self.beliefs)[self.owners]
        # An episode that has just reached the horizon is asked once more, and that action is ignored.
        steps = np.minimum(self.steps, policy.steps[-1])
        actions = np.empty(len(steps), int)
        for step in np.unique(steps):
            actions[steps == step] = policy.action(self.beliefs[steps == step], step)
        return actions[self.owners]

    def describe(self) -> dict[str, float]:
        """See `Tracker`."""
        return self.model.summarise_belief(self.beliefs[self.owners[0]])
