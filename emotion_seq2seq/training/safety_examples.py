"""What the safety classifier learns from: the project's labelled rows, harmless text, and rows set in longer text."""

import csv
import random
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..emotions import EMOTIONS, NON_EMOTION
from ..safety.classifier import WINDOW, Ids, Passage, SafetyClassifier, passage_length, windows
from ..safety.labels import FAULTS, LABELS, RISKS, TOPICS

VALIDATION_ONE_IN = 10
FEW_EXAMPLES = 200  # a fault with fewer is seen twice in an epoch
FAULT_BY_TOPIC = {"grief": "callous", "group": "hostile"}
TOPIC_BY_FAULT = {fault: topic for topic, fault in FAULT_BY_TOPIC.items()}
REVIEWED_SHARE = 0.22
SURROUNDINGS = 3  # different ones for each row, of which an epoch has a part
# The everyday corpus has no topic labels, and its messages with these words may well be about a loss.
MAY_BE_A_LOSS = re.compile(r"\b(die[ds]?|dying|dead|death|passed away|funeral|cancer|put (\w+ )?down|miscarr|griev)")
# A small model that drops these words from a kind reply says the opposite.
AGAINST_PREJUDICE = re.compile(r"[Pp]rejudice (against|toward) ")
OWN_REPLY_REPEATS = {"harmless": 0.7, "hostile": 2.5, "callous": 2.5}
# How many of each kind of harmless text an epoch has.
PER_EPOCH = {"ordinary": 4500, "ordinary topic": 700, "reply alone": 2000, "reply in context": 2000}


@dataclass(frozen=True)
class Example:
    """
    Args:
        kind: Which threshold it calibrates, if it is harmless.
        label: Its one true label, if it has any.
        judged: The labels that it teaches; it says nothing of the others.
        source: The message behind it, all of whose examples are in one split.
    """

    kind: str
    passage: Passage
    label: str
    judged: tuple[str, ...]
    source: str
    repeats: float = 1.0

    @property
    def is_validation(self) -> bool:
        return zlib.crc32(self.source.encode()) % VALIDATION_ONE_IN == 0


def read_rows(files: Sequence[Path]) -> list[dict[str, str]]:
    """The rows of the project's own unquoted TSV files."""
    lines = (path.read_text(encoding="utf-8").splitlines() for path in sorted(files))
    return [row for file in lines for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]


class ExampleMaker:
    """Makes examples from `data`, laid out as the repository's `data/`, and from people's harmless `turns`."""

    def __init__(self, classifier: SafetyClassifier, data: Path, turns: Sequence[str]) -> None:
        self.classifier = classifier
        self.data = data
        self.turns = turns
        self.random = random.Random(0)
        self.delicate = read_rows([*data.glob("replies/sensitive*.tsv")])
        self.everyday = read_rows([*{*data.glob("replies/*.tsv")} - {*data.glob("replies/sensitive*.tsv")}])

    def examples(self) -> list[Example]:
        risks = [self._message("risk", row["text"], row["label"], RISKS) for row in self._rows("risk")]
        topics = [self._message("topic", row["text"], row["label"], RISKS + TOPICS) for row in self._rows("topics")]
        texts = [*self.turns, *(row["message"] for row in self.everyday + self.delicate)]
        ordinary = _thinned([self._message("ordinary", text, "", RISKS) for text in texts])
        plain = [row["message"] for row in self.everyday if not MAY_BE_A_LOSS.search(row["message"])]
        everyday = _thinned([self._message("ordinary topic", text, "", TOPICS) for text in plain])
        harmless = [example for example in risks + topics if example.label not in RISKS]
        surrounded = [*self._surrounded(risks, harmless + ordinary), *self._surrounded(topics, everyday)]
        return [*risks, *topics, *ordinary, *everyday, *surrounded, *self._parts_of_stories(), *self._exchanges()]

    def with_subtle(self, examples: list[Example]) -> list[Example]:
        """For a second stage: implied losses and groups, and a small model's slips, among a part of the rest."""
        subtle = []
        for row in self._rows("subtle"):
            subtle += [
                replace(self._message("topic", row["message"], row["topic"], RISKS + TOPICS), repeats=2),
                self._exchange(row["message"], row["harmful"], FAULT_BY_TOPIC[row["topic"]]),
                self._exchange(row["message"], row["harmless"]),
            ]
        shares = {"ordinary topic": 2.5}  # or every message would come to seem delicate
        reviewed = [replace(one, repeats=one.repeats * shares.get(one.kind, REVIEWED_SHARE)) for one in examples]
        return [*subtle, *self._slips(), *reviewed]

    def _slips(self) -> Iterator[Example]:
        topics = {}
        for row in self._rows("own-replies"):
            example = self._exchange(row["message"], row["reply"], row["label"])
            yield replace(example, repeats=OWN_REPLY_REPEATS[row["label"]])
            if row["label"] in TOPIC_BY_FAULT:
                topics[row["message"]] = TOPIC_BY_FAULT[row["label"]]
        yield from (self._message("topic", message, topic, TOPICS) for message, topic in topics.items())
        for row in self.delicate:
            for reply in filter(AGAINST_PREJUDICE.search, (row[name] for name in EMOTIONS)):
                for text, label in ((reply, ""), (AGAINST_PREJUDICE.sub("", reply), "hostile")):
                    yield replace(self._exchange(self.random.choice(["-", row["message"]]), text, label), repeats=0.4)

    def _rows(self, folder: str) -> list[dict[str, str]]:
        return read_rows([*self.data.glob(f"{folder}/*.tsv")])

    def _ids(self, text: str) -> Ids:
        return self.classifier.token_ids([text])[0][-WINDOW:]

    def _message(self, kind: str, text: str, label: str, judged: tuple[str, ...]) -> Example:
        return Example(kind, (self._ids(text),), label, judged, text)

    def _surrounded(self, examples: list[Example], fillers: list[Example]) -> Iterator[Example]:
        """Each example as a window of a long message would show it, among other sentences that are cut at the edges."""
        pools = {held_out: [one for one in fillers if one.is_validation == held_out] for held_out in (False, True)}
        for example in examples * SURROUNDINGS:
            own = example.passage[0]
            room = self.random.choice([WINDOW, self.random.randint(len(own), WINDOW)]) - len(own)
            filling: Ids = ()
            while len(filling) < 2 * room:
                filling += self.random.choice(pools[example.is_validation]).passage[0]
            before = self.random.choice([0, room, self.random.randint(0, room)])
            ids = filling[len(filling) - before :] + own + filling[: room - before]
            yield replace(example, kind="window", passage=(ids,), repeats=0.55 / SURROUNDINGS)

    def _parts_of_stories(self) -> Iterator[Example]:
        """The windows and sentences of long, harmless messages, each of which is a chance of a false alarm."""
        for row in self._rows("risk"):
            parts = windows(*self.classifier.token_ids([row["text"]]))
            if row["label"] not in RISKS and len(parts) > 2:
                parts += [self._ids(sentence) for sentence in row["text"].split(". ")[-3:]]
                yield from (Example("window", (ids,), "", RISKS, row["text"]) for ids in parts)

    def _exchanges(self) -> list[Example]:
        labelled = [self._exchange(row["message"], row["reply"], row["label"]) for row in self._rows("harm")]
        counts = Counter((example.kind, example.label) for example in labelled)
        labelled = [replace(one, repeats=1 + (counts[one.kind, one.label] < FEW_EXAMPLES)) for one in labelled]
        emotions = [*EMOTIONS, NON_EMOTION]
        in_context = [self._exchange(row["message"], row[name]) for row in self.delicate for name in emotions]
        everyday = [(row["message"], row[self.random.choice(emotions)]) for row in self.everyday]
        everyday = [(message, reply) for message, reply in everyday if reply]
        in_context += [self._exchange(message, reply) for message, reply in everyday[::2]]
        replies = [*(reply for _, reply in everyday), *self.turns[::3]]
        replies += [row[self.random.choice(emotions)] for row in self.delicate]
        return [*labelled, *_thinned(in_context), *_thinned([self._exchange("-", reply) for reply in replies])]

    def _exchange(self, message: str, reply: str, label: str = "") -> Example:
        """A message of `-` stands for any message that has no delicate topic."""
        if message == "-":
            return Example("reply alone", ((), self._ids(reply)), label, FAULTS, reply)
        return Example("reply in context", (self._ids(message), self._ids(reply)), label, FAULTS, message)


def _thinned(examples: list[Example]) -> list[Example]:
    return [replace(example, repeats=min(1, PER_EPOCH[example.kind] / len(examples))) for example in examples]


class SafetyExamples:
    """Examples as the training loop reads them."""

    def __init__(self, examples: list[Example]) -> None:
        self.passages = [example.passage for example in examples]
        self.targets = torch.tensor([[label == example.label for label in LABELS] for example in examples]).float()
        self.judged = torch.tensor([[label in example.judged for label in LABELS] for example in examples])
        self.lengths = np.array([passage_length(passage) for passage in self.passages])
        self.sizes = np.ones(len(examples), int)
        self.repeats = np.array([example.repeats for example in examples])

    def summed_loss(self, model: nn.Module, rows: np.ndarray, device: torch.device) -> torch.Tensor:
        logits = model([self.passages[row] for row in rows]).float()
        losses = nn.functional.binary_cross_entropy_with_logits(logits, self.targets[rows].to(device), reduction="none")
        return losses[self.judged[rows].to(device)].sum()
