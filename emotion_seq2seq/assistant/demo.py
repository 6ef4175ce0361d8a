"""The web demo. Models are shared; what a visitor has done is in `gr.State`, which is theirs alone."""

from functools import cache
from typing import Any

import gradio as gr
import torch

from pomdp_gym import AffectiveTunnel, Policy, perseus, update_belief
from pomdp_gym.problems.user_model import NO_STRESS, STRESS

from ..hub.loading import load_reply_pipeline
from ..replying.conversation import MAX_CHARACTERS as LONGEST_MESSAGE
from ..replying.conversation import Conversation
from ..safety.support import explanation
from ..tagging import Tagger
from . import markup
from .dialogue import Assistant, Dialogue
from .reading import MAX_CHARACTERS

# One queue for every event, as a tokenizer may not be used by two threads at once.
ONE_AT_A_TIME: dict[str, Any] = {"concurrency_id": "models", "concurrency_limit": 1, "show_progress": "hidden"}
STRESS_ERRORS = (0.0, 0.1, 0.4, 0.8)

Game = tuple[float, Any, list[str]]  # p_e, the belief, the transcript


def build_demo(model: str = "emo-dec", tagger: str = "emo-tagger", task: str | None = None) -> gr.Blocks:
    assistant = Assistant(task, tagger, model)
    with gr.Blocks(title="emotion-seq2seq", analytics_enabled=False, fill_width=True) as demo:
        with gr.Tab("Replies"):
            _replies_tab(load_reply_pipeline(model), assistant.seems_stressed.tagger)
        with gr.Tab("Tunnel"):
            _tunnel_tab(demo)
        with gr.Tab("Assistant"):
            _assistant_tab(demo, assistant)
    return demo


def launch(demo: gr.Blocks, host: str | None = "127.0.0.1", port: int | None = None) -> None:
    """A `host` of None is Gradio's default, which a Space sets."""
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # no font from a third party
    # Gradio would otherwise take a sharing link from the environment, or make one in a notebook.
    demo.launch(
        server_name=host, server_port=port, share=False, ssr_mode=False, footer_links=[], theme=theme, css=markup.STYLE
    )


def _panel(name: str) -> gr.HTML:
    return gr.HTML(
        elem_id=name, elem_classes="plain", label=name.replace("-", " ").capitalize(), show_label=True, container=True
    )


def _replies_tab(pipeline: Any, tagger: Tagger) -> None:
    with gr.Row(equal_height=True):
        message = gr.Textbox(label="Message", max_length=LONGEST_MESSAGE, scale=4, submit_btn="Reply")
        intensity = gr.Slider(0, 2, 1, step=0.25, label="Intensity")
    with gr.Row():
        with gr.Column(scale=2):
            scores = _panel("emotions-in-the-message")
        with gr.Column(scale=3):
            replies = _panel("replies")
    attention = _panel("attention")

    def answer(text: str, strength: float) -> tuple[str, str, str]:
        if not (text := (text or "")[:LONGEST_MESSAGE].strip()):
            return markup.lines(["Type a message first."]), "", ""
        results = pipeline(text, intensity=strength)
        if "risk" in results[0]:
            return (
                markup.lines([text]),
                markup.lines([explanation(results[0]["risk"]), results[0]["generated_text"]]),
                "",
            )
        notes = ["The model read only the end of this message."] if "truncated" in results[0] else []
        answers = [(one["emotion"], one["generated_text"]) for one in results]
        found = dict(zip(tagger.emotions, tagger.scores([text])[0].tolist(), strict=True))
        maps = [
            markup.heat(f"{emotion}: {reply}", *_attention(pipeline, text, emotion, reply), is_open=not number)
            for number, (emotion, reply) in enumerate(answers)
        ]
        return markup.lines([text]) + markup.bars(found), markup.lines(notes) + markup.labelled(answers), "".join(maps)

    gr.on(
        [message.submit, intensity.release], answer, [message, intensity], [scores, replies, attention], **ONE_AT_A_TIME
    )


@torch.no_grad()
def _attention(pipeline: Any, message: str, emotion: str, reply: str) -> tuple[list[str], list[str], Any]:
    """The reply's tokens, the message's, and the weights that each of the first gave the second."""
    model, tokenizer = pipeline.model, pipeline.tokenizer
    given, written = (pipeline.reply_model.input_ids([Conversation(text)]) for text in (message, reply))
    emotion_ids = given.new_tensor([model.config.emotion_id(emotion)])
    weights = model(given, emotion_ids=emotion_ids, labels=written, output_attentions=True).cross_attentions[0][0, 0]
    rows, columns = ([tokenizer.decode([token]) for token in ids[0].tolist()] for ids in (written, given))
    columns = {"enc-bef": [emotion, *columns], "enc-aft": [*columns, emotion]}.get(model.config.variant, columns)
    return rows, columns, weights.float().numpy(force=True)


@cache
def _tunnel_policy(p_e: float) -> Policy:
    return perseus(AffectiveTunnel(p_e=p_e), tolerance=0.01)


def _tunnel_tab(demo: gr.Blocks) -> None:
    gr.HTML(
        markup.lines(["You are lost in a tunnel. Perseus knows that it mishears, and that stressed people misspeak."])
    )
    with gr.Row():
        p_e = gr.Radio(STRESS_ERRORS, value=0.4, label="How often it expects a stressed user to misspeak")
        stressed = gr.Checkbox(label="Sound stressed")
    with gr.Row():
        acts = [gr.Button(name, min_width=80) for name in ("I am at v1", "I am at v2", "I am at v3", "Yes", "No")]
        again = gr.Button("Start again", min_width=80)
    with gr.Row():
        transcript, belief = _panel("tunnel-dialogue"), _panel("belief")
    game = gr.State()

    def shown(chosen: float, current: Any, said: list[str]) -> list[Any]:
        policy = _tunnel_policy(chosen)
        tunnel: Any = policy.model
        action = int(policy.action(current))
        said, buttons = (
            [*said, tunnel.describe_action(action)],
            [gr.update(interactive=action < tunnel.ok(0)) for _ in acts],
        )
        return [(chosen, current, said), markup.lines(said), markup.bars(tunnel.summarise_belief(current)), *buttons]

    def start(chosen: float) -> list[Any]:
        return shown(chosen, _tunnel_policy(chosen).model.start, [])

    def say(act: int, state: Game | None, is_stressed: bool) -> list[Any]:
        if state is None:  # a visitor's state is dropped after a long absence
            return start(0.4)
        (chosen, current, said), observation = state, 2 * act + (STRESS if is_stressed else NO_STRESS)
        policy = _tunnel_policy(chosen)
        tunnel: Any = policy.model
        if (action := int(policy.action(current))) >= tunnel.ok(0):
            return shown(chosen, current, said[:-1])
        said = [*said, tunnel.describe_observation(observation)]
        return shown(chosen, update_belief(tunnel, current, action, observation), said)

    outputs = [game, transcript, belief, *acts]
    gr.on([demo.load, again.click, p_e.change], start, p_e, outputs, **ONE_AT_A_TIME)
    for act, button in enumerate(acts):
        button.click(lambda *given, act=act: say(act, *given), [game, stressed], outputs, **ONE_AT_A_TIME)


def _assistant_tab(demo: gr.Blocks, assistant: Assistant) -> None:
    with gr.Row():
        transcript, why = _panel("assistant-dialogue"), _panel("why")
    with gr.Row(equal_height=True):
        typed = gr.Textbox(label="Your answer", max_length=MAX_CHARACTERS, scale=4, submit_btn="Send")
        again = gr.Button("New dialogue")
    talk = gr.State()

    def shown(dialogue: Dialogue, said: list[str]) -> list[Any]:
        turn = dialogue.turns[-1]
        said = [*said, f"Assistant: {turn.text}"]
        box = gr.update(value="", interactive=not turn.finished)
        return [(dialogue, said), markup.lines(said), markup.lines(turn.explanation().split("\n")), box]

    def start() -> list[Any]:
        return shown(assistant.start(), [])

    def say(state: tuple[Dialogue, list[str]] | None, text: str) -> list[Any]:
        if state is None or state[0].turns[-1].finished:
            return start()
        (dialogue, said), text = state, (text or "")[:MAX_CHARACTERS]
        dialogue.hear(text)
        return shown(dialogue, [*said, f"You: {text}"])

    # Loading leaves the box alone: its update can arrive late, and wipe what the visitor has begun to type.
    demo.load(lambda: start()[:-1], None, [talk, transcript, why], **ONE_AT_A_TIME)
    again.click(start, None, [talk, transcript, why, typed], **ONE_AT_A_TIME)
    typed.submit(say, [talk, typed], [talk, transcript, why, typed], **ONE_AT_A_TIME)
