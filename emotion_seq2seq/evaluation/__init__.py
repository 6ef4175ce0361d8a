"""Scoring reply models and taggers. `load_metric` gives the `evaluate` modules, which also load by their paths."""

from functools import cache
from pathlib import Path
from typing import Any

METRICS = Path(__file__).parent / "metrics"


@cache
def load_metric(name: str) -> Any:
    import evaluate

    if not (path := METRICS / f"{name}.py").exists():
        known = sorted(file.stem for file in METRICS.glob("[a-z]*.py"))
        raise ValueError(f"unknown metric {name!r}; choose from {', '.join(known)}")
    return evaluate.load(str(path), keep_in_memory=True)
