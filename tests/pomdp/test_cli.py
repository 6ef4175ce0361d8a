import io
import json

import pytest

from pomdp_gym import AffectiveTunnel, read_pomdp
from pomdp_gym.cli import main
from pomdp_gym.plots import Figures

TUNNEL = "pomdp_gym/AffectiveTunnel-v0"
STOPS = """
import numpy as np

class Stops:
    def __init__(self, model):
        self.stop = model.n_actions - 1

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return np.full(len(observation), self.stop), None
"""


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        assert main(command.split()) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


def test_solve_then_benchmark_the_saved_policy(run):
    report = json.loads(run(f"solve {TUNNEL} --set p_e=.4 --tolerance 0.05 --json --out best.safetensors"))
    assert report["value"] == pytest.approx(5.486, abs=0.01)
    assert report["bound"] >= report["value"] and report["seconds"] > 0
    lines = run(f"benchmark {TUNNEL} --set p_e=0.4 --policy best.safetensors --episodes 200 --json").splitlines()
    names = ["perseus", "qmdp", "random", "sds-hc1", "sds-hc2", "ads-hc", "ddn-greedy"]
    assert [json.loads(line)["agent"] for line in lines] == names
    assert "another model" in run(f"benchmark {TUNNEL} --policy best.safetensors", 1)


def test_a_file_of_costs_is_reported_in_costs(run, tmp_path):
    text = "discount: 0.5 values: cost states: 1 actions: 2 observations: 1 T: * identity O: * uniform"
    (tmp_path / "toll.pomdp").write_text(f"{text} R: 0 : * : * : * 5 R: 1 : * : * : * 3")
    assert json.loads(run("solve toll.pomdp --json"))["value"] == pytest.approx(6)


def test_a_users_agent_joins_the_table(run, tmp_path):
    (tmp_path / "mine.py").write_text(STOPS)
    table = run("benchmark AffectiveTunnelEasy-v0 --agent mine.py:Stops --episodes 20").splitlines()
    assert table[8].split() == [
        "Stops",
        "-5.000",
        "±",
        "0.000",
        "-5.000",
        "±",
        "0.000",
        "0.0%",
        "1.00",
        "13.500",
        "13.500",
        "to",
        "13.500",
    ]


def test_export_overwrites_only_when_asked(run):
    run(f"export {TUNNEL} --out tunnel.pomdp")
    assert "--overwrite" in run(f"export {TUNNEL} --set p_e=0.3 --out tunnel.pomdp", 1)
    assert read_pomdp("tunnel.pomdp") == AffectiveTunnel()
    run(f"export {TUNNEL} --set p_e=0.3 --out tunnel.pomdp --overwrite")
    assert read_pomdp("tunnel.pomdp") == AffectiveTunnel(p_e=0.3)


@pytest.mark.parametrize(("typed", "questions"), [("V2\n", 1), ("hello\nv2!\nI am at v2.\n", 2)])
def test_play_asks_again_after_a_stressed_answer(run, monkeypatch, typed, questions):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    output = run("play --set p_e=0.6 --set p_oa=0 --set p_oe=0")
    assert output.count("?") == questions
    assert output.endswith("System: Here is the route from v2.\n")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve missing.pomdp", "neither a file nor an environment"),
        (f"solve {TUNNEL} --set pe=0.4", "choose from n_locations, p_gc"),
        (f"solve {TUNNEL} --set p_e", "KEY=VALUE"),
        (f"solve {TUNNEL} --set discount=1", "discount must be"),
        (f"solve {TUNNEL} --out nowhere/policy", "does not exist"),
        (f"benchmark {TUNNEL} --agent best", "choose from perseus, qmdp"),
        (f"benchmark {TUNNEL} --agent nowhere:Agent", "cannot load"),
        (f"benchmark {TUNNEL} --episodes 0", "at least 2 episodes"),
        (f"solve {TUNNEL} --horizon 0", "horizon must be"),
        ("solve AffectiveSlots-v0 --horizon 5", "cannot set 'horizon'"),
        ("solve AffectiveRapport-v0 --set p_e=0.4", "three probabilities"),
        ("play POMDP-v0", "not a tunnel"),
    ],
)
def test_errors_take_one_line(run, command, message):
    (line,) = run(command, 1).splitlines()
    assert message in line


def test_the_figures_plot_solved_values():
    figures = Figures(stress_errors=[0.4], episodes=100)
    values = [line.get_ydata()[0] for line in figures.value_by_stress().axes[0].lines]
    assert values == pytest.approx([6.532, 5.486, 3.287], abs=0.01)
    assert len(figures.strategies().legends[0].get_texts()) == 6
    assert figures.strategies_as_published().axes[0].get_ylabel() == "Mean episode reward"
    gains = [line.get_ydata()[0] for line in figures.worth_of_affect().axes[0].lines]
    assert gains[0] > gains[1] > gains[2] > -0.01


@pytest.mark.parametrize(
    ("head", "advice", "options", "value"),
    [("", "--discount X", "--discount 0.75", 8), ("discount: 1", "--horizon N or --discount X", "--horizon 3", 6)],
)
def test_a_file_without_a_usable_discount_needs_an_option(run, tmp_path, head, advice, options, value):
    body = "states: 1 actions: 1 observations: 1 T: * identity O: * uniform R: * : * : * : * 2"
    (tmp_path / "rent.pomdp").write_text(f"{head} {body}")
    assert advice in run("solve rent.pomdp", 1)
    report = json.loads(run(f"solve rent.pomdp {options} --json"))
    assert (report["value"], report["bound"], report["gap"]) == pytest.approx((value, value, 0))


def test_a_pomdpx_file_is_named_as_one(run, tmp_path):
    (tmp_path / "rent.xml").write_text('<?xml version="1.0"?>\n<pomdpx version="1.0"></pomdpx>')
    assert "POMDPX format" in run("solve rent.xml", 1)


def test_rapport_changes_its_tone_for_a_user_who_stays_stressed(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("v1!\n" * 5))
    questions = [line for line in run("play AffectiveRapport-v0").splitlines() if line.endswith("?")]
    assert {"Take your time" in line for line in questions} == {False, True}
