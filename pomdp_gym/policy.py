"""A policy as a set of alpha vectors."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .interface import Model, Report

if TYPE_CHECKING:
    from .model import POMDP

TIE = 1e-9
# As many as stay in the processor's cache.
SCORES_AT_ONCE = 100_000


class BeliefPolicy(Protocol):
    """Chooses from the beliefs of its model's tracker."""

    @property
    def model(self) -> Model:
        """The model that it was made for."""

    def action(self, belief: Any) -> Any:
        """An action for each belief."""


class VectorPolicy(BeliefPolicy, Protocol):
    """What a solver returns, and a policy file holds."""

    @property
    def vectors(self) -> np.ndarray:
        """A row for each plan."""

    @property
    def info(self) -> Report:
        """How the policy was found."""

    def value(self) -> float:
        """The discounted reward from the start."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that `Model.restore_policy` needs, beside `info`."""


@dataclass(frozen=True, eq=False)
class Policy:
    """Takes the action of the vector that is highest at the belief; ties go to the first vector.

    Attributes:
        vectors: (vectors, states), in discounted reward.
        actions: (vectors,).
        info: How the policy was found: `solver`, and what that solver reports.
        steps: For a finite horizon, the step at which each vector applies, counted from 0 and in order.
    """

    model: "POMDP"
    vectors: np.ndarray = field(repr=False)
    actions: np.ndarray = field(repr=False)
    info: Report = field(default_factory=dict)
    steps: np.ndarray | None = field(default=None, repr=False)

    def value(self, belief: ArrayLike | None = None, step: int = 0) -> Any:
        """The discounted reward at a belief or a batch of them; by default at the start belief."""
        beliefs = self._checked(self.model.start if belief is None else belief)
        return (beliefs @ self.vectors[self._at(step)].T).max(-1)

    def action(self, belief: ArrayLike, step: int = 0) -> Any:
        """The action for a belief, or the actions for a batch. `step` matters only with a finite horizon."""
        beliefs = self._checked(belief)
        rows = self._at(step)
        chosen = best_vectors(beliefs.reshape(-1, self.model.n_states), self.vectors[rows])
        return self.actions[rows][chosen.reshape(beliefs.shape[:-1])]

    def arrays(self) -> dict[str, np.ndarray]:
        """What a policy file holds."""
        arrays = {"vectors": self.vectors, "actions": self.actions}
        return arrays if self.steps is None else arrays | {"steps": self.steps}

    def _at(self, step: int) -> slice:
        if self.steps is None:
            return slice(None)
        if not 0 <= step <= self.steps[-1]:
            raise ValueError(f"step must be from 0 to {self.steps[-1]}, within the horizon, not {step}")
        return slice(*self.steps.searchsorted([step, step + 1]))

    def _checked(self, belief: ArrayLike) -> np.ndarray:
        if np.shape(belief)[-1:] != (self.model.n_states,):
            raise ValueError(f"a belief must have {self.model.n_states} entries, not the shape {np.shape(belief)}")
        return np.asarray(belief)


def best_vectors(beliefs: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """For each belief, the first vector that is within rounding of the highest."""
    chosen = np.empty(len(beliefs), int)
    size = max(32, SCORES_AT_ONCE // len(vectors))
    for start in range(0, len(beliefs), size):
        scores = beliefs[start : start + size] @ vectors.T
        chosen[start : start + size] = (scores >= scores.max(1, keepdims=True) - TIE).argmax(1)
    return chosen
