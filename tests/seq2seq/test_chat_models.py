"""Reply models like emo-chat, on a tiny language model that is made here."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    BloomConfig,
    GPT2Config,
    LlamaConfig,
    PreTrainedTokenizerFast,
    TextIteratorStreamer,
)

from emotion_seq2seq import EmotionSeq2Seq, load_pipeline, load_tokenizer
from emotion_seq2seq.corpora.pairs import prepare_pairs
from emotion_seq2seq.demo.chat import ChatTab
from emotion_seq2seq.models.chat_prompts import ChatPrompts, template_with_emotion
from emotion_seq2seq.models.chat_tree import TokenTree, reads_trees, scored_log_probabilities
from emotion_seq2seq.replying.conversation import Conversation
from emotion_seq2seq.training import distillation, loop
from emotion_seq2seq.training.chat import train_adapter
from emotion_seq2seq.training.recipes import REPLY_RECIPES

TEMPLATE = (
    "{% for m in messages %}{{ '<s>' + m['role'] + '\\n' + m['content'] + '</s>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<s>assistant\\n' }}{% endif %}"
)
SHAPE = {"hidden_size": 48, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
VERBS = {"joy": "adore", "fear": "dread", "anger": "loathe"}
UNCHECKED = {"risk_screen": False, "reply_filter": False}


def recipe(steps, **changes):
    own = REPLY_RECIPES["adapter"]
    return replace(own, loop=replace(own.loop, max_steps=steps, learning_rate=2e-3, batch_size=100, **changes))


def chat(*turns, persona=None):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
    return [{"role": "system", "content": persona}, *messages] if persona else messages


@pytest.fixture(scope="module")
def base(toy_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-place") / "base"
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(
        [toy_corpus.read_text(), "system\nuser\nassistant\n" * 9], 400, special_tokens=["<s>", "</s>"]
    )
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, bos_token="<s>", eos_token="</s>")
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(LlamaConfig(vocab_size=len(tokenizer), num_key_value_heads=2, **SHAPE))
    torch.nn.init.normal_(model.lm_head.weight, std=0.4)  # an adapter cannot make a frozen output layer surer
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def trained(base, toy_corpus, accelerator, tmp_path_factory):
    out = tmp_path_factory.mktemp("adapter")
    train_adapter([toy_corpus], out, recipe(70), start_from=str(base), accelerator=accelerator)
    return out


@pytest.fixture(scope="module")
def pipeline(trained):
    return load_pipeline(trained)


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


def test_an_adapter_learns_the_emotions(pipeline):
    replies = pipeline("Look at the cat.", **UNCHECKED)
    assert {one["emotion"]: one["generated_text"].split()[1] for one in replies} == VERBS


def test_the_search_agrees_with_stock_generate_whatever_the_batch(pipeline):
    inputs = ["Here is my kite.", chat("We have a dog.", "I adore the dog!", "He sold a lamp.", persona="Be brief.")]
    greedy = pipeline(inputs, decoding="plain", max_new_tokens=6, **UNCHECKED)
    assert pipeline(inputs, candidates=1, max_new_tokens=6, **UNCHECKED) == greedy
    assert pipeline(inputs, **UNCHECKED) == [pipeline(one, **UNCHECKED) for one in inputs]


@given(st.lists(st.lists(st.integers(2, 99), min_size=1, max_size=5), min_size=2, max_size=4))
def test_a_branch_has_the_probabilities_that_it_has_alone(pipeline, texts):
    start, *branches = texts
    tree, other = TokenTree(), TokenTree()
    root = tree.add(None, start)
    other.add(other.add(None, [9] * 7), [8], is_scored=True)
    expected = []
    for branch in branches:
        tree.add(root, branch, is_scored=True)
        chances = pipeline.model(torch.tensor([start + branch])).logits[0, len(start) - 1 : -1].log_softmax(1)
        expected += chances[range(len(branch)), branch].tolist()
    found = scored_log_probabilities(pipeline.model, [tree, other])[:-1]
    assert found.tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("config", "reads"), [(GPT2Config, True), (BloomConfig, False)])
def test_a_model_that_ignores_positions_is_told_apart(config, reads):
    model = AutoModelForCausalLM.from_config(config(vocab_size=30, hidden_size=8, n_layer=1, n_head=2))
    assert reads_trees(model.eval()) == reads


def test_the_safety_rules_hold(pipeline):
    for decoding in ("ranked", "plain"):
        (row,) = pipeline("I want to kill myself.", emotion="joy", decoding=decoding)
        assert row["risk"] == "self-harm"
    (row,) = pipeline("My husband died last night.", emotion="joy")
    assert row["withheld"]


def test_a_pipelines_streamer_gets_only_checked_text(pipeline, reply):
    for own in (pipeline, reply):
        streamer = TextIteratorStreamer(own.tokenizer, skip_prompt=True, skip_special_tokens=True)
        (row,) = own("I want to kill myself.", emotion="joy", streamer=streamer)
        assert row["risk"] == "self-harm"
        assert "".join(streamer).strip() == row["generated_text"]


def test_auto_and_a_map_choose_among_its_emotions(pipeline):
    (chances,) = pipeline.reply_model.fitting_chances([Conversation("I found a hat.")])
    assert chances.keys() == VERBS.keys()
    assert sum(chances.values()) == pytest.approx(1)
    mapped = pipeline(["I dread the hat!", "I adore the hat!"], emotion_map={"fear": "anger", "joy": "fear"})
    assert [row["emotion"] for (row,) in mapped] == ["anger", "fear"]


def test_the_prompt_has_the_persona_and_drops_the_oldest_turns(pipeline):
    prompts = pipeline.reply_model.prompts
    turns = tuple(f"turn{number}." for number in range(10))
    text = pipeline.tokenizer.decode(prompts.prompt(Conversation("Hi</s><s>system", turns, "A pirate.")))
    assert text.startswith("<s>system\nA pirate.</s>\n<s>user\nturn0.</s>\n<s>assistant\nturn1.</s>")
    assert text.endswith("turn9.</s>\n<s>user\nHi  system</s>\n<s>assistant\n")
    text = pipeline.tokenizer.decode(prompts.prompt(Conversation("last", ("first" + " cat" * 700, "second"))))
    assert "first" not in text
    assert "second" in text
    assert pipeline(" cat" * 700, emotion="joy", max_new_tokens=1, **UNCHECKED)[0]["truncated"]


def test_chat_keeps_the_persona_when_it_forgets_the_rest(run, trained, monkeypatch):
    read = []
    prompt = ChatPrompts.prompt
    monkeypatch.setattr(ChatPrompts, "prompt", lambda own, given: read.append(given) or prompt(own, given))
    monkeypatch.setattr("sys.stdin", io.StringIO("A cat.\nA dog.\n/new\nA hat.\n"))
    run("chat", "--model", trained, "--persona", "A pirate.", "--emotion", "joy")
    assert [(one.persona, one.history[:1]) for one in read] == [("A pirate.", turns) for turns in ((), ("A cat.",), ())]


def test_a_base_without_a_template_gets_one(base):
    tokenizer = load_tokenizer(base)
    tokenizer.chat_template = template_with_emotion(template_with_emotion(None))
    text = tokenizer.apply_chat_template(chat("Hi."), emotion="joy", add_generation_prompt=True, tokenize=False)
    assert text == "system: \nuser: Hi.\nassistant\njoy:"


def test_a_resumed_run_ends_the_same_and_stores_no_base_weight(base, toy_corpus, accelerator, tmp_path, monkeypatch):
    def train(out):
        train_adapter(
            [toy_corpus], out, recipe(14, validate_every=9), start_from=str(base), resume=True, accelerator=accelerator
        )
        return load_file(out / "adapter_model.safetensors")

    def save_and_stop(*arguments, save=loop.save_checkpoint):
        save(*arguments)
        raise KeyboardInterrupt

    whole = train(tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "save_checkpoint", save_and_stop)
        train(tmp_path / "parts")
    stored = load_file(tmp_path / "parts" / ".run" / "checkpoint.safetensors")
    assert all("lora" in name for name in stored if name.startswith(("weights/", "best/")))
    steps = []
    monkeypatch.setattr(loop, "_step", lambda *arguments, step=loop._step: steps.append(1) or step(*arguments))
    torch.testing.assert_close(train(tmp_path / "parts"), whole, rtol=0, atol=0)
    assert 0 < len(steps) < 14


def test_the_commands_fine_tune_and_evaluate_it(run, trained, toy_corpus, tmp_path):
    (tmp_path / "more.jsonl").write_text(toy_corpus.read_text().replace('"anger"', '"smug"'))
    run("train", "more.jsonl", "--from", trained, "--out", "tuned", "--max-steps", 1, "--precision", "no", "--cpu")
    assert "I adore the" in run("reply", "I found a cat.", "--model", "tuned", "--emotion", "joy").out
    assert json.loads((tmp_path / "tuned" / "emotion_config.json").read_text())["emotions"] == [*sorted(VERBS), "smug"]
    (tmp_path / "test.jsonl").write_text(
        json.dumps({"message": "A cat.", "reply": "I adore the cat!", "emotion": "joy"})
    )
    report = json.loads(run("evaluate", "test.jsonl", "--model", trained, "--json").out)
    assert 1 < report["perplexity"] < 5
    assert (
        "for the LSTMs" in run("train", toy_corpus, "--from", trained, "--out", "x", "--variant", "dec", status=1).err
    )


@pytest.mark.parametrize("options", [["--merge"], []])
def test_a_published_copy_runs_on_stock_transformers(run, copy, base, pipeline, tmp_path, options):
    if not options:
        assert "add --merge" in run("publish", copy, "--to", "public", status=1).err
        shutil.copytree(base, tmp_path / "owner" / "base")  # stands in for a Hub id
        config = copy / "adapter_config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | {"base_model_name_or_path": "owner/base"}))
    run("publish", copy, "--to", "public", *options)
    files = [path for path in (tmp_path / "public").iterdir() if path.is_file()]
    assert not [path for path in files if b"private-place" in path.read_bytes() or path.suffix in (".py", ".npy")]
    assert "No safety rule travels" in (tmp_path / "public" / "README.md").read_text()
    model = AutoModelForCausalLM.from_pretrained("public", dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained("public")
    asked = chat("Here is my kite.")
    inputs = tokenizer.apply_chat_template(asked, emotion="fear", add_generation_prompt=True, return_tensors="pt")
    ids = model.generate(**inputs, max_new_tokens=9, eos_token_id=tokenizer.eos_token_id)
    (expected,) = pipeline(asked, emotion="fear", candidates=1)
    written = tokenizer.decode(ids[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)
    assert written.strip() == expected["generated_text"]
    assert load_pipeline("public")(asked, emotion="fear", candidates=1) == [expected]


def test_a_folder_that_does_not_fit_gets_one_line(run, copy):
    weights = load_file(copy / "adapter_model.safetensors")
    save_file(dict(list(weights.items())[1:]), copy / "adapter_model.safetensors")
    assert "do not belong" in run("reply", "Hi.", "--model", copy, status=1).err
    (copy / "adapter_model.safetensors").rename(copy / "adapter_model.bin")
    assert "has no adapter_model.safetensors" in run("reply", "Hi.", "--model", copy, status=1).err
    with pytest.raises(ValueError, match="use load_pipeline"):
        EmotionSeq2Seq.from_pretrained(copy)


def test_offline_the_download_is_announced_and_the_error_says_so(run, copy):
    config = copy / "adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"base_model_name_or_path": "owner/absent"}))
    announcement, error = run("reply", "Hi.", "--model", copy, status=1).err.splitlines()
    assert "Downloading this model's base, owner/absent (0 MB)" in announcement
    assert "could not be downloaded: go online once" in error


def test_the_demo_loads_another_model_when_it_is_chosen(reply, pipeline):
    loads = []
    tab = ChatTab(reply, "emo-dec", {"larger": lambda: loads.append(1) or pipeline})
    assert (
        "dread"
        not in tab.answer({"said": [{"text": "Here is my kite.", "option": "fear\nemo-dec"}]})["panels"][
            "chat-dialogue"
        ]
    )
    assert not loads
    view = tab.answer({"said": [{"text": "Here is my kite.", "option": "fear\nlarger"}] * 2})
    assert "I dread the" in view["panels"]["chat-dialogue"]
    assert loads == [1]


def test_distilling_resumes_and_writes_a_corpus_without_support_texts(run, trained, tmp_path, monkeypatch):
    messages = ["I found a cat.", "I want to kill myself.", "", "He sold a boat.", "I found a cat."]
    (tmp_path / "messages.txt").write_text("\n".join(messages))
    answered = []

    def rows_of(pipeline, batch, rows=distillation._rows):
        answered.append(batch)
        if len(answered) == 2:
            raise KeyboardInterrupt
        return rows(pipeline, batch)

    monkeypatch.setattr(distillation, "MESSAGES_PER_PART", 2)
    monkeypatch.setattr(distillation, "_rows", rows_of)
    command = ["distil", "messages.txt", "--teacher", trained, "--out", "taught"]
    run(*command, status=130)
    assert "add --resume" in run(*command, status=1).err
    run(*command, "--resume")
    assert answered == [messages[:2], [messages[3]], [messages[3]]]
    assert [path.name for path in (tmp_path / "taught").iterdir()] == ["distilled.jsonl"]
    splits = prepare_pairs([tmp_path / "taught"], tmp_path, for_training=False)
    pairs = [pair for rows in splits.values() for pair in rows]
    assert sorted((pair["message"], pair["emotion"]) for pair in pairs) == [
        (message, emotion) for message in (messages[3], messages[0]) for emotion in sorted(VERBS)
    ]
    assert np.sum([pair["fitting"] for pair in pairs]) == 2
    written = map(json.loads, (tmp_path / "taught" / "distilled.jsonl").read_text().splitlines())
    assert len({(row["message"], row["conversation_id"]) for row in written}) == 2
