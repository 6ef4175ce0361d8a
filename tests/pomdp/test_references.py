import json

import gymnasium as gym
import numpy as np
import pytest

from pomdp_gym import POMDP, AffectiveSlots, PolicyAgent, benchmark, evaluate, perseus, qmdp, reference
from pomdp_gym.problems.tiger import tiger
from pomdp_gym.references import finding, shipped
from pomdp_gym.registration import ANY_MODEL, ENV_IDS

WIDEST_GAPS = {"Extreme": 1.0, "AffectiveRapport-": 1.0, "Slots": np.inf, "Hard": 0.15, "Medium": 0.05, "": 0.01}


@pytest.mark.parametrize("name", sorted(set(ENV_IDS) - {ANY_MODEL}))
def test_every_preset_ships_a_policy_that_earns_its_reference(name, monkeypatch):
    monkeypatch.setattr(finding, "_found", None)
    best = reference(name)
    assert best.lower <= best.value <= best.upper
    assert best.upper - best.lower <= next(gap for part, gap in WIDEST_GAPS.items() if part in name)
    (result,) = benchmark(name, built_in=["perseus"], episodes=100 if "RapportSlots" in name else 2000)
    low, high = result.discounted_return_interval
    assert abs(result.regret) <= high - low + 1e-4
    assert result.regret_interval == (best.lower - high, best.upper - low)


def test_the_shipped_files_are_the_listed_ones_and_small():
    files = list(shipped.FOLDER.glob("*.safetensors"))
    assert {file.stem for file in files} == set(json.loads((shipped.FOLDER / shipped.INDEX).read_text()))
    assert max(file.stat().st_size for file in files) < 1_000_000


def test_a_shipped_reference_is_not_used_for_shorter_episodes():
    best = reference("AffectiveTunnelEasy-v0", max_steps=1)
    assert (best.lower, best.upper) == pytest.approx((-1, -1))


@pytest.mark.parametrize("steps", [1, 5])
def test_regret_is_against_the_best_return_of_episodes_as_they_are_cut(searched_value, steps):
    exact = searched_value(tiger(), tiger().start, steps)
    best = reference(tiger(), steps)
    assert best.lower - 1e-6 <= exact <= best.upper + 1e-6 < best.lower + 0.01
    (result,) = benchmark(tiger(), built_in=["perseus"], best=best, max_steps=steps, episodes=4000)
    assert result.regret_interval[0] - 1e-6 <= 0 <= result.regret_interval[1] + 1e-6


def test_a_steady_income_has_no_regret_when_the_environment_cuts_it_off():
    env = gym.make(ANY_MODEL, model=POMDP([np.eye(1)], np.eye(1), [[5]], 0.99))
    (result,) = benchmark(env, built_in=["perseus"], episodes=2)
    assert result.regret_interval == pytest.approx((0, 0), abs=1e-6)


def test_a_poor_or_boastful_policy_does_not_move_the_truth_out_of_the_interval():
    for policy in (perseus(tiger(), max_iterations=1), qmdp(tiger())):
        best = reference(tiger(), policy=policy)
        assert best.policy is policy
        assert best.lower <= 19.371 and 19.369 <= best.upper < 19.4


def test_the_reference_for_slots_stays_put_and_is_bounded():
    model = AffectiveSlots(2, 3, p_e=0, p_oa=0, p_oe=0)
    runs = [benchmark(model, built_in=["always-stop"], episodes=2, seed=seed)[0] for seed in range(2)]
    assert runs[0].regret_interval == runs[1].regret_interval
    # Without noise, asking each slot once is the best there is.
    perfect = evaluate(model, PolicyAgent(reference(model).policy), episodes=2).mean_discounted_return
    assert runs[0].regret_interval == pytest.approx((perfect + 10, perfect + 10))


def test_a_reference_or_policy_for_other_episodes_is_refused():
    easy = reference("AffectiveTunnelEasy-v0")
    with pytest.raises(ValueError, match="reference is another model's"):
        benchmark(tiger(), best=easy)
    with pytest.raises(ValueError, match="of 100 steps, not 5"):
        benchmark(easy.model, best=easy, max_steps=5)
    with pytest.raises(ValueError, match="of 2 steps, not 3"):
        benchmark(tiger(), best=reference(tiger(), 2), max_steps=3)
    with pytest.raises(ValueError, match="solved for another model"):
        benchmark(easy.model, best=easy, policy=qmdp(tiger()))
    assert benchmark(easy.model, built_in=["perseus"], best=easy, max_steps=500, episodes=2)[0].regret < 0.001
