"""The bundled models beside a prompted language model and DistilBERT, and start-up times. Needs an idle machine.

It also counts the replies that are the same on both runtimes, and follows the memory of a long run.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import fmean

import psutil
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.cli.texts import LINES_PER_BATCH
from emotion_seq2seq.corpora.stored import load_pairs, spread_sample
from emotion_seq2seq.hub.pipelines import pipeline_for
from emotion_seq2seq.safety.stages import torch_stage
from emotion_seq2seq.tagging import Tagger

CHAT_MODEL, CLASSIFIER = "HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilbert-base-uncased"
PROMPT = "Reply in one short sentence that shows {emotion}: {message}"
SINGLE_CALLS = 36
COMPARED_EMOTIONS = ["auto", "joy", "anger", "sadness"]
IMPORTING = "Importing torch and PreTrainedModel"


def milliseconds(work, count: int = 1) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started) / count


def show(work: str, ours: float, peer: float) -> None:
    print(f"| {work} | {ours:.3g} ms | {peer:.3g} ms | {peer / ours:.1f}× |", flush=True)


def replies(messages: list[str], dtypes: list[str]) -> None:
    reply, tokenizer = (
        load_pipeline("emo-dec", device="cpu"),
        AutoTokenizer.from_pretrained(CHAT_MODEL, padding_side="left"),
    )
    requests = list(zip(messages, reply.emotion_names("all") * len(messages), strict=False))
    reply("Warm up.")
    for dtype in dtypes:
        model = AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype=dtype)

        def prompted(batch: list[tuple[str, str]], model=model) -> None:
            chats = [[{"role": "user", "content": PROMPT.format(emotion=name, message=text)}] for text, name in batch]
            inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
            model.generate(**inputs, max_new_tokens=24)

        prompted(requests[:1])
        # The calls alternate, so neither side finds its weights in the cache.
        ours = []
        theirs = []
        for message, emotion in requests[:SINGLE_CALLS]:
            ours.append(milliseconds(partial(reply, message, emotion=emotion)))
            theirs.append(milliseconds(partial(prompted, [(message, emotion)])))
        show(f"One reply, peer in {dtype}", fmean(ours), fmean(theirs))
        bulk = milliseconds(lambda: reply(messages, emotion="joy"), len(messages))
        show(f"In bulk, peer in {dtype}", bulk, milliseconds(lambda: prompted(requests[:64]), 64))


def agreement(messages: list[str]) -> None:
    """The default pipeline, on ONNX Runtime, beside the same model and rules on torch."""
    on_onnx = load_pipeline("emo-dec", device="cpu")
    first = on_onnx(messages, emotion=COMPARED_EMOTIONS)
    on_onnx.model.load_safety_stage = torch_stage
    on_torch = pipeline_for(on_onnx.model, on_onnx.tokenizer, device="cpu")
    second = on_torch(messages, emotion=COMPARED_EMOTIONS)
    are_same = [one == other for rows in zip(first, second, strict=True) for one, other in zip(*rows, strict=True)]
    print(f"| Replies that are the same on ONNX Runtime and torch | {sum(are_same)} of {len(are_same)} |", flush=True)


def labelling(texts: list[str]) -> None:
    """The peer gets the same batches of equal length. Its head is untrained, which costs the same."""
    ours, sample = Tagger.load("emo-tagger", "cpu"), texts[::20]
    model = AutoModelForSequenceClassification.from_pretrained(CLASSIFIER, num_labels=9)
    peer = Tagger(model, AutoTokenizer.from_pretrained(CLASSIFIER, model_max_length=64))
    show(
        "Labelling",
        *(
            milliseconds(lambda t=t, rows=rows: t.scores(rows), len(rows))
            for t, rows in ((ours, texts), (peer, sample))
        ),
    )


def memory(messages: list[str]) -> None:
    """Of `reply --input`, as its output comes."""
    with tempfile.TemporaryDirectory() as folder:
        lines = Path(folder, "messages.txt")
        lines.write_text("".join(" ".join(message.split()) + "\n" for message in messages), encoding="utf-8")
        command = [sys.executable, "-m", "emotion_seq2seq", "reply", "--input", lines, "--emotion", "auto", "--json"]
        with psutil.Popen(command, stdout=subprocess.PIPE) as process:
            for count, _ in enumerate(process.stdout):
                if count % LINES_PER_BATCH == 0:
                    done = min(count + LINES_PER_BATCH, len(messages))
                    print(f"| Memory after {done:,} lines | {process.memory_info().rss / 1e9:.2f} GB |", flush=True)


def start_up() -> None:
    commands = {
        "emotion-seq2seq --help": ["-m", "emotion_seq2seq", "--help"],
        "pomdp-gym --help": ["-m", "pomdp_gym", "--help"],
        "pomdp-gym solve (tiger)": ["-m", "pomdp_gym", "solve", "POMDP-v0"],
        IMPORTING: ["-c", "from transformers import PreTrainedModel"],
        "emotion-seq2seq reply, nine emotions": ["-m", "emotion_seq2seq", "reply", "I just missed my deadline."],
        "emotion-seq2seq tag": ["-m", "emotion_seq2seq", "tag", "I just missed my deadline."],
    }
    times = {}
    for name, arguments in commands.items():
        command = [sys.executable, *arguments]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        times[name] = min(milliseconds(run) for _ in range(3))
    for name, best in times.items():
        print(f"| {name} | {best / 1000:.2f} s | {best / times[IMPORTING]:.2f}× the imports |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="a folder from prepare, whose test pairs are the inputs")
    parser.add_argument("--only", choices=("replies", "agreement", "labelling", "memory", "start-up"))
    parser.add_argument("--dtypes", nargs="+", default=["float32", "bfloat16"], help="the language model's")
    options = parser.parse_args()
    pairs = load_pairs(options.pairs)["test"]
    works = {
        "replies": lambda: replies(spread_sample(pairs, 500)["message"][:], options.dtypes),
        "agreement": lambda: agreement(spread_sample(pairs, 250)["message"][:]),
        "labelling": lambda: labelling(spread_sample(pairs, 20_000)["reply"][:]),
        "memory": lambda: memory(spread_sample(pairs, 8000)["message"][:]),
        "start-up": start_up,
    }
    for name in [options.only] if options.only else works:
        works[name]()


if __name__ == "__main__":
    main()
