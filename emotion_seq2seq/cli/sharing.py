"""The commands that put a model before other people: `publish`, `export`, `demo` and `assist`."""

import argparse
import json
import sys
from contextlib import suppress
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

from ..extras import require_extra
from ..folders import require_empty, writing_in


def add_commands(commands: Any) -> None:
    publish = commands.add_parser("publish", help="make a model a Hub repository that works without this package")
    publish.add_argument("model", metavar="MODEL", help="a reply model or a tagger")
    publish.add_argument("repo_id", nargs="?", metavar="REPO_ID", help="owner/name")
    publish.add_argument("--to", type=Path, metavar="DIR", help="write to a new folder, and upload nothing")
    publish.add_argument("--public", action="store_true", help="default: private")
    publish.add_argument("--space", action="store_true", help="as a static Space, which runs it in the browser")
    publish.add_argument("--gradio", action="store_true", help="as a Gradio Space with the demo's tabs; needs a plan")
    publish.add_argument("--demo", metavar="SPACE_ID", help="a Space for the model's card to link to")
    publish.add_argument("--merge", action="store_true", help="for an adapter: the whole model, with it merged in")
    publish.add_argument("--license", metavar="ID", help="such as mit (default: what the training data requires)")
    publish.add_argument("--license-name", metavar="NAME", help="for --license other")
    publish.add_argument("--license-file", metavar="FILE", help="for --license other: its text")
    publish.add_argument("--evaluation", metavar="DIR", help="from evaluate --out (default: MODEL/evaluation)")
    publish.add_argument("--example", action="append", metavar="TEXT", help="a message for the card; repeats")
    publish.set_defaults(run=_publish)

    export = commands.add_parser("export", help="write a model as ONNX, with its decoding and the safety rules")
    export.add_argument("model", metavar="MODEL", help="an LSTM reply model or tagger")
    export.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    export.set_defaults(run=_export)

    demo = commands.add_parser("demo", help="try the replies, a chat, the assistant and the tunnel in a browser")
    demo.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine reaches")
    demo.add_argument("--port", type=int, metavar="N", help="default: the first free one from 7860")
    demo.add_argument("--task", metavar="FILE", help="for the assistant (default: the tunnel)")
    demo.set_defaults(run=_demo)

    assist = commands.add_parser("assist", help="talk to an assistant that fills in a form, and heeds stress")
    assist.add_argument("task", nargs="?", metavar="TASK", help="a TOML file (default: the tunnel)")
    assist.add_argument("--explain", action="store_true", help="show each turn's belief, and why it acted")
    assist.add_argument("--json", action="store_true", help="write each turn as a JSON line")
    assist.add_argument("--plain", action="store_true", help="add no generated clause to the task's wording")
    assist.add_argument("--today", type=date.fromisoformat, metavar="DATE", help="such as 2027-03-08 (default: today)")
    assist.set_defaults(run=_assist)
    for parser in (demo, assist):
        parser.add_argument("--model", default="emo-dec", metavar="NAME", help="default: emo-dec")
        parser.add_argument("--tagger", default="emo-tagger", metavar="NAME", help="default: emo-tagger")


def _publish(options: argparse.Namespace) -> None:
    from hub_cards import Destination, checked_licence

    is_space = options.space or options.gradio
    kind = "space" if is_space else "model"
    destination = Destination(options.repo_id, options.to, options.public, repo_type=kind)
    licence = checked_licence(options.license, options.license_name, options.license_file)

    from ..hub.loading import is_adapter, load_pipeline
    from ..hub.repository import Repository
    from ..hub.space import publish_space

    details = {"evaluation": options.evaluation, "licence": licence, "examples": options.example}
    if is_adapter(options.model):
        if is_space or options.demo:
            raise ValueError("a Space needs an LSTM reply model, such as emo-dec")
        from ..hub.adapter_repository import AdapterRepository

        print(AdapterRepository(options.model, merged=options.merge, **details).publish(destination))
        return
    if options.merge:
        raise ValueError("--merge is for an adapter, such as emo-chat")
    model = load_pipeline(options.model, device="cpu").model
    repository = Repository(model, demo=options.demo, **details)
    print(publish_space(repository, destination, options.gradio) if is_space else repository.publish(destination))


def _export(options: argparse.Namespace) -> None:
    require_empty(options.out)

    from ..exporting.folder import export_model
    from ..hub.loading import load_pipeline

    with writing_in(options.out):
        pipeline = load_pipeline(options.model, device="cpu")
        export_model(pipeline.model, pipeline.tokenizer, options.out)
    print(options.out)


def _demo(options: argparse.Namespace) -> None:
    require_extra("gradio", "demo")
    from ..demo.app import build_demo, launch

    launch(build_demo(options.model, options.tagger, options.task), options.host, options.port)


def _assist(options: argparse.Namespace) -> None:
    from ..assistant.task import load_task

    task = load_task(options.task)  # before the models, so that a fault in it is told at once

    from ..assistant.dialogue import Assistant

    dialogue = Assistant(task, options.tagger, None if options.plain else options.model).start(options.today)
    turn = dialogue.turns[0]
    with suppress(EOFError):
        while True:
            print(json.dumps(asdict(turn)) if options.json else turn.text, flush=True)
            if options.explain:
                print(turn.explanation(), file=sys.stderr)
            if turn.finished:
                return
            turn = dialogue.hear(input("> " if sys.stdin.isatty() else ""))
