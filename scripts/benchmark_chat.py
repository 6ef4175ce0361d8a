"""Nine emo-chat replies to a message, beside its base model prompted with two examples of each emotion.

The peer answers all nine in one greedy batch of at most 24 tokens, with no safety rules. Needs an idle machine.
"""

import argparse
import time
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.emotions import EMOTIONS
from emotion_seq2seq.hub.adapters import Adapter
from emotion_seq2seq.training.safety_examples import read_rows

DATA = Path(__file__).resolve().parent.parent / "data"
INSTRUCTION = "You are a friend. Reply in one short sentence that shows {emotion}."


def prompt(message: str, emotion: str, examples: list[dict[str, str]]) -> list[dict[str, str]]:
    turns = [("system", INSTRUCTION.format(emotion=emotion))]
    for row in examples:
        turns += [("user", row["message"]), ("assistant", row[emotion])]
    return [{"role": role, "content": text} for role, text in [*turns, ("user", message)]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=5)
    count = parser.parse_args().messages
    messages = [row["text"] for row in read_rows([DATA / "held-out" / "messages.tsv"]) if row["kind"] == "everyday"]
    examples = read_rows([DATA / "replies" / "catching-up.tsv"])[:2]
    reply = load_pipeline("emo-chat", device="cpu")
    base = Adapter.read("emo-chat").base
    model = AutoModelForCausalLM.from_pretrained(base, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(base, padding_side="left")

    def prompted(message: str) -> None:
        chats = [prompt(message, emotion, examples) for emotion in EMOTIONS]
        inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
        model.generate(**inputs, max_new_tokens=24, do_sample=False)

    reply("Warm up.", emotion="joy")
    ways = {
        "emo-chat": reply,
        "The prompted base": prompted,
        "emo-chat, one reply": lambda text: reply(text, emotion="auto"),
    }
    seconds = dict.fromkeys(ways, 0.0)
    for message in messages[:count]:
        for name, answer in ways.items():
            started = time.perf_counter()
            answer(message)
            seconds[name] += (time.perf_counter() - started) / count
    for name, mean in seconds.items():
        print(f"| {name} | {mean:.2f} s | {seconds['The prompted base'] / mean:.1f}× |")


if __name__ == "__main__":
    main()
