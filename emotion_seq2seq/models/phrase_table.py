"""A text classifier that costs a table lookup per token."""

import torch
from torch import Tensor, nn

KEY_MODULUS = 2**31 - 1  # keys are stored in 32 bits
NO_PHRASE = -1


class PhraseTable(nn.Module):
    """A linear classifier for each head, over TF-IDF of tokens and token pairs."""

    def __init__(self, vocab_size: int, num_phrases: int, num_labels: int, num_heads: int = 1) -> None:
        super().__init__()
        self.vocab_size, self.num_heads = vocab_size, num_heads
        self.keys: Tensor = nn.Buffer(torch.zeros(num_phrases, dtype=torch.int32))
        self.rarity: Tensor = nn.Buffer(torch.zeros(num_phrases))
        self.weight: Tensor = nn.Buffer(torch.zeros(num_phrases, num_labels))
        self.bias: Tensor = nn.Buffer(torch.zeros(num_heads, num_labels))

    def phrase_keys(self, input_ids: Tensor, mask: Tensor, heads: Tensor) -> Tensor:
        """(..., 2 * length - 1): a key for each token and each pair under its head, or NO_PHRASE on padding."""
        pairs = (input_ids[..., :-1] + 1) * self.vocab_size + input_ids[..., 1:]
        keys = (torch.cat([input_ids, pairs], -1) * self.num_heads + heads[..., None]) % KEY_MODULUS
        return keys.masked_fill(~torch.cat([mask, mask[..., 1:]], -1), NO_PHRASE).int()

    def features(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Each key's row in the table, and its weight: of unit length over a text, and zero if unknown."""
        rows = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        return rows, nn.functional.normalize(self.rarity[rows] * (self.keys[rows] == keys), dim=-1, eps=1e-3)

    def forward(self, input_ids: Tensor, mask: Tensor) -> Tensor:
        """Logits, (batch, heads, emotions)."""
        heads = torch.arange(self.num_heads, device=input_ids.device)
        rows, amounts = self.features(self.phrase_keys(input_ids[:, None], mask[:, None], heads))
        return (amounts.to(self.weight)[:, :, None] @ self.weight[rows])[:, :, 0] + self.bias
