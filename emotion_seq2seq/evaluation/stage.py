"""The `evaluate` stage, for a reply model or a tagger."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset, DatasetDict
from safetensors.torch import load_file

from ..corpora.files import DEFAULTS, ReadOptions
from ..corpora.pairs import prepare_pairs
from ..corpora.stored import is_prepared, load_pairs, spread_sample
from ..folders import public_name, require_empty
from ..hub.loading import load_pipeline
from ..hub.names import ADAPTER_WEIGHTS
from ..hub.records import find_model_file, weights_digest
from ..hub.seen import read_seen, unseen
from ..tagging import Tagger
from ..training.labelling import label_pairs
from .replies import answer_all, score_pairs, score_replies
from .report import save_report
from .taggers import score_tagger

MAX_PAIRS = 20_000


def evaluate_model(
    model: str,
    data: Sequence[str | Path] = (),
    messages: Sequence[str] = (),
    *,
    tagger: str = "emo-tagger",
    judges: Sequence[str] = (),
    encoder: str | None = None,
    limit: int = 200,
    out: Path | None = None,
    read_options: ReadOptions = DEFAULTS,
    device: str | None = None,
    **decoding: Any,
) -> dict[str, Any]:
    """Score a tagger on labelled `data`, or a reply model on dialogues, on `messages` or on both.

    Without `messages`, a reply model answers `limit` messages of the dialogues' test pairs.
    """
    if out:
        require_empty(out)
    pipeline, replies = load_pipeline(model, device=device), []
    report: dict[str, Any] = {"model": public_name(model), "data": [public_name(source) for source in data]}
    # Merging an adapter rounds differently from one machine to another.
    adapter = find_model_file(model, ADAPTER_WEIGHTS)
    report["weights"] = weights_digest(load_file(adapter) if adapter else pipeline.model.state_dict())
    if not pipeline.model.can_generate():
        if not data:
            raise ValueError(f"{model} is a tagger; give files of labelled texts to score it on")
        report["sources"] = score_tagger(
            Tagger(pipeline.model, pipeline.tokenizer), data, read_options, read_seen(model)
        )
    else:
        if not data and not messages:
            raise ValueError("give dialogues or prepared pairs, or messages with --input")
        classifiers = {public_name(name): Tagger.load(name, device) for name in (tagger, *judges)}
        if data:
            own_tagger = classifiers[public_name(tagger)]
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                held_out = unseen(_test_pairs(data, Path(scratch), read_options), read_seen(model))
                pairs = label_pairs(DatasetDict(test=held_out), lambda: own_tagger)["test"]
                report |= score_pairs(pipeline, pairs, own_tagger)
                messages = messages or _spread_messages(pairs, limit)
        replies = answer_all(pipeline, messages, **decoding)
        report |= {"decoding": decoding, "encoder": encoder and public_name(encoder)}
        report |= score_replies(replies, classifiers, encoder)
    if out:
        save_report(report, out, replies)
    return report


def _test_pairs(data: Sequence[str | Path], scratch: Path, options: ReadOptions) -> Dataset:
    pairs = (
        load_pairs(data[0])
        if len(data) == 1 and is_prepared(data[0])
        else prepare_pairs(data, scratch, options=options, for_training=False)
    )
    if not len(pairs["test"]):
        raise ValueError("the dialogues have no test pairs; name a held-out file test.csv, or add a split column")
    return spread_sample(pairs["test"], MAX_PAIRS)


def _spread_messages(pairs: Dataset, limit: int) -> list[str]:
    """Distinct ones, as a message may have a pair for each emotion."""
    messages = list(dict.fromkeys(pairs["message"][:]))
    return messages[:: -(-len(messages) // limit)]
