"""Opening the configurations and weights of earlier formats."""

from typing import Any

from ..emotions import expressed

FORMAT_VERSION = 2
# Format 1 kept automata of unsafe phrases, and a table for ranking, among the weights.
RETIRED_WEIGHTS = ("guard.", "alarm.", "critic.topicality")
RETIRED_SETTINGS = ("guard_states", "alarm_states", "guard_width")


def check_format(version: int) -> None:
    """Refuse a model that a later release wrote."""
    if version > FORMAT_VERSION:
        raise ValueError(f"this model has format {version}, newer than {FORMAT_VERSION}: upgrade emotion-seq2seq")


def upgrade_reply_config(config: Any, unknown_settings: dict[str, Any]) -> None:
    """Bring a format 1 configuration up to date, in place."""
    # A model without a guard was trained with --unfiltered, or on another language.
    config.reply_filter = config.reply_filter and bool(unknown_settings.get("guard_states"))
    config.auto_emotions = expressed(config.emotions) if config.critic_phrases else []
    for name in RETIRED_SETTINGS:
        unknown_settings.pop(name, None)


def upgrade_weights(stored: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's weights without the retired ones, and with the tokenizer's digest, which format 1 lacks."""
    kept = {name: tensor for name, tensor in stored.items() if not name.startswith(RETIRED_WEIGHTS)}
    added = {name: tensor for name, tensor in current.items() if name == "vocabulary_digest"}
    return added | kept
