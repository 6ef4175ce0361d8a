"""What each `pomdp-gym` subcommand does."""

import json
import sys
import time
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from .. import evaluation
from ..formats.policy_file import load_policy, save_policy
from ..formats.pomdp_writer import pomdp_lines, write_pomdp
from ..model import POMDP
from ..play import play as play_dialogue
from ..policy import Policy
from ..problems.tunnel import AffectiveTunnel
from ..solvers.bounds import qmdp, upper_bound
from ..solvers.perseus import PAPER_SETTINGS, perseus
from .inputs import load_agent, load_problem

NOTABLE_WEIGHT = 0.01


def solve(options: Namespace) -> None:
    model, _ = load_problem(options.problem, options.set)
    _check_output(options.out, options.overwrite)
    started = time.perf_counter()
    policy = qmdp(model) if options.solver == "qmdp" else _perseus(model, options)
    seconds = time.perf_counter() - started
    if options.out:
        save_policy(policy, options.out)
    value, bound = float(policy.value()), upper_bound(model)
    # QMDP's value is itself optimistic, so it has no gap to a bound.
    gap = None if options.solver == "qmdp" else max(0.0, bound - value)
    report: dict[str, object] = {"value": model.in_own_sense(value), "bound": model.in_own_sense(bound), "gap": gap}
    report |= {"sense": "cost" if model.costs else "reward", **policy.info}
    report |= {"vectors": len(policy.vectors), "seconds": seconds}
    if options.json:
        print(json.dumps(report))
        return
    for name, entry in report.items():
        if entry is not None:
            print(f"{name:<11}", f"{entry:.4f}" if isinstance(entry, float) else entry)


def benchmark(options: Namespace) -> None:
    model, step_limit = load_problem(options.problem, options.set)
    names = options.agent or []
    own = {name.rpartition(":")[2]: load_agent(name, model) for name in names if ":" in name}
    if len(own) < sum(":" in name for name in names):
        raise ValueError("two of your agents have the same name")
    built_in = [name for name in names if ":" not in name] or None
    evaluation.check_request(model, built_in, options.episodes, options.max_steps)
    policy = _best_policy(model, options)
    results = evaluation.benchmark(
        model,
        own,
        built_in=built_in,
        policy=policy,
        episodes=options.episodes,
        seed=options.seed,
        max_steps=options.max_steps or step_limit,
        view=options.view,
    )
    if options.json:
        print(*(json.dumps(asdict(result)) for result in results), sep="\n")
    else:
        _print_table(results)
        print(f"\nRegret is against the best known value, {policy.value():.3f}; ", end="")
        print(f"no policy exceeds {upper_bound(model):.3f}. ± is a 95% interval." + " Costs are negated." * model.costs)
    if any(result.truncated_rate == 1 and model.discount**result.mean_turns > NOTABLE_WEIGHT for result in results):
        print(
            "Episodes were cut off while rewards still counted, which skews regret; raise --max-steps.", file=sys.stderr
        )


def export(options: Namespace) -> None:
    model, _ = load_problem(options.problem, options.set)
    _check_output(options.out, options.overwrite)
    if options.out:
        write_pomdp(model, options.out, options.as_rewards)
    else:
        sys.stdout.writelines(pomdp_lines(model, options.as_rewards))


def play(options: Namespace) -> None:
    model, _ = load_problem(options.problem, options.set)
    if not isinstance(model, AffectiveTunnel):
        raise ValueError(f"{options.problem} is not a tunnel environment, so it has no user's part to take")
    play_dialogue(model, _best_policy(model, options))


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


def _perseus(model: POMDP, options: Namespace) -> Policy:
    given = {name: getattr(options, name, None) for name in ("n_beliefs", "time_limit", "max_iterations", "tolerance")}
    settings = PAPER_SETTINGS if getattr(options, "paper", False) else {}
    print(f"Solving {repr(model)[1:-1]}", file=sys.stderr)
    return perseus(model, seed=options.seed, **settings | {k: v for k, v in given.items() if v is not None})


def _best_policy(model: POMDP, options: Namespace) -> Policy:
    return load_policy(options.policy, model) if options.policy else _perseus(model, options)


def _check_output(path: Path | None, overwrite: bool) -> None:
    """Called before the work, so that none is lost to a bad path."""
    if path and path.exists() and (path.is_dir() or not overwrite):
        raise FileExistsError(f"{path} exists; choose another --out" + ", or add --overwrite" * path.is_file())
    if path and not path.parent.is_dir():
        raise FileNotFoundError(f"the folder {path.parent} does not exist")


def _print_table(results: list[evaluation.Result]) -> None:
    rows = [("agent", "discounted return", "return", "success", "turns", "regret")]
    rows += [
        (
            result.agent,
            _with_margin(result.mean_discounted_return, result.discounted_return_interval),
            _with_margin(result.mean_return, result.return_interval),
            "-" if result.success_rate is None else f"{result.success_rate:.1%}",
            f"{result.mean_turns:.2f}",
            f"{result.regret:.3f}",
        )
        for result in results
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _with_margin(mean: float, interval: evaluation.Interval) -> str:
    return f"{mean:.3f} ± {interval[1] - mean:.3f}"
