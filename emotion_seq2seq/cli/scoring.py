"""The `evaluate` command."""

import argparse
import json
from pathlib import Path
from typing import Any

from . import options as shared
from .texts import read_texts


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("evaluate", help="score a reply model or a tagger")
    parser.add_argument("data", nargs="*", metavar="DATA", help="dialogues or pairs; for a tagger, labelled texts")
    parser.add_argument("--input", metavar="FILE", help="messages to answer, one per line (default: from DATA)")
    parser.add_argument("--limit", type=shared.positive, default=200, metavar="N", help="messages taken from DATA")
    shared.add_model(parser, "emo-dec")
    parser.add_argument("--tagger", default="emo-tagger", metavar="MODEL", help="the first judge (default: emo-tagger)")
    parser.add_argument(
        "--judge", action="append", default=[], metavar="MODEL", help="any text classifier, as a further judge; repeats"
    )
    parser.add_argument("--encoder", metavar="MODEL", help="a sentence encoder for relevance (default: word overlap)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder for the scores, plots and replies")
    parser.add_argument("--json", action="store_true", help="write the scores as one JSON object")
    shared.add_reading(parser, dialogues=True)
    shared.add_decoding(parser)
    parser.set_defaults(run=_evaluate)


def _evaluate(options: argparse.Namespace) -> None:
    from ..evaluation.report import report_lines
    from ..evaluation.stage import evaluate_model

    messages = [line.strip() for line in read_texts(options) if line.strip()] if options.input else []
    if options.input and not messages:
        raise ValueError(f"{options.input} has no messages")
    report = evaluate_model(
        options.model,
        options.data,
        messages,
        tagger=options.tagger,
        judges=options.judge,
        encoder=options.encoder,
        limit=options.limit,
        out=options.out,
        read_options=shared.read_options(options),
        device=shared.device(options),
        **shared.decoding(options),
    )
    print(json.dumps(report) if options.json else "\n".join(report_lines(report)))
