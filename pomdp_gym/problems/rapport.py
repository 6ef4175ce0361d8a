"""The tunnel with a choice of tone, to which the user's stress answers."""

from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from ..checks import whole_number
from .affect import rapport_affect
from .dialogue import FlatDialogue
from .factors import Factor
from .user_model import RAPPORT_REWARDS, User

P_E = (0.0, 0.5, 0.8)
P_SEEN = (0.1, 0.7, 0.9)


class AffectiveRapport(FlatDialogue):
    """A plain tone suits a brisk user and a warm one a tender user; the temperament is never seen.

    States are goal x stress (calm, uneasy, distressed) x temperament x act x grounding, then the end state. Actions
    are ask and the confirms in a plain tone, the same in a warm tone, ok(v) for each location, and stop.

    Args:
        p_soothe: Probability that stress falls a level under the tone that suits.
        p_upset: Probability that it rises a level under the other.
        p_hang_up: Probability that a distressed user hangs up under the other.
        p_e: Probabilities, by level, that the user says another act than the one meant.
        p_seen: Probabilities, by level, that the user seems stressed.
        rewards: Changes to `RAPPORT_REWARDS`, or a whole (actions, states) array. The others are the tunnel's.
    """

    def __init__(
        self,
        n_locations: int = 3,
        p_gc: float = 0.0,
        p_soothe: float = 0.6,
        p_upset: float = 0.4,
        p_hang_up: float = 0.1,
        p_e: Sequence[float] = P_E,
        p_oa: float = 0.2,
        p_seen: Sequence[float] = P_SEEN,
        discount: float = 0.98,
        rewards: Mapping[str, float] | ArrayLike | None = None,
        factors: Mapping[str, Factor] | None = None,
        horizon: int | None = None,
    ) -> None:
        affect = rapport_affect(p_soothe, p_upset, p_hang_up, p_e, p_seen)
        user = User(whole_number("n_locations", n_locations, 2), affect, p_gc, p_oa, factors)
        super().__init__(user, RAPPORT_REWARDS, rewards, discount, horizon)
