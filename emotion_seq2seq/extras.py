"""Optional dependencies."""

from importlib.util import find_spec


def require_extra(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ImportError(f'this needs {module}, from the {extra} extra: pip install ".[{extra}]"')
