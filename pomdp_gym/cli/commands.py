"""What each `pomdp-gym` subcommand does."""

import json
import math
import sys
import time
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import evaluation
from ..formats.policy_file import load_policy, save_policy
from ..formats.pomdp_writer import pomdp_lines, write_pomdp
from ..model import POMDP
from ..play import play as play_dialogue
from ..problems.tunnel import AffectiveTunnel
from ..simulation import Model
from ..slots.model import AffectiveSlots
from ..solvers.bounds import qmdp, upper_bound
from ..solvers.perseus import PAPER_SETTINGS
from ..solving import perseus
from .inputs import load_agent, load_problem, read_log
from .tables import print_table, result_rows

NOTABLE_WEIGHT = 0.01


def solve(options: Namespace) -> None:
    problem = load_problem(options.problem, options.set)
    _check_output(options.out, options.overwrite)
    model, started = problem.model, time.perf_counter()
    policy = qmdp(problem.flat("solving by QMDP")) if options.solver == "qmdp" else _perseus(model, options)
    seconds = time.perf_counter() - started
    if options.out:
        save_policy(policy, options.out)
    value = float(policy.value())
    report: dict[str, object] = {"value": model.in_own_sense(value), "bound": None, "gap": None}
    if isinstance(model, POMDP):
        bound = upper_bound(model)
        # QMDP's value is itself optimistic, so it has no gap to a bound.
        gap = None if options.solver == "qmdp" else max(0.0, bound - value)
        report |= {"bound": model.in_own_sense(bound), "gap": gap}
    report |= {"sense": "cost" if model.costs else "reward", **policy.info}
    report |= {"vectors": len(policy.vectors), "seconds": seconds}
    if options.json:
        print(json.dumps(report))
        return
    for name, entry in report.items():
        if entry is not None:
            print(f"{name:<11}", f"{entry:.4f}" if isinstance(entry, float) else entry)


def benchmark(options: Namespace) -> None:
    problem = load_problem(options.problem, options.set)
    model, names = problem.model, options.agent or []
    own = {name.rpartition(":")[2]: load_agent(name, model) for name in names if ":" in name}
    if len(own) < sum(":" in name for name in names):
        raise ValueError("two of your agents have the same name")
    built_in = [name for name in names if ":" not in name] or None
    evaluation.check_benchmark(model, built_in, options.episodes, options.max_steps)
    policy = _best_policy(model, options)
    results = evaluation.benchmark(
        model,
        own,
        built_in=built_in,
        policy=policy,
        episodes=options.episodes,
        seed=options.seed,
        max_steps=options.max_steps or problem.step_limit,
        view=options.view,
    )
    if options.json:
        print(*(json.dumps(asdict(result)) for result in results), sep="\n")
    else:
        print_table(result_rows(results))
        limit = (
            f"no policy exceeds {upper_bound(model):.3f}" if isinstance(model, POMDP) else "it is itself an estimate"
        )
        print(f"\nRegret is against the best known value, {policy.value():.3f}; {limit}.", end=" ")
        print("± is a 95% interval." + " Costs are negated." * model.costs)
    if any(result.truncated_rate == 1 and model.discount**result.mean_turns > NOTABLE_WEIGHT for result in results):
        print(
            "Episodes were cut off while rewards still counted, which skews regret; raise --max-steps.", file=sys.stderr
        )


def export(options: Namespace) -> None:
    model = load_problem(options.problem, options.set).flat("a .pomdp file")
    _check_output(options.out, options.overwrite)
    if options.out:
        write_pomdp(model, options.out, options.as_rewards)
    else:
        sys.stdout.writelines(pomdp_lines(model, options.as_rewards))


def play(options: Namespace) -> None:
    model = load_problem(options.problem, options.set).model
    if not isinstance(model, AffectiveTunnel):
        raise ValueError(f"{options.problem} is not a tunnel environment, so it has no user's part to take")
    play_dialogue(model, _best_policy(model, options))


def fit(options: Namespace) -> None:
    from ..fitting import fit_user_model  # SciPy's optimisers are slow to import

    model = load_problem(options.problem, options.set).model
    if not isinstance(model, AffectiveTunnel | AffectiveSlots):
        raise ValueError(f"{options.problem} is not an affective dialogue, so it has no user model")
    fitted = fit_user_model(read_log(options.log), model)
    errors = {name: error if math.isfinite(error) else None for name, error in fitted.standard_errors.items()}
    if options.json:
        print(json.dumps(asdict(fitted) | {"standard_errors": errors}))
        return
    print(f"From {fitted.turns:,} turns of {fitted.dialogues:,} dialogues, with standard errors:")
    for name, value in fitted.parameters.items():
        print(f"{name:<5} {value:.3f}", "(the log cannot tell)" if errors[name] is None else f"± {errors[name]:.3f}")


def publish(options: Namespace) -> None:
    from hub_cards import Destination  # the Hub's client is slow to import

    from .publishing import publish_policy

    destination = Destination(options.repo_id, options.to, options.public)
    problem = load_problem(options.problem, options.set)
    evaluation.check_benchmark(problem.model, None, options.episodes, None)
    policy = _best_policy(problem.model, options)
    print(publish_policy(policy, problem, destination, options.episodes, options.seed, options.license))


def figures(options: Namespace) -> None:
    from ..plots import Figures  # matplotlib is slow to import

    plots = Figures(episodes=options.episodes, seed=options.seed)
    drawings = {
        options.out / "figure-3.png": plots.value_by_stress,
        options.out / "figure-4.png": plots.strategies,
        options.out / "worth-of-affect.png": plots.worth_of_affect,
    }
    options.out.mkdir(parents=True, exist_ok=True)
    for path in drawings:
        _check_output(path, options.overwrite)
    for path, draw in drawings.items():
        print(f"Drawing {path}", file=sys.stderr)
        draw().savefig(path, metadata={"Software": None})


def _perseus(model: Model, options: Namespace) -> Any:
    given = {name: getattr(options, name, None) for name in ("n_beliefs", "time_limit", "max_iterations", "tolerance")}
    settings = PAPER_SETTINGS if getattr(options, "paper", False) else {}
    print(f"Solving {repr(model)[1:-1]}", file=sys.stderr)
    return perseus(model, seed=options.seed, **settings | {k: v for k, v in given.items() if v is not None})


def _best_policy(model: Model, options: Namespace) -> Any:
    return load_policy(options.policy, model) if options.policy else _perseus(model, options)


def _check_output(path: Path | None, overwrite: bool) -> None:
    """Called before the work, so that none is lost to a bad path."""
    if path and path.exists() and (path.is_dir() or not overwrite):
        raise FileExistsError(f"{path} exists; choose another --out" + ", or add --overwrite" * path.is_file())
    if path and not path.parent.is_dir():
        raise FileNotFoundError(f"the folder {path.parent} does not exist")
