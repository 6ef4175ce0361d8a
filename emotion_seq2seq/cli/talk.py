"""The commands that use a trained model: `reply`, `tag` and `chat`."""

import argparse
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..emotions import ALL, AUTO, NON_EMOTION
from ..safety.support import explanation
from ..text_files import printable
from . import options as shared
from . import output
from .texts import checked, text_batches

if TYPE_CHECKING:
    from ..replying.responder import Responder
    from ..runtime.tagger import BatchingTagger

CHAT_HELP = (
    "Type a message. A slash and an emotion's name, /auto or /all sets the emotion; /new forgets the conversation; "
    "/quit or Ctrl-D leaves."
)
FLAGS = ("risk", "withheld", "truncated")
REMEMBERED_MESSAGES = 16


def add_commands(commands: Any) -> None:
    reply = commands.add_parser("reply", help="reply to a message, or to each line of a file")
    tag = commands.add_parser("tag", help="find the emotion of a text, or of each line of a file")
    chat = commands.add_parser("chat", help="talk to a model", description=CHAT_HELP)
    chat.add_argument("--persona", metavar="TEXT", help="who the model is to be; emo-chat reads it, the LSTMs do not")
    for parser in (reply, tag):
        given = parser.add_mutually_exclusive_group(required=True)
        given.add_argument("text", nargs="?", metavar="TEXT")
        given.add_argument("--input", metavar="FILE", help="a text per line, or a table; - is standard input")
        shared.add_reading(parser)
        output.add_options(parser)
    for parser, default in ((reply, ALL), (chat, AUTO)):
        parser.add_argument("--emotion", metavar="NAME", help=f"an emotion, auto or all (default: {default})")
        parser.add_argument(
            "--emotion-map",
            type=shared.assignments,
            metavar="FELT=REPLY,...",
            help="for auto: the reply's emotion for a message's, such as fear=love",
        )
        shared.add_decoding(parser)
        shared.add_safety(parser)
    for parser, run, model in ((reply, _reply, "emo-dec"), (tag, _tag, "emo-tagger"), (chat, _chat, "emo-dec")):
        shared.add_model(parser, model)
        parser.set_defaults(run=run)


def _reply(options: argparse.Namespace) -> None:
    output.check_target(options)
    batches = text_batches(options, conversations=True)
    replies_to = _Replies(options, ALL)
    with output.writer(options, FLAGS) as write:
        for messages in batches:
            answers = replies_to(messages)
            rows = [
                {"message": message, "emotion": reply["emotion"], "reply": reply["generated_text"]}
                | {flag: reply[flag] for flag in FLAGS if flag in reply}
                for message, replies in zip(messages, answers, strict=True)
                for reply in replies
            ]
            write(rows, [line for replies in answers for line in _reply_lines(replies)])


def _tag(options: argparse.Namespace) -> None:
    output.check_target(options)
    batches = text_batches(options)
    tagger = _tagger(options)
    with output.writer(options, ["truncated"]) as write:
        for texts in batches:
            scores = tagger.scores(texts)
            rounded = scores.astype(float).round(4).tolist()
            rows, lines = [], []
            for text, label, row, is_cut in zip(texts, tagger.labels(scores), rounded, tagger.cuts(texts), strict=True):
                emotion = label if text.strip() else NON_EMOTION
                named = dict(zip(tagger.emotions, row, strict=True))
                best = sorted(named, key=named.__getitem__, reverse=True)[:3]
                listed = ", ".join(f"{name} {named[name]:.2f}" for name in best)
                rows.append(
                    {"text": text, "emotion": emotion, "scores": named} | ({"truncated": True} if is_cut else {})
                )
                lines.append(f"{emotion}\t{listed}" + "\t(only its beginning was read)" * is_cut)
            write(rows, lines)


def _chat(options: argparse.Namespace) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401 - gives input() editing and history

    replies_to = _Replies(options, AUTO)
    print(CHAT_HELP, file=sys.stderr)
    persona = [{"role": "system", "content": checked(options.persona)}] if options.persona else []
    messages: list[dict[str, str]] = []
    with suppress(EOFError):
        while (line := input("> " if sys.stdin.isatty() else "").strip()) not in ("/quit", "/exit"):
            try:
                if line.startswith("/"):
                    command, _, line = line.partition(" ")
                    if command == "/new":
                        messages = []
                    else:
                        replies_to.set_emotion(command[1:])
                if line:
                    messages = _chat_turn(replies_to, persona, [*messages, {"role": "user", "content": checked(line)}])
            except ValueError as error:
                print(error, file=sys.stderr)


def _chat_turn(
    replies_to: "_Replies", persona: list[dict[str, str]], messages: list[dict[str, str]]
) -> list[dict[str, str]]:
    """Print the replies, and return the conversation to remember, with the first of them."""
    replies = replies_to([*persona, *messages])
    print(*_reply_lines(replies), sep="\n", flush=True)
    return [*messages, {"role": "assistant", "content": replies[0]["generated_text"]}][-REMEMBERED_MESSAGES:]


class _Replies:
    """The reply model with the command's options."""

    def __init__(self, options: argparse.Namespace, default_emotion: str) -> None:
        self.settings = shared.decoding(options) | shared.safety(options) | {"emotion_map": options.emotion_map}
        self.responder = _responder(options)
        if options.emotion_map:
            default_emotion = AUTO
        elif not self.responder.reply_config.auto_emotions:
            default_emotion = ALL
        self.set_emotion(options.emotion or default_emotion)
        self([])  # refuses bad settings before any output is made

    def set_emotion(self, name: str) -> None:
        self.emotions = self.responder.emotion_names(name)

    def __call__(self, inputs: list[Any]) -> list[Any]:
        return self.responder.respond(inputs, emotion=self.emotions, **self.settings)


def _responder(options: argparse.Namespace) -> "Responder":
    """Importing torch takes longer than a great many replies, so a bundled LSTM does without it."""
    from ..runtime.bundled import WRITE_GRAPH, BundledResponder, bundled_with

    folder = bundled_with(WRITE_GRAPH, options.model)
    if folder and options.device in (None, "cpu") and options.decoding != "plain":
        return BundledResponder(folder)

    from ..hub.loading import load_reply_pipeline

    return load_reply_pipeline(options.model, device=shared.device(options))


def _tagger(options: argparse.Namespace) -> "BatchingTagger":
    from ..runtime.bundled import TAG_GRAPH, bundled_tagger, bundled_with

    folder = bundled_with(TAG_GRAPH, options.model)
    if folder and options.device in (None, "cpu"):
        return bundled_tagger(folder)

    from ..tagging import Tagger

    return Tagger.load(options.model, shared.device(options))


def _reply_lines(replies: list[dict[str, Any]]) -> list[str]:
    """A line for each reply; a support text stands once, on one line with its reason."""
    if "risk" in replies[0]:
        return [f"[{explanation(replies[0]['risk'])}] {replies[0]['generated_text']}"]
    width = max(len(reply["emotion"]) for reply in replies)
    names = [f"{reply['emotion']:<{width}}  " * (len(replies) > 1) for reply in replies]
    # A model that copies can repeat a message's escape codes.
    texts = [printable(reply["generated_text"]) for reply in replies]
    return [f"{name}{text}".rstrip() for name, text in zip(names, texts, strict=True)]
