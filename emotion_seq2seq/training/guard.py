"""Compiling the unsafe phrases into the automaton that a reply model carries."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable
from itertools import accumulate

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from ..models import EmotionSeq2Seq
from ..models.generation_guard import BLOCKED, BOUNDARY, FILLER, START, SYMBOLS, PhraseGuard
from .unsafe_phrases import ALARMING, spelt_out, unsafe_phrases

# A word rarer than this among a corpus's words is more likely a misspelt obscenity than a word worth keeping.
ORDINARY_FREQUENCY = 5e-7


def add_guard(model: EmotionSeq2Seq, tokenizer: PreTrainedTokenizerBase, replies: Iterable[str]) -> None:
    phrases = unsafe_phrases()
    guard = compile_guard(phrases, tokenizer, _needed_beginnings(replies, phrases, tokenizer))
    model.guard = guard.to(model.device)
    model.config.guard_states, model.config.guard_width = len(guard.transitions), len(guard.spellings)


def add_alarm(model: EmotionSeq2Seq, tokenizer: PreTrainedTokenizerBase) -> None:
    """For a model that has learned the label crisis-support."""
    alarm = compile_guard(spelt_out(ALARMING), tokenizer)
    model.alarm, model.config.alarm_states = alarm.to(model.device), len(alarm.transitions)


def compile_guard(
    phrases: Collection[str], tokenizer: PreTrainedTokenizerBase, needed: Collection[str] = ()
) -> PhraseGuard:
    """Aho-Corasick over the phrases, each between two boundaries.

    A token that completes a phrase is blocked at once, or the model would be forced to pad the word with letters.
    Where the last word also begins an ordinary one, being among `needed`, only ending the word there is blocked.
    """
    children: list[dict[int, int]] = [{}, {}, {}]
    in_word, dead_ends = 2, set()
    for phrase in sorted(phrases):
        state = START
        for symbol in _symbols(phrase):
            if symbol not in children[state]:
                children[state][symbol] = len(children)
                children.append({})
            if (state := children[state][symbol]) == BLOCKED:
                break
        else:
            children[state][BOUNDARY] = BLOCKED
            if phrase.rpartition(" ")[2] not in needed:
                dead_ends.add(state)

    transitions = np.full((len(children), SYMBOLS), in_word, np.int16)
    transitions[BLOCKED], transitions[in_word, BOUNDARY] = BLOCKED, START
    queue = deque([(START, in_word, True)])
    while queue:
        state, fallback, at_boundary = queue.popleft()
        transitions[state] = transitions[fallback]
        if fallback in dead_ends:
            dead_ends.add(state)
        for symbol, child in children[state].items():
            if transitions[state, symbol] != BLOCKED:
                if child != BLOCKED:
                    queue.append((child, transitions[fallback, symbol], symbol == BOUNDARY))
                transitions[state, symbol] = child
        if at_boundary:
            transitions[state, BOUNDARY] = state
    transitions[:, FILLER] = np.arange(len(children))

    spellings = [_symbols(text) for text in _token_texts(tokenizer)]
    width = max(map(len, spellings))
    guard = PhraseGuard(len(children), len(spellings), width)
    guard.transitions.copy_(torch.from_numpy(transitions))
    guard.dead_ends[list(dead_ends)] = 1
    guard.spellings.copy_(torch.tensor([symbols + [FILLER] * (width - len(symbols)) for symbols in spellings]).T)
    return guard


def _symbols(text: str) -> list[int]:
    return [BOUNDARY if letter == " " else ord(letter) - ord("a") + 1 for letter in text]


def _token_texts(tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """Lower-case letters and single spaces. Byte-level tokens show a space, like all but ASCII, as other letters."""
    special, tokens = set(tokenizer.all_special_tokens), tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    return [" " if token in special else re.sub("[^A-Za-z]+", " ", token).lower() for token in tokens]


def _needed_beginnings(
    replies: Iterable[str], phrases: Collection[str], tokenizer: PreTrainedTokenizerBase
) -> set[str]:
    """The pieces with which the corpus's ordinary words begin, as "cock" begins "cockpit"."""
    counts = Counter(word for reply in replies for word in re.findall(r"[^\W\d_]+", reply))
    least, texts = ORDINARY_FREQUENCY * counts.total(), _token_texts(tokenizer)
    words = [word for word, count in counts.items() if count >= least and word.lower() not in phrases]
    encoded = tokenizer(words, add_special_tokens=False).input_ids if words else []
    return {beginning.strip() for ids in encoded for beginning in accumulate(texts[token] for token in ids[:-1])}
