"""A causal language model as a `ReplyModel`."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache, PreTrainedTokenizerBase

from ..replying.conversation import Conversation
from .chat_prompts import ChatPrompts
from .chat_settings import ChatSettings
from .chat_tree import TokenTree, scored_log_probabilities, tree_inputs
from .seq2seq import STATE_NAME

GREETING = Conversation("Hi.")
FELT_TOKENS = 48

# Tokens that are given, and then tokens whose probability is wanted.
Branch = tuple[Sequence[int], Sequence[int]]


class ChatReplyModel:
    """A model that has learned to continue a conversation and an emotion's cue, with its tokenizer."""

    def __init__(self, model: Any, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model = model
        self.settings = ChatSettings.of(vars(model.config))
        self.prompts = ChatPrompts(tokenizer, self.settings)
        self.emotions = self.settings.emotions
        self.end_token: int = tokenizer.eos_token_id
        self.vocab_size: int = model.config.vocab_size
        self.banned = [token for token in self.prompts.special_ids if token != self.end_token]

    def begin(self, conversations: Sequence[Conversation], emotions: Sequence[str]) -> "ChatDrafts":
        tree = TokenTree()
        roots = {one: tree.add(None, self.prompts.prompt(one)) for one in dict.fromkeys(conversations)}
        cues = [self.prompts.cues[name] for name in emotions]
        tips = [tree.add(roots[one], cue) for one, cue in zip(conversations, cues, strict=True)]
        return ChatDrafts(self, tree, tips)

    def texts(self, replies: Sequence[Sequence[int]]) -> list[str]:
        return self.prompts.texts(replies)

    def fitting_chances(self, conversations: Sequence[Conversation]) -> list[dict[str, float]]:
        """The chances of the cues that the model would write itself."""
        names = self.settings.auto_emotions
        cues = [((), self.prompts.cues[name]) for name in names]
        rows = [self.log_probabilities(one, cues).softmax(0).tolist() for one in conversations]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def felt_emotions(self, conversations: Sequence[Conversation]) -> list[str]:
        """The emotion with which the model would likeliest have said the message itself."""
        felt = []
        for conversation in conversations:
            said = self.prompts.reply(conversation.message)[-FELT_TOKENS:]
            scores = self.log_probabilities(GREETING, [(cue, said) for cue in self.prompts.cues.values()])
            felt.append(self.emotions[int(scores.argmax())])
        return felt

    def cuts(self, conversations: Sequence[Conversation]) -> list[bool]:
        return list(map(self.prompts.is_cut, conversations))

    @torch.inference_mode()
    def log_probabilities(self, conversation: Conversation, branches: Sequence[Branch]) -> torch.Tensor:
        """Of each branch's second part, after the conversation and its first."""
        tree = TokenTree()
        root = tree.add(None, self.prompts.prompt(conversation))
        for given, wanted in branches:
            tree.add(tree.add(root, given), wanted, is_scored=True)
        parts = scored_log_probabilities(self.model, [tree]).split([len(wanted) for _, wanted in branches])
        return torch.stack([part.sum() for part in parts])


class ChatDrafts:
    """All drafts grow in one tree, so no key or value is ever copied from one to another."""

    def __init__(self, owner: ChatReplyModel, tree: TokenTree, tips: list[int]) -> None:
        self.owner = owner
        self.tree = tree
        self.tips = tips
        self.cache = DynamicCache()

    @torch.inference_mode()
    def next_log_probabilities(self) -> torch.Tensor:
        model, cached = self.owner.model, self.cache.get_seq_length()
        inputs = tree_inputs([self.tree], next(model.parameters()), cached)
        places = inputs["input_ids"].new_tensor(self.tips) - cached
        logits = model(**inputs, **{STATE_NAME: self.cache}, use_cache=True, logits_to_keep=places).logits[0].float()
        logits[:, self.owner.banned + [self.owner.end_token] * (not cached)] = -torch.inf
        return logits.log_softmax(1).cpu()

    def extend(self, parents: torch.Tensor, tokens: torch.Tensor) -> None:
        pairs = zip(parents.tolist(), tokens.tolist(), strict=True)
        self.tips = [self.tree.add(self.tips[parent], [token]) for parent, token in pairs]
