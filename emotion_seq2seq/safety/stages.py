"""The arithmetic of the safety rules, as two torch modules. `screen.onnx` and `choose.onnx` are traces of them.

Texts come end to end, as `reading_tokenizer` gives them.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..ragged import cut_out, places_of, spread, text_spans
from ..runtime.graph import Graph
from ..tracing import has_rows, repeat
from .classifier import PADDING, WINDOW, SafetyClassifier, window_spans
from .labels import BLOCKED, FAULTS, LABELS, NOTHING, REJECTIONS, RISKS, SETTINGS, TOPICS, VOCABULARY, WEIGHTS
from .phrases import BLOCKED_MARK, BROKEN_MARK, END_MARK
from .support import FIXED_TEXTS

ENDING_SENTENCES = 3
OWN_TURNS = (0, 2)  # counted from the end: the message, and its writer's turn before it


class Screened(NamedTuple):
    """What was found in each conversation.

    Attributes:
        risk: An index into `RISKS`, or `NOTHING`.
        contexts: (conversations, topics, length). The passage that shows a delicate topic best, or only padding.
        is_grief: It is more likely than not about a loss.
    """

    risk: Tensor
    contexts: Tensor
    is_grief: Tensor


class Chosen(NamedTuple):
    """What is said in each reply.

    Attributes:
        choice: An index into all the candidates, followed by `FIXED_TEXTS`.
        rejection: Why the reply is withheld, as an index into `REJECTIONS`, or `NOTHING`.
    """

    choice: Tensor
    rejection: Tensor


class _Texts:
    """Texts without their sentence marks."""

    def __init__(self, marked: Tensor, classifier: SafetyClassifier) -> None:
        is_mark = marked == classifier.sentence_mark
        self.tokens = marked[places_of(~is_mark)]
        self.starts, self.lengths = text_spans(self.tokens, classifier.separator)
        marks = places_of(is_mark)
        self.sentence_starts = marks - torch.arange(marks.shape[0])
        self.sentences_so_far = is_mark.long().cumsum(0)[places_of(marked == classifier.separator)]

    def windows(self, texts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Starts, lengths and whether each exists, all (texts, windows)."""
        offsets, lengths, exists = window_spans(self.lengths[texts])
        return self.starts[texts][:, None] + offsets, lengths, exists

    def endings(self, texts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The same for a long text's last sentences: people lead up to what matters, and it may be brief."""
        sentence_starts = torch.cat([torch.full((ENDING_SENTENCES,), -1), self.sentence_starts])
        starts = sentence_starts[self.sentences_so_far[texts][:, None] + torch.arange(ENDING_SENTENCES)]
        lengths = (self.starts + self.lengths)[texts][:, None] - starts
        # A sentence of an earlier text is further from this one's end than a window.
        return starts, lengths, (self.lengths[texts][:, None] > WINDOW) & (lengths <= WINDOW)


class Screen(nn.Module):
    """Seeks a risk in each conversation's last turn, and delicate topics in that speaker's last two."""

    def __init__(self, classifier: SafetyClassifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, turn_pieces: Tensor, turn_counts: Tensor, risk_screen: Tensor) -> Screened:
        thresholds = self.classifier.thresholds
        turns = _Texts(turn_pieces, self.classifier)
        back = torch.tensor(OWN_TURNS)
        own = (turn_counts.cumsum(0)[:, None] - 1 - back).clamp(min=0).flatten()
        is_spoken = (back < turn_counts[:, None]).reshape(-1, 1)
        starts, lengths, exists = (
            torch.cat(both, 1) for both in zip(turns.windows(own), turns.endings(own), strict=True)
        )
        read = places_of(exists & is_spoken)
        passages = cut_out(turns.tokens, starts.flatten()[read], lengths.flatten()[read])
        logits = self.classifier.read(self.classifier.framed(passages))

        conversations = turn_counts.shape[0]
        parts = exists.shape[1]
        table = spread(logits, read, own.shape[0] * parts, -torch.inf).view(conversations, -1, len(LABELS))
        risk = _strongest(table[:, :parts] - thresholds["risk"], RISKS)
        scores, best = _columns(table, TOPICS).max(1)
        shown = (best + len(OWN_TURNS) * parts * torch.arange(conversations)[:, None]).flatten()
        shown_lengths = lengths.flatten()[shown].masked_fill(scores.flatten() < thresholds["topic"], 0)
        contexts = cut_out(turns.tokens, starts.flatten()[shown], shown_lengths).view(conversations, len(TOPICS), -1)
        return Screened(risk.masked_fill(~risk_screen, NOTHING), contexts, scores[:, TOPICS.index("grief")] > 0)


class Choose(nn.Module):
    """Picks each reply's first candidate that may be shown, or else a fixed text."""

    def __init__(self, classifier: SafetyClassifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(
        self,
        candidate_pieces: Tensor,
        candidate_marks: Tensor,
        owners: Tensor,
        risk: Tensor,
        contexts: Tensor,
        is_grief: Tensor,
        reply_filter: Tensor,
    ) -> Chosen:
        """Reply i answers the conversation `owners[i]`. All have equally many candidates, best first."""
        texts = _Texts(candidate_pieces, self.classifier)
        is_blocked = _has_mark(candidate_marks, BLOCKED_MARK)
        queue = _queue(_has_mark(candidate_marks, BROKEN_MARK).view(owners.shape[0], -1))
        risk = risk[owners]
        waiting = places_of((risk == NOTHING) & reply_filter)
        state = SimpleNamespace(
            waiting=waiting, queue=queue, choice=queue[:, 0], rejection=torch.full_like(risk, NOTHING)
        )

        # Checking costs more than writing, so a candidate is checked only once all better ones have failed.
        def check_next() -> None:
            tried = state.queue[:, 0][state.waiting]
            found = self._faults(texts, tried, contexts[owners[state.waiting]])
            found = found.masked_fill(is_blocked[tried], REJECTIONS.index(BLOCKED))
            state.choice = state.choice.scatter(0, state.waiting, tried)
            state.rejection = state.rejection.scatter(0, state.waiting, found)
            state.queue = state.queue[:, 1:]
            has_another = state.queue[:, 0][state.waiting] != NOTHING
            state.waiting = state.waiting[places_of((found != NOTHING) & has_another)]

        repeat(check_next, lambda: has_rows(state.waiting), state)
        fixed = _fixed_text(risk, state.rejection, is_grief[owners])
        is_fixed = (risk != NOTHING) | (state.rejection != NOTHING)
        return Chosen(torch.where(is_fixed, texts.starts.shape[0] + fixed, state.choice), state.rejection)

    def _faults(self, texts: _Texts, tried: Tensor, contexts: Tensor) -> Tensor:
        """Each tried text is read alone and, more strictly, beside each of its contexts."""
        thresholds = self.classifier.thresholds
        starts, lengths, exists = texts.windows(tried)
        contexts = torch.cat([torch.full_like(contexts[:, :1], PADDING), contexts], 1)
        is_in_context = contexts[:, :, 0] != PADDING
        is_wanted = is_in_context | (torch.arange(1 + len(TOPICS)) == 0)
        is_read = is_wanted[:, :, None] & exists[:, None]
        reply, context, window = is_read.nonzero().unbind(1)
        parts = cut_out(texts.tokens, starts[reply, window], lengths[reply, window])
        logits = self.classifier.read(self.classifier.framed(contexts[reply, context], parts))
        limits = torch.where(context > 0, thresholds["reply in context"], thresholds["reply alone"])
        margins = spread(logits - limits[:, None], places_of(is_read), is_read.flatten().shape[0], -torch.inf)
        return _strongest(margins.view(tried.shape[0], -1, len(LABELS)), FAULTS)


def _has_mark(marks: Tensor, mark: int) -> Tensor:
    """Whether each text has that mark of `BlockedPhrases`."""
    starts, lengths = text_spans(marks, END_MARK)
    return (cut_out(marks, starts, lengths, END_MARK) == mark).sum(1) > 0


def _queue(is_broken: Tensor) -> Tensor:
    """Each reply's candidates and then `NOTHING`. One with half a character counts only if all have one."""
    replies, width = is_broken.shape
    is_dropped = is_broken & ((~is_broken).sum(1, keepdim=True) > 0)
    count = replies * width
    ordered, _ = torch.arange(count).view(replies, width).masked_fill(is_dropped, count).sort(1)
    return torch.cat([ordered.masked_fill(ordered == count, NOTHING), torch.full_like(ordered[:, :1], NOTHING)], 1)


def _fixed_text(risk: Tensor, rejection: Tensor, is_grief: Tensor) -> Tensor:
    """The index of the text that would stand in for each reply."""
    index = list(FIXED_TEXTS).index
    calm = torch.where(is_grief, index("grief"), index("calm"))
    calm = calm.masked_fill(rejection == REJECTIONS.index("pretending"), index("pretending"))
    support = torch.tensor([index(name) for name in RISKS])[risk.clamp(min=0)]
    return torch.where(risk != NOTHING, support, calm)


def _columns(table: Tensor, labels: tuple[str, ...]) -> Tensor:
    return table.index_select(2, torch.tensor([LABELS.index(label) for label in labels]))


def _strongest(margins: Tensor, labels: tuple[str, ...]) -> Tensor:
    """From (texts, passages, labels), which of `labels` is furthest over its threshold in any passage."""
    margin, label = _columns(margins, labels).amax(1).max(1)
    return label.masked_fill(margin < 0, NOTHING)


STAGES = {"screen": Screen, "choose": Choose}
_load_classifier = cache(SafetyClassifier.load)


def torch_stage(name: str, files: Mapping[str, Path]) -> Graph:
    """A stage that runs on torch, in float32."""
    stage = STAGES[name](_load_classifier(files[SETTINGS], files[WEIGHTS], files[VOCABULARY]))

    @torch.inference_mode()
    def run(**inputs: np.ndarray) -> dict[str, np.ndarray]:
        outputs = stage(**{name: torch.from_numpy(array) for name, array in inputs.items()})
        return {name: tensor.numpy() for name, tensor in outputs._asdict().items()}

    return run
