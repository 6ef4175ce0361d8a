import json
import re

import pytest
from huggingface_hub import ModelCard

from pomdp_gym import AffectiveTunnel, load_policy, write_pomdp
from pomdp_gym.cli import main


@pytest.mark.parametrize(
    "problem", [["AffectiveTunnel-v0", "--set", "p_e=0.2"], ["AffectiveSlots-v0", "--set", "n_slots=1"], []]
)
def test_the_cards_code_loads_the_policy(problem, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_pomdp(AffectiveTunnel(), tmp_path / "tunnel.pomdp")
    assert main(["publish", *(problem or [str(tmp_path / "tunnel.pomdp")]), "--to", "policy", "--episodes", "200"]) == 0
    card = ModelCard.load("policy/README.md")
    exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1], {})
    assert "mean_discounted_return=" in capsys.readouterr().out
    measured = json.loads((tmp_path / "policy" / "results.jsonl").read_text().splitlines()[0])
    assert card.data.eval_results[0].metric_value == pytest.approx(measured["mean_return"], abs=1e-4)
    assert str(tmp_path) not in card.content


def test_a_policy_is_pushed_and_loaded_back(hub, capsys):
    assert main(["publish", "AffectiveTunnel-v0", "me/tunnel", "--episodes", "100"]) == 0
    assert hub.repos["me/tunnel"].private and len(hub.repos["me/tunnel"].commits) == 1
    assert load_policy("me/tunnel", AffectiveTunnel()).value() == pytest.approx(6.915, abs=0.005)
    assert main(["benchmark", "AffectiveTunnelHard-v0", "--policy", "me/tunnel"]) == 1
    assert "solved for another model" in capsys.readouterr().err
