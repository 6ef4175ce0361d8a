"""A validated, finite POMDP."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .checks import discount_factor, distributions

ALWAYS_DENSE_STATES = 100
DENSE_SHARE = 0.25


@dataclass(frozen=True)
class OutcomeRewards:
    """Rewards for each stored entry of `POMDP.outcomes`: (entries, 1), or (entries, observations)."""

    table: np.ndarray


class POMDP:
    """An immutable model with A actions, S states and O observations.

    Args:
        transitions: `[action][state, next state]`: an (A, S, S) array, A dense or sparse matrices, or one sparse
            (A * S, S) matrix.
        observations: `[action, next state, observation]`, or (S, O) if the action makes no difference.
        rewards: `[action, state]`, with `next state` and then `observation` as optional further axes.
        start: The start belief; uniform by default.
        costs: Report values as costs, which are negated rewards. `rewards` are maximised either way.

    Attributes:
        transitions: A matrix per action, dense or CSR as the model's size needs.
        outcomes: The same as one CSR matrix, with row `action * S + state`.
        rewards: Expected rewards, (A, S).
        outcome_rewards: The table of `OutcomeRewards`, or None if only the action and state matter.
    """

    def __init__(
        self,
        transitions: Any,
        observations: ArrayLike,
        rewards: ArrayLike | OutcomeRewards,
        discount: float,
        start: ArrayLike | None = None,
        *,
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        observation_names: Sequence[str] | None = None,
        costs: bool = False,
    ) -> None:
        self.discount, self.costs = discount_factor(discount), costs
        outcomes = _stacked(transitions)
        self.n_states: int = outcomes.shape[1]
        self.n_actions: int = outcomes.shape[0] // self.n_states
        emitted = np.asarray(observations, float)
        if emitted.shape[:-1] not in ((self.n_states,), (self.n_actions, self.n_states)) or not emitted.size:
            expected = f"({self.n_actions}, {self.n_states}, observations)"
            raise ValueError(f"observations must have the shape {expected}, not {emitted.shape}")
        self.n_observations: int = emitted.shape[-1]
        self.state_names = _names("state", state_names, self.n_states)
        self.action_names = _names("action", action_names, self.n_actions)
        self.observation_names = _names("observation", observation_names, self.n_observations)

        self.outcomes = distributions(outcomes, "T", lambda row: f"the transition row {self._row_name(row)}")
        emitted = emitted.reshape(-1, self.n_observations)
        emitted = distributions(emitted, "O", lambda row: f"the observation row {self._row_name(row)}")
        emitted = emitted.reshape(-1, self.n_states, self.n_observations)
        # (1, S, O) if all actions share one table, else (A, S, O).
        self.observation_tables: np.ndarray = emitted[:1].copy() if (emitted == emitted[0]).all() else emitted
        self.observations = np.broadcast_to(self.observation_tables, (self.n_actions, *emitted.shape[1:]))
        belief = np.full(self.n_states, 1 / self.n_states) if start is None else np.asarray(start, float)
        if belief.shape != (self.n_states,):
            raise ValueError(f"the start belief must have {self.n_states} entries, not the shape {belief.shape}")
        self.start: np.ndarray = distributions(belief[None], "start", lambda _: "the start belief")[0]
        self.rewards, self.outcome_rewards = self._reduce_rewards(rewards)
        for array in (self.start, self.rewards, self.observation_tables, self.outcomes.data):
            array.flags.writeable = False

    def __repr__(self) -> str:
        sizes = f"{self.n_states} states, {self.n_actions} actions, {self.n_observations} observations"
        return f"<{type(self).__name__}: {sizes}, discount {self.discount:g}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> "POMDP":
        return self  # Gymnasium deep-copies an environment's arguments

    def __eq__(self, other: object) -> bool:
        return isinstance(other, POMDP) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all but the names, at single precision so that machines agree on it."""
        digest = hashlib.sha256(f"{self.observations.shape} {self.discount!r} {self.costs}".encode())
        for positions in (self.outcomes.indptr, self.outcomes.indices):
            digest.update(positions.astype("<i8").tobytes())
        rewards = self.rewards if self.outcome_rewards is None else self.outcome_rewards
        for values in (self.outcomes.data, self.observation_tables, rewards, self.start):
            digest.update((values + 0.0).astype("<f4").tobytes())  # adding zero turns -0.0 into 0.0
        return digest.hexdigest()

    @cached_property
    def transitions(self) -> tuple[Any, ...]:
        size = self.n_states
        matrices = (self.outcomes[action * size : (action + 1) * size] for action in range(self.n_actions))
        dense = size <= ALWAYS_DENSE_STATES or self.outcomes.nnz > DENSE_SHARE * self.n_actions * size * size
        return tuple(matrix.toarray() if dense else matrix for matrix in matrices)

    @cached_property
    def terminal(self) -> np.ndarray:
        """(S,), true for the states that no action leaves or is rewarded in."""
        first = self.outcomes.indptr[:-1]
        only_next = np.where(np.diff(self.outcomes.indptr) == 1, self.outcomes.indices[first], -1)
        stays = only_next.reshape(self.rewards.shape) == np.arange(self.n_states)
        return (stays & (self.rewards == 0)).all(0)

    def in_own_sense(self, value: float) -> float:
        """A discounted reward as the model's author would state it: negated for a model of costs."""
        return 0.0 - value if self.costs else value

    def succeeded(self, states: Any, actions: Any) -> Any:
        """Whether ending an episode by these actions is a success; None for a model with no such notion."""
        return None

    def describe_action(self, action: int) -> str:
        return f"Action: {self.action_names[action]}"

    def describe_observation(self, observation: int) -> str:
        return f"Observation: {self.observation_names[observation]}"

    def summarise_belief(self, belief: np.ndarray) -> dict[str, float]:
        """A few named probabilities to show a person."""
        likeliest = np.sort(np.argsort(-belief, kind="stable")[:10])
        return {self.state_names[state]: float(belief[state]) for state in likeliest}

    def _row_name(self, row: int) -> str:
        action, state = divmod(row, self.n_states)
        return f"for action {self.action_names[action]} and state {self.state_names[state]}"

    def _reduce_rewards(self, rewards: ArrayLike | OutcomeRewards) -> tuple[np.ndarray, np.ndarray | None]:
        """Expected rewards, and those of outcomes without the axes that make no difference."""
        full_shape = (self.n_actions, self.n_states, self.n_states, self.n_observations)
        table = np.array(rewards.table if isinstance(rewards, OutcomeRewards) else rewards, float)
        if not np.isfinite(table).all():
            raise ValueError("rewards must be finite")
        if not isinstance(rewards, OutcomeRewards):
            if table.ndim < 2 or table.shape != full_shape[: table.ndim]:
                raise ValueError(f"rewards must have the first 2, 3 or 4 axes of {full_shape}, not {table.shape}")
            if table.ndim == 2:
                return table, None
        rows, next_states = self.outcomes.tocoo().coords
        actions, states = np.divmod(rows, self.n_states)
        if not isinstance(rewards, OutcomeRewards):
            table = table[actions, states, next_states].reshape(len(rows), -1)
        if (table == table[:, :1]).all():
            table = table[:, :1]
            first = table[self.outcomes.indptr[:-1], 0]
            if (table[:, 0] == first[rows]).all():
                return first.reshape(full_shape[:2]), None
        by_entry = table[:, 0] if table.shape[1] == 1 else (table * self.observations[actions, next_states]).sum(1)
        return np.bincount(rows, by_entry * self.outcomes.data).reshape(full_shape[:2]), table


def _stacked(transitions: Any) -> sparse.csr_array:
    if sparse.issparse(transitions):
        stacked = sparse.csr_array(transitions, copy=True)
    else:
        shapes = {np.shape(matrix) for matrix in transitions}
        if len(shapes) != 1 or len(shape := shapes.pop()) != 2 or shape[0] != shape[1]:
            raise ValueError("transitions must be a square matrix for each action, all of one size")
        stacked = sparse.vstack([sparse.csr_array(m if sparse.issparse(m) else np.asarray(m)) for m in transitions])
    if 0 in stacked.shape or stacked.shape[0] % stacked.shape[1]:
        raise ValueError(f"stacked transitions must have the shape (actions * states, states), not {stacked.shape}")
    stacked = stacked.tocsr()
    stacked.sum_duplicates()
    stacked.eliminate_zeros()
    return stacked


def _names(kind: str, names: Sequence[str] | None, count: int) -> tuple[str, ...]:
    result = tuple(map(str, range(count) if names is None else names))
    if len(result) != count or len(set(result)) != count:
        raise ValueError(f"expected {count} distinct {kind} names, got {len(set(result))} in {len(result)}")
    return result
