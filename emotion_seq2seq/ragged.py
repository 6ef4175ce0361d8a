"""Texts of different lengths as tensors. Graphs take texts end to end, each closed by an end mark."""

import torch
from torch import Tensor


def places_of(mask: Tensor) -> Tensor:
    """Where a mask is true, once it is flattened."""
    return mask.reshape(-1).nonzero()[:, 0]


def text_spans(tokens: Tensor, end_mark: int) -> tuple[Tensor, Tensor]:
    """Where each text starts, and its length without the end mark."""
    ends = places_of(tokens == end_mark)
    starts = torch.cat([ends.new_zeros(1), ends[:-1] + 1])
    return starts, ends - starts


def cut_out(tokens: Tensor, starts: Tensor, lengths: Tensor, padding: int = 0) -> Tensor:
    """Stretches of `tokens` as the rows of a matrix, which is padded on the right and at least one wide."""
    columns = torch.arange(lengths.max().clamp(min=1), device=tokens.device)  # type: ignore[call-overload]
    is_inside = columns < lengths[:, None]
    places = (starts[:, None] + columns).masked_fill(~is_inside, 0)
    return tokens[places].masked_fill(~is_inside, padding)


def spread(rows: Tensor, places: Tensor, count: int | Tensor, filling: float) -> Tensor:
    """A matrix of `count` rows, which has `rows` at `places` and `filling` elsewhere."""
    table = rows.new_full((count, rows.shape[1]), filling)  # type: ignore[arg-type]
    return table.index_put((places,), rows)


def recent_tokens(
    tokens: Tensor, lengths: Tensor, turn_counts: Tensor, most_tokens: int, most_turns: int, padding: int = 0
) -> tuple[Tensor, Tensor]:
    """Each conversation's last turns, as many as fit whole, or else the end of the last; and whether that was cut.

    Args:
        tokens, lengths: All the conversations' turns end to end, and each one's number of tokens.
        turn_counts: How many of the turns each conversation has.
    """
    ends = lengths.cumsum(0)
    last = turn_counts.cumsum(0) - 1
    back = torch.arange(most_turns)
    first = (last[:, None] - back).clamp(min=0)
    totals = ends[last][:, None] - (ends - lengths)[first]
    fits = (totals <= most_tokens) & (back < turn_counts[:, None])
    kept = torch.maximum(totals.masked_fill(~fits, 0).amax(1), lengths[last].clamp(max=most_tokens))
    return cut_out(tokens, ends[last] - kept, kept, padding), lengths[last] > most_tokens
