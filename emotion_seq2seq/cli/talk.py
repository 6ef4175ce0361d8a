"""The commands that use a trained model: `reply`, `tag` and `chat`."""

import argparse
import json
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ..text_files import read_lines

logger = logging.getLogger(__name__)

LINES_PER_BATCH = 1024
CHAT_HELP = "Type a message. /joy, /anger, ... or /all sets the emotion; /quit or Ctrl-D leaves."


def add_commands(commands: Any) -> None:
    reply = commands.add_parser("reply", help="reply to a message, or to each line of a file")
    tag = commands.add_parser("tag", help="find the emotion of a text, or of each line of a file")
    chat = commands.add_parser("chat", help="talk to a model", description=CHAT_HELP)
    for parser in (reply, tag):
        given = parser.add_mutually_exclusive_group(required=True)
        given.add_argument("text", nargs="?", metavar="TEXT")
        given.add_argument("--input", metavar="FILE", help="UTF-8, a text per line; - is standard input")
        parser.add_argument("--json", action="store_true", help="write JSON Lines")
    for parser in (reply, chat):
        parser.add_argument("--emotion", default="all", metavar="NAME", help="an emotion, or all (the default)")
    for parser, run, model in ((reply, _reply, "emo-dec"), (tag, _tag, "emo-tagger"), (chat, _chat, "emo-dec")):
        parser.add_argument("--model", default=model, metavar="NAME", help=f"{model} (the default), a folder or Hub id")
        parser.add_argument("--device", help="cpu, cuda, ... (default: a GPU if there is one)")
        parser.set_defaults(run=run)


def _reply(options: argparse.Namespace) -> None:
    pipeline = _reply_pipeline(options)
    emotions = pipeline.emotion_names(options.emotion)
    for messages in _batches(options, pipeline.tokenizer):
        answers = pipeline([message for message in messages if message.strip()], emotion=emotions)[::-1]
        for message in messages:
            # A blank line gets blank replies, so that output rows line up with input rows.
            replies = [reply["generated_text"] for reply in answers.pop()] if message.strip() else [""] * len(emotions)
            if options.json:
                for emotion, reply in zip(emotions, replies, strict=True):
                    _print_json({"message": message, "emotion": emotion, "reply": reply})
            else:
                _print_replies(emotions, replies)
        sys.stdout.flush()


def _tag(options: argparse.Namespace) -> None:
    from ..emotions import NON_EMOTION
    from ..tagging import Tagger

    tagger = Tagger.load(options.model, _device(options))
    for texts in _batches(options, tagger.tokenizer):
        scores = tagger.scores(texts)
        for text, label, row in zip(texts, tagger.labels(scores), scores.tolist(), strict=True):
            emotion = label if text.strip() else NON_EMOTION
            named = {name: round(score, 4) for name, score in zip(tagger.emotions, row, strict=True)}
            if options.json:
                _print_json({"text": text, "emotion": emotion, "scores": named})
            else:
                best = sorted(named, key=named.__getitem__, reverse=True)[:3]
                print(f"{emotion}\t" + ", ".join(f"{name} {named[name]:.2f}" for name in best))
        sys.stdout.flush()


def _chat(options: argparse.Namespace) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401 - gives input() editing and history

    pipeline = _reply_pipeline(options)
    emotions = pipeline.emotion_names(options.emotion)
    print(CHAT_HELP, "Each reply sees only the last message.", file=sys.stderr)
    with suppress(EOFError):
        while (line := input("> " if sys.stdin.isatty() else "").strip()) not in ("/quit", "/exit"):
            if line.startswith("/"):
                command, _, line = line.partition(" ")
                try:
                    emotions = pipeline.emotion_names(command[1:])
                except ValueError as error:
                    print(error, file=sys.stderr)
                    continue
            if line:
                _check_texts([line], pipeline.tokenizer)
                _print_replies(emotions, [reply["generated_text"] for reply in pipeline(line, emotion=emotions)])


def _reply_pipeline(options: argparse.Namespace) -> Any:
    from ..loading import load_pipeline

    pipeline = load_pipeline(options.model, device=_device(options))
    if not pipeline.model.can_generate():
        raise ValueError(f"{options.model} is a tagger; this needs a reply model, such as emo-dec")
    return pipeline


def _device(options: argparse.Namespace) -> str | None:
    import torch

    try:
        torch.empty(0, device=options.device)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"cannot use the device {options.device!r}: {str(error).splitlines()[0]}") from error
    return options.device


def _batches(options: argparse.Namespace, tokenizer: Any) -> Iterator[list[str]]:
    texts: Iterable[str] = [options.text]
    if options.input is not None:
        texts = (line.rstrip("\n") for line in read_lines(options.input))
    elif not options.text.strip():
        raise ValueError("the text is empty")
    texts = iter(texts)
    typed = options.input == "-" and sys.stdin.isatty()
    while batch := list(islice(texts, 1 if typed else LINES_PER_BATCH)):
        _check_texts(batch, tokenizer)
        yield batch


def _check_texts(texts: list[str], tokenizer: Any) -> None:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError as error:
        raise ValueError("the text is not valid UTF-8") from error
    limit = tokenizer.model_max_length
    if limit > 1_000_000:  # the mark of a tokenizer without a limit
        return
    lengths = tokenizer(texts, truncation=True, max_length=limit + 1, return_length=True).length
    if cut := sum(length > limit for length in lengths):
        logger.warning(f"Only the first {limit} tokens of a text are read; {cut} had more.")


def _print_replies(emotions: list[str], replies: list[str]) -> None:
    width = max(map(len, emotions))
    for emotion, reply in zip(emotions, replies, strict=True):
        print(reply if len(emotions) == 1 else f"{emotion:<{width}}  {reply}".rstrip())


def _print_json(row: dict[str, Any]) -> None:
    print(json.dumps(row))
