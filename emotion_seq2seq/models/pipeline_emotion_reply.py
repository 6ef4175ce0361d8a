"""The pipeline from a raw message and an emotion to a written reply."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import islice
from typing import Any

import torch
from transformers import Pipeline

from .configuration_emotion import ALL, AUTO, CRISIS_SUPPORT, NON_EMOTION
from .generation_ranking import RankingSettings, best_replies

Reply = dict[str, str]

ROWS_PER_BATCH = {"ranked": 64, "plain": 256}
BATCHES_SORTED_TOGETHER = 16
# No token is nearly this long, so the rest of a huge message need not be tokenised only to be dropped.
CHARACTERS_PER_TOKEN = 100
RANKING_OPTIONS = frozenset(field.name for field in fields(RankingSettings))


def warn_of_cuts(count: int, limit: int) -> None:
    if count:
        logging.getLogger(__name__).warning(f"Only the first {limit} tokens of a text are read; {count} had more.")


class EmotionReplyPipeline(Pipeline):
    """`reply(message, emotion="joy")` gives `[{"generated_text": ..., "emotion": "joy"}]`.

    A list of messages gives a list of such results; any other iterable is answered lazily.

    Args:
        emotion: A name, `"auto"`, a list of those, or `"all"` (the default). A message is answered with each.
        emotion_map: For `"auto"`: from the message's emotion to the reply's. The model chooses for the others.
        intensity, candidates, seed, max_new_tokens: See `RankingSettings`.
        decoding: `"ranked"`, or `"plain"` for stock `generate()`, which any other keyword of its also selects.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = False

    def __call__(self, inputs: str | Iterable[str], batch_size: int | None = None, **kwargs: Any) -> Any:
        # The stock loop batches only inputs that give one row each, and a message gives a row per emotion.
        parameters = self._checked(**self._forward_params | kwargs)
        rows = ROWS_PER_BATCH["ranked" if isinstance(parameters["settings"], RankingSettings) else "plain"]
        size = batch_size or self._batch_size or max(1, rows // len(parameters["emotions"]))
        if isinstance(inputs, str):
            return next(self._answer([inputs], size, size, parameters))
        if isinstance(inputs, dict):
            raise TypeError("give the message as a string, and the emotion as emotion=")
        if isinstance(inputs, list | tuple):
            return list(self._answer(inputs, size, size * BATCHES_SORTED_TOGETHER, parameters))
        return self._answer(inputs, size, size, parameters)

    def emotion_names(self, emotion: str | Sequence[str]) -> list[str]:
        """The model's own names for what the user asked for; `auto` stays."""
        config = self.model.config
        names: list[str] = []
        for name in [emotion] if isinstance(emotion, str) else emotion:
            special = {ALL: config.expressed_emotions, AUTO: [AUTO]}.get(str(name).strip().lower())
            names += special or [config.emotions[config.emotion_id(name)]]
        if not names:
            raise ValueError(f"no emotion given; choose from {', '.join(config.emotions)}")
        return names

    def _checked(
        self,
        emotion: str | Sequence[str] | None = None,
        emotion_map: Mapping[str, str] | None = None,
        decoding: str | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        config = self.model.config
        emotions = self.emotion_names((AUTO if emotion_map else ALL) if emotion is None else emotion)
        mapping = {config.emotion_id(key): config.emotion_id(value) for key, value in (emotion_map or {}).items()}
        if decoding not in (None, *ROWS_PER_BATCH):
            raise ValueError(f"unknown decoding {decoding!r}; choose from {', '.join(ROWS_PER_BATCH)}")
        ranked = sorted(options.keys() & RANKING_OPTIONS - {"max_new_tokens"}) + ["ranked"] * (decoding == "ranked")
        plain = sorted(options.keys() - RANKING_OPTIONS) + ["plain"] * (decoding == "plain")
        if ranked and plain:
            raise ValueError(f"{ranked[0]} is for the default decoding, and {plain[0]} for generate(); give only one")
        return {"emotions": emotions, "mapping": mapping, "settings": options if plain else RankingSettings(**options)}

    def _answer(
        self, messages: Iterable[str], size: int, read_ahead: int, parameters: dict[str, Any]
    ) -> Iterator[list[Reply]]:
        messages = iter(messages)
        while chunk := list(islice(messages, read_ahead)):
            for message in chunk:
                if not isinstance(message, str):
                    raise TypeError(f"a message must be a string, not {type(message).__name__}")
            order = sorted(
                (index for index, text in enumerate(chunk) if text.strip()), key=lambda index: len(chunk[index])
            )
            results, cuts = dict[int, list[Reply]](), 0
            for start in range(0, len(order), size):
                batch = order[start : start + size]
                encoded = self.preprocess([chunk[index] for index in batch])
                cuts += sum(bool(encoding.overflowing) for encoding in encoded.encodings)
                results.update(zip(batch, self.postprocess(self.forward(dict(encoded), **parameters)), strict=True))
            warn_of_cuts(cuts, self.tokenizer.model_max_length)
            # A blank message gets blank replies, so that results line up with inputs.
            names = [NON_EMOTION if name == AUTO else name for name in parameters["emotions"]]
            for index in range(len(chunk)):
                yield results.get(index) or [{"generated_text": "", "emotion": name} for name in names]

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, parameters, {}

    def preprocess(self, messages: list[str]) -> Any:
        most = self.tokenizer.model_max_length * CHARACTERS_PER_TOKEN
        texts = [message.strip()[:most] for message in messages]
        return self.tokenizer(texts, padding=True, padding_side="right", truncation=True, return_tensors="pt")

    def _forward(
        self, encoded: Any, emotions: list[str], mapping: dict[int, int], settings: RankingSettings | dict[str, Any]
    ) -> dict[str, Any]:
        input_ids, mask, config = encoded["input_ids"], encoded["attention_mask"], self.model.config
        chosen = self._choose(input_ids, mask, mapping) if AUTO in emotions else [AUTO] * len(input_ids)
        names = [[auto if name == AUTO else name for name in emotions] for auto in chosen]
        emotion_ids = input_ids.new_tensor([config.emotions.index(name) for row in names for name in row])
        input_ids, mask = (tensor.repeat_interleave(len(emotions), 0) for tensor in (input_ids, mask))
        if isinstance(settings, RankingSettings):
            ids = torch.from_numpy(best_replies(self.model, input_ids, mask, emotion_ids, settings))
        else:
            ids = self.model.generate(input_ids, attention_mask=mask, emotion_ids=emotion_ids, **settings)
            ids = getattr(ids, "sequences", ids)
        return {"ids": ids.reshape(len(names), len(emotions), -1, ids.shape[-1]), "emotions": names}

    def _choose(self, input_ids: torch.Tensor, mask: torch.Tensor, mapping: dict[int, int]) -> list[str]:
        learned, names = self.model.choose_emotions(input_ids, mask), self.model.config.emotions
        felt = self.model.critic.emotion_logits(input_ids, mask.bool()).argmax(1).tolist()
        return [
            names[mapping[own]] if own in mapping and name != CRISIS_SUPPORT else name
            for own, name in zip(felt, learned, strict=True)
        ]

    def postprocess(self, generated: dict[str, Any]) -> list[list[Reply]]:
        return [
            [
                {"generated_text": text.strip(), "emotion": emotion}
                for emotion, sequences in zip(emotions, message, strict=True)
                for text in self.tokenizer.batch_decode(sequences, skip_special_tokens=True)
            ]
            for emotions, message in zip(generated["emotions"], generated["ids"].tolist(), strict=True)
        ]
