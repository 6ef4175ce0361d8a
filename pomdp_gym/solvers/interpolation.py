"""The tightest bound that convexity gives at a belief, from values at others: many small linear programs at once.

A belief is split into known beliefs and a rest, which is valued at the corners of the simplex. Each known belief has
a gain: how far its value lies under the corners' plane. The program maximises `weights @ gains`, subject to
`weights @ known <= belief`. Any feasible weights give a valid bound, so stopping early is safe.
"""

import numpy as np
from scipy import sparse

QUERIES_AT_ONCE = 128
# A pivot's cost is quadratic in the number of states that a belief allows.
LARGEST_SUPPORT = 160
PIVOTS_PER_STATE = 2
LEAST_PIVOT = 1e-9
# A split that uses more of some states than the belief has, by more than rounding explains, is dropped.
MOST_EXCESS = 1e-10
RULED_OUT = -1e30


def split_beliefs(
    beliefs: sparse.csr_array, known: sparse.csr_array, gains: np.ndarray, tolerances: np.ndarray
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Weights on the known beliefs and on the corners that add up to each belief, and gain within its tolerance."""
    sizes = np.diff(beliefs.indptr)
    # Neighbours in this order tend to allow the same states.
    order = np.lexsort((beliefs.indices[beliefs.indptr[:-1]], np.log2(sizes).astype(int)))
    order = order[sizes[order] <= LARGEST_SUPPORT]
    parts = [(np.empty(0), np.empty(0, int), np.empty(0, int))]
    states = np.empty(0, int)
    for start in range(0, len(order), QUERIES_AT_ONCE):
        rows = order[start : start + QUERIES_AT_ONCE]
        chunk = beliefs[rows]
        allowed = np.bincount(chunk.indices, minlength=beliefs.shape[1]) > 0
        if not np.array_equal(states, np.flatnonzero(allowed)):
            states = np.flatnonzero(allowed)
            usable = np.flatnonzero((known @ ~allowed == 0) & (gains > 0))
            simplex = _Simplex(known[usable][:, states].toarray(), gains[usable])
        if len(usable):
            basis, amounts = simplex.solve(chunk[:, states].toarray(), tolerances[rows])
            owners, places = np.nonzero((basis < len(usable)) & (amounts > 0))
            parts.append((amounts[owners, places], rows[owners], usable[basis[owners, places]]))
    amounts, owners, columns = map(np.concatenate, zip(*parts, strict=True))
    weights = sparse.csr_array((amounts, (owners, columns)), (len(sizes), len(gains)))
    rest = beliefs - weights @ known
    is_valid = (-rest.minimum(0)).sum(1) <= MOST_EXCESS
    if not is_valid.all():
        weights = sparse.csr_array(weights * is_valid[:, None])
        rest = beliefs - weights @ known
    rest.data[rest.data < 1e-15] = 0
    rest.eliminate_zeros()
    return weights, rest


class _Simplex:
    """The revised simplex method, for a batch of programs that share their columns: known beliefs, then corners."""

    def __init__(self, known: np.ndarray, gains: np.ndarray) -> None:
        self.n_known, self.n_states = known.shape
        # One more state, which nothing uses, pads the beliefs that allow fewer states than others.
        self.columns = np.zeros((self.n_known + self.n_states, self.n_states + 1))
        self.columns[: self.n_known, :-1] = known
        np.fill_diagonal(self.columns[self.n_known :], 1)
        self.gains = np.append(gains, np.zeros(self.n_states))
        # Choosing a column needs little precision, and is most of the work.
        self.table = np.vstack([self.columns.T, self.gains], dtype=np.float32)

    def solve(self, beliefs: np.ndarray, tolerances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each belief's columns and their weights. A program has a row only for the states that its belief allows."""
        size = np.count_nonzero(beliefs, axis=1).max()
        states = np.argsort(beliefs == 0, axis=1, kind="stable")[:, :size]
        amounts = np.take_along_axis(beliefs, states, 1)
        states[amounts == 0] = self.n_states
        basis = self.n_known + states
        found = np.empty_like(amounts)
        owners = np.arange(len(beliefs))
        inverse = np.tile(np.eye(size), (len(beliefs), 1, 1))
        duals = np.zeros_like(amounts)
        prices = np.full((len(beliefs), self.n_states + 2), RULED_OUT, np.float32)
        prices[:, -1] = 1
        # Columns that resemble the belief can take more weight; preferring them saves a third of the pivots.
        nearness = (1 / np.maximum(beliefs, 1e-9)).astype(np.float32) @ self.table[:-2]
        np.reciprocal(np.sqrt(nearness, out=nearness), out=nearness)
        for _ in range(PIVOTS_PER_STATE * (size + 2)):
            rows = np.arange(len(owners))
            prices[rows[:, None], states] = -duals
            profits = prices @ self.table
            is_worthwhile = profits.max(1) > tolerances[owners]
            profits *= nearness
            entering = profits.argmax(1)
            column = self.columns[entering[:, None], states]
            direction = (inverse @ column[:, :, None])[:, :, 0]
            going = is_worthwhile & (direction.max(1) > LEAST_PIVOT)
            if not going.all():
                found[owners] = amounts
                owners, states, amounts, inverse, duals = _only(going, owners, states, amounts, inverse, duals)
                prices, nearness, entering, column, direction = _only(
                    going, prices, nearness, entering, column, direction
                )
                rows = rows[: len(owners)]
                if not len(owners):
                    break
            ratios = np.divide(amounts, direction, out=np.full_like(amounts, np.inf), where=direction > LEAST_PIVOT)
            leaving = ratios.argmin(1)
            step = ratios[rows, leaving]
            pivot = inverse[rows, leaving] / direction[rows, leaving, None]
            duals += (self.gains[entering] - np.einsum("ns,ns->n", duals, column))[:, None] * pivot
            inverse -= np.einsum("ns,nt->nst", direction, pivot)
            inverse[rows, leaving] = pivot
            amounts = np.maximum(amounts - step[:, None] * direction, 0)
            amounts[rows, leaving] = step
            basis[owners, leaving] = entering
        found[owners] = amounts
        return basis, found


def _only(rows: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
    return [array.compress(rows, 0) for array in arrays]
