"""Corpora in the layouts in which their authors distribute them."""

import re
from collections.abc import Iterator
from itertools import groupby, repeat, zip_longest

from ..emotions import NON_EMOTION
from .files import DataFile
from .turns import Conversation, Turn

DAILYDIALOG_MARK = "__eou__"
CORNELL_MARK = " +++$+++ "
DAILYDIALOG_EMOTIONS = dict(
    zip("0123456", (NON_EMOTION, "anger", "disgust", "fear", "joy", "sadness", "surprise"), strict=True)
)
CORNELL_ENCODING = "iso-8859-1"
ID_PAIR = re.compile(r"\s*(\d[\d ]*)\|( *\d[\d ]*)\s*")
ID_DICTIONARY = "movie_25000"
UNKNOWN_ID = "1"
# Files that describe a corpus's main file, and are read with it or not at all.
COMPANIONS = re.compile(
    r"dialogues_(act|emotion|topic)(_\w+)?\.txt|movie_(conversations|\w+_metadata)\.txt|raw_script_urls\.txt|movie_25000\.txt"
)
CONVOKIT_COMPANIONS = ("conversations.json", "corpus.json", "index.json", "speakers.json", "users.json")


def read_dailydialog(file: DataFile) -> Iterator[Conversation]:
    """A dialogue per line. The turns' emotions are on the same line of `dialogues_emotion*.txt`, if that is there."""
    name = file.plain.name.replace("dialogues_text", "dialogues").replace("dialogues", "dialogues_emotion")
    labels = file.beside(name) if name != file.plain.name else None
    all_ids = filter(str.strip, labels.lines()) if labels else repeat("")
    for line in filter(str.strip, file.lines()):
        turns = [turn.strip() for turn in line.strip().removesuffix(DAILYDIALOG_MARK).split(DAILYDIALOG_MARK)]
        ids = next(all_ids, "").split()
        # The distribution itself has a line whose counts differ; the tagger labels that one.
        emotions = list(map(DAILYDIALOG_EMOTIONS.get, ids)) if len(ids) == len(turns) else [None] * len(turns)
        labelled = [Turn(text, emotion=emotion) for text, emotion in zip(turns, emotions, strict=True)]
        yield Conversation(labelled, source="dailydialog")


def read_cornell(file: DataFile) -> Iterator[Conversation]:
    """`movie_lines.txt` has the texts, and `movie_conversations.txt` lists which of them follow each other."""
    texts_file = file.beside("movie_lines.txt")
    lists_file = file.beside("movie_conversations.txt")
    if texts_file is None or lists_file is None:
        raise ValueError(f"{file} needs both movie_lines.txt and movie_conversations.txt in its folder")
    rows = (line.rstrip("\n").split(CORNELL_MARK, 4) for line in texts_file.lines(CORNELL_ENCODING))
    texts = {fields[0].strip(" ï»¿"): re.sub("</?[biuBIU]>", "", fields[4]) for fields in rows if len(fields) == 5}
    for line in filter(str.strip, lists_file.lines(CORNELL_ENCODING)):
        ids = re.findall(r"[\w.-]+", line.rpartition(CORNELL_MARK)[2])
        yield Conversation([Turn(texts.get(one, "")) for one in ids], source="cornell")


def read_id_pairs(file: DataFile) -> Iterator[Conversation]:
    """Li et al.'s OpenSubtitles: word numbers from 1, as `message|reply`, or the reverse in `s_given_t` files."""
    dictionary = file.beside(ID_DICTIONARY) or file.beside(f"{ID_DICTIONARY}.txt") or file.beside(f"../{ID_DICTIONARY}")
    if dictionary is None:
        raise ValueError(f"{file} holds word numbers; put their dictionary, {ID_DICTIONARY}, in its folder")
    words = {str(number): line.strip() for number, line in enumerate(dictionary.lines(), 1)} | {UNKNOWN_ID: ""}
    direction = -1 if "s_given_t" in file.plain.name else 1
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        match = ID_PAIR.fullmatch(line)
        sides = [side.split() for side in match.groups()][::direction] if match else []
        if not sides or not all(one in words for side in sides for one in side):
            raise ValueError(f"{file}, line {number}: expected word numbers up to {len(words):,} on both sides of a |")
        # A message may lack a word, but a reply with a hole would teach broken sentences.
        fault = "with a word that the dictionary lacks in the reply" if UNKNOWN_ID in sides[1] else None
        turns = [Turn(" ".join(map(words.__getitem__, side))) for side in sides]
        yield Conversation(turns, source="opensubtitles", fault=fault)


def read_opus_lines(file: DataFile, ids: DataFile) -> Iterator[Conversation]:
    """A line of `ids` names both languages' films and sentence numbers; another film or a gap ends a conversation."""
    languages = file.plain.stem.rpartition(".")[2].split("-")
    side = int(file.plain.suffix[1:] == languages[-1])

    def numbered() -> Iterator[tuple[int, str]]:
        conversation = 0
        expected = None
        for number, (line, names) in enumerate(zip_longest(file.lines(), ids.lines(), fillvalue=""), 1):
            fields = names.rstrip("\n").split("\t")
            if not line.strip() and not names.strip():
                continue
            if not line or len(fields) < 4:
                raise ValueError(f"{ids}, line {number}: it must have a line of four fields for each line of {file}")
            sentences = [int(one) for one in fields[2 + side].split() if one.isdecimal()] or [0]
            conversation += (fields[side], sentences[0]) != expected
            expected = (fields[side], sentences[-1] + 1)
            yield conversation, line

    for _, lines in groupby(numbered(), key=lambda pair: pair[0]):
        yield Conversation(Turn(line) for _, line in lines)
