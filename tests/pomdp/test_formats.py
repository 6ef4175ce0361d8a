from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pomdp_gym import (
    POMDP,
    AffectiveSlots,
    AffectiveTunnel,
    PolicyAgent,
    evaluate,
    load_policy,
    perseus,
    qmdp,
    read_pomdp,
    save_policy,
    write_pomdp,
)
from pomdp_gym.formats import policy_file
from pomdp_gym.formats.pomdp_reader import parse_pomdp
from pomdp_gym.formats.pomdp_writer import pomdp_lines

HEAD = "discount: 0.9\nvalues: reward\nstates: dry damp wet\nactions: wait water\nobservations: pale dark\n"
BODY = "T: * identity\nO: * uniform\n"
GARDEN = f"""{HEAD}start: 0.5 0.5 0
T: wait
1 0 0
0.5 0.5 0
0 2.5e-1 .75
T: water : * : wet 1.0
O: * : dry
1 0
O: * : damp uniform
O: * : wet : dark 1
R: water : * : * : * -1
R: * : * : damp : * +2
"""


def test_entries_rows_and_matrices():
    model = parse_pomdp(GARDEN)
    assert model.transitions[0].tolist() == [[1, 0, 0], [0.5, 0.5, 0], [0, 0.25, 0.75]]
    assert model.transitions[1].tolist() == [[0, 0, 1]] * 3
    assert model.observations[1].tolist() == [[1, 0], [0.5, 0.5], [0, 1]]
    assert model.rewards.tolist() == [[0, 1, 0.5], [-1, -1, -1]]
    assert model.state_names == ("dry", "damp", "wet")


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("", [1 / 3] * 3),
        ("start: uniform", [1 / 3] * 3),
        ("start: wet", [0, 0, 1]),
        ("start: 1", [0, 1, 0]),
        ("start: 1 0 0", [1, 0, 0]),
        ("start: dry wet", [0.5, 0, 0.5]),
        ("start include: 0 damp", [0.5, 0.5, 0]),
        ("start exclude: dry", [0, 0.5, 0.5]),
        ("start: 0.333 0.333 0.333", [1 / 3] * 3),
    ],
)
def test_start_beliefs_and_reset(line, start):
    model = parse_pomdp(f"{HEAD}{line}\n{BODY}T: water : wet reset")
    np.testing.assert_allclose(model.start, start)
    np.testing.assert_allclose(model.transitions[1][2], start)


def test_rewards_as_a_row_and_a_matrix():
    model = parse_pomdp(
        f"{HEAD}{BODY}R: wait : dry : dry 1 3\nR: water : *\n1 1\n2 4\n5 5\nR: water : wet : * : dark 7"
    )
    assert model.rewards.tolist() == [[2, 0, 0], [1, 3, 6]]


def test_costs_are_negated_and_written_back(tmp_path):
    model = parse_pomdp(GARDEN.replace("reward", "cost"))
    assert model.rewards[1, 0] == 1
    assert model.in_own_sense(3.0) == -3
    write_pomdp(model, tmp_path / "rewards.pomdp", as_rewards=True)
    as_rewards = read_pomdp(tmp_path / "rewards.pomdp")
    assert not as_rewards.costs
    assert (as_rewards.rewards == model.rewards).all()


@pytest.mark.parametrize(
    "saved",
    [
        GARDEN.replace("\n", "\r\n").encode("utf-8-sig"),
        GARDEN.replace("\n", "\r").encode(),
        GARDEN.replace(" ", "\t").replace("\n", " # note\n").encode(),
        GARDEN.replace("\n", " ").encode(),
        f"# café\n{GARDEN}".encode("latin-1"),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    (tmp_path / "garden.pomdp").write_bytes(saved)
    assert read_pomdp(tmp_path / "garden.pomdp") == parse_pomdp(GARDEN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD.replace("0.9", "1.0") + BODY, "line 1: the discount must be"),
        (f"{HEAD}{BODY}T: wait : dry : wet 1.5", "line 8: the probability 1.5 is outside"),
        (
            f"{HEAD}{BODY}T: wait : dry : wet 0.5",
            "line 8: the transition row for action wait and state dry sums to 1.5",
        ),
        (
            f"{HEAD}{BODY}O: water\n1 0\n1 1\n0 1",
            "line 10: the observation row for action water and state damp sums to 2",
        ),
        (f"{HEAD}{BODY}T: wait : soggy uniform", "line 8: unknown state 'soggy'; choose from dry, damp, wet"),
        (f"{HEAD}{BODY}T: 2 identity", "line 8: unknown action '2'"),
        (f"{HEAD}{BODY}OO: wait : dry 1 0", "line 8: unknown statement 'OO'"),
        (f"{HEAD}T: wait : dry 1 0\n\nO: * uniform", "line 6: expected 3 numbers"),
        (f"{HEAD}{BODY}O: wait : dry 1 0 0", "line 8: unexpected number 0"),
        (f"{HEAD}{BODY}O: wait : dry 0,5 0,5", "line 8: .*decimals with a point"),
        (f"{HEAD}{BODY}R: wait : dry : * :", "line 8: the file ends"),
        (f"{HEAD}start: 0.5 0.4 0\n{BODY}", "line 6: the start belief sums to 0.9"),
        (f"{HEAD}states: 2", "line 6: states is given twice"),
        (f"{HEAD}T: * identity", "sums to 0, not 1; no O statement"),
        (BODY, "line 1: states and actions and observations must be declared first"),
        ("", "does not declare discount"),
        ("states: 99999999999", "line 1: a model of 99,999,999,999 states would need"),
        (
            "discount: 0.9 states: 900000 actions: 1 observations: 1\nT: * uniform O: * uniform",
            "line 2: .*GB of memory",
        ),
    ],
)
def test_errors_name_the_line_and_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        parse_pomdp(text)


@given(seed=st.integers(0, 10_000), states=st.integers(1, 5), axes=st.integers(2, 4), costs=st.booleans())
def test_writing_and_reading_gives_the_same_model(random_model, seed, states, axes, costs):
    model = random_model(seed, states, reward_axes=axes, costs=costs)
    read = parse_pomdp("".join(pomdp_lines(model)))
    assert read == model
    for name in ("transitions", "observations", "rewards", "start"):
        np.testing.assert_array_equal(getattr(read, name), getattr(model, name))


def test_names_survive_if_the_format_allows_them(tunnel):
    assert parse_pomdp("".join(pomdp_lines(tunnel))).state_names == tunnel.state_names
    odd = POMDP([np.eye(2)], np.eye(2), [[0, 1e-9]], 0.5, state_names=["a b", "#"], action_names=["T"])
    assert parse_pomdp("".join(pomdp_lines(odd))) == odd


field = st.sampled_from(["*", "0", "1"])


@given(st.lists(st.tuples(field, field, field, field, st.integers(-5, 5)), max_size=8))
def test_later_statements_override_earlier_ones(statements):
    transitions, rewards = np.full((2, 2, 2), 0.5), np.zeros((2, 2, 2, 2))
    text = "discount: 0.5 states: 2 actions: 2 observations: 2 T: * : * : * 0.5 O: * uniform\n"
    for *fields, amount in statements:
        chosen = tuple(slice(None) if word == "*" else int(word) for word in fields)
        rewards[chosen], row = amount, [abs(amount) / 8, 1 - abs(amount) / 8]
        transitions[chosen[:2]] = row
        where = f"T: {fields[0]} : {fields[1]}"
        text += f"R: {' : '.join(fields)} {amount}\n"
        text += f"{where} {row[0]} {row[1]}\n" if amount % 2 else f"{where} : 0 {row[0]} {where} : 1 {row[1]}\n"
    assert parse_pomdp(text) == POMDP(transitions, np.full((2, 2), 0.5), rewards, 0.5)


@settings(max_examples=400)
@given(st.data())
def test_a_damaged_file_loads_or_gets_our_own_error(data):
    words = GARDEN.replace(":", " : ").split()
    junk = st.sampled_from([*words, "", "-1", "1e999", "nan", "²", "٣", "9" * 5000, "reset", "identity", "include"])
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(junk)
    try:
        model = parse_pomdp(" ".join(words[: data.draw(st.sampled_from([None, 20, 33, 50]))]), "garden")
    except ValueError as error:
        assert str(error).startswith("garden")
    else:
        np.testing.assert_allclose(model.outcomes.sum(1), 1)


def test_a_policy_loads_exactly_and_only_for_its_model(tmp_path, tunnel):
    policy, path = qmdp(tunnel), tmp_path / "policy.safetensors"
    save_policy(policy, path)
    loaded = load_policy(path, parse_pomdp("".join(pomdp_lines(tunnel))))
    np.testing.assert_array_equal(loaded.vectors, policy.vectors)
    np.testing.assert_array_equal(loaded.actions, policy.actions)
    assert loaded.info == policy.info
    with pytest.raises(ValueError, match="solved for another model"):
        load_policy(path, AffectiveTunnel(p_e=0.41))


def test_broken_and_future_policy_files_are_refused(tmp_path, tunnel, monkeypatch):
    path = tmp_path / "policy.safetensors"
    with monkeypatch.context() as patch:
        patch.setattr(policy_file, "FORMAT_VERSION", 99)
        save_policy(qmdp(tunnel), path)
    with pytest.raises(ValueError, match="format 99"):
        load_policy(path, tunnel)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(ValueError, match="not a whole policy file"):
        load_policy(path, tunnel)


def test_fingerprints_stay_as_saved_policies_recorded_them():
    assert parse_pomdp(GARDEN).fingerprint[:16] == "7719a406fc60981b"
    assert AffectiveTunnel().fingerprint[:16] == "67127dfa9da07a8a"


@given(seed=st.integers(0, 10_000), digits=st.integers(2, 6))
def test_probabilities_rounded_to_a_few_digits_load(seed, digits):
    rows = np.random.default_rng(seed).dirichlet([5] * 3, 4)
    start, *transitions = (" ".join(f"{chance:.{digits}f}" for chance in row) for row in rows)
    model = parse_pomdp(f"{HEAD}start: {start}\n{BODY}T: wait {' '.join(transitions)}")
    loaded = np.vstack([model.start, model.transitions[model.action_names.index("wait")]])
    np.testing.assert_allclose(loaded, rows, atol=2 * 10.0**-digits)
    np.testing.assert_allclose(loaded.sum(1), 1)


@pytest.mark.parametrize(
    "text",
    [GARDEN.replace("reward", "Rewards"), GARDEN.replace("wet 1.0", "wet : 1.0").replace("* -1", "* : -1")],
)
def test_common_slips_are_read_as_meant(text):
    assert parse_pomdp(text) == parse_pomdp(GARDEN)


@pytest.mark.parametrize(
    ("name", "model", "earned"),
    [("tunnel", AffectiveTunnel(p_e=0, p_oa=0, p_oe=0), 9), ("slots", AffectiveSlots(2, 4, p_e=0, p_oa=0, p_oe=0), 18)],
)
def test_policy_files_of_format_1_still_open(name, model, earned):
    policy = load_policy(Path(__file__).parent / "data" / f"{name}-format-1.safetensors", model)
    assert evaluate(model, PolicyAgent(policy), episodes=20).mean_return == earned


def test_a_policy_for_a_horizon_keeps_its_steps(tmp_path, tunnel):
    policy = perseus(tunnel.variant(horizon=3))
    save_policy(policy, tmp_path / "policy")
    np.testing.assert_equal(load_policy(tmp_path / "policy", policy.model).arrays(), policy.arrays())
    with pytest.raises(ValueError, match="another model"):
        load_policy(tmp_path / "policy", tunnel)


def test_a_failed_write_leaves_the_old_file(tmp_path, tunnel, monkeypatch):
    path = tmp_path / "policy.safetensors"
    path.write_text("old")

    def fill_the_disk(self, data):
        self.write_text("half")
        raise OSError("no space left")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        save_policy(qmdp(tunnel), path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
