"""A validated, finite POMDP."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .belief import ExactBelief
from .checks import discount_factor, distributions, indices, whole_number
from .interface import Model, Report
from .policy import Policy
from .sampler import BatchSampler, SingleSampler
from .solvers.mdp import qmdp

ALWAYS_DENSE_STATES = 100
DENSE_SHARE = 0.25
# Up to here, one dense product costs less than SciPy's overhead for a sparse one.
DENSE_FILTER_STATES = 200


@dataclass(frozen=True)
class OutcomeRewards:
    """Rewards for each stored entry of `POMDP.outcomes`: (entries, 1), or (entries, observations)."""

    table: np.ndarray


class Symmetry(NamedTuple):
    """A renaming that may leave a model as it is: the new number of each state, action and observation."""

    states: np.ndarray
    actions: np.ndarray
    observations: np.ndarray


class POMDP(Model):
    """An immutable model with A actions, S states and O observations.

    Args:
        transitions: `[action][state, next state]`: an (A, S, S) array, A dense or sparse matrices, or one sparse
            (A * S, S) matrix.
        observations: `[action, next state, observation]`, or (S, O) if the action makes no difference.
        rewards: `[action, state]`, with `next state` and then `observation` as optional further axes.
        start: The start belief; uniform by default.
        horizon: The number of steps that count. With one, the discount may be 1.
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
        horizon: int | None = None,
    ) -> None:
        self._set_objective(discount, horizon)
        self.costs = costs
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
        self.observation_names: Sequence[str] = _names("observation", observation_names, self.n_observations)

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
        horizon = f", horizon {self.horizon}" if self.horizon else ""
        return f"<{type(self).__name__}: {sizes}, discount {self.discount:g}{horizon}>"

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all but the names, at single precision so that machines agree on it."""
        digest = hashlib.sha256(f"{self.observations.shape} {self.discount!r} {self.costs}".encode())
        if self.horizon:
            digest.update(f"horizon {self.horizon}".encode())
        for positions in (self.outcomes.indptr, self.outcomes.indices):
            digest.update(positions.astype("<i8").tobytes())
        rewards = self.rewards if self.outcome_rewards is None else self.outcome_rewards
        for values in (self.outcomes.data, self.observation_tables, rewards, self.start):
            digest.update((values + 0.0).astype("<f4").tobytes())  # adding zero turns -0.0 into 0.0
        return digest.hexdigest()

    @cached_property
    def transitions(self) -> tuple[Any, ...]:
        """A matrix for each action: [state, next state]."""
        size = self.n_states
        matrices = (self.outcomes[action * size : (action + 1) * size] for action in range(self.n_actions))
        dense = size <= ALWAYS_DENSE_STATES or self.outcomes.nnz > DENSE_SHARE * self.n_actions * size * size
        return tuple(matrix.toarray() if dense else matrix for matrix in matrices)

    @cached_property
    def forward(self) -> tuple[Any, ...]:
        """`transitions`, transposed: each takes a belief to the next step's."""
        is_small = self.n_states <= DENSE_FILTER_STATES
        return tuple(
            matrix.T.toarray() if is_small and sparse.issparse(matrix) else matrix.T for matrix in self.transitions
        )

    @cached_property
    def terminal(self) -> np.ndarray:
        """(S,), true for the states that no action leaves or is rewarded in."""
        first = self.outcomes.indptr[:-1]
        only_next = np.where(np.diff(self.outcomes.indptr) == 1, self.outcomes.indices[first], -1)
        stays = only_next.reshape(self.rewards.shape) == np.arange(self.n_states)
        return (stays & (self.rewards == 0)).all(0)

    @property
    def belief_size(self) -> int:
        """The number of states."""
        return self.n_states

    def succeeded(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Whether ending an episode by these actions is a success."""
        return np.zeros(np.shape(states), bool)

    def symmetries(self) -> list[Symmetry]:
        """Renamings for the upper bound to try. It checks each, and uses those that hold and their products."""
        return []

    def hidden_variables(self) -> list[np.ndarray]:
        """Each state's value of any variables that are worth little to know; the upper bound gains by them."""
        return []

    def action_space(self) -> gym.Space:
        """`Discrete(A)`."""
        return gym.spaces.Discrete(self.n_actions)

    def state_space(self) -> gym.Space:
        """`Discrete(S)`."""
        return gym.spaces.Discrete(self.n_states)

    def encode_states(self, states: Any) -> Any:
        """States are integers already."""
        return copy.copy(states)

    def checked_states(self, states: ArrayLike) -> np.ndarray:
        """A batch of states, as a row of integers."""
        if np.ndim(states) != 1:
            raise ValueError(f"expected a row of states, not the shape {np.shape(states)}")
        return indices("state", states, self.n_states)

    def single_simulator(self) -> SingleSampler:
        """The dynamics for one episode."""
        return SingleSampler(self)

    def batch_simulator(self, copies: int) -> BatchSampler:
        """The dynamics for batches of about that size."""
        return BatchSampler(self, copies)

    def tracker(self, size: int = 1) -> ExactBelief:
        """The exact filter."""
        return ExactBelief(self, size)

    def random_actions(self, shape: tuple[int, ...], generator: np.random.Generator) -> np.ndarray:
        """Uniform over the actions."""
        return generator.integers(self.n_actions, size=shape)

    def one_step_policy(self, optimistic: bool) -> Policy:
        """The best immediate reward or, if `optimistic`, QMDP."""
        return qmdp(self) if optimistic else Policy(self, self.rewards, np.arange(self.n_actions), {"solver": "greedy"})

    def variant(self, discount: float | None = None, horizon: int | None = None) -> Self:
        """This model with another discount or horizon. The two share their tables."""
        other = copy.copy(self)
        vars(other).pop("fingerprint", None)
        other._set_objective(
            self.discount if discount is None else discount, self.horizon if horizon is None else horizon
        )
        return other

    def flat(self, purpose: str) -> Self:
        """The model itself."""
        return self

    def planning_model(self) -> Self:
        """The model itself."""
        return self

    def adopt(self, plan: Policy) -> Policy:
        """The plan itself."""
        return plan

    def restore_policy(self, arrays: dict[str, np.ndarray], info: Report) -> Policy:
        """The policy whose `arrays()` and `info` these are."""
        actions = indices("action", arrays["actions"], self.n_actions)
        return Policy(self, arrays["vectors"], actions, info, arrays.get("steps"))

    def ceiling(self, steps: int | None) -> float:
        """QMDP's value."""
        return float(qmdp(self.variant(horizon=steps)).value())

    def describe_action(self, action: int) -> str:
        """A line of a transcript."""
        return f"Action: {self.action_names[action]}"

    def describe_observation(self, observation: int) -> str:
        """A line of a transcript."""
        return f"Observation: {self.observation_names[observation]}"

    def summarise_belief(self, belief: np.ndarray) -> dict[str, float]:
        """A few named probabilities to show a person."""
        likeliest = np.sort(np.argsort(-belief, kind="stable")[:10])
        return {self.state_names[state]: float(belief[state]) for state in likeliest}

    def _set_objective(self, discount: float, horizon: int | None) -> None:
        self.horizon = self.step_limit = None if horizon is None else whole_number("horizon", horizon, 1)
        self.discount = discount_factor(discount, horizon)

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
        shape = shapes.pop() if len(shapes) == 1 else ()
        if len(shape) != 2 or len(set(shape)) != 1:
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
