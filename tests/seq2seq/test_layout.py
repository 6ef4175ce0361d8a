import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import emotion_seq2seq
from emotion_seq2seq.emotions import EMOTIONS

PACKAGE = Path(emotion_seq2seq.__file__).parent
TREES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """The package's modules that it imports, inside functions too."""
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            target = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            found |= {target, *(f"{target}.{alias.name}" for alias in node.names)}
    return found & TREES.keys()


def test_imports_have_no_cycle():
    graph = {module: imports(module) for module in TREES}
    assert "emotion_seq2seq.training.seq2seq" in graph["emotion_seq2seq.cli.stages"]
    TopologicalSorter(graph).prepare()


def test_replying_and_safety_know_no_model():
    tensor_tools = {"ragged", "tracing"}
    allowed = {
        "safety": {"safety", "runtime", *tensor_tools},
        "replying": {"replying", "safety", "emotions", *tensor_tools},
    }
    for module in TREES:
        if (part := module.split(".")[1]) in allowed:
            assert {name.split(".")[1] for name in imports(module)} <= allowed[part], module


def test_only_one_module_names_emotions():
    naming = {
        module
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node.value in EMOTIONS
    }
    # The readers know how public corpora number their labels.
    assert {module for module in naming if ".corpora." not in module} == {"emotion_seq2seq.emotions"}
