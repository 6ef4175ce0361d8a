"""The `label` stage: giving each reply its emotion."""

import logging
from collections import Counter
from collections.abc import Callable
from functools import cache

from datasets import DatasetDict
from tqdm.auto import tqdm

from ..tagging import Tagger

logger = logging.getLogger(__name__)


def label_pairs(pairs: DatasetDict, load_tagger: Callable[[], Tagger], relabel: bool = False) -> DatasetDict:
    """Fill the `emotion` column. Labels already there stay unless `relabel`; a tagger is loaded only if needed."""
    tagger = cache(load_tagger)
    labelled = DatasetDict()
    with tqdm(desc="label", total=sum(map(len, pairs.values())), unit=" replies") as bar:
        for name, rows in pairs.items():
            emotions: list[str] = []
            for batch in rows.select_columns(["reply", "emotion"]).iter(20_000):
                given = [None] * len(batch["reply"]) if relabel else batch["emotion"]
                missing = [reply for reply, emotion in zip(batch["reply"], given, strict=True) if emotion is None]
                found = iter(tagger().labels(tagger().scores(missing)) if missing else ())
                emotions += [emotion or next(found) for emotion in given]
                bar.update(len(given))
            labelled[name] = rows.remove_columns("emotion").add_column("emotion", emotions) if emotions else rows
            if name == "train":
                counts = Counter(emotions)
    logger.info("Training replies: " + ", ".join(f"{count:,} {name}" for name, count in counts.most_common()) + ".")
    return labelled
