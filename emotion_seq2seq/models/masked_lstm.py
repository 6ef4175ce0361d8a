"""An LSTM that padding cannot disturb, and the handling of padded ids."""

from typing import Any

import torch
from torch import Tensor, nn

from ..tracing import is_exporting

# On any other CPU, oneDNN's LSTM fails in mixed precision.
HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
SATURATED = 1e4  # a gate with this input is exactly shut or open


def move_padding_right(input_ids: Tensor, attention_mask: Tensor | None, pad_token_id: int) -> tuple[Tensor, Tensor]:
    """Ids (batch, length) with each row's tokens first, and how many each row has."""
    padding = input_ids == pad_token_id if attention_mask is None else attention_mask == 0
    width = input_ids.shape[1]
    order = (torch.arange(width, device=input_ids.device) + width * padding.long()).argsort(1)
    input_ids = input_ids.masked_fill(padding, pad_token_id).gather(1, order)
    if not is_exporting() and width == 0:
        input_ids = input_ids.new_full((len(input_ids), 1), pad_token_id)
    return input_ids, (~padding).sum(1)


def keep_last(input_ids: Tensor, lengths: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Ids that are padded on the right, and their lengths, cut to each row's last `most` tokens."""
    places = (lengths - most).clamp(min=0)[:, None] + torch.arange(input_ids.shape[1], device=input_ids.device)[:most]
    return input_ids.gather(1, places), lengths.clamp(max=most)


def length_mask(lengths: Tensor, width: int) -> Tensor:
    """(batch, width), true on the first `lengths` places of each row."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


class SequenceDropout(nn.Dropout):
    """Drops the same features at every step of (batch, steps, features), which also draws far fewer numbers."""

    def forward(self, input: Tensor) -> Tensor:
        return input * super().forward(torch.ones_like(input[:, :1])) if self.training else input


class MaskedLSTM(nn.Module):
    """A stacked LSTM whose output at a real token never depends on the padding to its right.

    Each direction is an LSTM of its own over a rectangle: packed sequences miss the fused CPU kernel.
    """

    def __init__(self, input_size: int, size: int, layers: int, bidirectional: bool, dropout: float) -> None:
        super().__init__()
        directions = 2 if bidirectional else 1
        self.layers = nn.ModuleList(
            nn.ModuleList(nn.LSTM(width, size, batch_first=True) for _ in range(directions))
            for width in [input_size] + [size * directions] * (layers - 1)
        )
        self.dropout = SequenceDropout(dropout)

    def forward(self, inputs: Tensor, lengths: Tensor, final_state: bool = False) -> tuple[Tensor, Tensor | None]:
        """Outputs (batch, length, directions * size) and, on request, the top layer's last state.

        The state is (2, batch, directions * size): hidden, then cell.
        """
        if inputs.is_cpu and torch.is_autocast_enabled("cpu") and not HAS_BFLOAT16:
            with torch.autocast("cpu", enabled=False):
                return self(inputs.float(), lengths, final_state)
        width = inputs.shape[1]
        places = (lengths[:, None] - 1 - torch.arange(width, device=inputs.device)) % width
        places = (places + width * torch.arange(inputs.shape[0], device=inputs.device)[:, None]).flatten()

        def reverse(sequences: Tensor) -> Tensor:
            return sequences.flatten(0, 1).index_select(0, places).view(sequences.shape)

        states = []
        for depth, layer in enumerate(self.layers, 1):
            inputs, outputs = self.dropout(inputs), []
            for backward, lstm in enumerate(layer.children()):
                ordered = reverse(inputs) if backward else inputs
                if final_state and depth == len(self.layers):
                    output, state = _run_to_each_length(lstm, ordered, lengths)
                    states.append(state)
                else:
                    output = lstm(ordered)[0]
                outputs.append(reverse(output) if backward else output)
            inputs = torch.cat(outputs, -1)
        return inputs, torch.cat(states, -1) if final_state else None


def _run_to_each_length(lstm: Any, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Outputs and last state. An LSTM returns its cell only at its input's end, so padding must leave that alone."""
    if not is_exporting() and bool((lengths == inputs.shape[1]).all()):
        output, state = lstm(inputs)
        return output, torch.cat(state)
    if not inputs.is_cpu:
        packed, state = lstm(nn.utils.rnn.pack_padded_sequence(inputs, lengths.cpu(), True, enforce_sorted=False))
        return nn.utils.rnn.pad_packed_sequence(packed, True, total_length=inputs.shape[1])[0], torch.cat(state)
    # A further input, set on padding, shuts the input gate and opens the forget gate.
    is_padding = ~length_mask(lengths, inputs.shape[1])
    holding = [[gate] for gate in (-SATURATED, SATURATED, 0, 0) for _ in range(lstm.hidden_size)]
    input_weights = torch.cat([lstm.weight_ih_l0, lstm.weight_ih_l0.new_tensor(holding)], 1)
    weights = [input_weights, lstm.weight_hh_l0, lstm.bias_ih_l0, lstm.bias_hh_l0]
    start = inputs.new_zeros(1, inputs.shape[0], lstm.hidden_size)
    flagged = torch.cat([inputs, is_padding[..., None].to(inputs)], -1)
    output, _, cell = torch.lstm(flagged, (start, start), weights, True, 1, 0.0, lstm.training, False, True)
    hidden = output[torch.arange(output.shape[0]), lengths - 1]
    return output, torch.stack([hidden, cell[0].to(hidden)])
