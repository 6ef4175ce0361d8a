"""An affective dialogue POMDP as Gymnasium environments, with Perseus and baselines.

Importing the package registers the environments.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .registration import register_environments

if TYPE_CHECKING:
    from .agents.baselines import make_baseline as make_baseline
    from .agents.policy_agent import PolicyAgent as PolicyAgent
    from .belief import update_belief as update_belief
    from .evaluation import benchmark as benchmark
    from .fitting import fit_user_model as fit_user_model
    from .formats.policy_file import load_policy as load_policy
    from .formats.policy_file import save_policy as save_policy
    from .formats.pomdp_reader import read_pomdp as read_pomdp
    from .formats.pomdp_writer import write_pomdp as write_pomdp
    from .model import POMDP as POMDP
    from .policy import Policy as Policy
    from .problems.factors import Factor as Factor
    from .problems.tunnel import AffectiveTunnel as AffectiveTunnel
    from .simulation import evaluate as evaluate
    from .slots.belief import SlotsBelief as SlotsBelief
    from .slots.model import AffectiveSlots as AffectiveSlots
    from .solvers.bounds import qmdp as qmdp
    from .solvers.bounds import upper_bound as upper_bound
    from .solving import perseus as perseus

# Lazy, so that the command line's help does not wait for SciPy.
_HOMES = {
    "AffectiveSlots": "slots.model",
    "AffectiveTunnel": "problems.tunnel",
    "Factor": "problems.factors",
    "POMDP": "model",
    "Policy": "policy",
    "PolicyAgent": "agents.policy_agent",
    "SlotsBelief": "slots.belief",
    "benchmark": "evaluation",
    "evaluate": "simulation",
    "fit_user_model": "fitting",
    "load_policy": "formats.policy_file",
    "make_baseline": "agents.baselines",
    "perseus": "solving",
    "qmdp": "solvers.bounds",
    "read_pomdp": "formats.pomdp_reader",
    "save_policy": "formats.policy_file",
    "update_belief": "belief",
    "upper_bound": "solvers.bounds",
    "write_pomdp": "formats.pomdp_writer",
}
__all__ = list(_HOMES)

register_environments()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
