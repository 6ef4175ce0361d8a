"""What `generate()` adds to the stock one: emotions by name or by choice, the safety rules, and the shortlist."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationMixin, LogitsProcessor, LogitsProcessorList, PreTrainedTokenizerBase
from transformers.generation import GenerationMode

from ..emotions import AUTO
from ..encoding import NO_LIMIT, token_ids
from ..replying.choosing import best_fitting
from ..replying.conversation import Conversation
from ..replying.replier import Replier, Request
from ..replying.stepwise import StepwiseAuthor
from ..safety.rules import SAFETY_FILES, SAFETY_OPTIONS, SafetyRules, SafetySettings, onnx_stage
from .reply_adapter import LstmReplyModel
from .shortlist import SIZE, Shortlist, shortlist_of

logger = logging.getLogger(__name__)


class EmotionGenerationMixin(GenerationMixin):
    """For `EmotionSeq2Seq`."""

    _supported_generation_modes = (
        GenerationMode.GREEDY_SEARCH,
        GenerationMode.SAMPLE,
        GenerationMode.BEAM_SEARCH,
        GenerationMode.BEAM_SAMPLE,
    )
    safety_files: Mapping[str, Path] = SAFETY_FILES
    load_safety_stage = staticmethod(onnx_stage)

    def generate(
        self,
        inputs: Tensor | None = None,
        generation_config: Any = None,
        logits_processor: LogitsProcessorList | None = None,
        *args: Any,
        emotion: str | Sequence[str] | None = None,
        **kwargs: Any,
    ) -> Any:
        """Stock `generate()`, with `emotion`: a name or `auto` for all rows, or one for each.

        It also takes the fields of `SafetySettings`. A row that the safety rules reject holds the reply that the
        pipeline would give, however long; a streamer therefore gets its tokens once the reply is finished.
        """
        messages = inputs if inputs is not None else kwargs.get("input_ids")
        if messages is None and "encoder_outputs" in kwargs:
            messages = kwargs["encoder_outputs"].token_ids
        if messages is None:
            raise ValueError("pass the tokenised message as input_ids")
        if kwargs.get("attention_mask") is not None and kwargs["attention_mask"].shape == messages.shape:
            messages = messages.masked_fill(kwargs["attention_mask"] == 0, self.config.pad_token_id)
        if emotion is not None:
            if kwargs.get("emotion_ids") is not None:
                raise ValueError("pass emotion or emotion_ids, not both")
            kwargs["emotion_ids"] = self._emotion_ids(emotion, messages)
        rules = self.safety_rules(**{name: kwargs.pop(name) for name in SAFETY_OPTIONS if name in kwargs})
        tokenizer = kwargs.get("tokenizer") or self.tokenizer
        is_checked = rules.settings.risk_screen or rules.settings.reply_filter
        if is_checked and tokenizer is None and self.name_or_path:
            logger.warning("The safety rules cannot read ids without a tokenizer: pass tokenizer=.")
        if not is_checked or tokenizer is None:
            return self._stock_generate(inputs, generation_config, logits_processor, args, kwargs)

        reply_model = LstmReplyModel(self, tokenizer)
        replier = Replier(StepwiseAuthor(reply_model), rules)
        requests = self._requests(replier, reply_model.texts(messages.tolist()), kwargs.get("emotion_ids"))
        streamer = kwargs.pop("streamer", None)
        output = self._stock_generate(inputs, generation_config, logits_processor, args, kwargs)
        sequences = self._reviewed(replier, requests, getattr(output, "sequences", output), tokenizer)
        if streamer is not None:
            streamer.put(sequences[:, :1].cpu())
            for column in sequences[:, 1:].cpu().unbind(1):
                streamer.put(column)
            streamer.end()
        if isinstance(output, Tensor):
            return sequences
        output.sequences = sequences
        return output

    def safety_rules(self, **changes: Any) -> SafetyRules:
        """The rules with the configuration's settings, or with those given."""
        return SafetyRules(SafetySettings.of(self.config, **changes), self.safety_files, self.load_safety_stage)

    def _emotion_ids(self, emotion: str | Sequence[str], messages: Tensor) -> Tensor:
        names = [emotion] * len(messages) if isinstance(emotion, str) else list(emotion)
        if len(names) != len(messages):
            raise ValueError(f"got {len(names)} emotions for {len(messages)} messages; give one name, or one for each")
        if AUTO in names:
            chosen = map(best_fitting, self.fitting_chances(messages))
            names = [auto if name == AUTO else name for name, auto in zip(names, chosen, strict=True)]
        return torch.tensor([self.config.emotion_id(name) for name in names], device=self.device)

    def _requests(self, replier: Replier, messages: list[str], emotion_ids: Tensor | None) -> list[Request]:
        conversations = [Conversation(text) for text in messages]
        indices = [0] * len(messages) if emotion_ids is None else emotion_ids.tolist()
        emotions = [self.config.emotions[index] for index in indices]
        return list(map(Request, conversations, replier.read(conversations), emotions))

    def _reviewed(
        self, replier: Replier, requests: list[Request], sequences: Tensor, tokenizer: PreTrainedTokenizerBase
    ) -> Tensor:
        texts = LstmReplyModel(self, tokenizer).texts(sequences.tolist())
        repeated = [request for request in requests for _ in range(len(sequences) // len(requests))]
        shown = [reply["generated_text"] for reply in replier.review(repeated, texts)]
        if shown == texts:
            return sequences
        rows = list(sequences)
        for row, ids in enumerate(token_ids(tokenizer, shown, NO_LIMIT)):
            if shown[row] != texts[row]:
                rows[row] = sequences.new_tensor([self.config.decoder_start_token_id, *ids])
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=self.config.pad_token_id)

    def _stock_generate(
        self, inputs: Any, generation_config: Any, processors: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if kwargs.get("guidance_scale") not in (None, 1):
            raise ValueError("guidance_scale is not supported: it needs a decoder-only model")
        kwargs.pop("labels", None)  # Seq2SeqTrainer hands over its whole batch
        if kwargs.get("max_new_tokens") is not None and generation_config is None:
            kwargs.setdefault("max_length", None)  # or every call warns that the stored limit is overridden
        processors = LogitsProcessorList([*(processors or ()), *self._bans(generation_config, kwargs)])
        if shortlist := self._shortlist_for({**vars(generation_config or self.generation_config), **kwargs}):
            kwargs["shortlist"] = shortlist
        return super().generate(inputs, generation_config, processors, *args, **kwargs)

    def _bans(self, generation_config: Any, kwargs: dict[str, Any]) -> list["TokenBans"]:
        """The stock bans, which are taken out of `kwargs`, unless the caller's set-up is unusual."""
        if generation_config is not None or {"decoder_input_ids", "eos_token_id"} & kwargs.keys():
            return []
        names = ("suppress_tokens", "begin_suppress_tokens", "min_new_tokens")
        always, at_first, least = (kwargs.get(name, getattr(self.generation_config, name)) for name in names)
        kwargs.update(dict.fromkeys(names))
        in_place = not kwargs.get("output_logits", self.generation_config.output_logits)
        return [TokenBans(always or (), at_first or (), self.config.eos_token_id, least or 0, in_place)]

    def _shortlist_for(self, settings: dict[str, Any]) -> Shortlist | None:
        """Only for a search, which needs no more than the best few words, and only if its scores stay unseen."""
        needs_all = any(map(settings.get, ("do_sample", "output_scores", "output_logits")))
        is_wide = 2 * (settings.get("num_beams") or 1) >= SIZE
        if needs_all or is_wide or self.training or self.config.tie_output:
            return None
        return shortlist_of(self.output)


@dataclass
class TokenBans(LogitsProcessor):
    """All of a step's bans in one pass. Each stock processor would scan the whole vocabulary.

    Args:
        always, at_first: Tokens that are never written, and never first.
        end, least_tokens: The end mark, and how many tokens must come before it.
        in_place: Nobody else needs the scores as they came.
    """

    always: Sequence[int]
    at_first: Sequence[int]
    end: int
    least_tokens: int
    in_place: bool

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        written = input_ids.shape[1] - 1
        banned = [*self.always]
        if not written:
            banned += self.at_first
        if written < self.least_tokens:
            banned.append(self.end)
        scores = scores if self.in_place else scores.clone()
        scores[:, [token for token in banned if token < scores.shape[1]]] = -torch.inf
        return scores
