"""Optimistic values: QMDP, and an upper bound on what any policy can earn."""

import numpy as np
from scipy import sparse

from ..model import POMDP
from ..policy import Policy
from .lookahead import Lookahead, belief_keys, discounted_values

MAX_SWEEPS = 1000
SWEEPS_PER_ROUND = 30
SETTLED = 1e-7


def qmdp(model: POMDP) -> Policy:
    """Act as if the state would be visible from the next step on. Its value is an upper bound, not what it earns."""
    states = np.arange(model.n_states)
    actions = model.rewards.argmax(0)
    while True:  # policy iteration, which is exact at any discount
        chain = model.outcomes[actions * model.n_states + states]
        values = discounted_values(chain, model.rewards[actions, states], model.discount)
        vectors = model.rewards + model.discount * (model.outcomes @ values).reshape(model.rewards.shape)
        better = vectors.max(0) > vectors[actions, states] + 1e-11 * abs(values).max()
        if not better.any():
            return Policy(model, vectors, np.arange(model.n_actions), {"solver": "qmdp"})
        actions = np.where(better, vectors.argmax(0), actions)


def upper_bound(model: POMDP, max_beliefs: int = 2000) -> float:
    """A discounted reward that no policy exceeds from the start belief.

    It is the fast informed bound, tightened by exact lookahead through the `max_beliefs` beliefs that an optimistic
    agent is likeliest to reach.
    """
    lookahead = Lookahead(model)
    optimistic = qmdp(model).vectors[:, lookahead.representatives]
    graph = _BeliefGraph(lookahead, _fast_informed(lookahead, optimistic))
    graph.expand(lookahead.start[None])
    while (room := max_beliefs - len(graph.values)) > 0:
        frontier = graph.likeliest_frontier(graph.tighten(SWEEPS_PER_ROUND), min(room, 8 + len(graph.values) // 8))
        if len(frontier):
            graph.expand(frontier)
        elif not len(graph.likeliest_frontier(graph.tighten(MAX_SWEEPS), 1)):
            break
    graph.tighten(MAX_SWEEPS)
    return float(graph.values[0])


def _fast_informed(lookahead: Lookahead, vectors: np.ndarray) -> np.ndarray:
    """Hauskrecht's bound: the state becomes known one step late. From QMDP's vectors, every sweep is a bound."""
    branches, reached = lookahead.successors(lookahead.as_rows(np.eye(lookahead.n_states)))
    for _ in range(MAX_SWEEPS):
        futures = np.bincount(branches // lookahead.n_observations, (reached @ vectors.T).max(1), vectors.size)
        previous, vectors = vectors, lookahead.rewards + lookahead.discount * futures.reshape(lookahead.n_states, -1).T
        if abs(previous - vectors).max() < SETTLED:
            break
    return vectors


class _BeliefGraph:
    """Expanded beliefs, and their branches. A branch leads to another of them, or is a leaf with a fixed bound."""

    def __init__(self, lookahead: Lookahead, vectors: np.ndarray) -> None:
        self.lookahead, self.vectors = lookahead, vectors
        self.beliefs, self.values = np.empty((0, lookahead.n_states)), np.empty(0)
        self.branches, self.keys = np.empty(0, int), np.empty(0, complex)
        self.chances, self.leaf_values = np.empty(0), np.empty(0)

    def expand(self, beliefs: np.ndarray) -> None:
        lookahead = self.lookahead
        branches, reached = lookahead.successors(lookahead.as_rows(beliefs))
        chances = reached.sum(1)
        reached = sparse.diags_array(1 / np.maximum(chances, 1e-300)) @ reached
        first = len(self.values) * lookahead.n_actions * lookahead.n_observations
        self.branches, self.chances = np.append(self.branches, first + branches), np.append(self.chances, chances)
        self.keys = np.append(self.keys, belief_keys(reached))
        self.leaf_values = np.append(self.leaf_values, (reached @ self.vectors.T).max(1))
        self.beliefs = np.vstack([self.beliefs, beliefs])
        self.values = np.append(self.values, (beliefs @ self.vectors.T).max(1))

        node_keys = belief_keys(self.beliefs)
        order = np.argsort(node_keys)
        targets = order[np.minimum(node_keys[order].searchsorted(self.keys), len(order) - 1)]
        self.is_leaf = leaf = node_keys[targets] != self.keys
        self.choices = self.branches // lookahead.n_observations  # node * A + action
        weights, size = lookahead.discount * self.chances, len(self.values) * lookahead.n_actions
        self.links = sparse.csr_array((weights[~leaf], (self.choices[~leaf], targets[~leaf])), (size, len(order)))
        from_leaves = np.bincount(self.choices[leaf], (weights * self.leaf_values)[leaf], size)
        self.fixed = (self.beliefs @ lookahead.rewards.T).ravel() + from_leaves

    def tighten(self, sweeps: int) -> np.ndarray:
        """Lower the values by value iteration; return each node's best choice."""
        for _ in range(sweeps):
            by_action = (self.fixed + self.links @ self.values).reshape(len(self.values), -1)
            previous, self.values = self.values, np.minimum(self.values, by_action.max(1))
            if (previous - self.values).max() < SETTLED:
                break
        return np.arange(len(self.values)) * self.lookahead.n_actions + by_action.argmax(1)

    def likeliest_frontier(self, choices: np.ndarray, count: int) -> np.ndarray:
        """The leaves with the most discounted probability when each node takes its choice."""
        lookahead, flow = self.lookahead, self.links[choices].T
        arriving = visits = np.eye(1, len(choices))[0]
        for _ in range(2 * SWEEPS_PER_ROUND):
            arriving = flow @ arriving
            visits = visits + arriving
        nodes = self.choices // lookahead.n_actions
        leaves = np.flatnonzero(self.is_leaf & (self.choices == choices[nodes]) & (visits[nodes] * self.chances > 1e-9))
        _, first, same = np.unique(self.keys[leaves], return_index=True, return_inverse=True)
        mass = np.bincount(same, (visits[nodes] * self.chances)[leaves])
        chosen = leaves[first[np.argsort(-mass)[:count]]]
        frontier = np.empty((len(chosen), lookahead.n_states))
        for row, leaf in enumerate(chosen):
            reached = self.beliefs[nodes[leaf]] @ lookahead.by_action[self.choices[leaf] % lookahead.n_actions]
            frontier[row] = reached.reshape(lookahead.n_observations, -1)[
                self.branches[leaf] % lookahead.n_observations
            ]
        return frontier / frontier.sum(1, keepdims=True)
