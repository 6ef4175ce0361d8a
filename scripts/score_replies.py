"""The paper's measure: how often the tagger's best emotion for a plainly decoded reply is the one asked for."""

import argparse

import numpy as np

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.tagging import Tagger
from emotion_seq2seq.text_files import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", help="a message per line")
    parser.add_argument("--model", default="emo-dec")
    parser.add_argument("--tagger", default="emo-tagger")
    options = parser.parse_args()
    messages = [line.strip() for line in read_lines(options.messages) if line.strip()]
    reply, tagger = load_pipeline(options.model, no_repeat_ngram_size=0), Tagger.load(options.tagger)
    accuracies = []
    for emotion in reply.emotion_names("all"):
        replies = [answers[0]["generated_text"] for answers in reply(messages, emotion=emotion)]
        accuracies.append(np.mean(tagger.scores(replies).argmax(1) == tagger.emotions.index(emotion)))
        print(f"{emotion:<13} {accuracies[-1]:.1%}")
    print(f"{'average':<13} {np.mean(accuracies):.2%}")


if __name__ == "__main__":
    main()
