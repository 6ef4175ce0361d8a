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
