"""An ONNX graph as a function, and texts as its input."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

# Without VNNI, x86 adds two int8 products in 16 bits, which inputs over this would overflow.
INT8_LEVELS = 128
MOST_THREADS = 8  # the matrices are small

# Takes arrays by name, and returns arrays by name.
Graph = Callable[..., dict[str, np.ndarray]]


@cache
def load_graph(path: Path) -> Graph:
    """A graph that all callers share."""
    return open_graph(path, _threads())


def open_graph(source: Path | bytes, threads: int) -> Graph:
    """A graph on ONNX Runtime's CPU provider."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to its makers
    try:
        import onnxruntime
    except ImportError as error:  # transformers lets a published model go without a guarded import
        raise ImportError("this needs ONNX Runtime: pip install onnxruntime") from error

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Graphs take turns, so an idle one's threads must leave the cores alone.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False  # it would keep a plan for every shape that it meets
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]

    def run(**inputs: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(names, session.run(names, inputs), strict=True))

    return run


def end_to_end(tokenizer: Tokenizer, texts: Sequence[str]) -> np.ndarray:
    """The ids of all the texts in one row. The tokenizer closes each text with a mark."""
    encoded = tokenizer.encode_batch_fast(list(texts))
    return np.fromiter(chain.from_iterable(one.ids for one in encoded), np.int64)


def _threads() -> int:
    """As many as torch has, or would be given. ONNX Runtime would count cores that this process may not use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if torch := sys.modules.get("torch"):
        usable = torch.get_num_threads()
    elif asked.isdecimal():
        usable = int(asked)
    else:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MOST_THREADS)
