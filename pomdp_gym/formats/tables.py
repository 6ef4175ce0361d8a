"""The tables of a .pomdp file, in which a later statement overrides an earlier one."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from ..checks import SUM_TOLERANCE, require_memory

# One index, or all of them for `*`.
Selection = int | slice
EVERY = slice(None)
BYTES_PER_ENTRY = 100
MOST_ROUNDING = 0.05


class ProbabilityTable:
    """Rows by action and state, kept as the statements gave them until `build`, so that a wildcard costs little.

    Attributes:
        positions: For each row, the token at which it was last written; -1 if never.
    """

    def __init__(self, n_actions: int, n_states: int, width: int) -> None:
        self.shape = (n_actions, n_states, width)
        self.positions = np.full((n_actions, n_states), -1)
        self._patterns = [sparse.csr_array((1, width))]
        self._pattern_count = 1
        self._pattern_of_row = np.zeros((n_actions, n_states), int)
        self._entries_before_row = np.zeros((n_actions, n_states), int)
        self._entries: list[tuple[int, int, float]] = []

    def set_rows(self, action: Selection, state: Selection, rows: object, positions: np.ndarray | int) -> None:
        """`rows` is a matrix with one row for all the states chosen, or with a row for every state."""
        patterns = sparse.csr_array(rows)
        self._patterns.append(patterns)
        offsets = np.arange(patterns.shape[0]) if patterns.shape[0] > 1 else 0
        self._pattern_of_row[action, state] = self._pattern_count + offsets
        self._pattern_count += patterns.shape[0]
        self._entries_before_row[action, state] = len(self._entries)
        self.positions[action, state] = positions

    def set_entry(self, action: Selection, state: Selection, column: Selection, value: float, position: int) -> None:
        n_actions, n_states, width = self.shape
        if isinstance(column, slice):
            self.set_rows(action, state, np.full((1, width), value), position)
            return
        actions = _chosen(action, n_actions)
        states = _chosen(state, n_states)
        if len(states) > 1:
            require_memory(BYTES_PER_ENTRY * (len(self._entries) + len(actions) * len(states)), "this table")
        self._entries += [(a * n_states + s, column, value) for a, s in product(actions, states)]
        self.positions[action, state] = position

    def build(self) -> sparse.csr_array:
        """(actions * states, width), sorted and without zeros."""
        patterns = sparse.vstack(self._patterns, format="csr")
        chosen = self._pattern_of_row.ravel()
        require_memory(BYTES_PER_ENTRY * float(np.diff(patterns.indptr)[chosen].sum(dtype=float)), "this table")
        base = patterns[chosen].tocoo()
        entries = np.array(self._entries).reshape(-1, 3)
        rows, columns = entries[:, :2].astype(np.int64).T
        live = np.arange(len(entries)) >= self._entries_before_row.ravel()[rows]
        rows = np.append(base.row, rows[live])[::-1]
        columns = np.append(base.col, columns[live])[::-1]
        values = np.append(base.data, entries[live, 2])[::-1]
        latest = np.unique(rows * self.shape[2] + columns, return_index=True)[1]
        latest = latest[values[latest] != 0]
        return sparse.csr_array((values[latest], (rows[latest], columns[latest])), base.shape)


def undo_rounding(rows: sparse.csr_array) -> sparse.csr_array:
    """Scale to one the rows, such as 0.33 0.33 0.33, that miss it by less than rounding their entries could."""
    sums = rows.sum(1)
    for row in np.flatnonzero((abs(sums - 1) > SUM_TOLERANCE) & (abs(sums - 1) <= MOST_ROUNDING)):
        entries = rows.data[rows.indptr[row] : rows.indptr[row + 1]]
        digits = next((count for count in range(2, 9) if (entries.round(count) == entries).all()), 9)
        # With three digits or more, people also just cut the rest off.
        if abs(sums[row] - 1) < len(entries) * 10.0**-digits * (0.5 if digits == 2 else 1) - 1e-12:
            entries /= sums[row]
    return rows


@dataclass(frozen=True)
class RewardRule:
    """`amounts` is a number, a row over observations, or a matrix of next states by observations."""

    action: Selection
    state: Selection
    next_state: Selection
    observation: Selection
    amounts: float | np.ndarray


def outcome_rewards(rules: list[RewardRule], outcomes: sparse.csr_array, n_observations: int) -> np.ndarray:
    """Each possible transition's reward: (entries, observations) if a rule tells them apart, else (entries, 1)."""
    by_observation = any(rule.observation != EVERY or np.ndim(rule.amounts) for rule in rules)
    shape = (outcomes.nnz, n_observations if by_observation else 1)
    require_memory(32.0 * shape[0] * shape[1], "the rewards")
    table = np.zeros(shape)
    n_states = outcomes.shape[1]
    for rule in rules:
        states = _chosen(rule.state, n_states)
        for action in _chosen(rule.action, outcomes.shape[0] // n_states):
            first_row = action * n_states
            entries = np.arange(outcomes.indptr[first_row + states.start], outcomes.indptr[first_row + states.stop])
            if rule.next_state != EVERY:
                entries = entries[outcomes.indices[entries] == rule.next_state]
            amounts = np.asarray(rule.amounts)
            table[entries, rule.observation] = amounts[outcomes.indices[entries]] if amounts.ndim == 2 else amounts
    return table


def _chosen(selection: Selection, count: int) -> range:
    return range(count) if isinstance(selection, slice) else range(selection, selection + 1)
