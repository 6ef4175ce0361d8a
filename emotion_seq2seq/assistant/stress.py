"""Evidence of stress, from a tagger's scores."""

from collections.abc import Sequence

import numpy as np

from ..emotions import APOLOGY, EMOTIONS, SYNONYMS, valence
from ..tagging import Tagger

SIGNS = {name: -valence(name) for name in EMOTIONS if name != APOLOGY}
# Tuned on validation texts, and just above what a bare answer such as "no" scores.
MARGIN = 0.025


class StressReader:
    """A text seems stressed if its negative emotions outscore its positive ones by `MARGIN`."""

    def __init__(self, tagger: Tagger) -> None:
        self.tagger = tagger
        self.signs = np.array([SIGNS.get(SYNONYMS.get(name, name), 0) for name in tagger.emotions])
        if self.signs.max() <= 0:
            wanted = ", ".join(name for name, sign in SIGNS.items() if sign > 0)
            raise ValueError(f"the tagger has none of the emotions that show stress: {wanted}")

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return self.tagger.scores(texts) @ self.signs > MARGIN
