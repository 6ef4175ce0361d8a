"""Handcrafted strategies for one question. Their actions are a flat dialogue's."""

from typing import Any, NamedTuple

import numpy as np

from ..problems.affect import NO_STRESS, STRESS
from ..problems.user_model import ASK, User

# The affects that make each of the paper's strategies confirm an answer.
CONFIRMS_ON = {"sds-hc1": (), "sds-hc2": (STRESS, NO_STRESS), "ads-hc": (STRESS,)}


class HandcraftedAgent:
    """Asks until it hears an answer, then accepts it or, by the affect seen, confirms it; all in the plain tone.

    A confirmation is accepted on yes; anything else starts again. Its `state` is its last actions.
    """

    def __init__(self, user: User, confirms_on: tuple[int, ...]) -> None:
        self.user = user
        self.confirms_on = confirms_on

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """See `Agent`."""
        user = self.user
        previous = ASK if state is None else state
        act, affect = np.divmod(observation, 2)  # the start symbol is neither an answer nor yes
        on_answer = np.where(np.isin(affect, self.confirms_on), 1 + act, user.n_questions + act)
        is_answered = (previous == ASK) & (act < user.n_values)
        is_confirmed = (previous != ASK) & (previous <= user.n_values) & (act == user.yes)
        actions = np.select([is_answered, is_confirmed], [on_answer, user.n_questions + previous - 1], ASK)
        return actions, actions

    def move_on(self, state: np.ndarray, accepted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first question about another slot, and the state after putting it in the `accepted` rows."""
        return np.full(len(state), ASK), np.where(accepted, ASK, state)


class Tally(NamedTuple):
    """For each dialogue: each value's votes, the tone in use, and that tone's calm turns less its stressed ones."""

    votes: np.ndarray
    tones: np.ndarray
    credit: np.ndarray


class TallyAgent:
    """Keeps asking, counts the answers as votes, and accepts a value once it leads the others by `lead`.

    Args:
        weights: What an answer counts for with stress seen, and without.
        shift: How many values back an answer with stress seen is counted.
        patience: Change the tone once this many more of its turns have seemed stressed than calm.
    """

    def __init__(self, user: User, weights: tuple[int, int], lead: int, shift: int = 0, patience: int = 0) -> None:
        self.user = user
        self.weights = np.array(weights)
        self.lead = lead
        self.shift = shift
        self.patience = patience

    def predict(
        self, observation: Any, state: Tally | None = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Tally]:
        """See `Agent`."""
        user = self.user
        acts, affects = np.divmod(np.atleast_1d(observation), 2)
        going = acts < user.n_acts
        state = state or Tally(np.zeros((len(acts), user.n_values), int), np.zeros_like(acts), np.zeros_like(acts))
        votes = state.votes * going[:, None]
        answered = np.flatnonzero(user.grounds(acts))
        counted = (acts - self.shift * (affects == STRESS)) % user.n_values
        votes[answered, counted[answered]] += self.weights[affects[answered]]
        credit = (state.credit + np.where(affects == STRESS, -1, 1)) * going
        changes = (credit <= -self.patience) & going
        tones = (state.tones * going + changes) % user.n_tones
        second, first = np.partition(votes, -2, axis=1)[:, -2:].T
        actions = np.where(first - second >= self.lead, user.n_questions + votes.argmax(1), tones * user.per_tone)
        return actions.reshape(np.shape(observation)), Tally(votes, tones, credit * ~changes)

    def move_on(self, state: Tally, accepted: np.ndarray) -> tuple[np.ndarray, Tally]:
        """The first question about another slot, and the state after putting it in the `accepted` rows."""
        return state.tones * self.user.per_tone, state._replace(votes=state.votes * ~accepted[:, None])


Strategy = HandcraftedAgent | TallyAgent


def strategies_for(user: User, is_form: bool = False) -> dict[str, Strategy]:
    """The paper's three, and one that knows how this user differs from the paper's."""
    strategies: dict[str, Strategy] = {name: HandcraftedAgent(user, affects) for name, affects in CONFIRMS_ON.items()}
    # Each has the best small whole numbers that a grid search found at its preset. One error spoils a whole form.
    if user.affect.misplaced.any():
        strategies["panic-hc"] = TallyAgent(user, (1, 1), lead=2, shift=1)
    if user.n_tones > 1:
        strategies["tone-hc"] = TallyAgent(user, (1, 2) if is_form else (1, 3), lead=6, patience=2)
    return strategies
