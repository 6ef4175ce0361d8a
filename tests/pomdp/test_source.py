"""Rules for the package's source."""

import ast
from pathlib import Path

import pomdp_gym

MODELS = {"POMDP", "FlatDialogue", "Form", "AffectiveTunnel", "AffectiveRapport", "AffectiveSlots"}


def is_packed(node):
    if isinstance(node, ast.Assign):
        return isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)
    return isinstance(node, ast.NamedExpr)


def asks_for_a_models_type(node):
    is_check = isinstance(node, ast.Call) and getattr(node.func, "id", None) == "isinstance"
    return is_check and any(getattr(part, "id", None) in MODELS for part in ast.walk(node.args[1]))


def test_lines_are_not_packed_and_only_play_asks_for_a_models_type():
    packed = []
    asking = []
    for path in Path(pomdp_gym.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if is_packed(node):
                packed.append(f"{path.name}:{node.lineno}")
            if asks_for_a_models_type(node):
                asking.append(path.name)
    assert not packed
    assert asking == ["commands.py"]  # to refuse a model that has no part for a person
