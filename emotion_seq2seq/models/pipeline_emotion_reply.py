"""The pipeline from a raw message and an emotion to a written reply."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from transformers import Pipeline

Reply = dict[str, str]

ROWS_PER_BATCH = 256
# Greedy search in a small model can loop on a phrase.
DECODING_DEFAULTS = {"no_repeat_ngram_size": 3}


class EmotionReplyPipeline(Pipeline):
    """`reply(message, emotion="joy")` gives `[{"generated_text": ..., "emotion": "joy"}]`.

    `emotion` is a name, a list of names or `"all"` (the default), and each message is answered with each of them.
    A list of messages gives a list of such results; any other iterable is answered lazily. Other keywords go to
    `generate()`.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = False

    def __call__(self, inputs: str | Iterable[str], batch_size: int | None = None, **kwargs: Any) -> Any:
        # The stock loop batches only inputs that give one row each, and a message gives a row per emotion.
        parameters = self._forward_params | kwargs
        emotions = self.emotion_names(parameters.pop("emotion", "all"))
        size = batch_size or self._batch_size or max(1, ROWS_PER_BATCH // len(emotions))
        if isinstance(inputs, str):
            return next(self._answer([inputs], size, emotions, parameters))
        if isinstance(inputs, dict):
            raise TypeError("give the message as a string, and the emotion as emotion=")
        results = self._answer(inputs, size, emotions, parameters)
        return list(results) if isinstance(inputs, list | tuple) else results

    def emotion_names(self, emotion: str | Sequence[str]) -> list[str]:
        """The model's own names for what the user asked for."""
        config = self.model.config
        names: list[str] = []
        for name in [emotion] if isinstance(emotion, str) else emotion:
            everything = str(name).strip().lower() == "all"
            names += config.expressed_emotions if everything else [config.emotions[config.emotion_id(name)]]
        if not names:
            raise ValueError(f"no emotion given; choose from {', '.join(config.emotions)}")
        return names

    def _answer(
        self, messages: Iterable[str], size: int, emotions: list[str], parameters: dict[str, Any]
    ) -> Iterator[list[Reply]]:
        messages = iter(messages)
        while batch := list(islice(messages, size)):
            yield from self.postprocess(self.forward(self.preprocess(batch), emotions=emotions, **parameters))

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, parameters, {}

    def preprocess(self, messages: list[str]) -> Any:
        for message in messages:
            if not isinstance(message, str):
                raise TypeError(f"a message must be a string, not {type(message).__name__}")
        return self.tokenizer(messages, padding=True, truncation=True, return_tensors="pt")

    def _forward(self, encoded: Any, emotions: list[str], **parameters: Any) -> dict[str, Any]:
        messages = len(encoded["input_ids"])
        rows = {name: encoded[name].repeat_interleave(len(emotions), 0) for name in ("input_ids", "attention_mask")}
        if "generation_config" not in parameters:
            parameters = DECODING_DEFAULTS | parameters
        ids = self.model.generate(**rows, emotion=emotions * messages, **parameters)
        ids = getattr(ids, "sequences", ids)
        return {"ids": ids.view(messages, len(emotions), -1, ids.shape[-1]), "emotions": emotions}

    def postprocess(self, generated: dict[str, Any]) -> list[list[Reply]]:
        return [
            [
                {"generated_text": text.strip(), "emotion": emotion}
                for emotion, sequences in zip(generated["emotions"], message, strict=True)
                for text in self.tokenizer.batch_decode(sequences, skip_special_tokens=True)
            ]
            for message in generated["ids"].tolist()
        ]
