"""Training a stock fast tokenizer whose decoding gives back ordinary text."""

from collections.abc import Iterable
from string import ascii_lowercase
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from .recipes import Recipe

PAD, START, END, UNKNOWN = "<pad>", "<s>", "</s>", "<unk>"
# A tokenizer is published, and a rarer word, such as someone's name, could be read in it.
LEAST_USES = 5
CAPITAL = "\x0e"  # a control character, which no text needs


def train_tokenizer(
    texts: Iterable[str], recipe: Recipe, lowercase: bool = False, english: bool = True
) -> PreTrainedTokenizerFast:
    """Every text ends in `</s>`, so that even an empty one has a token."""
    special = {"pad_token": PAD, "bos_token": START, "eos_token": END}
    trainer: trainers.Trainer
    options: dict[str, Any] = {"vocab_size": recipe.vocab_size, "min_frequency": LEAST_USES, "show_progress": False}
    if recipe.subwords:
        tokenizer = Tokenizer(models.BPE())
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=list(special.values()), initial_alphabet=alphabet, **options)
    else:
        special["unk_token"] = UNKNOWN
        tokenizer = Tokenizer(models.WordLevel(unk_token=UNKNOWN))
        trainer = trainers.WordLevelTrainer(special_tokens=list(special.values()), **options)
    # English text is read alike however it was typed or tokenised; other languages keep their typography.
    replacements = (
        {"[’‘]": "'", "[“”]": '"', r"\s+": " ", r" (?=[.,!?]+(?: |$))": ""} if english else {r"[ \t\n\r]+": " "}
    )
    marks_capitals = english and recipe.model.get("copies", False)
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.NFC(),
            *(normalizers.Replace(Regex(pattern), text) for pattern, text in replacements.items()),
            normalizers.Strip(),
            *([normalizers.Lowercase()] if lowercase else []),
            *(_marking_capitals() if marks_capitals else []),
        ]
    )
    # A token carries the space before it, so decoding needs no rules about punctuation.
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    restoring = _restoring_capitals() if marks_capitals else []
    tokenizer.decoder = decoders.Sequence([decoders.ByteLevel(), *restoring, decoders.Strip(" ", left=1)])
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"$A {END}", pair=f"$A $B {END}", special_tokens=[(END, tokenizer.token_to_id(END))]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        model_max_length=recipe.max_length,
        model_input_names=["input_ids", "attention_mask"],
        split_special_tokens=True,  # a typed "</s>" is text
        **special,
    )


def _marking_capitals() -> list[normalizers.Normalizer]:
    """`Olives` becomes a mark and `olives`, so that a word can be copied to or from the start of a sentence."""
    marking = [
        normalizers.Replace(Regex(rf"(?<!\S){letter.upper()}(?=[a-z]{{3}})"), f"{CAPITAL} {letter}")
        for letter in ascii_lowercase
    ]
    return [normalizers.Replace(CAPITAL, ""), *marking]


def _restoring_capitals() -> list[decoders.Decoder]:
    restoring = [decoders.Replace(f"{CAPITAL} {letter}", letter.upper()) for letter in ascii_lowercase]
    return [*restoring, decoders.Replace(Regex(f"{CAPITAL} ?"), "")]
