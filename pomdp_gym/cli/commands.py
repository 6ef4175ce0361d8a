"""What each `pomdp-gym` subcommand does."""

import json
import math
import sys
import time
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .. import evaluation, solving
from ..formats.files import replacing
from ..formats.policy_file import load_policy, save_policy
from ..formats.pomdp_writer import pomdp_lines, write_pomdp
from ..interface import Model
from ..play import play as play_dialogue
from ..policy import VectorPolicy
from ..problems.dialogue import FlatDialogue
from ..references.finding import reference
from ..references.shipped import Reference, shipped_reference
from ..solvers.mdp import qmdp
from ..solvers.perseus import PAPER_SETTINGS
from .inputs import Problem, load_agent, load_problem, read_log
from .tables import print_table, result_rows


def solve(options: Namespace) -> None:
    """Find a policy and a bound."""
    problem = _problem(options)
    _check_output(options.out, options.overwrite)
    model = problem.model
    optimist = qmdp(model) if options.solver == "qmdp" else None
    settings = _settings(options)
    started = time.perf_counter()
    print(f"Solving {repr(model)[1:-1]}", file=sys.stderr)
    solution = solving.solve(model, **(solving.GUIDE if optimist else {}) | settings)
    seconds = time.perf_counter() - started
    policy = optimist or solution.policy
    if options.out:
        save_policy(policy, options.out)
    report = {
        "value": model.in_own_sense(float(policy.value())),
        "bound": model.in_own_sense(solution.bound),
        # QMDP's value is itself optimistic, so it has no gap to a bound.
        "gap": None if optimist else solution.gap,
        "sense": "cost" if model.costs else "reward",
        **policy.info,
        "vectors": len(policy.vectors),
        "seconds": seconds,
    }
    if options.json:
        print(json.dumps(report))
        return
    for name, entry in report.items():
        if entry is not None:
            print(f"{name:<11}", f"{entry:.4f}" if isinstance(entry, float) else entry)


def benchmark(options: Namespace) -> None:
    """Simulate the built-in agents and the user's."""
    problem = _problem(options)
    model = problem.model
    names = options.agent or []
    own = {name.rpartition(":")[2]: load_agent(name, model) for name in names if ":" in name}
    if len(own) < sum(":" in name for name in names):
        raise ValueError("two of your agents have the same name")
    built_in = [name for name in names if ":" not in name] or None
    steps = problem.step_limit if options.max_steps is None else options.max_steps
    evaluation.check_benchmark(model, built_in, options.episodes, steps)
    best = _reference(model, steps, options)
    results = evaluation.benchmark(
        model,
        own,
        built_in=built_in,
        best=best,
        episodes=options.episodes,
        seed=options.seed,
        max_steps=steps,
        view=options.view,
        deterministic=not options.stochastic,
    )
    if options.json:
        print(*(json.dumps(result.summary()) for result in results), sep="\n")
        return
    print_table(result_rows(results))
    print(
        f"\nThe best known value is {best.value:.3f}; the best possible is from {best.lower:.3f} to {best.upper:.3f}."
    )
    print("± is a 95% interval, and the regret's allows for both bounds." + " Costs are negated." * model.costs)


def export(options: Namespace) -> None:
    """Write a .pomdp file."""
    model = _problem(options).model.flat("a .pomdp file")
    _check_output(options.out, options.overwrite)
    if options.out:
        write_pomdp(model, options.out, options.as_rewards)
    else:
        sys.stdout.writelines(pomdp_lines(model, options.as_rewards))


def play(options: Namespace) -> None:
    """Let a person be the user."""
    model = _problem(options).model
    if not isinstance(model, FlatDialogue):
        raise ValueError(f"{options.problem} is not a tunnel environment, so it has no user's part to take")
    shipped = shipped_reference(model)
    policy = _given_policy(model, options)
    if policy is None:
        policy = shipped.policy if shipped else solving.perseus(model, **_settings(options))
    play_dialogue(model, policy)


def fit(options: Namespace) -> None:
    """Learn the user model's parameters."""
    from ..fitting import fit_user_model  # SciPy's optimisers are slow to import

    model = load_problem(options.problem, options.set).model
    fitted = fit_user_model(read_log(options.log), model)
    errors = {name: error if math.isfinite(error) else None for name, error in fitted.standard_errors.items()}
    if options.json:
        print(json.dumps(asdict(fitted) | {"standard_errors": errors}))
        return
    print(f"From {fitted.turns:,} turns of {fitted.dialogues:,} dialogues, with standard errors:")
    for name, value in fitted.parameters.items():
        print(f"{name:<5} {value:.3f}", "(the log cannot tell)" if errors[name] is None else f"± {errors[name]:.3f}")


def publish(options: Namespace) -> None:
    """Put a policy on the Hub, or in a folder."""
    from hub_cards import Destination, checked_licence  # the Hub's client is slow to import

    from .publishing import publish_policy

    destination = Destination(options.repo_id, options.to, options.public)
    licence = checked_licence(options.license, options.license_name, options.license_file)
    problem = _problem(options)
    evaluation.check_benchmark(problem.model, None, options.episodes, None)
    best = _reference(problem.model, problem.step_limit, options)
    if best.policy.model != problem.model:  # it plans for the cut, and so would not load for this model
        best = replace(best, policy=solving.perseus(problem.model, **_settings(options)))
    print(publish_policy(best, problem, destination, options.episodes, options.seed, licence))


def figures(options: Namespace) -> None:
    """Draw the paper's figures."""
    from ..plots import Figures  # matplotlib is slow to import

    plots = Figures(episodes=options.episodes, seed=options.seed)
    drawings = {
        options.out / "figure-3.png": plots.value_by_stress,
        options.out / "figure-4.png": plots.strategies,
        options.out / "figure-4-episode-reward.png": plots.strategies_as_published,
        options.out / "worth-of-affect.png": plots.worth_of_affect,
    }
    options.out.mkdir(parents=True, exist_ok=True)
    for path in drawings:
        _check_output(path, options.overwrite)
    for path, draw in drawings.items():
        print(f"Drawing {path}", file=sys.stderr)
        with replacing(path) as draft:
            draw().savefig(draft, metadata={"Software": None})


def _problem(options: Namespace) -> Problem:
    return load_problem(options.problem, options.set, options.discount, options.horizon)


def _settings(options: Namespace) -> dict[str, Any]:
    given = {
        name: getattr(options, name, None)
        for name in ("seed", "n_beliefs", "time_limit", "max_iterations", "tolerance")
    }
    # The paper's 60 s are for Perseus alone, so they are no reason to go on tightening the bound.
    settings = PAPER_SETTINGS | {"max_beliefs": solving.BOUND_BELIEFS} if getattr(options, "paper", False) else {}
    return settings | {name: value for name, value in given.items() if value is not None}


def _given_policy(model: Model, options: Namespace) -> VectorPolicy | None:
    return load_policy(options.policy, model) if options.policy else None


def _reference(model: Model, steps: int | None, options: Namespace) -> Reference:
    """The seed is the episodes' alone, so that the reference stays put."""
    settings = (
        {} if options.time_limit is None else {"time_limit": options.time_limit, "max_beliefs": solving.BOUND_BELIEFS}
    )
    return reference(model, steps, _given_policy(model, options), **settings)


def _check_output(path: Path | None, overwrite: bool) -> None:
    """Called before the work, so that none is lost to a bad path."""
    if path and path.exists() and (path.is_dir() or not overwrite):
        raise FileExistsError(f"{path} exists; choose another --out" + ", or add --overwrite" * path.is_file())
    if path and not path.parent.is_dir():
        raise FileNotFoundError(f"the folder {path.parent} does not exist")
