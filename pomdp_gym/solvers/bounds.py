"""An upper bound on what any policy can earn, which tightens for as long as it is given.

Each action's value is convex in the belief. So its value at a belief is at most any mixture of its values at other
beliefs that average to that one, and it equals the reward plus the values of the beliefs that follow. Those two rules,
over a finite set of beliefs, make a small MDP whose values are bounds. With only the corners of the simplex it is the
fast informed bound. Beliefs are added where an optimistic agent spends its time and the gap to the policy is wide.
"""

import math
import time

import numpy as np
from scipy import sparse

from ..model import POMDP
from .interpolation import split_beliefs
from .lookahead import Beliefs, Choices, Lookahead, belief_keys, normalised
from .mdp import qmdp
from .symmetry import symmetry_group

LEAST_EXPANSIONS = 24
GROWTH = 0.1
SPLITS_PER_EXPANSION = 40
SWEEPS_PER_ROUND = 20
MOST_SWEEPS = 1000
CORNERS_EVERY = 5
FLOW_STEPS = 12
LEAST_BLAME = 0.05
# An action's share of the visits goes as its part of the gap to this power.
GREED = 16
LONGEST_DIVE = 12
DIVE_SWEEPS = 5
# One expanded belief in this many is also expanded with each hidden variable revealed, for values this likely.
REVEAL_EVERY = 4
LEAST_REVEALED = 0.05
MOST_IDLE_ROUNDS = 10
# A split need only come within this share of its belief's gap of the best one.
SHARE_OF_GAP = 0.02
# Beliefs stop being added at this many stored numbers, which is about half a gigabyte.
MOST_NUMBERS = 60_000_000


class BoundGraph:
    """Beliefs, called points, with a bound on each action's value. A pair is `point * A + action`.

    The first S points are the corners, and the next is the start belief.

    Attributes:
        values: (A, points).
        expanded: The pairs whose following beliefs are points too; the corners' come first.
        links: [expanded pair, point]: the discounted chance of reaching that point, or one that is symmetric to it.
        split, weights: The pairs that are bounded by a mixture; and [such a pair, expanded pair], the mixtures.
    """

    def __init__(self, model: POMDP, lookahead: Lookahead | None = None) -> None:
        self.lookahead = lookahead = lookahead or Lookahead(model)
        self.n_actions = lookahead.n_actions
        self.root = size = lookahead.n_states
        self._renamed_states, self._renamed_actions = symmetry_group(model, lookahead)
        variables = [labels[lookahead.representatives] for labels in model.hidden_variables()]
        self._revelations = [1.0 * (labels == value) for labels in variables for value in np.unique(labels)]
        self._corner_values = qmdp(model).vectors[:, lookahead.representatives].T
        self.points = lookahead.as_rows(np.empty((0, size)))
        self.values = np.empty((self.n_actions, 0))
        self._split_at = np.empty((self.n_actions, 0), np.float32)
        self._floors = np.empty(0)
        self._point_of: dict[complex, int] = {}
        self.expanded = self.split = np.empty(0, int)
        self.links = self.weights = sparse.csr_array((0, 0))
        self._immediate = self._visits = np.empty(0)
        self._scale = max(abs(self._corner_values).max(), 1e-12)

        first = lookahead.as_rows(sparse.vstack([sparse.eye_array(size), sparse.csr_array(lookahead.start[None])]))
        self._point_of.update(zip(self._keys(first).tolist(), range(size + 1), strict=True))
        self._add_points(first)
        self._expand(np.arange((size + 1) * self.n_actions))
        self._first_size = len(self.expanded)
        self._sweep(SWEEPS_PER_ROUND)

    @property
    def bound(self) -> float:
        """At the start belief."""
        return float(self.values[:, self.root].max())

    def improve(self, vectors: np.ndarray, tolerance: float, max_beliefs: float, deadline: float = math.inf) -> str:
        """Tighten the bound, guided by a policy's vectors over the merged states. Returns why it stopped."""
        self._floors[:] = np.nan
        goal = float((vectors @ self.lookahead.start).max()) + tolerance
        choices = Choices(vectors)
        stopped = "gap"
        idle_rounds = 0
        pace = 0.0  # seconds for each expansion
        while self.bound > goal:
            added = len(self.expanded) - self._first_size
            started = time.monotonic()
            count = min(max(LEAST_EXPANSIONS, GROWTH * added), max_beliefs - added)
            # The last rounds shrink to fit, leaving as long again for the values to settle.
            count = min(count, (deadline - started) / (2 * pace + 1e-9))
            if count < 1 or self.points.size + 3 * self.values.size + 2 * self.weights.nnz > MOST_NUMBERS:
                stopped = "time" if count < 1 and added < max_beliefs else "size"
                break
            before = self.bound
            has_grown = self._round(int(count), choices, deadline)
            idle_rounds = 0 if has_grown or before - self.bound > 1e-9 * self._scale else idle_rounds + 1
            if idle_rounds == MOST_IDLE_ROUNDS:
                stopped = "converged"
                break
            pace = (time.monotonic() - started) / int(count)
        if self.bound > goal:
            self._sweep(MOST_SWEEPS, deadline)
        return stopped

    def truncated(self, first: int, last: int) -> float:
        """A bound for episodes that are cut off after any number of steps from `first` to `last`."""
        values = np.zeros_like(self.values)
        highest = -math.inf
        for step in range(1, last + 1):
            backed_up = self._immediate + self.links @ values.max(0)
            values[:] = np.inf
            self._interpolate(values, backed_up, with_corners=True)
            if step >= first:
                highest = max(highest, float(values[:, self.root].max()))
        return highest

    def _round(self, count: int, choices: Choices, deadline: float) -> bool:
        """Split the beliefs that matter most, then expand about `count`. Returns whether any could be expanded."""
        before = len(self.expanded)
        places, visits = self._frontier(choices)
        self._split_pairs(places, visits, SPLITS_PER_EXPANSION * count, deadline)
        self._sweep(SWEEPS_PER_ROUND, deadline)
        for depth in range(LONGEST_DIVE):
            places, visits = self._frontier(choices)
            # Splitting costs less than expanding, so it has the first try.
            scores = visits * self._blame(places) * (depth > 0 or self._split_at.take(places) > 0)
            actions, points = np.divmod(places[_highest(scores, count)], self.values.shape[1])
            self._expand(self._with_revealed(points, actions))
            count -= 2 * len(points)
            if count <= 0 or (depth and not len(points)) or time.monotonic() > deadline:
                break
            # Where few beliefs follow each, a level a round would be too slow a way down.
            self._sweep(DIVE_SWEEPS)
        return len(self.expanded) > before

    def _with_revealed(self, points: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """These pairs, and some with a hidden variable revealed.

        Beliefs that an agent reaches lie too far inside the simplex to mix into one another. Those that know a
        variable of little worth lie outside them, and mix into them at little loss.
        """
        pairs = [points * self.n_actions + actions]
        beliefs = sparse.csr_array(self.points[points[::REVEAL_EVERY]])
        for mask in self._revelations:
            chances = beliefs @ mask
            rows = np.flatnonzero((chances > LEAST_REVEALED) & (chances < 1 - LEAST_REVEALED))
            if len(rows):
                revealed = normalised(beliefs[rows] @ sparse.diags_array(mask))[1]
                pairs.append(
                    self._locate(self.lookahead.as_rows(revealed)) * self.n_actions + actions[::REVEAL_EVERY][rows]
                )
        return np.setdiff1d(np.concatenate(pairs), self.expanded)

    def _split_pairs(self, places: np.ndarray, visits: np.ndarray, count: int, deadline: float) -> None:
        scores = visits * self._blame(places) * self._staleness(self._split_at.take(places))
        actions, points = np.divmod(places[_highest(scores, count)], self.values.shape[1])
        self._refine(points, actions, deadline)
        # Other actions may now decide the bound at those points.
        points = np.unique(points)
        values = self.values[:, points]
        is_stale = self._staleness(self._split_at[:, points]) > 0
        levels = np.maximum(np.where(is_stale, -np.inf, values).max(0), self._floors[points])
        actions, columns = np.nonzero(values > levels + 1e-9 * self._scale)
        self._refine(points[columns], actions, deadline)

    def _blame(self, places: np.ndarray) -> np.ndarray:
        """About how much of each pair's gap is due to mixing, rather than to later steps."""
        floors = self._floors[places % self.values.shape[1]]
        gaps = self.values.take(places) - floors - 1e-9 * self._scale
        # A mixture tells the agent which of its beliefs holds. The policy's values say what that is worth.
        informed = np.full(self.values.size, np.inf)
        informed[self._places(self.split)] = self.weights @ self._floors[self.expanded // self.n_actions]
        return np.minimum(gaps, informed[places] - floors + LEAST_BLAME * gaps)

    def _staleness(self, split_at: np.ndarray) -> np.ndarray:
        """The share of the expansions that came after a pair was last split; below 0 if it is expanded."""
        return 1 - split_at / np.float32(len(self.expanded) - self._first_size + 1)

    def _frontier(self, choices: Choices) -> tuple[np.ndarray, np.ndarray]:
        """The places of the unexpanded pairs that an optimistic agent visits, and its discounted visits to them.

        It moves as the mixtures say, and mostly takes the action with the highest bound.
        """
        unknown = np.flatnonzero(np.isnan(self._floors))
        self._floors[unknown] = choices.best(self.points[unknown])[1]
        gaps = np.maximum(self.values - self._floors, 0)
        shares = gaps / (gaps.max(0) + 1e-300)
        shares[shares < 0.5] = 0
        shares **= GREED
        shares /= np.maximum(shares.sum(0), 1)
        taken = shares.take(self._places(self.expanded))
        shares[self._split_at == np.inf] = 0
        mixed = shares.take(self._places(self.split))
        rows = np.flatnonzero(mixed)
        mixtures = self.weights[rows].T
        mixed = mixed[rows]
        mixed_points = self.split[rows] // self.n_actions
        expanded_points = self.expanded // self.n_actions
        links = self.links.T
        for _ in range(FLOW_STEPS):
            arriving = links @ self._visits
            arriving[self.root] += 1
            self._visits = arriving[expanded_points] * taken + mixtures @ (arriving[mixed_points] * mixed)
        shares *= arriving
        places = np.flatnonzero(shares > 1e-14)
        return places, shares.take(places)

    def _refine(self, points: np.ndarray, actions: np.ndarray, deadline: float) -> None:
        """Find these pairs' best mixtures, and keep those that are no worse than the present ones."""
        known = self._known_values()
        pairs = []
        mixtures = []
        for action in np.unique(actions):
            if time.monotonic() > deadline:
                break
            own = points[actions == action]
            self._split_at[action, own] = len(self.expanded) - self._first_size + 1
            sources, beliefs = self._columns(action)
            gains = beliefs @ self._corner_values[:, action] - known[sources]
            tolerances = SHARE_OF_GAP * (self.values[action, own] - self._floors[own]).clip(0) + 1e-6 * self._scale
            weights, rest = split_beliefs(sparse.csr_array(self.points[own]), beliefs, gains, tolerances)
            corners = np.arange(self.root) * self.n_actions + action
            mixture = _renumbered(weights, sources, len(known)) + _renumbered(rest, corners, len(known))
            is_better = mixture @ known <= self.values[action, own] + 1e-12 * self._scale
            pairs.append(own[is_better] * self.n_actions + action)
            mixtures.append(mixture[is_better])
        if pairs:
            is_kept = ~np.isin(self.split, np.concatenate(pairs))
            self.split = np.concatenate([self.split[is_kept], *pairs])
            self.weights = sparse.vstack([self.weights[is_kept], *mixtures], format="csr")
            self._interpolate(self.values, known, with_corners=False)

    def _columns(self, action: int) -> tuple[np.ndarray, sparse.csr_array]:
        """The expanded pairs that bound this action's value somewhere, and the beliefs at which they do."""
        first = self.root * self.n_actions
        points, actions = np.divmod(self.expanded[first:], self.n_actions)
        renamings, sources = np.nonzero(self._renamed_actions[:, actions] == action)
        beliefs = sparse.csr_array(self.points[points])[sources]
        if len(self._renamed_states) > 1:
            states = self._renamed_states[renamings.repeat(np.diff(beliefs.indptr)), beliefs.indices]
            beliefs = sparse.csr_array((beliefs.data, states, beliefs.indptr), beliefs.shape)
            distinct = np.unique(belief_keys(beliefs), return_index=True)[1]
            return first + sources[distinct], beliefs[distinct]
        return first + sources, beliefs

    def _sweep(self, count: int, deadline: float = math.inf) -> None:
        """Value iteration. Every value is a bound throughout."""
        lookahead = self.lookahead
        places = self._places(self.expanded)
        known = self._known_values()
        for sweep in range(count):
            self._interpolate(self.values, known, with_corners=sweep % CORNERS_EVERY == 0)
            lowered = np.minimum(self.values.take(places), self._immediate + self.links @ self.values.max(0))
            falls = known - lowered
            if lookahead.never_ends and falls.min() > 0:
                # What every value loses now, it loses again at each later step (MacQueen, 1966).
                shift = falls.min() / (1 - lookahead.discount)
                self.values -= shift
                lowered = np.minimum(lowered, known - shift)
            known = lowered
            is_settled = falls.max() < 1e-8 * self._scale * (1 - lookahead.discount) and sweep % CORNERS_EVERY == 0
            if is_settled or time.monotonic() > deadline:
                break
        self._interpolate(self.values, known, with_corners=True)
        self._corner_values = self.values[:, : self.root].T.copy()

    def _interpolate(self, values: np.ndarray, known: np.ndarray, with_corners: bool) -> None:
        """Lower `values` to what the expanded pairs' values imply."""
        if with_corners:
            np.minimum(values, (self.points @ known[: self.root * self.n_actions].reshape(self.root, -1)).T, out=values)
        flat = values.reshape(-1)
        for places, bounds in ((self._places(self.split), self.weights @ known), (self._places(self.expanded), known)):
            flat[places] = np.minimum(flat[places], bounds)

    def _known_values(self) -> np.ndarray:
        return self.values.take(self._places(self.expanded))

    def _places(self, pairs: np.ndarray) -> np.ndarray:
        """Where pairs lie in the flattened `values`."""
        points = pairs // self.n_actions
        return (pairs - points * self.n_actions) * self.values.shape[1] + points

    def _expand(self, pairs: np.ndarray) -> None:
        if not len(pairs):
            return
        lookahead = self.lookahead
        points, actions = np.divmod(pairs, self.n_actions)
        beliefs = self.points[points]
        parents, chances, reached = lookahead.following(beliefs, actions)
        targets = self._locate(reached)
        shape = (len(pairs), self.values.shape[1])
        self.links.resize(len(self.expanded), shape[1])
        links = sparse.csr_array((lookahead.discount * chances, (parents, targets)), shape)
        self.links = sparse.vstack([self.links, links], format="csr")
        self.expanded = np.append(self.expanded, pairs)
        self.weights.resize(len(self.split), len(self.expanded))
        self._immediate = np.append(self._immediate, (beliefs @ lookahead.rewards.T)[np.arange(len(pairs)), actions])
        self._visits = np.append(self._visits, np.zeros(len(pairs)))
        self._split_at[actions, points] = np.inf

    def _locate(self, beliefs: Beliefs) -> np.ndarray:
        """The points that these beliefs are, or are symmetric to. Those that are new are added."""
        keys, first, same = np.unique(self._keys(beliefs), return_index=True, return_inverse=True)
        points = np.array([self._point_of.get(key, -1) for key in keys.tolist()], int)
        is_new = points < 0
        points[is_new] = self.values.shape[1] + np.arange(is_new.sum())
        self._point_of.update(zip(keys[is_new].tolist(), points[is_new].tolist(), strict=True))
        self._add_points(beliefs[first[is_new]])
        return points[same]

    def _add_points(self, beliefs: Beliefs) -> None:
        self.points = self.lookahead.stacked([self.points, beliefs])
        values = np.ascontiguousarray((beliefs @ self._corner_values).T)
        self.values = np.ascontiguousarray(np.hstack([self.values, values]))
        self._split_at = np.hstack([self._split_at, np.zeros(values.shape, np.float32)])
        self._floors = np.append(self._floors, np.full(beliefs.shape[0], np.nan))

    def _keys(self, beliefs: Beliefs) -> np.ndarray:
        """A number that symmetric beliefs share."""
        return np.min([belief_keys(beliefs, states) for states in self._renamed_states], 0)


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores above zero."""
    places = np.flatnonzero(scores > 0)
    return places if len(places) <= count else places[np.argpartition(-scores[places], count)[:count]]


def _renumbered(matrix: sparse.csr_array, columns: np.ndarray, width: int) -> sparse.csr_array:
    return sparse.csr_array((matrix.data, columns[matrix.indices], matrix.indptr), (matrix.shape[0], width))
