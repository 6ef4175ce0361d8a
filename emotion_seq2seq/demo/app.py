"""The demo's page and its server. The models are shared; what a visitor has said is kept in their browser."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import gradio as gr

from ..assistant.dialogue import Assistant
from ..folders import public_name
from ..hub.loading import load_reply_pipeline
from .assistant import AssistantTab
from .chat import ChatTab
from .replies import RepliesTab
from .requests import Tab
from .tunnel import TunnelTab

SCRIPT = Path(__file__).with_name("page.js")
STYLE = Path(__file__).with_name("page.css")
LARGER_MODEL = "emo-chat"


def build_demo(model: str = "emo-dec", tagger: str = "emo-tagger", task: str | None = None) -> gr.Blocks:
    """The four tabs, with a reply model, a tagger and the assistant's task file."""
    assistant = Assistant(task, tagger, model)
    pipeline = load_reply_pipeline(model)
    larger = {f"{LARGER_MODEL} (better, slower; downloaded at first use)": partial(load_reply_pipeline, LARGER_MODEL)}
    others = {} if model == LARGER_MODEL else larger
    tabs: list[Tab] = [
        RepliesTab(pipeline, assistant.seems_stressed.tagger),
        ChatTab(pipeline, public_name(model), others),
        AssistantTab(assistant),
        TunnelTab(),
    ]
    lock = Lock()  # a tokenizer may not be used by two threads at once
    with gr.Blocks(title="emotion-seq2seq", analytics_enabled=False, fill_width=True) as demo:
        with gr.Tabs():
            for tab in tabs:
                with gr.Tab(tab.name.capitalize()):
                    # Gradio's own events drop or overwrite what is typed while one runs, so the script sends them.
                    gr.HTML(tab.page(), js_on_load=SCRIPT.read_text(encoding="utf-8"), padding=False)
        for tab in tabs:
            gr.api(_endpoint(tab, lock), api_name=tab.name, queue=False)
    return demo


def launch(demo: gr.Blocks, host: str | None = "127.0.0.1", port: int | None = None) -> None:
    """A `host` of None is Gradio's default, which a Space sets."""
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # no font from a third party
    style = STYLE.read_text(encoding="utf-8")
    # Gradio would otherwise take a sharing link from the environment, or make one in a notebook.
    demo.launch(
        server_name=host, server_port=port, share=False, ssr_mode=False, footer_links=[], theme=theme, css=style
    )


def _endpoint(tab: Tab, lock: Lock) -> Callable[[dict[str, Any]], dict[str, Any]]:
    def answer(request: dict[str, Any]) -> dict[str, Any]:
        try:
            with lock:
                return dict(tab.answer(request))
        except ValueError as error:
            return {"error": str(error)}

    return answer
