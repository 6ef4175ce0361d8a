"""The leaderboard's learners: advantage actor-critic with a GRU, or with a stack of recent turns.

Several independent learners share each tensor, along its first axis, as one alone would spend its time on overhead.
"""

import gymnasium as gym
import numpy as np
import torch

import pomdp_gym
from pomdp_gym.wrappers import VectorPreviousAction

HIDDEN = 32
FRAMES = 8
COPIES = 128
ROLLOUT = 16
UPDATES_PER_POINT = 100
LEARNING_RATE = 0.005
TRACE_DECAY = 0.8
REWARD_SCALE = 0.1
# The bonus for entropy fades from the first to the second, halving at each point of the curve.
ENTROPY = (0.2, 0.01)
CURVE_EPISODES = 1000
# A curve is flat once its last points gain less than this, on average, over as many before them.
FLAT_GAIN = 0.05
FLAT_POINTS = 3
LEAST_POINTS = 9


class Networks(torch.nn.Module):
    """Actors and critics for `count` learners, each seeing the last observation and action."""

    def __init__(self, count: int, inputs: int, actions: int, is_recurrent: bool) -> None:
        super().__init__()
        self.is_recurrent = is_recurrent
        self.memory_size = HIDDEN if is_recurrent else FRAMES * inputs
        shapes = [(inputs, 3 * HIDDEN), (HIDDEN, 3 * HIDDEN)]
        if not is_recurrent:
            shapes = [(self.memory_size, HIDDEN), (HIDDEN, HIDDEN)]
        shapes.append((HIDDEN, actions + 1))
        scales = (0.3, HIDDEN**-0.5, 0.01)
        self.weights = torch.nn.ParameterList(
            scale * torch.randn(count, *shape) for scale, shape in zip(scales, shapes, strict=True)
        )
        self.biases = torch.nn.ParameterList(torch.zeros(count, 1, width) for _, width in shapes)

    def forward(self, seen: torch.Tensor, memory: torch.Tensor, which: slice = slice(None)) -> tuple[torch.Tensor, ...]:
        """From (learners, copies, ...): each action's logit, the value, and the next memory."""

        def layer(number: int, inputs: torch.Tensor) -> torch.Tensor:
            return torch.baddbmm(self.biases[number][which], inputs, self.weights[number][which])

        if self.is_recurrent:
            gates, candidate = layer(0, seen).split(2 * HIDDEN, -1)
            own_gates, own_candidate = layer(1, memory).split(2 * HIDDEN, -1)
            reset, keep = (gates + own_gates).sigmoid().chunk(2, -1)
            features = memory = torch.lerp((candidate + reset * own_candidate).tanh(), memory, keep)
        else:
            memory = torch.cat([seen, memory[..., : -seen.shape[-1]]], -1)
            features = layer(1, layer(0, memory).relu()).relu()
        outputs = layer(2, features)
        return outputs[..., :-1], outputs[..., -1], memory


class Learned:
    """One of the learners, as an agent that takes its likeliest action."""

    def __init__(self, networks: Networks, number: int) -> None:
        self.networks = networks
        self.which = slice(number, number + 1)

    @torch.no_grad()
    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        if state is None:
            state = torch.zeros(1, len(observation), self.networks.memory_size)
        memory = state * torch.from_numpy(~episode_start)[:, None]
        logits, _, state = self.networks(torch.from_numpy(observation)[None], memory, self.which)
        return logits[0].numpy().argmax(1), state


class Trainer:
    """The learners, and each one's copies of the environment."""

    def __init__(self, env_id: str, is_recurrent: bool, count: int) -> None:
        torch.manual_seed(0)
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        self.env_id = env_id
        self.shape = (count, COPIES)
        self.envs = VectorPreviousAction(gym.make_vec(env_id, count * COPIES, autoreset_mode="SameStep"))
        model = self.envs.unwrapped.model
        self.discount = model.discount
        self.networks = Networks(count, self.envs.single_observation_space.shape[0], model.n_actions, is_recurrent)
        self.optimiser = torch.optim.Adam(self.networks.parameters(), LEARNING_RATE)
        self.seen = self._by_learner(self.envs.reset(seed=0)[0])
        self.memory = torch.zeros(*self.shape, self.networks.memory_size)

    def update(self, entropy_bonus: float) -> None:
        """Play a rollout, and take one gradient step on it."""
        turns = []
        for _ in range(ROLLOUT):
            logits, values, memory = self.networks(self.seen, self.memory)
            actions = (logits.detach().softmax(-1).cumsum(-1)[..., :-1] < torch.rand(*self.shape, 1)).sum(-1)
            seen, rewards, terminated, truncated, _ = self.envs.step(actions.numpy().ravel())
            going = self._by_learner(~(terminated | truncated))
            self.seen = self._by_learner(seen)
            self.memory = memory * going[..., None]
            turns.append((logits, values, actions, REWARD_SCALE * self._by_learner(rewards), going))
        self.memory = self.memory.detach()
        logits, values, actions, rewards, going = map(torch.stack, zip(*turns, strict=True))
        with torch.no_grad():
            following = torch.cat([values[1:], self.networks(self.seen, self.memory)[1][None]])
            advantages = rewards + self.discount * going * following - values
            for turn in reversed(range(ROLLOUT - 1)):
                advantages[turn] += self.discount * TRACE_DECAY * going[turn] * advantages[turn + 1]
        logs = logits.log_softmax(-1)
        gains = advantages * logs.gather(-1, actions[..., None])[..., 0] - entropy_bonus * (logs.exp() * logs).sum(-1)
        errors = values - (values.detach() + advantages)
        self.optimiser.zero_grad()
        (errors.square() / 4 - gains).mean().backward()
        self.optimiser.step()

    def scores(self, episodes: int, seed: int) -> list[float]:
        """Each learner's mean discounted return."""
        agents = [Learned(self.networks, number) for number in range(self.shape[0])]
        settings = {"episodes": episodes, "seed": seed, "view": "previous-action"}
        return [pomdp_gym.evaluate(self.env_id, agent, **settings).mean_discounted_return for agent in agents]

    def _by_learner(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).float().unflatten(0, self.shape)


def learn(env_id: str, is_recurrent: bool, count: int, most_steps: int, episodes: int) -> dict:
    """Train until the learners' mean curve is flat, or for `most_steps` each; then score them on other episodes."""
    trainer = Trainer(env_id, is_recurrent, count)
    stride = UPDATES_PER_POINT * ROLLOUT * COPIES
    curve = []
    is_flat = False
    while not is_flat and len(curve) * stride < most_steps:
        for _ in range(UPDATES_PER_POINT):
            trainer.update(max(ENTROPY[0] / 2 ** len(curve), ENTROPY[1]))
        curve.append(trainer.scores(CURVE_EPISODES, seed=1))
        if len(curve) >= LEAST_POINTS:
            gain = np.mean(curve[-FLAT_POINTS:]) - np.mean(curve[-2 * FLAT_POINTS : -FLAT_POINTS])
            is_flat = bool(gain < FLAT_GAIN)
    return {"stride": stride, "curve": curve, "is_flat": is_flat, "returns": trainer.scores(episodes, seed=2)}
