"""A form of many slots, filled in by the tunnel's user or by rapport's."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from ..agents import Agent
from ..agents.handcrafted import strategies_for
from ..checks import discount_factor, indices, whole_number
from ..interface import Model, Report
from ..model import POMDP
from ..policy import Policy
from ..problems.affect import rapport_affect
from ..problems.factors import Factor
from ..problems.rapport import P_E, P_SEEN
from ..problems.user_model import RAPPORT_REWARDS, REWARDS, User, UserModel, changed_rewards
from ..problems.wording import HANDING_OVER, system_line, user_line
from .actions import CONFIRM as CONFIRM
from .actions import NEXT_TONE, checked_actions, ends, question_of
from .actions import OK as OK
from .actions import STOP as STOP
from .actions import VERBS as VERBS
from .baselines import AlwaysStop, OneStepPolicy, SlotBySlot
from .belief import SlotsBelief
from .policy import SlotsPolicy, policy_for_form
from .simulator import BatchForm, SingleForm, SlotsState
from .summary import summary_model

MAX_VALUES_IN_ALL = 10_000_000
TURNS_PER_SLOT = 100
# Several slots are planned approximately anyway, so more precision than this share of the stakes buys nothing.
SHARE_OF_STAKES = 0.001
NO_HORIZON = "a many-slot dialogue takes no horizon, so its discount must be below 1"


class Form(Model):
    """`n_slots` questions to one user with one mood. No flat state space is built.

    An action is `[verb, slot, value of slot 0, value of slot 1, ...]`. `ask` reads the slot, `confirm` also that
    slot's value, and `ok` every value. Only the slot that is asked about can change its goal or its grounding.

    Args:
        rewards: For one slot. Those that end the dialogue are multiplied by `n_slots`.
        discount: Over `n_slots` turns; the attribute is a single turn's.
    """

    has_success = True
    plans_exactly = False
    step_limit: int
    user: User

    def __init__(self, user: User, n_slots: int, rewards: Mapping[str, float], discount: float) -> None:
        self.user = user
        self.n_slots = whole_number("n_slots", n_slots, 1)
        self.n_values = user.n_values
        self.n_observations = 2 * user.n_acts
        self.observation_names = range(self.n_observations)
        if self.n_slots * self.n_values > MAX_VALUES_IN_ALL:
            raise ValueError(f"n_slots times n_values must be at most {MAX_VALUES_IN_ALL:,}")
        if discount == 1:
            raise ValueError(NO_HORIZON)
        self._form_discount = discount_factor(discount)
        self.discount = self._form_discount ** (1 / self.n_slots)
        self.action_sizes = np.array([2 + 2 * user.n_tones, n_slots, *[self.n_values] * n_slots], np.int64)
        self._slot_rewards = dict(rewards)
        self.rewards = {
            name: amount if name in ("turn", "early_confirm") else n_slots * amount for name, amount in rewards.items()
        }
        self.step_limit = TURNS_PER_SLOT * self.n_slots

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_slots} slots of {self.n_values} values, discount {self.discount:g}>"

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the sizes, the user, the rewards and the discount."""
        settings = (self.n_slots, self.n_values, self.user.parameters, self._form_discount)
        digest = hashlib.sha256(repr(settings).encode())
        if self._slot_rewards != REWARDS:
            digest.update(repr(self._slot_rewards).encode())
        for name, factor in sorted(self.user.replaced.items()):
            digest.update(f"{name} {tuple(factor.parents)}".encode() + np.asarray(factor.table, "<f4").tobytes())
        return digest.hexdigest()

    @property
    def belief_size(self) -> int:
        """The numbers in a row of `SlotsBelief`."""
        return 2 * self.n_values * (self.n_slots + self.user.n_moods)

    def checked(self, actions: ArrayLike, copies: tuple[int, ...]) -> np.ndarray:
        """Valid actions of the shape (*copies, parts), or an error."""
        return checked_actions(actions, self.action_sizes, copies)

    def questions(self, actions: np.ndarray) -> np.ndarray:
        """What each of a batch of actions asks about its slot, in the user's terms."""
        return question_of(self.user, actions[:, 0], actions[np.arange(len(actions)), 2 + actions[:, 1]])

    def read_action(self, logged: ArrayLike) -> tuple[int, int]:
        """See `Model`."""
        verb, slot, *values = self.checked(logged, ()).tolist()
        return slot, self.user.n_questions if ends(verb) else question_of(self.user, verb, values[slot])

    def action_space(self) -> gym.Space:
        """`MultiDiscrete`: a verb, a slot, and a value for every slot."""
        return gym.spaces.MultiDiscrete(self.action_sizes)

    def state_space(self) -> gym.Space:
        """`MultiDiscrete`: each slot's goal, each slot's grounding, and the mood."""
        return gym.spaces.MultiDiscrete([*[self.n_values] * self.n_slots, *[2] * self.n_slots, self.user.n_moods])

    def encode_states(self, states: SlotsState) -> np.ndarray:
        """Members of `state_space`."""
        return np.concatenate([states.goals, states.stated, np.asarray(states.affect)[..., None]], -1)

    def checked_states(self, states: SlotsState) -> SlotsState:
        """A batch of states, or an error."""
        if not isinstance(states, SlotsState) or states.goals.shape[1:] != (self.n_slots,):
            raise ValueError(f"expected a batch of states of {self.n_slots} slots, as initial_states gives")
        indices("goal", states.goals, self.n_values)
        indices("mood", states.affect, self.user.n_moods)
        return states

    def single_simulator(self) -> SingleForm:
        """The dynamics for one dialogue."""
        return SingleForm(self)

    def batch_simulator(self, copies: int) -> BatchForm:
        """The dynamics for batches of any size."""
        return BatchForm(self)

    def tracker(self, size: int = 1) -> SlotsBelief:
        """The factored filter."""
        return SlotsBelief(self, size)

    def describe_action(self, action: np.ndarray) -> str:
        """A line of a transcript."""
        tone, verb = divmod(action[0], NEXT_TONE)
        slot = action[1]
        if verb == STOP:
            return HANDING_OVER
        if verb == OK:
            return system_line(f"I have {', '.join(f'v{value + 1}' for value in action[2:])}.")
        sentence = f"Is slot {slot + 1} v{action[2 + slot] + 1}?" if verb == CONFIRM else f"What is slot {slot + 1}?"
        return system_line(sentence, tone)

    def describe_observation(self, observation: int) -> str:
        """A line of a transcript."""
        return user_line(observation, self.n_values, "It is {}.")

    def random_actions(self, shape: tuple[int, ...], generator: np.random.Generator) -> np.ndarray:
        """Verbs as often as a flat dialogue has them, with uniform slots and values."""
        odds = np.array([1, self.n_values, self.n_values, 1, 1, self.n_values][: self.action_sizes[0]])
        actions = generator.integers(self.action_sizes, size=(*shape, len(self.action_sizes)))
        actions[..., 0] = generator.choice(len(odds), shape, p=odds / odds.sum())
        return actions

    def one_step_policy(self, optimistic: bool) -> OneStepPolicy:
        """QMDP expects to see the state after one more turn, and so to submit the right form."""
        return OneStepPolicy(self, self.rewards["right"] if optimistic else 0.0)

    def strategies(self) -> dict[str, Agent]:
        """The flat dialogue's, taking the slots in turn, and `always-stop`."""
        strategies = strategies_for(self.user, is_form=self.n_slots > 1)
        return {**{name: SlotBySlot(self, one) for name, one in strategies.items()}, "always-stop": AlwaysStop(self)}

    def variant(self, discount: float | None = None, horizon: int | None = None) -> "Form":
        """This form with another discount."""
        if horizon is not None:
            raise ValueError(NO_HORIZON)
        return self if discount is None else Form(self.user, self.n_slots, self._slot_rewards, discount)

    def planning_model(self) -> POMDP:
        """One slot, with the whole form's reward at stake."""
        return summary_model(self)

    def planning_tolerance(self, asked: float) -> float:
        """See `Model`."""
        return max(asked, SHARE_OF_STAKES * self.rewards["right"]) if self.n_slots > 1 else asked

    def adopt(self, plan: Policy) -> SlotsPolicy:
        """Follow the plan in each slot."""
        return policy_for_form(self, plan)

    def restore_policy(self, arrays: dict[str, np.ndarray], info: Report) -> SlotsPolicy:
        """The policy whose `arrays()` and `info` these are."""
        return SlotsPolicy(self, arrays["vectors"], arrays["actions"], info)

    def ceiling(self, steps: int | None) -> float:
        """What a user who is never misunderstood would allow: a slot that was not asked about is still a guess."""
        rewards = self.rewards
        limit = steps or self.step_limit
        turns = np.arange(limit + 1)
        weights = self.discount**turns
        spent = max(rewards["turn"], rewards["early_confirm"]) * (1 - weights) / (1 - self.discount)
        chances = float(self.n_values) ** -np.maximum(self.n_slots - turns, 0)
        submitting = rewards["wrong"] + max(rewards["right"] - rewards["wrong"], 0) * chances
        ending = spent[:-1] + weights[:-1] * np.maximum(submitting[:-1], rewards["stop"])
        hanging_up = spent[1:] + weights[:-1] * rewards.get("hang_up", 0) if self.user.can_hang_up else -np.inf
        return float(max(np.maximum(ending, hanging_up).max(), spent[-1]))


class AffectiveSlots(Form):
    """A `Form` of `n_slots` questions of `n_values` values each, put to the tunnel's user, whose arguments it takes."""

    def __init__(
        self,
        n_slots: int = 3,
        n_values: int = 10,
        p_gc: float = 0.0,
        p_ec: float = 0.1,
        p_e: float = 0.1,
        p_oa: float = 0.1,
        p_oe: float = 0.1,
        discount: float = 0.95,
        rewards: Mapping[str, float] | None = None,
        factors: Mapping[str, Factor] | None = None,
    ) -> None:
        user = UserModel(n_values, p_gc, p_ec, p_e, p_oa, p_oe, factors=factors)
        super().__init__(user, n_slots, changed_rewards(REWARDS, rewards), discount)


class AffectiveRapportSlots(Form):
    """A `Form` put to the user of `AffectiveRapport`, whose arguments it takes. Verbs 4 and 5 are in a warm tone."""

    def __init__(
        self,
        n_slots: int = 20,
        n_values: int = 5,
        p_gc: float = 0.0,
        p_soothe: float = 0.6,
        p_upset: float = 0.4,
        p_hang_up: float = 0.1,
        p_e: Sequence[float] = P_E,
        p_oa: float = 0.2,
        p_seen: Sequence[float] = P_SEEN,
        discount: float = 0.98,
        rewards: Mapping[str, float] | None = None,
        factors: Mapping[str, Factor] | None = None,
    ) -> None:
        user = User(n_values, rapport_affect(p_soothe, p_upset, p_hang_up, p_e, p_seen), p_gc, p_oa, factors)
        super().__init__(user, n_slots, changed_rewards(RAPPORT_REWARDS, rewards), discount)
