"""Perseus for either kind of model."""

from typing import Any

from .model import POMDP
from .slots.model import AffectiveSlots
from .solvers import perseus as flat


def perseus(model: POMDP | AffectiveSlots, **settings: Any) -> Any:
    """A `Policy` for a POMDP, or a `SlotsPolicy` for `AffectiveSlots`.

    The settings are `seed`, `n_beliefs`, `time_limit`, `max_iterations`, `tolerance`, `grow` and `target`; see
    `pomdp_gym.solvers.perseus.perseus`.
    """
    if isinstance(model, POMDP):
        return flat.perseus(model, **settings)
    from .slots.planning import solve_slots  # it simulates, and so imports every environment

    return solve_slots(model, **settings)
