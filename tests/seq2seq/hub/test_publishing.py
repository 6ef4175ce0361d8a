import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import release
import torch
from huggingface_hub import ModelCard
from loopback_hub import TOKEN, Repo
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

from emotion_seq2seq import EmotionSeq2Seq, load_pipeline, load_tokenizer
from emotion_seq2seq.cli import main

# Run with the package made unimportable, or by the interpreter that STANDALONE_PYTHON names, which lacks it.
CARDS_ALONE = """
import re, sys
sys.modules.update(dict.fromkeys(["emotion_seq2seq", "hub_cards", "pomdp_gym", "onnx", "onnxruntime"]))
for name in sys.argv[1:]:
    for code in re.findall(r"```python\\n(.*?)```", open(f"{name}/README.md", encoding="utf-8").read(), re.DOTALL):
        exec(code, {})
from transformers import AutoModelForSequenceClassification
print(type(AutoModelForSequenceClassification.from_pretrained("tagger", trust_remote_code=True)).__name__)
"""
HANDLER_ALONE = """
import json, runpy, sys
sys.modules.update(dict.fromkeys(["emotion_seq2seq", "hub_cards", "torch", "transformers", "onnx"]))
for name in ("dec", "tagger"):
    print(json.dumps(runpy.run_path(f"{name}/handler.py")["EndpointHandler"](name)({"inputs": "Thank you!"})))
"""


@pytest.fixture(scope="module")
def published(tmp_path_factory, toy_models):
    root = tmp_path_factory.mktemp("published")
    sources = {"dec": "emo-dec", "tagger": "emo-tagger", "bef": toy_models("enc-bef"), "aft": toy_models("enc-aft")}
    for name, source in sources.items():
        assert main(["publish", str(source), "--to", str(root / name)]) == 0
    return root


def handler_of(folder):
    return runpy.run_path(str(folder / "handler.py"))["EndpointHandler"](str(folder))


def test_each_cards_code_runs_without_the_package_and_prints_what_the_package_gives(published, toy_models):
    python, environment = (
        os.environ.get("STANDALONE_PYTHON", sys.executable),
        {"HF_MODULES_CACHE": str(published / "modules")},
    )
    command = [python, "-c", CARDS_ALONE, "dec", "bef", "aft", "tagger"]
    printed = subprocess.check_output(command, cwd=published, env=os.environ | environment, text=True)
    expected, message = [], "I just missed my deadline."
    for name, emotion in (("emo-dec", "sadness"), (toy_models("enc-bef"), "anger"), (toy_models("enc-aft"), "anger")):
        reply = load_pipeline(name)
        ids = reply.model.generate(**reply.tokenizer([message], return_tensors="pt"), emotion=emotion)
        expected += [reply(message, emotion=emotion), reply.tokenizer.batch_decode(ids, skip_special_tokens=True)]
    expected += [load_pipeline("emo-tagger")("Thank you so much for the lift.", top_k=None), "EmotionTagger"]
    assert printed.splitlines() == list(map(str, expected))


@pytest.mark.parametrize("name", ["dec", "bef", "aft", "tagger"])
def test_the_handler_gives_the_widgets_outputs(published, name):
    handler, card = handler_of(published / name), ModelCard.load(published / name / "README.md")
    assert card.data.eval_results and card.data.widget
    for example in card.data.widget:
        answer = handler({"inputs": example["text"]})
        if name == "tagger":
            assert [one | {"score": pytest.approx(one["score"], abs=1e-4)} for one in answer] == example["output"]
        else:
            assert answer == [{"generated_text": example["output"]["text"], "emotion": example["example_title"]}]


def test_the_handler_takes_parameters_but_none_that_loads_code(published, reply):
    handler, parameters = handler_of(published / "dec"), {"emotion": "joy", "intensity": 1.5}
    assert handler({"inputs": ["Hi", "Bye"], "parameters": parameters}) == reply(["Hi", "Bye"], **parameters)
    for request in ({"inputs": "Hi", "parameters": {"custom_generate": "a/b"}}, {"inputs": {"text": "Hi"}}, {}):
        with pytest.raises(ValueError, match=r"unknown parameter|inputs must"):
            handler(request)


def test_the_handler_leaves_the_containers_pins_alone_and_imports_none_of_them(published, reply):
    assert re.fullmatch(r"onnxruntime\S*\n", (published / "dec" / "requirements.txt").read_text())
    printed = subprocess.check_output([sys.executable, "-c", HANDLER_ALONE], cwd=published, text=True)
    replies, scores = map(json.loads, printed.splitlines())
    assert (replies, scores[0]["label"]) == (reply("Thank you!", emotion="auto"), "thankfulness")


def test_the_handler_samples_only_where_transformers_can_load_the_model(published, reply, monkeypatch):
    handler = handler_of(published / "dec")
    request = {"inputs": "Hi", "parameters": {"emotion": "joy", "do_sample": True, "top_k": 1, "max_new_tokens": 4}}
    assert handler(request) == reply("Hi", **request["parameters"])
    monkeypatch.setitem(handler.__call__.__globals__, "version", lambda name: "4.51.3")
    with pytest.raises(ValueError, match="do_sample needs transformers 5"):
        handler(request)


def test_the_handler_fetches_the_export_that_the_containers_download_skips(published, hub, tmp_path, monkeypatch):
    folder = shutil.copytree(published / "tagger", tmp_path / "model", ignore=shutil.ignore_patterns("*onnx*"))
    with pytest.raises(FileNotFoundError, match="HF_MODEL_ID"):
        handler_of(folder)
    export = {f"onnx/{path.name}": path.read_bytes() for path in (published / "tagger" / "onnx").iterdir()}
    hub.repos["me/tagger"] = Repo(private=True, commits=[export])
    monkeypatch.setenv("HF_MODEL_ID", "me/tagger")
    (best,) = handler_of(folder)({"inputs": ["Thank you!"], "parameters": {"top_k": 1}})
    assert [one["label"] for one in best] == ["thankfulness"]


@pytest.mark.parametrize("name", ["dec", "tagger"])
def test_a_bundled_card_has_its_licence_credits_and_measured_results(published, name):
    card = ModelCard.load(published / name / "README.md")
    report = json.loads((published / name / "evaluation" / "evaluation.json").read_text(encoding="utf-8"))
    measured = report["accuracy"]["emo-tagger"]["accuracy"] if name == "dec" else report["sources"]["goemotions"]["f1"]
    assert round(measured, 4) in [result.metric_value for result in card.data.eval_results]
    licence, credit = ("other", "Emotion replies") if name == "dec" else ("cc-by-nc-sa-4.0", "Li et al. 2017")
    assert card.data.license == licence and credit in card.text
    plots = re.findall(r"!\[.*\]\((.*)\)", card.text)
    assert plots and all((published / name / plot).exists() for plot in plots)


def test_auto_classes_need_no_trust_and_a_fine_tuned_push_drops_stale_results(published, hub, tmp_path, accelerator):
    assert type(AutoModelForSequenceClassification.from_pretrained(published / "tagger")).__module__.startswith(
        "emotion_"
    )
    model, tokenizer = (kind.from_pretrained(published / "dec") for kind in (AutoModelForSeq2SeqLM, AutoTokenizer))
    assert isinstance(model, EmotionSeq2Seq)
    model.push_to_hub("me/tuned")
    rows = [{**tokenizer("Hello!", text_target="Purple socks!"), "emotion_ids": 0}] * 4
    arguments = Seq2SeqTrainingArguments(tmp_path, max_steps=3, learning_rate=1e-3, save_strategy="no", use_cpu=True)
    trainer = Seq2SeqTrainer(model, arguments, DataCollatorForSeq2Seq(tokenizer), rows, rows)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before
    model.push_to_hub("me/tuned")
    first, second = hub.repos["me/tuned"].commits
    assert "evaluation/evaluation.json" in first and not any(name.startswith("evaluation/") for name in second)
    card = ModelCard(second["README.md"].decode())
    assert "Emotion replies" in card.text and not card.data.eval_results and "changed further" in card.text
    torch.testing.assert_close(EmotionSeq2Seq.from_pretrained("me/tuned").state_dict(), model.state_dict())


def test_the_stock_trainer_predicts_and_what_it_saves_keeps_its_credits(run, tmp_path, accelerator):
    model, tokenizer = EmotionSeq2Seq.from_pretrained("emo-dec"), load_tokenizer("emo-dec")
    rows = [{**tokenizer(text, text_target="Purple socks!"), "emotion_ids": 0} for text in ("Hello!", "I won a cake.")]
    options = {"max_steps": 1, "save_strategy": "no", "use_cpu": True, "predict_with_generate": True}
    trainer = Seq2SeqTrainer(
        model, Seq2SeqTrainingArguments(tmp_path, **options), DataCollatorForSeq2Seq(tokenizer), rows
    )
    trainer.train()
    assert len(trainer.predict(rows).predictions) == 2
    trainer.save_model("tuned")
    run("publish", "tuned", "--to", "card")
    card = ModelCard.load(tmp_path / "card" / "README.md")
    assert "Emotion replies" in card.text and "changed further" in card.text


def test_every_way_of_pushing_gives_the_same_private_commit_without_anything_private(hub, run, toy_models, tmp_path):
    folder = shutil.copytree(toy_models(), tmp_path / "model")
    (folder / "messages.txt").write_text("a private message")
    run("evaluate", "--model", folder, "--input", folder / "messages.txt", "--out", folder / "evaluation")
    (folder / "optimizer.pt").write_text("state")
    assert run("publish", folder, "toy").out.strip() == f"{hub.url}/me/toy"
    EmotionSeq2Seq.from_pretrained(folder).push_to_hub("me/toy")
    load_pipeline(folder).push_to_hub("me/toy")
    repo = hub.repos["me/toy"]
    assert repo.private and repo.commits == [repo.files] * 3
    assert {
        "handler.py",
        "onnx/write.onnx",
        "requirements.txt",
        "generation_config.json",
        "evaluation/confusion-1.png",
    } <= repo.files.keys()
    assert repo.files.keys().isdisjoint({"optimizer.pt", "seen.npy"})
    for secret in (str(tmp_path), str(Path(__file__).parents[3]), TOKEN, "a private message"):
        assert [name for name, content in repo.files.items() if secret.encode() in content] == []
    assert load_pipeline("me/toy")("I found a cat.") == load_pipeline(folder)("I found a cat.")
    assert len(load_tokenizer("me/toy")) == len(load_tokenizer(folder))


def test_a_refused_token_and_a_failure_midway_leave_no_commit(hub, run, toy_models, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("HF_TOKEN", "hf_wrong")
        assert "refused access to me/toy" in run("publish", toy_models(), "me/toy", status=1).err
    assert hub.repos == {}
    for hub.fail_at in ("/blobs/", "/commit/"):
        error = run("publish", toy_models(), "me/toy", status=1).err.splitlines()[-1]
        assert "can safely be repeated" in error and "secret" not in error
        assert hub.repos["me/toy"].commits == []
    hub.fail_at = None
    run("publish", toy_models(), "me/toy")
    assert len(hub.repos["me/toy"].commits) == 1


def test_a_public_repository_is_written_only_when_asked_and_keeps_its_other_files(hub, run, toy_models):
    hub.repos["me/open"] = Repo(private=False, commits=[{"notes.md": b"mine"}])
    assert "add --public" in run("publish", toy_models(), "me/open", status=1).err
    for name in ("me/open", "me/new"):
        run("publish", toy_models(), name, "--public", "--license", "mit")
        assert not hub.repos[name].private and b"license: mit" in hub.repos[name].files["README.md"]
    assert hub.repos["me/open"].files["notes.md"] == b"mine"


def test_a_licence_is_one_of_the_hubs_or_comes_with_its_name_and_text(run, toy_models, tmp_path):
    publish = ["publish", toy_models(), "--to", "out", "--license"]
    assert "such as apache-2.0" in run(*publish, "Apache 2", status=1).err
    assert "--license-file" in run(*publish, "other", status=1).err
    (tmp_path / "terms.txt").write_text("Ask first.")
    run(*publish, "other", "--license-name", "our-terms", "--license-file", "terms.txt")
    assert ModelCard.load(tmp_path / "out" / "README.md").data.license_name == "our-terms"
    assert (tmp_path / "out" / "LICENSE").read_text() == "Ask first."


def test_publishing_overwrites_nothing_and_takes_no_other_models_results(run, toy_models, published):
    assert "not empty" in run("publish", "emo-dec", "--to", published, status=1).err
    assert "REPO_ID" in run("publish", "emo-dec", status=1).err
    foreign = ["--evaluation", published / "dec" / "evaluation"]
    assert "other weights" in run("publish", toy_models(), "--to", "new", *foreign, status=1).err


def test_the_release_publishes_five_models_and_a_static_space_on_a_free_account(hub, toy_models, monkeypatch):
    adapters = []
    # emo-chat's base model would have to be downloaded.
    monkeypatch.setattr(release, "resolve_model_name", str)
    monkeypatch.setattr(
        release, "command", lambda words: adapters.append(words) if "emo-chat" in words else main(words)
    )
    release.main(["lab", "--enc-bef", str(toy_models("enc-bef")), "--enc-aft", str(toy_models("enc-aft"))])
    assert adapters == [["publish", "emo-chat", "lab/emo-chat", "--license", "apache-2.0"]]
    names = ["lab/emo-dec", "lab/emo-tagger", "lab/emo-enc-bef", "lab/emo-enc-aft", "spaces/lab/emo-demo"]
    assert {name: (repo.private, len(repo.commits)) for name, repo in hub.repos.items()} == dict.fromkeys(
        names, (True, 1)
    )
    link = b"(https://huggingface.co/spaces/lab/emo-demo)"
    assert [name for name in names if link in hub.repos[name].files["README.md"]] == names[:2]
    assert b"sdk: static" in hub.repos["spaces/lab/emo-demo"].files["README.md"]


def test_a_gradio_space_needs_a_plan_and_replaces_a_static_one(hub, run, toy_models):
    publish = ["publish", toy_models("enc-bef"), "me/demo", "--space", "--gradio"]
    error = run(*publish, status=1).err.splitlines()[-1]
    assert "needs a paid plan" in error and "repeated" not in error
    hub.has_paid_plan = True
    hub.repos["spaces/me/demo"] = Repo(private=True, commits=[{"index.html": b"", "tagger/README.md": b""}])
    run(*publish)
    space = hub.repos["spaces/me/demo"].files
    assert {"app.py", "model/model.safetensors", "emotion_seq2seq/assistant/tunnel.toml"} <= space.keys()
    assert space.keys().isdisjoint({"index.html", "tagger/README.md"})
    assert b"sdk: gradio" in space["README.md"] and b"torch" in space["requirements.txt"]
    assert "owner/name" in run("publish", "emo-dec", "--to", "out", "--demo", "a) [b](c", status=1).err
