"""Matrix products for inference on a CPU."""

import torch
from torch import Tensor, nn

# For the few rows of a decoder step, oneDNN is up to 2.5 times as fast as the BLAS that `linear` calls.
HAS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
# oneDNN keeps memory for every shape that it meets, so it gets only these few numbers of rows.
ONEDNN_ROWS = frozenset([*range(1, 17), *range(32, 513, 32)])


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`nn.functional.linear`, to within rounding."""
    if torch.is_grad_enabled() or torch.jit.is_tracing() or torch.compiler.is_compiling():
        return nn.functional.linear(inputs, weight, bias)
    is_plain = (
        inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32 and type(weight) in (Tensor, nn.Parameter)
    )
    is_usual_size = inputs.shape[:-1].numel() in ONEDNN_ROWS
    if HAS_ONEDNN and is_plain and is_usual_size and not torch.is_autocast_enabled("cpu"):
        rows = inputs.reshape(-1, inputs.shape[-1])
        return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "").view(*inputs.shape[:-1], -1)
    return nn.functional.linear(inputs, weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class Shortlist:
    """A large output layer in int8, which picks the few words that are then scored in float32.

    Inputs must lie between -1 and 1. Their scale is then fixed, so a row's logits do not depend on its batch.
    """

    SIZE, LEAST_WEIGHTS, PART = 16, 4_000_000, 2**17

    def __init__(self, weight: Tensor) -> None:
        self.row_sums = weight.sum(1)
        steps = weight.abs().amax(1).clamp(min=1e-12) / 127
        self.rounded, self.scales = (weight / steps[:, None]).round().to(torch.int8), steps / 127

    @classmethod
    def suits(cls, weight: Tensor) -> bool:
        is_plain = weight.is_cpu and weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        return (
            is_plain and weight.numel() >= cls.LEAST_WEIGHTS and bool(torch.cpu.get_capabilities().get("avx512_vnni"))
        )

    def is_current(self, weight: Tensor) -> bool:
        """By content, as fused optimisers and writes to `.data` leave a tensor's version as it was."""
        return self.row_sums.equal(weight.sum(1))

    def logits(self, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        rounded, logits = (rows * 127).round().to(torch.int8), rows.new_empty(len(rows), len(weight))
        # In parts, as fresh memory for all the products costs more than computing them.
        step = self.PART // len(rows) + 1
        for words in (slice(start, start + step) for start in range(0, len(weight), step)):
            products = torch._int_mm(rounded, self.rounded[words].T)
            torch.addcmul(bias[words], products, self.scales[words], out=logits[:, words])
        best = logits.topk(self.SIZE, sorted=False).indices
        exact = (nn.functional.embedding(best, weight) * rows[:, None]).sum(-1) + bias[best]
        return logits.scatter_(1, best, exact).unflatten(0, inputs.shape[:-1])
