"""The bundled models beside a prompted language model and DistilBERT, and start-up times. Needs an idle machine."""

import argparse
import subprocess
import sys
import time

from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.corpora.stored import load_pairs, spread_sample
from emotion_seq2seq.tagging import Tagger

CHAT_MODEL, CLASSIFIER = "HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilbert-base-uncased"
PROMPT = "Reply in one short sentence that shows {emotion}: {message}"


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
    one = milliseconds(lambda: [reply(message, emotion=emotion) for message, emotion in requests[:100]], 100)
    bulk = milliseconds(lambda: reply(messages, emotion="joy"), len(messages))
    for dtype in dtypes:
        model = AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype=dtype)

        def prompted(batch: list[tuple[str, str]], model=model) -> None:
            chats = [[{"role": "user", "content": PROMPT.format(emotion=name, message=text)}] for text, name in batch]
            inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
            model.generate(**inputs, max_new_tokens=24)

        prompted(requests[:1])
        show(f"One reply, peer in {dtype}", one, milliseconds(lambda: [prompted([row]) for row in requests[:9]], 9))
        show(f"In bulk, peer in {dtype}", bulk, milliseconds(lambda: prompted(requests[:64]), 64))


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


def start_up() -> None:
    commands = {
        "emotion-seq2seq --help": ["-m", "emotion_seq2seq", "--help"],
        "pomdp-gym --help": ["-m", "pomdp_gym", "--help"],
        "pomdp-gym solve (tiger)": ["-m", "pomdp_gym", "solve", "POMDP-v0"],
        "Importing torch and PreTrainedModel": ["-c", "from transformers import PreTrainedModel"],
        "emotion-seq2seq reply": ["-m", "emotion_seq2seq", "reply", "Hello there!", "--emotion", "joy"],
    }
    for name, arguments in commands.items():
        command = [sys.executable, *arguments]
        best = min(milliseconds(lambda c=command: subprocess.run(c, check=True, capture_output=True)) for _ in range(3))
        print(f"| {name} | {best / 1000:.2f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="a folder from prepare, whose test pairs are the inputs")
    parser.add_argument("--only", choices=("replies", "labelling", "start-up"))
    parser.add_argument("--dtypes", nargs="+", default=["float32", "bfloat16"], help="the language model's")
    options = parser.parse_args()
    pairs = load_pairs(options.pairs)["test"]
    works = {
        "replies": lambda: replies(spread_sample(pairs, 500)["message"][:], options.dtypes),
        "labelling": lambda: labelling(spread_sample(pairs, 20_000)["reply"][:]),
        "start-up": start_up,
    }
    for name in [options.only] if options.only else works:
        works[name]()


if __name__ == "__main__":
    main()
