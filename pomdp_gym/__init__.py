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
    from .interface import Model as Model
    from .model import POMDP as POMDP
    from .policy import Policy as Policy
    from .problems.factors import Factor as Factor
    from .problems.rapport import AffectiveRapport as AffectiveRapport
    from .problems.tunnel import AffectiveTunnel as AffectiveTunnel
    from .references.finding import reference as reference
    from .simulation import evaluate as evaluate
    from .slots.belief import SlotsBelief as SlotsBelief
    from .slots.model import AffectiveRapportSlots as AffectiveRapportSlots
    from .slots.model import AffectiveSlots as AffectiveSlots
    from .solvers.mdp import qmdp as qmdp
    from .solvers.memoryless import best_memoryless as best_memoryless
    from .solving import perseus as perseus
    from .solving import solve as solve
    from .solving import upper_bound as upper_bound

# Lazy, so that the command line's help does not wait for SciPy.
_HOMES = {
    "AffectiveRapport": "problems.rapport",
    "AffectiveRapportSlots": "slots.model",
    "AffectiveSlots": "slots.model",
    "AffectiveTunnel": "problems.tunnel",
    "Factor": "problems.factors",
    "Model": "interface",
    "POMDP": "model",
    "Policy": "policy",
    "PolicyAgent": "agents.policy_agent",
    "SlotsBelief": "slots.belief",
    "benchmark": "evaluation",
    "best_memoryless": "solvers.memoryless",
    "evaluate": "simulation",
    "fit_user_model": "fitting",
    "load_policy": "formats.policy_file",
    "make_baseline": "agents.baselines",
    "perseus": "solving",
    "qmdp": "solvers.mdp",
    "read_pomdp": "formats.pomdp_reader",
    "reference": "references.finding",
    "save_policy": "formats.policy_file",
    "solve": "solving",
    "update_belief": "belief",
    "upper_bound": "solving",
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
