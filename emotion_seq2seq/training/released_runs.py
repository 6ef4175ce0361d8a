"""Resuming a run that 0.1.0 began from its own `emo-dec`, which is no longer the bundled one."""

from pathlib import Path

from safetensors import safe_open
from transformers import PreTrainedTokenizerBase

from ..emotions import CRISIS_SUPPORT, EMOTIONS, NON_EMOTION
from ..hub.classes import EmotionSeq2Seq
from ..hub.records import read_record
from ..models.critic import ReplyCritic
from .recipes import REPLY_RECIPES
from .reply_start import new_model
from .run import Run

# The stages behind those weights, from which their licence follows.
STAGES = Path(__file__).with_name("released_emo_dec.json")
CRITIC_PHRASES = 60_000


def released_start(run: Run, start_from: str | None, tokenizer: PreTrainedTokenizerBase) -> EmotionSeq2Seq | None:
    """For such a run, a model of the old shape for its checkpoint to fill."""
    if not run.resuming or start_from != "emo-dec" or Path(start_from).is_dir():
        return None
    with safe_open(run.checkpoint, "pt") as file:
        if "weights/pointer.query.weight" in file.keys():  # noqa: SIM118 - not a mapping
            return None
    run.earlier_stages = read_record(STAGES)["earlier_stages"]
    model = new_model(REPLY_RECIPES["compact"], "dec", [*EMOTIONS, NON_EMOTION, CRISIS_SUPPORT], tokenizer)
    model.config.critic_phrases = CRITIC_PHRASES
    model.config.auto_emotions = list(EMOTIONS)
    model.critic = ReplyCritic(model.config)
    return model
