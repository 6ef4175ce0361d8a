"""A policy as a set of alpha vectors."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .model import POMDP

TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Policy:
    """Takes the action of the vector that is highest at the belief; ties go to the first vector.

    Attributes:
        vectors: (vectors, states), in discounted reward.
        actions: (vectors,).
        info: How the policy was found: `solver`, and what that solver reports.
    """

    model: POMDP
    vectors: np.ndarray = field(repr=False)
    actions: np.ndarray = field(repr=False)
    info: dict[str, Any] = field(default_factory=dict)

    def value(self, belief: ArrayLike | None = None) -> Any:
        """The discounted reward at a belief or a batch of them; by default at the start belief."""
        return self._scores(self.model.start if belief is None else belief).max(-1)

    def action(self, belief: ArrayLike) -> Any:
        """The action for a belief, or the actions for a batch."""
        scores = self._scores(belief)
        return self.actions[(scores >= scores.max(-1, keepdims=True) - TIE).argmax(-1)]

    def _scores(self, belief: ArrayLike) -> np.ndarray:
        if np.shape(belief)[-1:] != (self.model.n_states,):
            raise ValueError(f"a belief must have {self.model.n_states} entries, not the shape {np.shape(belief)}")
        return np.asarray(belief) @ self.vectors.T
