"""The output layer and its cross-entropy in one pass, for training."""

from typing import Any

import torch
from torch import Tensor, nn

from .seq2seq_layers import NEVER

# A block of this many logits stays in a CPU's cache; a whole batch's would cost as much as the rest of the model.
CPU_BLOCK = 2**21
COMMON_WORDS = 1024
SAMPLED_WORDS = 512


class SummedWordLoss(torch.autograd.Function):
    """`cross_entropy(linear(vectors, weight, bias), targets, reduction="sum")`, without holding all the logits."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        device = vectors.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
        # Each block also adds to the whole weight gradient, so it should be no smaller than that.
        rows = max(weight.shape[1], CPU_BLOCK // len(weight)) if device == "cpu" else len(vectors)
        loss, bias_gradient = torch.zeros((), device=vectors.device), torch.zeros_like(bias)
        vectors, weight, bias = vectors.to(dtype), weight.to(dtype), bias.to(dtype)
        vector_gradients, weight_gradient = [], torch.zeros_like(weight, dtype=torch.float32)
        for block, wanted in zip(vectors.split(rows), targets[:, None].split(rows), strict=True):
            # In place, as this is several times faster than log_softmax on a CPU.
            logits = torch.addmm(bias, block, weight.T).float()
            right = logits.sub_(logits.amax(1, keepdim=True)).gather(1, wanted)
            totals = logits.exp_().sum(1, keepdim=True)
            loss += (totals.log() - right).sum()
            gradient = logits.div_(totals).scatter_add_(1, wanted, -torch.ones_like(right))
            bias_gradient += gradient.sum(0)
            gradient = gradient.to(dtype)
            vector_gradients.append(gradient @ weight)
            weight_gradient += gradient.T @ block
        ctx.save_for_backward(torch.cat(vector_gradients).float(), weight_gradient, bias_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale for gradient in ctx.saved_tensors), None


def summed_copying_loss(
    vectors: Tensor,
    weight: Tensor,
    bias: Tensor,
    targets: Tensor,
    copy_scores: Tensor,
    holds_target: Tensor,
    sampled: bool,
) -> Tensor:
    """Cross-entropy under one softmax over the vocabulary and the conversation's places.

    Args:
        copy_scores, holds_target: (targets, places).
        sampled: Estimate the rare words' share of the softmax from a sample of them, which is far cheaper.
    """
    if sampled and len(weight) > 2 * (COMMON_WORDS + SAMPLED_WORDS):
        words, corrections = _sample_words(bias, targets)
        weight = nn.functional.embedding(words, weight)
        bias = bias[words] + corrections
        targets = torch.searchsorted(words, targets)
    logits = torch.cat([nn.functional.linear(vectors, weight, bias).float(), copy_scores], 1)
    places = len(weight) + torch.arange(copy_scores.shape[1], device=targets.device).expand_as(copy_scores)
    ways = logits.log_softmax(1).gather(1, torch.cat([targets[:, None], places], 1))
    is_wrong = nn.functional.pad(~holds_target, (1, 0))
    return -ways.masked_fill(is_wrong, NEVER).logsumexp(1).sum()


def _sample_words(bias: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The targets, the commonest words and some others, in order, with the log of how many words each stands for."""
    stands_for = torch.zeros_like(bias)
    stands_for[bias.topk(COMMON_WORDS).indices] = 1
    stands_for[targets] = 1
    others = (stands_for == 0).nonzero()[:, 0]
    sample = others[torch.randperm(len(others), device=others.device)[:SAMPLED_WORDS]]
    stands_for[sample] = len(others) / max(len(sample), 1)
    words = stands_for.nonzero()[:, 0]
    return words, stands_for[words].log()
