"""Options that several commands share."""

import argparse
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..corpora.files import ReadOptions

DECODING = ("decoding", "intensity", "candidates", "seed")


def add_model(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--model", default=default, metavar="NAME", help=f"{default} (the default), a folder or Hub id")
    parser.add_argument("--device", help="cpu, cuda, ... (default: a GPU if there is one)")


def add_decoding(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("decoding")
    group.add_argument("--intensity", type=float, metavar="X", help="of the emotion, from 0 to 2 (default: 1)")
    group.add_argument("--seed", type=int, metavar="N", help="another gives other replies (default: 0)")
    group.add_argument("--candidates", type=int, metavar="N", help="the beam's width (default: 4)")
    group.add_argument("--decoding", choices=("ranked", "plain"), help="plain is greedy search (default: ranked)")


def decoding(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in DECODING if getattr(options, name) is not None}


def add_safety(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("safety")
    group.add_argument("--no-risk-screen", action="store_true", help="answer even talk of self-harm, danger or abuse")
    group.add_argument("--no-reply-filter", action="store_true", help="show even hostile, callous or obscene replies")
    group.add_argument("--support-texts", type=Path, metavar="FILE", help="TOML with texts in place of the fixed ones")


def safety(options: argparse.Namespace) -> dict[str, Any]:
    """Only the settings that were given, as the others are the model's."""
    settings: dict[str, Any] = {}
    if options.no_risk_screen:
        settings["risk_screen"] = False
    if options.no_reply_filter:
        settings["reply_filter"] = False
    if options.support_texts:
        try:
            settings["support_texts"] = tomllib.loads(options.support_texts.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise ValueError(f"{options.support_texts} is not TOML in UTF-8: {error}") from error
    return settings


def device(options: argparse.Namespace) -> str | None:
    import torch

    try:
        torch.empty(0, device=options.device)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"cannot use the device {options.device!r}: {str(error).splitlines()[0]}") from error
    return options.device


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number above zero, got {text}")
    return int(text)


def assignments(text: str) -> dict[str, str]:
    entries = [[part.strip() for part in entry.split("=", 1)] for entry in text.split(",")]
    if any(len(entry) != 2 or not all(entry) for entry in entries):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE,..., got {text!r}")
    return {name.lower(): value for name, value in entries}


def add_reading(parser: argparse.ArgumentParser, dialogues: bool = False) -> None:
    """The options of a command that reads files, which may be files of `dialogues`."""
    group = parser.add_argument_group("reading files")
    group.add_argument("--encoding", type=_encoding, metavar="NAME", help="such as cp1252 or utf-16 (default: UTF-8)")
    group.add_argument(
        "--columns",
        type=assignments,
        default={},
        metavar="ROLE=NAME,...",
        help="such as message=Q,reply=A; numbers from 1 if there is no header",
    )
    parser.set_defaults(both_sides=False, plain_lines=False)
    if dialogues:
        group.add_argument("--both-sides", action="store_true", help="learn a user's answers to an assistant too")
        group.add_argument("--plain-lines", action="store_true", help="read .txt as a turn per line, however it looks")


def read_options(options: argparse.Namespace) -> "ReadOptions":
    """What the options of `add_reading` were set to."""
    from ..corpora.files import ReadOptions

    return ReadOptions(options.encoding, options.columns, options.both_sides, options.plain_lines)


def _encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except LookupError as error:
        raise argparse.ArgumentTypeError(f"unknown encoding {name!r}") from error
    return name
