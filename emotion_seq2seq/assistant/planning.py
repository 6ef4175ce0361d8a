"""The rapport model of a user who types, and the plan for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pomdp_gym import PolicyAgent, evaluate
from pomdp_gym.problems.affect import Affect, rapport_affect
from pomdp_gym.problems.user_model import User
from pomdp_gym.simulation import Result
from pomdp_gym.slots.model import Form
from pomdp_gym.slots.policy import SlotsPolicy
from pomdp_gym.slots.summary import LISTED as LISTED_BY_PLAN
from pomdp_gym.slots.summary import SlotPlan, plan_slot

from .slots import LISTED, Slot

# p_missed and p_false_alarm are the measured errors of `StressReader` with emo-tagger. The rest are assumptions.
USER = {
    "p_gc": 0.0,
    "p_ec": 0.1,
    "p_e": 0.4,
    "p_oa": 0.02,
    "p_missed": 0.42,
    "p_false_alarm": 0.08,
    "p_stressed": 0.3,
    "p_soothe": 0.6,
    "p_upset": 0.4,
    "p_hang_up": 0.1,
}
# No typed turn may be impossible, even where the task rules errors out.
LEAST_ERROR = 1e-4
# A slot without a list is planned as the value that was heard and this many, less one, that were not.
OPEN_VALUES = 12
ENDINGS = {"right": 10.0, "wrong": -10.0, "stop": -10.0, "hang_up": -10.0}
CORRECTION_COST = 8.0
DISCOUNT = 0.98
# No time limit, so that the plan depends on the task alone.
SOLVER = {"n_beliefs": 100, "tolerance": 0.05, "max_iterations": 60, "time_limit": None}


def size_of(slot: Slot) -> int:
    """The number of values that the belief keeps for a slot."""
    return len(slot.values) if slot.kind == LISTED else OPEN_VALUES


def form_model(slots: Sequence[Slot], user: Mapping[str, float], tone: int | None = None) -> Form:
    """The many-slot rapport dialogue for a task's slots and `[user]`; with a `tone`, one that has no other."""
    affect = _affect(user)
    if tone is not None:
        only = slice(tone, tone + 1)
        affect = replace(affect, tones=affect.tones[only], change=affect.change[only], hang_up=affect.hang_up[only])
    endings = dict(ENDINGS)
    if len(slots) > 1:  # the read-back turns a wrong value into a correction
        endings["wrong"] = endings["right"] - CORRECTION_COST
    rewards = {name: amount / len(slots) for name, amount in endings.items()} | {"turn": -1.0, "early_confirm": -2.0}
    typist = User(max(map(size_of, slots)), affect, user["p_gc"], _possible(user["p_oa"]))
    return Form(typist, len(slots), rewards, DISCOUNT)


def plan_for(model: Form) -> SlotPlan:
    """The Perseus plan that each slot follows."""
    plan = plan_slot(model, **SOLVER)[0]
    if model.user.n_tones == 1:
        return plan
    # Swapping both tones and temperaments gives another valid plan. With both, the solver's error favours no tone.
    by_temperament = plan.vectors.reshape(len(plan.vectors), *model.user.mood_shape[:2], -1)
    swapped = by_temperament[:, :, ::-1].reshape(plan.vectors.shape)
    per_tone = 1 + min(LISTED_BY_PLAN, model.n_values)
    actions = np.where(plan.actions < 2 * per_tone, (plan.actions + per_tone) % (2 * per_tone), plan.actions)
    return SlotPlan(np.vstack([plan.vectors, swapped]), np.concatenate([plan.actions, actions]), plan.user)


def simulate_plan(model: Form, episodes: int, seed: int = 0) -> Result:
    """What `plan_for(model)` earns from users who behave as the model says."""
    plan = plan_for(model)
    return evaluate(model, PolicyAgent(SlotsPolicy(model, plan.vectors, plan.actions)), episodes=episodes, seed=seed)


def _affect(user: Mapping[str, float]) -> Affect:
    """Rapport's, but a user may begin calm, and stress also changes by itself."""
    noticed = 1 - _possible(user.get("p_oe", user["p_missed"]))
    false_alarm = _possible(user.get("p_oe", user["p_false_alarm"]))
    slips = (0.0, user["p_e"] / 2, user["p_e"])
    hang_up = min(user["p_hang_up"], 1 - LEAST_ERROR)
    affect = rapport_affect(user["p_soothe"], user["p_upset"], hang_up, slips, (false_alarm, noticed, noticed))
    start = np.array([1 - user["p_stressed"], user["p_stressed"] / 2, user["p_stressed"] / 2])
    change = (1 - user["p_ec"]) * affect.change + user["p_ec"] * start
    return replace(affect, start=start, change=change, parameters=dict(user))


def _possible(error: float) -> float:
    return min(max(error, LEAST_ERROR), 1 - LEAST_ERROR)
