import json

import gymnasium as gym
import numpy as np
import pytest

from pomdp_gym import AffectiveRapport, AffectiveTunnel, Factor, fit_user_model
from pomdp_gym.cli import main

NAMES = ("p_gc", "p_ec", "p_e", "p_oa", "p_oe")


def log_of(envs, actions):
    envs.reset(seed=0)
    observations = np.array([envs.step(turn)[0] for turn in actions])
    return [
        {"actions": actions[:, row].tolist(), "observations": observations[:, row].tolist()}
        for row in range(envs.num_envs)
    ]


@pytest.mark.parametrize("seed", range(2))
def test_the_tunnels_five_parameters_are_recovered(seed):
    generator = np.random.default_rng(seed)
    truth = dict(zip(NAMES, generator.uniform(0.05, 0.25, 5), strict=True))
    log = log_of(
        gym.make_vec("pomdp_gym/AffectiveTunnel-v0", 10_000, **truth), generator.integers(4, size=(10, 10_000))
    )
    fitted = fit_user_model(log, AffectiveTunnel())
    assert fitted.parameters == pytest.approx(truth, abs=0.03)
    assert all(abs(fitted.parameters[name] - truth[name]) < 4 * fitted.standard_errors[name] < 0.05 for name in NAMES)


def test_many_slots_are_fitted_too():
    truth = dict(zip(NAMES, (0.05, 0.1, 0.4, 0.2, 0.15), strict=True))
    envs = gym.make_vec("pomdp_gym/AffectiveSlots-v0", 1500, n_slots=2, n_values=5, **truth)
    log = log_of(envs, np.random.default_rng(0).integers([2, 2, 5, 5], size=(10, 1500, 4)))
    assert fit_user_model(log, envs.unwrapped.model).parameters == pytest.approx(truth, abs=0.05)


def test_the_command_reads_names_and_uneven_dialogues(tmp_path, capsys):
    named = {"actions": ["ask", " Confirm-v2", "ok-v2"], "observations": ["answer-v2_stress", "yes_nostress"]}
    numbered = {"actions": [0, 2, 5], "observations": [10, 2, 7, 4]}
    outputs = []
    for dialogue in (named, numbered):
        lines = [json.dumps(dialogue), "", json.dumps({"actions": [0], "observations": [1]})]
        (tmp_path / "log.jsonl").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
        assert main(["fit", str(tmp_path / "log.jsonl"), "--json"]) == 0
        outputs.append(json.loads(capsys.readouterr().out))
    assert outputs[0] == outputs[1] and outputs[0]["turns"] == 3


@pytest.mark.parametrize(
    ("dialogue", "message"),
    [
        ({"actions": [0]}, "expected actions and observations"),
        ({"actions": [0], "observations": [1, 1]}, "1 actions do not match 2"),
        ({"actions": ["shout"], "observations": [1]}, "unknown action 'shout'"),
        ({"actions": [7, 0], "observations": [1, 1]}, "goes on after"),
        ({"actions": [7], "observations": []}, "no turn"),
    ],
)
def test_a_bad_log_is_explained(dialogue, message):
    with pytest.raises(ValueError, match=message):
        fit_user_model([dialogue], AffectiveTunnel())


def test_replaced_factors_are_held_fixed():
    # A third of what is said is heard as no, which the default hearing could only explain by other errors.
    factors = {"observed_act": Factor(("next_act",), np.eye(5) * 2 / 3 + np.eye(5)[4] / 3)}
    envs = gym.make_vec("pomdp_gym/AffectiveTunnel-v0", 400, p_e=0.3, factors=factors)
    log = log_of(envs, np.random.default_rng(0).integers(4, size=(8, 400)))
    fitted = fit_user_model(log, AffectiveTunnel(factors=factors))
    assert fitted.parameters["p_e"] == pytest.approx(0.3, abs=0.06)
    assert fitted.standard_errors["p_oa"] == np.inf


def test_rapport_cannot_be_fitted():
    with pytest.raises(ValueError, match="only the tunnel's user"):
        fit_user_model([], AffectiveRapport())
