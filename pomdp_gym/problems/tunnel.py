"""The affective dialogue model of Bui et al.: route navigation in an unsafe tunnel."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from ..checks import whole_number
from .dialogue import FlatDialogue
from .factors import Factor
from .user_model import PANIC_REWARDS, REWARDS, UserModel


class AffectiveTunnel(FlatDialogue):
    """A system finds out where a possibly stressed user is, then shows the route or hands over to an operator.

    States are goal x act x affect x grounding, then the end state. Actions are ask, confirm(v) and ok(v) for each
    location, and stop. Observation `2 * act + affect` is the act as heard and the affect as seen.

    Args:
        p_gc: Probability that the goal changes in a turn.
        p_ec: Probability that the affect flips in a turn.
        p_e: Probability that a stressed user says another act than the one meant.
        p_oa: Probability that the act is misheard.
        p_oe: Probability that the affect is misread.
        rewards: Changes to `REWARDS`, or a whole (actions, states) array.
        factors: Replacements for `next_goal`, `next_affect`, `next_act`, `next_grounding`, `observed_act` or
            `observed_affect`. The parent `action` ranges over ask and the confirms, as the others end the dialogue.
        panic: A stressed user believes that they are at the next location, and speaks accordingly. The rewards
            are then `PANIC_REWARDS`.
        horizon: The number of turns that count.
    """

    def __init__(
        self,
        n_locations: int = 3,
        p_gc: float = 0.0,
        p_ec: float = 0.1,
        p_e: float = 0.1,
        p_oa: float = 0.1,
        p_oe: float = 0.1,
        discount: float = 0.95,
        rewards: Mapping[str, float] | ArrayLike | None = None,
        factors: Mapping[str, Factor] | None = None,
        panic: bool = False,
        horizon: int | None = None,
    ) -> None:
        user = UserModel(whole_number("n_locations", n_locations, 2), p_gc, p_ec, p_e, p_oa, p_oe, panic, factors)
        super().__init__(user, PANIC_REWARDS if panic else REWARDS, rewards, discount, horizon)
