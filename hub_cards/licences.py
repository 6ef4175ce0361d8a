"""The licence under which a repository is published."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

OTHER = "other"
# The ids that the Hub accepts in a card, by family.
_FAMILIES = (
    "apache-2.0 mit isc zlib unlicense wtfpl ncsa postgresql afl-3.0 artistic-2.0 bsl-1.0 ecl-2.0 ms-pl mpl-2.0",
    "bsd bsd-2-clause bsd-3-clause bsd-3-clause-clear epl-1.0 epl-2.0 eupl-1.1 eupl-1.2 lppl-1.3c ofl-1.1 etalab-2.0",
    "gpl gpl-2.0 gpl-3.0 agpl-3.0 lgpl lgpl-2.1 lgpl-3.0 lgpl-lr gfdl osl-3.0",
    "cc cc0-1.0 cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc-by-nd-4.0",
    "cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0",
    "cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0",
    "cdla-sharing-1.0 cdla-permissive-1.0 cdla-permissive-2.0 c-uda odc-by odbl pddl openmdw-1.0",
    "openrail openrail++ bigscience-openrail-m bigscience-bloom-rail-1.0 bigcode-openrail-m creativeml-openrail-m",
    "llama2 llama3 llama3.1 llama3.2 llama3.3 llama4 gemma unknown",
)
HUB_IDS = frozenset(" ".join(_FAMILIES).split())


@dataclass(frozen=True)
class Licence:
    """One of the Hub's licences, or `other` with its name and text."""

    id: str
    name: str | None = None
    text: bytes | None = None


def checked_licence(given: str | None, name: str | None = None, file: str | Path | None = None) -> Licence | None:
    """From `--license`, `--license-name` and `--license-file`; None if no licence is given."""
    hub_id = given and given.strip().lower()
    if hub_id == OTHER:
        if not name or not file:
            raise ValueError("the licence `other` needs --license-name and --license-file")
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name):
            raise ValueError("a licence's name may have only small letters, digits, dots and hyphens")
        return Licence(OTHER, name, Path(file).read_bytes())
    if name or file:
        raise ValueError("--license-name and --license-file are for --license other")
    if hub_id and hub_id not in HUB_IDS:
        likely = get_close_matches(hub_id, HUB_IDS, 1, cutoff=0.5) or ["apache-2.0"]
        raise ValueError(f"unknown licence {given!r}; give one of the Hub's ids, such as {likely[0]}, or other")
    return Licence(hub_id) if hub_id else None
