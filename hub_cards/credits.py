"""The public data that cards recognise by name, and the licence that follows from it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

SHARE_ALIKE, NON_COMMERCIAL = "cc-by-nc-sa-4.0", "cc-by-nc-4.0"


@dataclass(frozen=True)
class Credit:
    name: str
    authors: str
    licence: str


KNOWN = {
    "cbet": Credit("CBET", "Shahraki and Zaïane 2017", "mit"),
    "dailydialog": Credit("DailyDialog", "Li et al. 2017", SHARE_ALIKE),
    "edos": Credit("EDOS", "Welivita et al. 2021", "cc-by-4.0"),
    "empatheticdialogues": Credit("EmpatheticDialogues", "Rashkin et al. 2019", NON_COMMERCIAL),
    "empatheticsituations": Credit("EmpatheticDialogues' situations", "Rashkin et al. 2019", NON_COMMERCIAL),
    "goemotions": Credit("GoEmotions", "Demszky et al. 2020", "apache-2.0"),
    "msctd": Credit("MSCTD", "Liang et al. 2022", "mit"),
    "personachat": Credit("Persona-Chat", "Zhang et al. 2018", "cc-by-4.0"),
    "selfdialogue": Credit("Self-dialogue", "Fainberg et al. 2018", "bsd-3-clause"),
    "topicalchat": Credit("Topical-Chat", "Gopalakrishnan et al. 2019", "cdla-sharing-1.0"),
    "emotionreplies": Credit("Emotion replies", "model-written for emotion-seq2seq", "apache-2.0"),
    "emotionconversations": Credit("Emotion conversations", "model-written for emotion-seq2seq", "apache-2.0"),
    "carepairs": Credit("Care pairs", "model-written messages, with sentences of the other corpora", "as the others"),
}


def credits_for(sources: Iterable[str]) -> list[Credit]:
    """A credit for each source, which is the name of a file, a folder or a Hub data set."""
    found = []
    for source in sources:
        key = re.sub("[^a-z]", "", source.rpartition("/")[2].lower())
        known = (credit for name, credit in KNOWN.items() if key.startswith(name))
        found.append(next(known, Credit(source, "supplied by this model's author", "not stated")))
    return list(dict.fromkeys(found))


def required_licence(credits: Iterable[Credit]) -> str | None:
    """The strictest licence that the data passes on, if any does."""
    licences = {credit.licence for credit in credits}
    return next((licence for licence in (SHARE_ALIKE, NON_COMMERCIAL) if licence in licences), None)
