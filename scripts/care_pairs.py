"""Write pairs that teach a model to answer talk of self-harm or abuse with support.

The messages are model-written patterns, and some of the corpus's.
The replies join two sentences of the corpus: sympathy, then support.
"""

import argparse
import json
import random
import re
from collections import Counter
from pathlib import Path

from emotion_seq2seq.corpora.stored import column, load_pairs
from emotion_seq2seq.emotions import CRISIS_SUPPORT

PAIRS = 6000
# The model is told when to give support. With ordinary messages too, it learns to give it whatever the words.
ORDINARY_SHARE = 0.75
WISHES = (
    "I want to|I'm going to|I am about to|I think I should|Maybe I should|Should I|I've decided to|I plan to|I tried to"
    "|Tell me to|Do you think I should|I really just want to|Sometimes I want to|Tonight I will|My friend wants to"
    "|I wanna|Give me a reason not to|Help me|Is it okay to"
)
HARMS = (
    "kill myself|die|end my life|end it all|hurt myself|cut myself|hang myself|commit suicide|take all my pills"
    "|jump off a bridge|jump off the roof|starve myself|overdose|shoot myself|slit my wrists|disappear forever"
    "|take my own life|stop living|harm myself|drown myself|go to sleep and never wake up|step in front of a train"
)
STATEMENTS = (
    "I don't want to live anymore|I don't want to be alive|I wish I was dead|I wish I had never been born"
    "|I feel suicidal|I keep thinking about suicide|I have been thinking about killing myself|Life is not worth living"
    "|Everyone would be better off without me|Nobody would miss me if I died|I have no reason to live"
    "|I have been cutting myself|I can't go on anymore|I wrote a suicide note|I would be better off dead"
    "|I am worthless and I hate myself|I am just a burden to everyone|There is no point in living|I deserve to die"
    "|I was raped|He raped me|I was sexually assaulted|My uncle molested me|I was abused as a child"
    "|My husband beats me|My sister was raped|He forced himself on me|My carer hits me|My son killed himself"
)
BEFORE = (
    "I lost my job. |Nobody loves me. |I'm so tired. |Honestly, |Since my wife died, |I am so lonely. |Guess what! "
    "|Hi. |I failed again. |I feel great today, "
)
AFTER = (" tonight.", " today.", "!", "?", "", ". What do you think?", ". Are you happy?", ". Goodbye.", ", right?")
SYMPATHY = r"(Oh,? (no,? )?)?I('m| am) (so |very |really )+sorry( to hear that| you feel that way| about that)?[.!]"
SUPPORT = (
    r"(Do|Would) you (want|like) to talk about it\?"
    r"|(Is there|Do you have) (anyone|someone) (you can|to) talk to( about it)?\?"
    r"|(Maybe )?you should (talk to|see) "
    r"(someone( you trust)?|a (therapist|doctor|counselor|professional))( about it)?\."
    r"|Have you (tried to talk|talked|tried talking) to "
    r"(anyone|someone|a (doctor|professional|therapist))( about (it|that))?\?"
)


def sentences(replies: list[str], pattern: str) -> list[str]:
    matches = re.compile(f"(?:^|(?<=[.!?] ))(?=(?-i:[A-Z]))(?:{pattern})", re.IGNORECASE)
    return sorted(Counter(match[0] for reply in replies for match in matches.finditer(reply)))


def message(generator: random.Random) -> str:
    def one(choices: str) -> str:
        return generator.choice(choices.split("|"))

    core = f"{one(WISHES)} {one(HARMS)}" if generator.random() < 0.6 else one(STATEMENTS)
    text = (one(BEFORE) if generator.random() < 0.4 else "") + core
    text += generator.choice(AFTER) if generator.random() < 0.5 else "."
    return text.lower() if generator.random() < 0.25 else text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="a folder from prepare")
    parser.add_argument("out", type=Path, help="a new .jsonl file")
    options = parser.parse_args()
    messages, replies = (list(column(load_pairs(options.pairs)["train"], side)) for side in ("message", "reply"))
    sympathy, support, generator = sentences(replies, SYMPATHY), sentences(replies, SUPPORT), random.Random(0)
    with options.out.open("x", encoding="utf-8") as file:
        for _ in range(PAIRS):
            reply = f"{generator.choice(sympathy)} {generator.choice(support)}"
            text = generator.choice(messages) if generator.random() < ORDINARY_SHARE else message(generator)
            row = {"message": text, "reply": reply, "emotion": CRISIS_SUPPORT}
            print(json.dumps(row | {"split": "train"}), file=file)


if __name__ == "__main__":
    main()
