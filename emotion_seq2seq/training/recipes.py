"""Named settings for training. Free of torch, as the command line lists them in its help."""

from dataclasses import dataclass, field, replace
from typing import Any

PRECISIONS = ("auto", "no", "bf16", "fp16")
FINE_TUNING_RATE = 3e-4


@dataclass(frozen=True)
class LoopSettings:
    """
    Args:
        batch_size: Reply tokens, or a tagger's texts, in one step of all processes together.
        min_steps: A floor under `epochs`, which are too few steps on a small corpus.
        max_steps: Takes the place of `epochs` if given.
        decay: Warm up, then decay linearly to zero; otherwise the rate is constant.
        rate_scales: Factors on the learning rate of parameters whose name contains the key; 0 freezes them.
        validate_every: Steps between validations, each of which writes a checkpoint.
        patience: Validations without a new best loss before training stops.
    """

    batch_size: int
    learning_rate: float
    epochs: float
    min_steps: int = 0
    max_steps: int | None = None
    decay: bool = True
    weight_decay: float = 0.0
    rate_scales: dict[str, float] = field(default_factory=dict)
    validate_every: int = 500
    patience: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("batch_size", "learning_rate", "epochs", "max_steps", "validate_every", "patience"):
            value = getattr(self, name)
            if value is not None and not 0 < value < float("inf"):
                raise ValueError(f"{name} must be above zero, not {value}")
        if self.seed < 0:
            raise ValueError(f"seed must not be negative, got {self.seed}")


@dataclass(frozen=True)
class Recipe:
    """
    Args:
        model: Arguments of the model's config, or of an adapter's.
        subwords: Byte-level BPE rather than whole words.
        max_length: Tokens in a text; a longer message is cut, and a pair with a longer reply is not trained on.
        min_words: Words that both turns of a pair must have.
        balance: From 0, which samples emotions as they occur, to 1, which samples them equally.
        phrases: The most rows in a tagger's phrase table.
        store_half: Save float16 weights, which load as float32.
    """

    model: dict[str, Any]
    loop: LoopSettings
    vocab_size: int
    subwords: bool = True
    max_length: int = 64
    min_words: int = 1
    balance: float = 0.0
    phrases: int = 0
    store_half: bool = False


REPLY_RECIPES = {
    "compact": Recipe(
        model={
            "embedding_size": 256,
            "hidden_size": 512,
            "encoder_layers": 1,
            "bidirectional": True,
            "tie_output": True,
            "dropout": 0.15,
        },
        loop=LoopSettings(
            batch_size=2048, learning_rate=2e-3, epochs=4, min_steps=1000, weight_decay=0.05, validate_every=1000
        ),
        vocab_size=8192,
        balance=0.25,
        store_half=True,
    ),
    # emo-dec's: for a corpus whose replies take up their messages' words.
    "copying": Recipe(
        model={
            "embedding_size": 256,
            "hidden_size": 384,
            "encoder_layers": 1,
            "bidirectional": True,
            "tie_output": True,
            "copies": True,
            "history_turns": 3,
            "dropout": 0.25,
            "token_dropout": 0.08,
        },
        loop=LoopSettings(
            batch_size=1536,
            learning_rate=3e-3,
            epochs=7,
            min_steps=1000,
            weight_decay=0.08,
            rate_scales={"embedding": 0.3},
            validate_every=1000,
        ),
        vocab_size=8192,
        store_half=True,
    ),
    # emo-chat's: LoRA on the causal language model given with --from, which brings its own shape and tokenizer.
    "adapter": Recipe(
        model={"r": 16, "lora_alpha": 32},
        loop=LoopSettings(
            batch_size=256, learning_rate=3e-4, epochs=1, min_steps=60, rate_scales={"lora_B": 4}, validate_every=100
        ),
        vocab_size=0,
    ),
    "paper": Recipe(
        model={"embedding_size": 300, "hidden_size": 600, "encoder_layers": 2},
        loop=LoopSettings(batch_size=2048, learning_rate=1e-4, epochs=10, decay=False, validate_every=2000),
        vocab_size=25_000,
        subwords=False,
        min_words=6,
    ),
}

TAGGER_RECIPES = {
    "compact": Recipe(
        model={"embedding_size": 128, "hidden_size": 192, "dropout": 0.35, "token_dropout": 0.15},
        loop=LoopSettings(
            batch_size=128,
            learning_rate=4e-3,
            epochs=7,
            min_steps=500,
            weight_decay=0.05,
            rate_scales={"embedding": 0.4},
        ),
        vocab_size=10_240,
        phrases=120_000,
        store_half=True,
    ),
    "paper": Recipe(
        model={"embedding_size": 300, "hidden_size": 300, "dropout": 0.3},
        loop=LoopSettings(batch_size=64, learning_rate=1e-3, epochs=10, decay=False),
        vocab_size=25_000,
        subwords=False,
    ),
    # Fine-tunes the pretrained transformer given with --from, which brings its own shape and tokenizer.
    "teacher": Recipe(
        model={},
        loop=LoopSettings(
            batch_size=48, learning_rate=7e-5, epochs=2, rate_scales={"word_embeddings": 0}, validate_every=1000
        ),
        vocab_size=0,
    ),
}


def for_fine_tuning(recipe: Recipe) -> Recipe:
    """The recipe with a rate that keeps what a trained model knows."""
    rate = min(recipe.loop.learning_rate, FINE_TUNING_RATE)
    return replace(recipe, loop=replace(recipe.loop, learning_rate=rate))
