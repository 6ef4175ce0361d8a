"""Training and decoding at the paper's size, beside eole. Needs an idle machine.

eole wants as many encoder layers as decoder layers, so both sides have one. Both read the same tokens.
"""

import argparse
import json
import math
import re
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from emotion_seq2seq import EmotionSeq2Seq, load_tokenizer
from emotion_seq2seq.corpora.stored import load_pairs, save_pairs, spread_sample
from emotion_seq2seq.training.recipes import REPLY_RECIPES
from emotion_seq2seq.training.seq2seq import train_seq2seq

BATCH_TOKENS, LEARNING_RATE, REPLY_TOKENS = 1024, 1e-3, 12
DECODINGS = [(1, 1, 24), (5, 1, 12), (1, 64, 256), (5, 64, 64)]  # beams, batch, messages
EOLE_DECODING = """
import json, sys, time
from eole.config.run import PredictConfig
from eole.inference_engine import InferenceEnginePY
lines, (length, decodings) = open("validation.message").read().splitlines(), json.loads(sys.argv[1])
for beams, batch, count in decodings:
    engine = InferenceEnginePY(PredictConfig(model_path="eole", src="-", beam_size=beams, batch_size=batch,
        batch_type="sents", min_length=length, max_length=length, max_length_ratio=0,
        compute_dtype="fp32", top_k=int(beams == 1)))
    engine.infer_list(lines[:2])
    started = time.perf_counter()
    engine.infer_list(lines[:count])
    print("seconds", time.perf_counter() - started)
"""


def train_eole(python: str, folder: Path, steps: int, vocabulary: list[str]) -> tuple[float, float, float]:
    """Seconds of training steps, reply tokens a second, and the validation perplexity reached."""
    (folder / "vocabulary").write_text("".join(f"{token}\t1\n" for token in vocabulary), encoding="utf-8")
    corpora = {
        name: {"path_src": f"{split}.message", "path_tgt": f"{split}.reply"}
        for name, split in (("corpus_1", "train"), ("valid", "validation"))
    }
    model = {
        "architecture": "rnn",
        "hidden_size": 600,
        "layers": 1,
        "share_embeddings": True,
        "embeddings": {"word_vec_size": 300},
    }
    training = {
        "model_path": "eole",
        "train_steps": steps,
        "valid_steps": steps,
        "optim": "adam",
        "learning_rate": LEARNING_RATE,
    }
    training |= {
        "batch_type": "tokens",
        "batch_size": BATCH_TOKENS,
        "bucket_size": 16_384,
        "num_workers": 0,
        "dropout": [0.0],
    }
    training |= {"max_grad_norm": 1, "adam_beta2": 0.999, "normalization": "tokens", "compute_dtype": "fp32"}
    config = {"src_vocab": "vocabulary", "tgt_vocab": "vocabulary", "share_vocab": True, "data": corpora, "seed": 1}
    config |= {
        "report_every": steps,
        "model": model | {"decoder": {"global_attention": "general"}},
        "training": training,
    }
    (folder / "eole.yaml").write_text(json.dumps(config))
    command = [python, "-m", "eole.bin.main", "train", "-config", "eole.yaml"]
    log = subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.STDOUT)
    rate, seconds = re.search(r"/ *(\d+) tok/s; +(\d+) sec", log).groups()
    return float(seconds), float(rate), float(re.search(r"Validation perplexity: ([\d.]+)", log)[1])


def decode(
    model: EmotionSeq2Seq, tokenizer, messages: list[str], beams: int, batch: int, **options
) -> tuple[float, list]:
    messages, replies, started = sorted(messages, key=len), [], time.perf_counter()
    for start in range(0, len(messages), batch):
        inputs = tokenizer(
            messages[start : start + batch], padding=True, truncation=True, max_length=64, return_tensors="pt"
        )
        ids = model.generate(**inputs, emotion=model.config.emotions[-1], num_beams=beams, **options)
        replies += tokenizer.batch_decode(getattr(ids, "sequences", ids), skip_special_tokens=True)
    return time.perf_counter() - started, replies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="a folder of labelled pairs")
    parser.add_argument(
        "--eole", required=True, type=lambda path: str(Path(path).absolute()), help="the Python of its environment"
    )
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep both models")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, pairs, paper = options.keep or Path(scratch), load_pairs(options.pairs), REPLY_RECIPES["paper"]
        pairs["train"], pairs["validation"] = (
            spread_sample(pairs["train"], 160_000),
            spread_sample(pairs["validation"], 300),
        )
        save_pairs(pairs, folder / "pairs")
        loop = replace(
            paper.loop, batch_size=BATCH_TOKENS, learning_rate=LEARNING_RATE, max_steps=options.steps, validate_every=10
        )
        train_seq2seq(
            [folder / "pairs"], folder / "ours", replace(paper, model=paper.model | {"encoder_layers": 1}, loop=loop)
        )
        # The peer has no safety rules.
        model = EmotionSeq2Seq.from_pretrained(folder / "ours", risk_screen=False, reply_filter=False)
        tokenizer = load_tokenizer(folder / "ours")
        for split, side in ((split, side) for split in ("train", "validation") for side in ("message", "reply")):
            rows = tokenizer(pairs[split][side][:], truncation=True, max_length=64).input_ids
            lines = (" ".join(tokenizer.convert_ids_to_tokens(ids[:-1])) + "\n" for ids in rows)
            (folder / f"{split}.{side}").write_text("".join(lines), encoding="utf-8")
        seconds, rate, perplexity = train_eole(
            options.eole, folder, options.steps, tokenizer.convert_ids_to_tokens(range(4, len(tokenizer)))
        )
        record = json.loads((folder / "ours" / "training.json").read_text())
        step = next(
            (one["step"] for one in record["history"] if one["validation_loss"] <= math.log(perplexity)), math.inf
        )
        spent = record["step_seconds"]
        ours, our_rate = spent * step / options.steps, options.steps * BATCH_TOKENS / spent
        reached = math.exp(record["history"][-1]["validation_loss"])
        print(f"{len(tokenizer):,} words; in the same steps we reach {reached:.0f}, in {record['precision']}")
        print(f"| Training to perplexity {perplexity:.0f} | {ours:.0f} s | {seconds:.0f} s | {seconds / ours:.1f}× |")
        print(f"| Training | {our_rate:,.0f} tokens/s | {rate:,.0f} tokens/s | {our_rate / rate:.1f}× |", flush=True)

        log = subprocess.check_output(
            [options.eole, "-c", EOLE_DECODING, json.dumps([REPLY_TOKENS, DECODINGS])],
            cwd=folder,
            text=True,
            stderr=subprocess.DEVNULL,
        )
        messages, fixed = (
            pairs["validation"]["message"][:],
            {"min_new_tokens": REPLY_TOKENS, "max_new_tokens": REPLY_TOKENS},
        )
        for (beams, batch, count), peer in zip(
            DECODINGS, map(float, re.findall(r"^seconds (\S+)", log, re.MULTILINE)), strict=True
        ):
            decode(model, tokenizer, messages[:2], beams, batch, **fixed)
            ours, tokens = decode(model, tokenizer, messages[:count], beams, batch, **fixed)[0], count * REPLY_TOKENS
            rates = f"{tokens / ours:,.0f} tokens/s | {tokens / peer:,.0f} tokens/s"
            print(f"| {beams} beams, batch {batch} | {rates} | {peer / ours:.1f}× |")
        # Asking for the logits turns the shortlist off.
        exact = {"output_logits": True, "return_dict_in_generate": True}
        for beams in (1, 5):
            fast, slow = (
                decode(model, tokenizer, messages, beams, 64, max_new_tokens=REPLY_TOKENS, **way)[1]
                for way in ({}, exact)
            )
            equal = sum(map(str.__eq__, fast, slow))
            print(f"{beams} beams: {equal} of {len(fast)} replies equal float32's; {len(set(slow))} are distinct")


if __name__ == "__main__":
    main()
