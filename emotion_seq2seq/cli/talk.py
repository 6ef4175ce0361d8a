"""The commands that use a trained model: `reply`, `tag` and `chat`."""

import argparse
import logging
import sys
from contextlib import suppress
from typing import Any

from ..emotions import NON_EMOTION
from . import options as shared
from . import output
from .texts import checked, text_batches

logger = logging.getLogger(__name__)

CHAT_HELP = "Type a message. /joy, /anger, ..., /auto or /all sets the emotion; /quit or Ctrl-D leaves."


def add_commands(commands: Any) -> None:
    reply = commands.add_parser("reply", help="reply to a message, or to each line of a file")
    tag = commands.add_parser("tag", help="find the emotion of a text, or of each line of a file")
    chat = commands.add_parser("chat", help="talk to a model", description=CHAT_HELP)
    for parser in (reply, tag):
        given = parser.add_mutually_exclusive_group(required=True)
        given.add_argument("text", nargs="?", metavar="TEXT")
        given.add_argument("--input", metavar="FILE", help="a text per line, or a table; - is standard input")
        shared.add_reading(parser)
        output.add_options(parser)
    for parser in (reply, chat):
        parser.add_argument("--emotion", metavar="NAME", help="an emotion, auto, or all (the default)")
        parser.add_argument(
            "--emotion-map",
            type=shared.assignments,
            metavar="FELT=REPLY,...",
            help="for auto: the reply's emotion for a message's, such as fear=love",
        )
        shared.add_decoding(parser)
    for parser, run, model in ((reply, _reply, "emo-dec"), (tag, _tag, "emo-tagger"), (chat, _chat, "emo-dec")):
        shared.add_model(parser, model)
        parser.set_defaults(run=run)


def _reply(options: argparse.Namespace) -> None:
    output.check_target(options)
    batches = text_batches(options)
    pipeline, emotions = _reply_pipeline(options)
    with output.writer(options) as write:
        for messages in batches:
            answers = pipeline(messages, emotion=emotions)
            rows = [
                {"message": message, "emotion": reply["emotion"], "reply": reply["generated_text"]}
                for message, replies in zip(messages, answers, strict=True)
                for reply in replies
            ]
            write(rows, [line for replies in answers for line in _reply_lines(replies)])


def _tag(options: argparse.Namespace) -> None:
    output.check_target(options)
    batches = text_batches(options)

    from ..tagging import Tagger

    tagger = Tagger.load(options.model, shared.device(options))
    with output.writer(options) as write:
        for texts in batches:
            scores, rows, lines = tagger.scores(texts, tell_of_cuts=True), [], []
            for text, label, row in zip(
                texts, tagger.labels(scores), scores.astype(float).round(4).tolist(), strict=True
            ):
                emotion, named = label if text.strip() else NON_EMOTION, dict(zip(tagger.emotions, row, strict=True))
                best = sorted(named, key=named.__getitem__, reverse=True)[:3]
                rows.append({"text": text, "emotion": emotion, "scores": named})
                lines.append(f"{emotion}\t" + ", ".join(f"{name} {named[name]:.2f}" for name in best))
            write(rows, lines)


def _chat(options: argparse.Namespace) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401 - gives input() editing and history

    pipeline, emotions = _reply_pipeline(options)
    print(CHAT_HELP, "Each reply sees only the last message.", file=sys.stderr)
    with suppress(EOFError):
        while (line := input("> " if sys.stdin.isatty() else "").strip()) not in ("/quit", "/exit"):
            try:
                if line.startswith("/"):
                    command, _, line = line.partition(" ")
                    emotions = pipeline.emotion_names(command[1:])
                if line:
                    print(*_reply_lines(pipeline(checked(line), emotion=emotions)), sep="\n", flush=True)
            except ValueError as error:
                print(error, file=sys.stderr)


def _reply_pipeline(options: argparse.Namespace) -> tuple[Any, list[str]]:
    from ..loading import load_reply_pipeline

    settings = {"device": shared.device(options), "emotion_map": options.emotion_map} | shared.decoding(options)
    pipeline = load_reply_pipeline(options.model, **settings)
    emotions = pipeline.emotion_names(options.emotion or ("auto" if options.emotion_map else "all"))
    pipeline([], emotion=emotions)  # refuses bad settings before any output is made
    return pipeline, emotions


def _reply_lines(replies: list[dict[str, str]]) -> list[str]:
    width = max(len(reply["emotion"]) for reply in replies)
    names = [f"{reply['emotion']:<{width}}  " * (len(replies) > 1) for reply in replies]
    return [f"{name}{reply['generated_text']}".rstrip() for name, reply in zip(names, replies, strict=True)]
