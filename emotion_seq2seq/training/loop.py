"""The one training loop: any model, on a CPU or GPU, in one process or many."""

import logging
import math
import os
import time
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from torch import nn
from tqdm.auto import tqdm

from .batches import batches_by_length, training_batches
from .checkpoint import Progress, load_checkpoint, own_weights, save_checkpoint
from .interruption import DeferredInterrupt
from .recipes import LoopSettings

logger = logging.getLogger(__name__)

MAX_GRADIENT_NORM = 1.0
WARMUP_SHARE = 0.04
SECONDS_BETWEEN_SAVES = 300


class Examples(Protocol):
    """What the loop needs of a data set. Each array has an entry per example."""

    lengths: np.ndarray  # examples that are near in this order share a batch
    sizes: np.ndarray  # terms that the example adds to the loss
    repeats: np.ndarray  # times that it occurs in an epoch, on average

    def summed_loss(self, model: nn.Module, rows: np.ndarray, device: torch.device) -> torch.Tensor: ...


def make_accelerator(precision: str = "auto", cpu: bool = False) -> Accelerator:
    """`auto` is bfloat16 where the hardware has it, else float16 on a CUDA GPU, else float32."""
    cpu = cpu or not torch.accelerator.is_available()
    if precision == "auto" and cpu:
        precision = "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "no"
    elif precision == "auto" and torch.cuda.is_available():
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    elif precision == "auto":
        precision = "no"
    if cpu and precision == "fp16":
        raise ValueError("fp16 training needs a GPU; on a CPU choose bf16 or no")
    # The other processes wait while the first prepares and labels a corpus.
    patient = InitProcessGroupKwargs(backend=None, timeout=timedelta(hours=12))
    accelerator = Accelerator(cpu=cpu, mixed_precision=precision, kwargs_handlers=[patient])
    if (launched := int(os.environ.get("WORLD_SIZE", 1))) != accelerator.num_processes:
        raise ValueError(f"{launched} processes were launched but they did not join up; launch with torchrun")
    return accelerator


def fit(
    model: nn.Module,
    train: Examples,
    validation: Examples,
    settings: LoopSettings,
    accelerator: Accelerator,
    checkpoint: Path,
) -> Progress:
    """Train, from `checkpoint` if it exists, and leave `model` with the weights that validated best."""
    per_epoch = math.ceil(float(train.sizes @ train.repeats) / settings.batch_size)
    total = settings.max_steps or max(settings.min_steps, math.ceil(settings.epochs * per_epoch))
    # A small corpus is still validated every epoch, or early stopping would come too late for it.
    interval = min(settings.validate_every, max(10, per_epoch))
    # Weights that arrive frozen, such as those under an adapter, are neither copied nor stored.
    frozen = {name for name, weight in model.named_parameters(remove_duplicate=False) if not weight.requires_grad}
    optimizer = _optimizer(model.to(accelerator.device), settings)
    progress, best = load_checkpoint(checkpoint, model, frozen, optimizer) if checkpoint.exists() else (Progress(), {})
    runner, optimizer = accelerator.prepare(model, optimizer)
    if accelerator.scaler and progress.scaler:
        accelerator.scaler.load_state_dict(progress.scaler)
    batches = training_batches(train.lengths, train.sizes, train.repeats, settings.batch_size, settings.seed)
    started, saved = time.monotonic() - progress.seconds, time.monotonic()
    bar = tqdm(desc="train", total=total, initial=progress.step, disable=not accelerator.is_main_process)
    with bar, DeferredInterrupt() as interrupt:
        for rows in islice(batches, progress.step, total):
            if progress.validations_since_best >= settings.patience:
                logger.info(f"Stopped early: {settings.patience} validations without improvement.")
                break
            for group in optimizer.param_groups:
                group["lr"] = settings.learning_rate * group["scale"] * _schedule(progress.step, total, settings)
            # Seeding each step makes dropout repeatable with no generator state to store.
            entropy = np.random.SeedSequence([settings.seed, progress.step, accelerator.process_index])
            torch.manual_seed(int(entropy.generate_state(1)[0]))
            progress.step, step_started = progress.step + 1, time.monotonic()
            progress.recent.append(_finite(_step(runner, optimizer, train, rows, accelerator), progress.step))
            progress.step_seconds += time.monotonic() - step_started
            bar.set_postfix(loss=f"{np.mean(progress.recent[-50:]):.3f}", refresh=False)
            bar.update()
            if validates := progress.step % interval == 0 or progress.step == total:
                loss = _finite(_validation_loss(model, validation, settings.batch_size, accelerator), progress.step)
                entry = {"step": progress.step, "loss": float(np.mean(progress.recent)), "validation_loss": loss}
                progress.history, progress.recent = [*progress.history, entry], []
                if progress.validations_since_best == 0:
                    best = {name: tensor.to("cpu", copy=True) for name, tensor in own_weights(model, frozen).items()}
                logger.info(f"Step {progress.step:,}: validation loss {loss:.4f}")
            # The processes must stop at the same step, though a signal reaches each at its own moment.
            stops = accelerator.reduce(torch.tensor(float(interrupt.requested), device=accelerator.device)).item() > 0
            progress.seconds = time.monotonic() - started
            if accelerator.is_main_process and (validates or stops or time.monotonic() - saved > SECONDS_BETWEEN_SAVES):
                progress.scaler = accelerator.scaler.state_dict() if accelerator.scaler else {}
                save_checkpoint(checkpoint, own_weights(model, frozen), best, optimizer, progress)
                saved = time.monotonic()
            if stops:
                logger.info(f"Saved step {progress.step:,}; add --resume to continue.")
                raise KeyboardInterrupt
    if interrupt.requested:
        raise KeyboardInterrupt
    accelerator.unwrap_model(runner, keep_fp32_wrapper=False).load_state_dict(best, strict=not frozen)
    model.eval()
    return progress


def _finite(loss: float, step: int) -> float:
    if not math.isfinite(loss):
        raise FloatingPointError(f"the loss is {loss} at step {step}, which was not saved; lower the learning rate")
    return loss


def _optimizer(model: nn.Module, settings: LoopSettings) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        scale = next((scale for part, scale in settings.rate_scales.items() if part in name), 1.0)
        parameter.requires_grad_(parameter.requires_grad and scale > 0)
        if parameter.requires_grad:
            groups.setdefault((scale, settings.weight_decay if parameter.ndim > 1 else 0.0), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": members, "scale": scale, "weight_decay": decay} for (scale, decay), members in groups.items()],
        fused=True,
    )


def _schedule(step: int, total: int, settings: LoopSettings) -> float:
    warmup = math.ceil(WARMUP_SHARE * total)
    return min((step + 1) / warmup, (total - step) / (total - warmup + 1)) if settings.decay else 1.0


def _step(
    model: nn.Module, optimizer: torch.optim.Optimizer, train: Examples, rows: np.ndarray, accelerator: Accelerator
) -> float:
    """One update on this process's share of `rows`; returns the mean loss over all of them."""
    model.train()
    share = rows[accelerator.process_index :: accelerator.num_processes]
    # A process that is left without rows must still join the exchange of gradients.
    loss = train.summed_loss(model, share if len(share) else rows, accelerator.device) * bool(len(share))
    loss = loss / int(train.sizes[rows].sum())
    accelerator.backward(loss * accelerator.num_processes)  # the processes' gradients are averaged
    accelerator.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
    optimizer.step()
    optimizer.zero_grad()
    return accelerator.reduce(loss.detach(), "sum").item()


@torch.no_grad()
def _validation_loss(model: nn.Module, examples: Examples, batch_size: int, accelerator: Accelerator) -> float:
    model.eval()
    batches = batches_by_length(np.arange(len(examples.sizes)), examples.lengths, examples.sizes, batch_size)
    total = torch.zeros((), device=accelerator.device)
    for rows in batches[accelerator.process_index :: accelerator.num_processes]:
        total += examples.summed_loss(model, rows, accelerator.device)
    return accelerator.reduce(total, "sum").item() / int(examples.sizes.sum())
