"""What the reply model and the tagger share: loading by name, initialisation and a padding-proof LSTM."""

import os
import shutil
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init

BUNDLED = Path(__file__).resolve().parent.parent / "pretrained"


def resolve_model_name(name: str | os.PathLike[str]) -> str:
    """A local folder of that name, else the bundled model, else a Hub id (`owner/name`)."""
    name = os.fspath(name)
    if os.path.isdir(name):
        if not any(any(Path(name).glob(pattern)) for pattern in ("*config.json", "*/*config.json")):
            raise OSError(f"the folder {name} holds no model: it has no config.json")
        return name
    bundled = sorted(config.parent.name for config in BUNDLED.glob("*/config.json"))
    if name in bundled:
        return str(BUNDLED / name)
    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise OSError(f"unknown model {name!r}; give {', '.join(bundled)}, a model folder or a Hub id (owner/name)")
    return name


class EmotionPreTrainedModel(PreTrainedModel):
    """Adds the bundled names to `from_pretrained`, and reads safetensors only."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        name = pretrained_model_name_or_path
        if name is not None:
            name = resolve_model_name(name)
            kwargs.setdefault("use_safetensors", True)
        try:
            model = super().from_pretrained(name, *args, **kwargs)
        except SafetensorError as error:
            raise OSError(
                f"the weights of {pretrained_model_name_or_path} are damaged or cut short: {error}"
            ) from error
        config = (model[0] if isinstance(model, tuple) else model).config
        # transformers only warns of this, and returns random weights.
        if config.model_type != cls.config_class.model_type:
            raise ValueError(f"{pretrained_model_name_or_path} is a {config.model_type} model, not {cls.__name__}")
        return model

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        # safetensors leaves its file readable by the owner alone, which fails in a container or a shared folder.
        for weights in Path(save_directory).glob("model*.safetensors"):
            with suppress(OSError):
                shutil.copymode(weights.with_name("config.json"), weights)

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """Upload a complete repository, as `emotion-seq2seq publish` does: private unless `private=False`.

        Beside the stock keywords it takes `tokenizer`, `license`, `evaluation` and `examples`.
        """
        # By name, as transformers refuses remote code that has an import statement for a missing package.
        if find_spec("emotion_seq2seq") is None:
            raise ImportError("pushing this model with its code and card needs the emotion-seq2seq package")
        return import_module("emotion_seq2seq.publishing.repository").push_model(self, repo_id, **options)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.3)
        elif isinstance(module, nn.Linear | nn.LSTM):
            for parameter in module.parameters():
                if parameter.ndim == 1:
                    init.zeros_(parameter)
                else:
                    bound = parameter.shape[1] ** -0.5
                    init.uniform_(parameter, -bound, bound)


def move_padding_right(input_ids: Tensor, attention_mask: Tensor | None, pad_token_id: int) -> tuple[Tensor, Tensor]:
    """Ids (batch, length) with each row's tokens first, and how many each row has."""
    padding = input_ids == pad_token_id if attention_mask is None else attention_mask == 0
    padding, order = padding.to(torch.uint8).sort(dim=1, stable=True)
    input_ids = input_ids.gather(1, order).masked_fill(padding.bool(), pad_token_id)
    if input_ids.shape[1] == 0:
        input_ids = input_ids.new_full((len(input_ids), 1), pad_token_id)
    return input_ids, (padding == 0).sum(1)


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
        width = inputs.shape[1]
        places = (lengths[:, None] - 1 - torch.arange(width, device=inputs.device)) % width
        places = (places + width * torch.arange(len(inputs), device=inputs.device)[:, None]).flatten()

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


def _run_to_each_length(lstm: nn.Module, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Outputs and last state. An LSTM returns its cell only at its input's end, so uneven rows are packed."""
    if bool((lengths == inputs.shape[1]).all()):
        output, state = lstm(inputs)
    else:
        packed, state = lstm(nn.utils.rnn.pack_padded_sequence(inputs, lengths.cpu(), True, enforce_sorted=False))
        output = nn.utils.rnn.pad_packed_sequence(packed, True, total_length=inputs.shape[1])[0]
    return output, torch.cat(state)
