"""The `emotion-seq2seq` command. Each subcommand imports torch only once it runs, so that help is quick."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence

from ..text_files import printable
from . import scoring, sharing, stages, talk


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="emotion-seq2seq", description="Reply to a message with a chosen emotion.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    talk.add_commands(commands)
    stages.add_commands(commands)
    scoring.add_commands(commands)
    sharing.add_commands(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    _configure_output()
    try:
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        return 141
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return 130
    except (OSError, ValueError, ImportError, FloatingPointError) as error:
        print("emotion-seq2seq: error:", printable(" ".join(str(error).split())), file=sys.stderr)
        return 1
    return 0


def _configure_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a file or a pipe should not depend on the locale
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    if not sys.stderr.isatty():
        os.environ.setdefault("TQDM_MININTERVAL", "30")  # a log file keeps every redraw
    logger = logging.getLogger("emotion_seq2seq")
    logger.handlers = [_AboveProgressBars()]
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.WARNING)


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write("\n".join(map(printable, self.format(record).splitlines())), file=sys.stderr)
