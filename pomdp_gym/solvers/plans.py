"""Sets of plans that earn what they claim.

A vector is the value of taking an action and then following other vectors. Acting on the best vector at each belief
earns at least that vector's value only if all of those others are in the set too. Perseus drops the vectors that it
has improved on, so its own set is not closed in that way.
"""

import time

import numpy as np

from .lookahead import Lookahead

LEAST_GARBAGE = 4096
MOST_SWEEPS = 1000


class Archive:
    """Every plan that those in use still lead to, each under a number that rises with time."""

    def __init__(self) -> None:
        self._parts: list[tuple[np.ndarray, ...]] = []
        self.next_number = 0
        self._added = 0
        self._kept = 0

    def add(self, vectors: np.ndarray, actions: np.ndarray, continuations: np.ndarray) -> np.ndarray:
        """Store plans that go on as the numbered ones after each observation, and return their own numbers."""
        numbers = self.next_number + np.arange(len(actions))
        self._parts.append((numbers, vectors, actions, continuations))
        self.next_number += len(actions)
        self._added += len(actions)
        return numbers

    def tidy(self, in_use: np.ndarray) -> None:
        """Free the memory of unreachable plans, now and then."""
        if self._added > max(LEAST_GARBAGE, self._kept):
            self.closure(in_use)

    def closure(self, in_use: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The vectors and actions of those plans and of all that they lead to."""
        numbers, vectors, actions, continuations = map(np.concatenate, zip(*self._parts, strict=True))
        is_kept = reachable(numbers.searchsorted(continuations), numbers.searchsorted(in_use))
        self._parts = [(numbers[is_kept], vectors[is_kept], actions[is_kept], continuations[is_kept])]
        self._added = 0
        self._kept = int(is_kept.sum())
        return self._parts[0][1], self._parts[0][2]


def reachable(continuations: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Which nodes of a controller can be reached from the first ones."""
    is_reached = np.zeros(len(continuations), bool)
    while len(first):
        is_reached[first] = True
        following = continuations[first].ravel()
        first = np.unique(following[~is_reached[following]])
    return is_reached


def controller_floor(
    lookahead: Lookahead,
    actions: np.ndarray,
    continuations: np.ndarray,
    guess: np.ndarray,
    needed: float,
    precision: float,
    deadline: float,
) -> np.ndarray | None:
    """Closed vectors for a controller, if they come to be worth `needed` at the start belief."""
    horizon = lookahead.discount / (1 - lookahead.discount)
    vectors = guess
    for _ in range(MOST_SWEEPS):
        previous = vectors
        vectors = lookahead.plan_values(actions, continuations, previous)
        changes = vectors - previous
        # Every later change lies between the least and the greatest of these, discounted (MacQueen, 1966).
        least = horizon * changes.min()
        most = horizon * changes.max()
        is_hopeless = (vectors @ lookahead.start).max() + most < needed
        if most - least < precision or is_hopeless or time.monotonic() > deadline:
            break
    vectors = vectors + least * ~lookahead.terminal
    return vectors if (vectors @ lookahead.start).max() >= needed else None
