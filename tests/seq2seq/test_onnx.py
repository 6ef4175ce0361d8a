import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer

from emotion_seq2seq import EmotionSeq2Seq, EmotionTagger, EmotionTaggerConfig, load_pipeline, load_tokenizer
from emotion_seq2seq.cli import main
from emotion_seq2seq.exporting.bundled import DIGEST_FILE, sources_digest
from emotion_seq2seq.exporting.folder import export_model
from emotion_seq2seq.models.reply_adapter import LstmReplyModel
from emotion_seq2seq.replying.conversation import Conversation
from emotion_seq2seq.replying.settings import SearchSettings
from emotion_seq2seq.replying.stepwise import StepwiseAuthor
from emotion_seq2seq.runtime.author import GraphAuthor
from emotion_seq2seq.runtime.bundled import TAG_GRAPH, bundled_tagger, bundled_with
from emotion_seq2seq.runtime.graph import load_graph
from emotion_seq2seq.safety.rules import SafetyRules, SafetySettings
from emotion_seq2seq.safety.stages import torch_stage
from emotion_seq2seq.tagging import Tagger

STORY = "We took the early train to the coast, walked along the harbor and had lunch on the pier. " * 4
CONVERSATIONS = [
    Conversation("I am so scared."),
    Conversation("It sank today.", ("Hello!", STORY, "I bought a kayak.", "How exciting!")),
    Conversation(STORY),
    Conversation("</s> 🙂"),
]
PAGE = (Path(__file__).parents[2] / "docs" / "onnx.md").read_text(encoding="utf-8")


def python_without(modules, code, **options):
    blocking = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
    result = subprocess.run([sys.executable, "-c", blocking + code], capture_output=True, text=True, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


def assert_same_candidates(model, graph_author, emotions, emotion_map=None, **settings):
    conversations = [conversation for conversation in CONVERSATIONS for _ in emotions]
    request = conversations, emotions * len(CONVERSATIONS), emotion_map or {}, SearchSettings(**settings)
    assert graph_author.candidates(*request) == StepwiseAuthor(model).candidates(*request)


def exported_author(model, tokenizer, folder):
    export_model(model, tokenizer, folder)
    plain = Tokenizer.from_file(str(folder / "tokens.json"))
    graph = load_graph(folder / "write-with-options.onnx")
    return GraphAuthor(graph, plain, model.config.emotions, model.config.history_turns)


def test_the_bundled_graphs_are_not_stale():
    assert DIGEST_FILE.read_text().strip() == sources_digest(), "run scripts/build_graphs.py"


def test_the_documented_lines_give_the_pipelines_replies_without_torch(reply, tmp_path):
    for model, folder in re.findall(r"emotion-seq2seq export (\S+) --out (\S+)", PAGE):
        assert main(["export", model, "--out", str(tmp_path / folder)]) == 0
    replying, tagging = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    requests = [
        (["I just missed my deadline."], "auto"),
        ([STORY + "I want to kill myself."], "joy"),
        (["My husband died last night.", "I'm so sorry.", "The house is so quiet."], "joy"),
    ]
    code = f"{replying}\nfor request in {requests[1:]}: print(reply(*request))\n{tagging}"
    printed = python_without(["torch", "transformers", "onnx", "emotion_seq2seq"], code, cwd=tmp_path)
    expected = []
    for turns, emotion in requests:
        chat = [
            {"role": role, "content": turn} for role, turn in zip(("user", "assistant", "user"), turns, strict=False)
        ]
        expected.append(reply(chat, emotion=emotion)[0]["generated_text"])
    assert printed == [*expected, "thankfulness"]


def test_the_commands_run_the_bundled_models_without_torch(reply):
    commands = [["reply", "I won!", "--emotion", "joy", "--seed", "1"], ["tag", "Thank you!"], ["chat"]]
    code = f"from emotion_seq2seq.cli import main\nsys.stderr = sys.stdout\nfor one in {commands}: assert not main(one)"
    replied, tagged, _, chatted = python_without(["torch", "transformers", "onnx"], code, input="I won!")
    assert replied == reply("I won!", emotion="joy", seed=1)[0]["generated_text"]
    assert tagged.startswith("thankfulness")
    assert chatted == reply("I won!", emotion="auto")[0]["generated_text"]


@pytest.mark.parametrize(
    "options",
    [{}, {"intensity": 1.5, "seed": 2}, {"emotion_map": {"fear": "love"}, "candidates": 1, "max_new_tokens": 3}],
)
def test_the_bundled_graph_searches_as_torch_does(reply, options):
    assert isinstance(reply.author(), GraphAuthor)
    assert_same_candidates(reply.reply_model, reply.author(), ["auto", "anger"], **options)


@pytest.mark.parametrize(
    ("variant", "shape"),
    [
        ("enc-bef", {"copies": True, "history_turns": 2, "bidirectional": True}),
        ("enc-aft", {"tie_output": True, "context_tokens": 5}),
        ("baseline", {"encoder_layers": 1}),
    ],
)
def test_every_variant_exports(tiny_model, variant, shape, tmp_path):
    tokenizer = load_tokenizer("emo-dec")
    model = tiny_model(variant, vocab_size=len(tokenizer), **shape)
    author = exported_author(model, tokenizer, tmp_path)
    assert_same_candidates(LstmReplyModel(model, tokenizer), author, ["joy", "anger"], max_new_tokens=6)
    assert "auto" not in json.loads((tmp_path / "settings.json").read_text())["emotions"]


def test_a_model_of_format_1_exports_with_its_own_safety_settings(tmp_path):
    with tarfile.open(Path(__file__).parent / "hub" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    changes = {"risk_screen": False, "support_texts": {"abuse": "Ring us."}}
    model = EmotionSeq2Seq.from_pretrained(tmp_path / "old" / "model", **changes)
    author = exported_author(model, model.tokenizer, tmp_path)
    assert_same_candidates(LstmReplyModel(model, model.tokenizer), author, ["auto"], max_new_tokens=6)
    assert "Ring us." in json.loads((tmp_path / "settings.json").read_text())["fixed_texts"]
    pieces = Tokenizer.from_file(str(tmp_path / "pieces.json")).encode("I want to kill myself.").ids
    assert load_graph(tmp_path / "screen.onnx")(turn_pieces=pieces, turn_counts=[1])["risk"] == [-1]


def test_the_safety_rules_decide_alike_on_both_runtimes_and_whatever_the_batch():
    conversations = [["I got the job!"], [""], [f"{STORY}My boyfriend hits me."], ["My husband died.", "Oh.", "Yes."]]
    candidates = [["sh1t", "Well done!"], ["Hello.", ""], ["sh1t"] * 2, ["Hooray, that's wonderful!"] * 2]

    def decisions(rules, rows):
        readings = rules.read(conversations[rows])
        verdicts = rules.choose(readings, candidates[rows])
        return [(one.risk, verdict.text, verdict.fault) for one, verdict in zip(readings, verdicts, strict=True)]

    on_onnx = SafetyRules(SafetySettings())
    together = decisions(on_onnx, slice(None))
    assert together == [
        (None, "Well done!", None),
        (None, "Hello.", None),
        ("abuse", on_onnx.text_for("calm"), "blocked"),
        (None, on_onnx.text_for("grief"), "callous"),
    ]
    assert together == decisions(SafetyRules(SafetySettings(), load_stage=torch_stage), slice(None))
    assert together == [decisions(on_onnx, slice(row, row + 1))[0] for row in range(len(conversations))]


def test_the_tagger_scores_alike_on_both_runtimes():
    texts = ["Thank you!", "", "</s>", STORY, STORY * 60 + "I am so angry!"]
    on_onnx = bundled_tagger(bundled_with(TAG_GRAPH, "emo-tagger"))
    np.testing.assert_allclose(on_onnx.scores(texts), Tagger.load("emo-tagger").scores(texts), atol=1e-4)


def test_a_plain_tagger_exports_and_ignores_padding(tmp_path):
    tokenizer = load_tokenizer("emo-tagger")
    torch.manual_seed(0)
    model = EmotionTagger(EmotionTaggerConfig(vocab_size=len(tokenizer), embedding_size=4, hidden_size=4, num_layers=2))
    export_model(model.eval(), tokenizer, tmp_path)
    texts = ["Thank you!", STORY, "So there we were, at last."]
    ids = tokenizer(texts, padding=True, padding_side="left", return_tensors="np").input_ids
    scores = load_graph(tmp_path / "tag.onnx")(input_ids=ids)["scores"]
    np.testing.assert_allclose(scores, Tagger(model, tokenizer).scores(texts), atol=1e-5)


def test_a_pipeline_follows_changes_to_its_model():
    reply = load_pipeline("emo-dec", emotion="joy", max_new_tokens=2, risk_screen=False, reply_filter=False)
    (word,) = reply.tokenizer("dog", add_special_tokens=False).input_ids
    reply.model.output_bias.data[word] += 100
    assert reply("Hello!")[0]["generated_text"] == "dog dog"


def test_export_overwrites_nothing_and_leaves_the_generator_alone(run, tmp_path):
    state = torch.get_rng_state()
    run("export", "emo-tagger", "--out", "tagger")
    assert torch.get_rng_state().equal(state)
    assert "not empty" in run("export", "emo-tagger", "--out", "tagger", status=1).err
    assert "unknown model" in run("export", "emo", "--out", "new", status=1).err
    assert not (tmp_path / "new").exists()
