"""The default decoding: a beam search that returns every finished reply, best first. `write.onnx` is a trace of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..emotions import NON_EMOTION
from ..ragged import places_of, spread
from ..tracing import changed_if, has_rows, is_exporting, repeat
from .interface import Drafts

MARGIN = 5.0  # a token whose log-probability is this far under the best is never tried
REPEAT_PENALTY = 3.0  # on completing three tokens that the reply already has
UNENDED_PENALTY = 1e6  # a reply that was cut off ranks below all that ended
BEFORE_THE_START = (-1, -2, -3)  # stands before each reply, so that it always has three last tokens


class Steering(NamedTuple):
    """`SearchSettings` as tensors. `likings` is (replies, vocabulary), or has no rows."""

    candidates: Tensor
    max_new_tokens: Tensor
    intensity: Tensor
    likings: Tensor


def beam_search(
    begin: Callable[[Tensor, Tensor], Drafts],
    emotion_ids: Tensor,
    emotions: Sequence[str],
    end_token: int,
    steering: Steering,
) -> Tensor:
    """Each reply's candidates, (replies * candidates, length), padded with `end_token`. No reply affects another.

    Where fewer are found, the last is repeated.

    Args:
        begin: From indices of replies, and an emotion for each, to their drafts.
        emotion_ids: Each reply's index into `emotions`.
    """
    replies = torch.arange(emotion_ids.shape[0])
    count = replies.shape[0]
    is_mixed = None
    if NON_EMOTION in emotions:
        # Another intensity needs a calm twin of each draft. The twins follow the drafts.
        is_mixed = steering.intensity != 1
        twins = replies[: count * is_mixed.long()]
        replies = torch.cat([replies, twins])
        emotion_ids = torch.cat([emotion_ids, torch.full_like(twins, emotions.index(NON_EMOTION))])
    drafts = begin(replies, emotion_ids)
    beams = _Beams(drafts, count, end_token, steering, is_mixed)
    repeat(beams.advance, beams.goes_on, beams, drafts)
    return beams.ranked()


class _Beams:
    """Each reply has `width` slots. A candidate that has ended keeps its slot, so the beam narrows by one.

    Attributes:
        scores, written, has_ended: For each slot. One that is not in use has the score minus infinity.
        open_slots: The slot of each draft.
    """

    def __init__(
        self, drafts: Drafts, replies: int, end_token: int, steering: Steering, is_mixed: Tensor | None
    ) -> None:
        self.drafts = drafts
        self.end_token = end_token
        self.steering = steering
        self.is_mixed = is_mixed
        self.width = steering.candidates
        slots = torch.arange(replies * self.width)  # type: ignore[call-overload]
        is_first = slots % self.width == 0
        self.open_slots = places_of(is_first)
        self.scores = torch.where(is_first, 0.0, -torch.inf)
        self.has_ended = torch.zeros_like(is_first)
        self.written = torch.tensor([BEFORE_THE_START]).repeat(slots.shape[0], 1)
        self.steps_left = steering.max_new_tokens

    def goes_on(self) -> Tensor:
        return (self.steps_left > 0) & has_rows(self.open_slots)

    def advance(self) -> None:
        """Give each reply's slots to its best continuations."""
        chances = self._chances()
        best, tokens = chances.topk(self.width.clamp(max=chances.shape[1]))  # type: ignore[arg-type]
        totals = (self.scores[self.open_slots][:, None] + best).masked_fill(best < best[:, :1] - MARGIN, -torch.inf)
        slots, tries = self.scores.shape[0], best.shape[1]
        stays = self.has_ended[:, None] & (torch.arange(tries) == 0)
        claims = spread(totals, self.open_slots, slots, -torch.inf).masked_fill(stays, torch.inf)
        claims, places = claims.view(-1, self.width * tries).topk(self.width)  # type: ignore[arg-type,call-overload]
        claims = claims.flatten()
        places = (places + torch.arange(places.shape[0])[:, None] * self.width * tries).flatten()
        parents = torch.div(places, tries, rounding_mode="trunc")
        tokens = spread(tokens, self.open_slots, slots, self.end_token).flatten()[places]

        drafts = torch.arange(self.open_slots.shape[0])
        draft_of_slot = torch.zeros_like(parents).scatter(0, self.open_slots, drafts)
        is_used = claims > -torch.inf
        self.scores = torch.where(claims == torch.inf, self.scores[parents], claims)
        self.written = torch.cat([self.written[parents], tokens[:, None]], 1)
        self.has_ended = is_used & (tokens == self.end_token)
        self.open_slots = places_of(is_used & ~self.has_ended)
        self.steps_left = self.steps_left - 1
        if is_exporting() or self.goes_on():
            self._extend(draft_of_slot[parents[self.open_slots]], tokens[self.open_slots], drafts.shape[0])

    def ranked(self) -> Tensor:
        scores = self.scores.double() - UNENDED_PENALTY * (~self.has_ended).double()
        scores, order = scores.view(-1, self.width).sort(1, descending=True)  # type: ignore[call-overload]
        found = (scores > -torch.inf).sum(1, keepdim=True)
        order = order.gather(1, torch.minimum(torch.arange(order.shape[1]), found - 1))
        slots = order + torch.arange(order.shape[0])[:, None] * self.width
        return self.written[slots.flatten()][:, len(BEFORE_THE_START) :]

    def _chances(self) -> Tensor:
        likings = self.steering.likings
        replies = torch.div(self.open_slots, self.width, rounding_mode="trunc")

        def seeded(chances: Tensor) -> Tensor:
            # The slice ties the look-up to `chances`, so that an export skips it too.
            return chances + likings[replies[: chances.shape[0]]]

        chances = self.drafts.next_log_probabilities()
        if self.is_mixed is not None:
            chances = changed_if(self.is_mixed, lambda both: _mixed(both, self.steering.intensity), chances)
        chances = changed_if(has_rows(likings), seeded, chances)
        return _without_repeats(chances, self.written[self.open_slots])

    def _extend(self, parents: Tensor, tokens: Tensor, drafts_before: int) -> None:
        if self.is_mixed is not None:
            twins = parents.shape[0] * self.is_mixed.long()
            parents = torch.cat([parents, parents[:twins] + drafts_before])
            tokens = torch.cat([tokens, tokens[:twins]])
        self.drafts.extend(parents, tokens)


def _mixed(both: Tensor, intensity: Tensor) -> Tensor:
    """The distribution that lies on the line from a calm twin's through its emotional draft's."""
    emotional, calm = both.view(2, -1, both.shape[1]).unbind(0)
    # Extrapolation would favour any word that is merely less absurd with the emotion than without.
    is_unlikely = (intensity > 1) & (emotional < emotional.amax(1, keepdim=True) - MARGIN / 2)
    mixed = calm + intensity * (emotional - calm)
    return mixed.masked_fill(is_unlikely | (calm == -torch.inf), -torch.inf).log_softmax(1)


def _without_repeats(chances: Tensor, written: Tensor) -> Tensor:
    as_last_two = (written[:, :-2] == written[:, -2:-1]) & (written[:, 1:-1] == written[:, -1:])
    drafts, places = as_last_two.nonzero().unbind(1)
    repeats = drafts * chances.shape[1] + written.flatten()[drafts * written.shape[1] + places + 2]
    flat = chances.flatten()
    return flat.scatter(0, repeats, flat[repeats] - REPEAT_PENALTY).view_as(chances)
