"""Corpora in the layouts in which their authors distribute them."""

import re
from collections.abc import Iterator
from itertools import repeat

from ..emotions import NON_EMOTION
from .conversation import Conversation
from .files import DataFile

DAILYDIALOG_MARK, CORNELL_MARK = "__eou__", " +++$+++ "
DAILYDIALOG_EMOTIONS = dict(
    zip("0123456", (NON_EMOTION, "anger", "disgust", "fear", "joy", "sadness", "surprise"), strict=True)
)
CORNELL_ENCODING = "iso-8859-1"
ID_PAIR = re.compile(r"\s*(\d[\d ]*)\|( *\d[\d ]*)\s*")
ID_DICTIONARY, UNKNOWN_ID = "movie_25000", "1"
# Files that describe a corpus's main file, and are read with it or not at all.
COMPANIONS = re.compile(
    r"dialogues_(act|emotion|topic)(_\w+)?\.txt|movie_(conversations|\w+_metadata)\.txt|raw_script_urls\.txt|movie_25000\.txt"
)


def read_dailydialog(file: DataFile) -> Iterator[Conversation]:
    """A dialogue per line. The turns' emotions are on the same line of `dialogues_emotion*.txt`, if that is there."""
    name = file.plain.name.replace("dialogues_text", "dialogues").replace("dialogues", "dialogues_emotion")
    labels = file.beside(name) if name != file.plain.name else None
    all_ids = filter(str.strip, labels.lines()) if labels else repeat("")
    for line in filter(str.strip, file.lines()):
        turns = [turn.strip() for turn in line.strip().removesuffix(DAILYDIALOG_MARK).split(DAILYDIALOG_MARK)]
        ids = next(all_ids, "").split()
        # The distribution itself has a line whose counts differ; the tagger labels that one.
        emotions = list(map(DAILYDIALOG_EMOTIONS.get, ids)) if len(ids) == len(turns) else None
        yield Conversation(turns, emotions=emotions, source="dailydialog")


def read_cornell(file: DataFile) -> Iterator[Conversation]:
    """`movie_lines.txt` has the texts, and `movie_conversations.txt` lists which of them follow each other."""
    texts_file, lists_file = file.beside("movie_lines.txt"), file.beside("movie_conversations.txt")
    if texts_file is None or lists_file is None:
        raise ValueError(f"{file} needs both movie_lines.txt and movie_conversations.txt in its folder")
    rows = (line.rstrip("\n").split(CORNELL_MARK, 4) for line in texts_file.lines(CORNELL_ENCODING))
    texts = {fields[0].strip(): re.sub("</?[biuBIU]>", "", fields[4]) for fields in rows if len(fields) == 5}
    for line in filter(str.strip, lists_file.lines(CORNELL_ENCODING)):
        ids = re.findall(r"L\d+", line.rpartition(CORNELL_MARK)[2])
        yield Conversation([texts.get(one, "") for one in ids], source="cornell")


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
        yield Conversation(
            [" ".join(map(words.__getitem__, side)) for side in sides], source="opensubtitles", fault=fault
        )
