"""The environments' ids."""

from typing import Any

import gymnasium as gym

TUNNEL_PRESETS: dict[str, dict[str, Any]] = {
    "pomdp_gym/AffectiveTunnelEasy-v0": {"p_e": 0.0, "p_oa": 0.0, "p_oe": 0.0},
    "pomdp_gym/AffectiveTunnel-v0": {},
    "pomdp_gym/AffectiveTunnelMedium-v0": {"p_e": 0.4},
    "pomdp_gym/AffectiveTunnelHard-v0": {"p_e": 0.4, "p_oa": 0.3, "p_oe": 0.3},
    "pomdp_gym/AffectiveTunnelExtreme-v0": {"n_locations": 5, "p_gc": 0.05, "p_e": 0.6, "p_oa": 0.3, "p_oe": 0.3},
}
SLOTS = "pomdp_gym/AffectiveSlots-v0"
ANY_MODEL = "pomdp_gym/POMDP-v0"


def register_environments() -> None:
    for name, settings in TUNNEL_PRESETS.items():
        gym.register(
            name,
            "pomdp_gym.envs.single:AffectiveTunnelEnv",
            vector_entry_point="pomdp_gym.envs.vector:AffectiveTunnelVectorEnv",
            max_episode_steps=100,
            kwargs=settings,
        )
    gym.register(
        SLOTS,
        "pomdp_gym.slots.envs:AffectiveSlotsEnv",
        vector_entry_point="pomdp_gym.slots.envs:AffectiveSlotsVectorEnv",
    )
    gym.register(
        ANY_MODEL,
        "pomdp_gym.envs.single:POMDPEnv",
        vector_entry_point="pomdp_gym.envs.vector:POMDPVectorEnv",
        max_episode_steps=200,
    )
