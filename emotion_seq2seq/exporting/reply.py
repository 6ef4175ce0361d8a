"""`write.onnx`: a reply model with its choice of emotions and the search."""

from functools import cache
from pathlib import Path

import torch
from onnx import ModelProto
from torch import Tensor, nn
from transformers import GenerationConfig

from ..models.configuration import EmotionSeq2SeqConfig
from ..models.reply_adapter import LstmDrafts
from ..models.seq2seq import EmotionSeq2Seq
from ..ragged import places_of, recent_tokens, text_spans
from ..replying.choosing import best_fitting_columns, mapped
from ..replying.search import Steering, beam_search
from ..replying.settings import UNMAPPED, SearchSettings, emotion_table
from ..tracing import changed_if, has_rows
from .graphs import trace, untrained
from .weights import stored_tensors, with_weights

OUTPUTS = ("candidate_tokens", "chosen_emotions", "is_cut")


class Write(nn.Module):
    """What `StepwiseAuthor` does with an `LstmReplyModel`, from tokens to tokens."""

    def __init__(self, model: EmotionSeq2Seq) -> None:
        super().__init__()
        self.model = model
        self.config = model.config

    def forward(
        self,
        turn_tokens: Tensor,
        turn_counts: Tensor,
        owners: Tensor,
        emotions: Tensor,
        table: Tensor,
        *steering: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        config = self.config
        _, lengths = text_spans(turn_tokens, config.eos_token_id)
        turns = (turn_tokens, lengths + 1, turn_counts, config.context_tokens)
        input_ids, is_cut = recent_tokens(*turns, 1 + config.history_turns, config.pad_token_id)
        if self.model.critic is not None:
            messages, _ = recent_tokens(*turns, 1, config.pad_token_id)

            def resolved(asked: Tensor) -> Tensor:
                rows = places_of(asked == len(config.emotions))
                return asked.scatter(0, rows, self._chosen(input_ids[owners[rows]], messages[owners[rows]], table))

            emotions = changed_if(emotions.max() == len(config.emotions), resolved, emotions)

        def begin(replies: Tensor, emotion_ids: Tensor) -> LstmDrafts:
            return LstmDrafts(self.model, input_ids, owners[replies], emotion_ids)

        tokens = beam_search(begin, emotions, config.emotions, config.eos_token_id, Steering(*steering))
        return tokens, emotions.clone(), is_cut

    def _chosen(self, input_ids: Tensor, messages: Tensor, table: Tensor) -> Tensor:
        names = self.config.auto_emotions
        columns = best_fitting_columns(self.model.fitting_columns(input_ids), names)
        fitting = torch.tensor([self.config.emotions.index(name) for name in names])[columns]

        def by_table(chosen: Tensor) -> Tensor:
            return mapped(chosen, self.model.felt_emotion_ids(messages[: chosen.shape[0]]), table)

        return changed_if(has_rows(places_of(table != UNMAPPED)), by_table, fitting)


def reply_graph(config: EmotionSeq2SeqConfig, generation: GenerationConfig, weights_file: Path) -> ModelProto:
    """The graph of a reply model whose weights are in that file."""
    bans = (tuple(generation.suppress_tokens or ()), tuple(generation.begin_suppress_tokens or ()))
    return with_weights(_traced(config.to_json_string(), *bans), "model.", stored_tensors(weights_file))


def default_options(config: EmotionSeq2SeqConfig) -> dict[str, Tensor]:
    """The graph's last inputs, as the pipeline sets them by default."""
    settings = SearchSettings()
    return {
        "emotion_map": torch.from_numpy(emotion_table({}, config.emotions)),
        "candidates": torch.tensor(settings.candidates),
        "max_new_tokens": torch.tensor(settings.max_new_tokens),
        "intensity": torch.tensor(settings.intensity),
        "likings": torch.from_numpy(settings.likings([], config.vocab_size)),
    }


@cache
def _traced(config_json: str, banned: tuple[int, ...], banned_at_first: tuple[int, ...]) -> ModelProto:
    model = untrained(EmotionSeq2Seq, config_json)
    model.generation_config = GenerationConfig(suppress_tokens=banned, begin_suppress_tokens=banned_at_first)
    config = model.config
    word = config.vocab_size - 1
    # A trace passes through every branch, so the example must need them all.
    example = {
        "turn_tokens": torch.tensor([word, word, word, config.eos_token_id] * 3),
        "turn_counts": torch.tensor([2, 1]),
        "owners": torch.tensor([0, 1, 1]),
        "emotions": torch.full((3,), 0 if model.critic is None else len(config.emotions)),
        **default_options(config),
        "intensity": torch.tensor(0.5),
        "likings": torch.zeros(3, config.vocab_size),
    }
    return trace(Write(model), example, OUTPUTS)
