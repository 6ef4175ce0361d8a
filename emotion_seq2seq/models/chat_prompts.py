"""A conversation as a causal language model reads it. The emotion's cue comes last, so all replies share the rest."""

import re
from collections.abc import Sequence

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from ..replying.conversation import Conversation
from .chat_settings import ChatSettings

# For a base model that has no chat template.
PLAIN_TEMPLATE = (
    "{% for message in messages %}{{ message['role'] + ': ' + message['content'] + '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ 'assistant\\n' }}{% endif %}"
)
# An empty system message keeps out the base model's own, which names another assistant.
OPENING = (
    "{% if messages[0]['role'] != 'system' %}{% set messages = [{'role': 'system', 'content': ''}] + messages %}"
    "{% endif %}"
)
CUE = "{% if add_generation_prompt and emotion is defined %}{{ emotion + ':' }}{% endif %}"


def template_with_emotion(template: str | None) -> str:
    """A base model's chat template, made to take `emotion=`. Without it, the model names the emotion itself."""
    if template and template.endswith(CUE):
        return template
    return OPENING + (template or PLAIN_TEMPLATE).rstrip("\n") + CUE


class ChatPrompts:
    """Token ids of conversations, cues and replies, for a tokenizer whose template takes the emotion."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, settings: ChatSettings) -> None:
        self.tokenizer = tokenizer
        self.settings = settings
        self.special_ids = [index for index, token in tokenizer.added_tokens_decoder.items() if token.special]
        marks = map(re.escape, tokenizer.convert_ids_to_tokens(self.special_ids))
        self._marks = re.compile("|".join(marks))
        self.cues = {name: self._continuation("\n", f"{name}:") for name in settings.emotions}

    def prompt(self, conversation: Conversation) -> list[int]:
        """Up to the cue. The oldest turns are dropped first, and only then the start of the message."""
        limit = self.settings.context_tokens
        *earlier, message = map(self._ids, conversation.last_turns(self.settings.history_turns))
        turns = [message[-limit:]]
        while earlier and sum(map(len, turns)) + len(earlier[-1]) <= limit:
            turns.insert(0, earlier.pop())
        if len(turns) % 2 == 0:
            turns.insert(0, [])  # some templates insist that the user begins
        roles = ["system", *(("user", "assistant")[number % 2] for number in range(len(turns)))]
        texts = self.texts([self._ids(conversation.persona)[:limit], *turns])
        messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
        try:
            return self._encode(
                self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
            )
        except TemplateError as error:
            raise ValueError(f"the model's chat template cannot be used: {error}") from error

    def reply(self, text: str) -> list[int]:
        """What follows a cue, with the end mark."""
        return [*self._continuation(":", f" {self._marks.sub(' ', text)}"), self.tokenizer.eos_token_id]

    def is_cut(self, conversation: Conversation) -> bool:
        return len(self._ids(conversation.message)) > self.settings.context_tokens

    def texts(self, rows: Sequence[Sequence[int]]) -> list[str]:
        return [self.tokenizer.backend_tokenizer.decode(list(ids)).strip() for ids in rows]

    def _ids(self, text: str) -> list[int]:
        # A typed end-of-turn mark must not end the turn.
        return self._encode(self._marks.sub(" ", text))

    def _continuation(self, before: str, text: str) -> list[int]:
        """Some tokenizers spell a text's first word differently, so it is encoded where it will stand."""
        return self._encode(before + text)[len(self._encode(before)) :]

    def _encode(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids
