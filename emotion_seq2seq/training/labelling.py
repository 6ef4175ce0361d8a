"""The `label` stage: giving each reply its emotion."""

import logging
import re
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache

from datasets import DatasetDict
from tqdm.auto import tqdm

from ..corpora.stored import value_counts
from ..emotions import APOLOGY, CRISIS_SUPPORT, NON_EMOTION
from ..tagging import Tagger

logger = logging.getLogger(__name__)

_SYMPATHY = re.compile(
    r"sorry,? (to hear|for (you|him|her|them)\b|(for|about) (your|his|her|their|the loss)|"
    r"(that )?(you|your|happened|he|she|they)\b)"
    r"|\b(oh no|aw+)\b.*sorry",
    re.IGNORECASE,
)


def label_pairs(pairs: DatasetDict, load_tagger: Callable[[], Tagger], relabel: bool = False) -> DatasetDict:
    """Fill the `emotion` column. Labels already there stay unless `relabel`; a tagger is loaded only if needed."""
    tagger = cache(load_tagger)
    present = sum((value_counts(rows, "emotion") for rows in pairs.values()), Counter[str | None]())
    if not relabel and None not in present:
        return pairs
    if not relabel and (
        foreign := sorted(map(str, present.keys() - {None, NON_EMOTION, CRISIS_SUPPORT, *tagger().emotions}))
    ):
        raise ValueError(
            f"{present[None]:,} replies have no emotion, and the tagger lacks the others' labels "
            f"({', '.join(foreign[:5])}); fill them in, with {NON_EMOTION} for none, or give a --tagger that has them"
        )
    labelled = DatasetDict()
    with tqdm(desc="label", total=sum(map(len, pairs.values())), unit=" replies", leave=False) as bar:
        for name, rows in pairs.items():
            emotions: list[str] = []
            for batch in rows.select_columns(["reply", "emotion"]).iter(20_000):
                given = [None] * len(batch["reply"]) if relabel else batch["emotion"]
                missing = [reply for reply, emotion in zip(batch["reply"], given, strict=True) if emotion is None]
                found = map(_without_sympathy, missing, tagger().labels(tagger().scores(missing)) if missing else ())
                emotions += [sys.intern(emotion or next(found)) for emotion in given]
                bar.update(len(given))
            labelled[name] = rows.remove_columns("emotion").add_column("emotion", emotions) if emotions else rows
    counts = value_counts(labelled["train"], "emotion") if "train" in labelled else Counter()
    if counts:
        logger.info(f"Training replies: {', '.join(f'{count:,} {name}' for name, count in counts.most_common())}.")
    return labelled


def _without_sympathy(reply: str, label: str) -> str:
    """GoEmotions has "sorry to hear that" as remorse, and a model that learns so answers guilt with condolences."""
    return NON_EMOTION if label == APOLOGY and _SYMPATHY.search(reply) else label
