"""The environments' ids."""

from typing import Any

import gymnasium as gym

TUNNEL_PRESETS: dict[str, dict[str, Any]] = {
    "pomdp_gym/AffectiveTunnelEasy-v0": {"p_e": 0.0, "p_oa": 0.0, "p_oe": 0.0},
    "pomdp_gym/AffectiveTunnel-v0": {},
    "pomdp_gym/AffectiveTunnelMedium-v0": {"p_e": 0.4},
    "pomdp_gym/AffectiveTunnelHard-v0": {"p_e": 0.4, "p_oa": 0.3, "p_oe": 0.3},
    "pomdp_gym/AffectiveTunnelExtreme-v0": {"n_locations": 5, "p_gc": 0.05, "p_e": 0.6, "p_oa": 0.3, "p_oe": 0.3},
    "pomdp_gym/AffectiveTunnelPanic-v0": {"panic": True, "p_ec": 0.0, "p_e": 0.0, "p_oa": 0.2, "p_oe": 0.2},
}
RAPPORT = "pomdp_gym/AffectiveRapport-v0"
SLOTS = "pomdp_gym/AffectiveSlots-v0"
RAPPORT_SLOTS = "pomdp_gym/AffectiveRapportSlots-v0"
ANY_MODEL = "pomdp_gym/POMDP-v0"
FLAT_DIALOGUES = (*TUNNEL_PRESETS, RAPPORT)
ENV_IDS = (*FLAT_DIALOGUES, SLOTS, RAPPORT_SLOTS, ANY_MODEL)


def register_environments() -> None:
    """Make every id known to Gymnasium."""
    for env_id, settings in TUNNEL_PRESETS.items():
        _register(env_id, "AffectiveTunnel", 100, settings)
    _register(RAPPORT, "AffectiveRapport", 100, {})
    _register(ANY_MODEL, "POMDP", 200, {})
    for env_id, name in ((SLOTS, "AffectiveSlots"), (RAPPORT_SLOTS, "AffectiveRapportSlots")):
        gym.register(
            env_id, f"pomdp_gym.slots.envs:{name}Env", vector_entry_point=f"pomdp_gym.slots.envs:{name}VectorEnv"
        )


def _register(env_id: str, name: str, step_limit: int, settings: dict[str, Any]) -> None:
    gym.register(
        env_id,
        f"pomdp_gym.envs.single:{name}Env",
        vector_entry_point=f"pomdp_gym.envs.vector:{name}VectorEnv",
        max_episode_steps=step_limit,
        kwargs=settings,
    )
