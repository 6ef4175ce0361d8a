"""The `pomdp-gym` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

TUNNEL = "pomdp_gym/AffectiveTunnel-v0"


def build_parser() -> argparse.ArgumentParser:
    """Every subcommand and its options."""
    parser = argparse.ArgumentParser(prog="pomdp-gym", description="Solve POMDPs, and measure agents in them.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command", required=True)
    solve = commands.add_parser("solve", help="find a policy, its value and an upper bound")
    benchmark = commands.add_parser("benchmark", help="simulate Perseus, QMDP, the baselines and your agents")
    export = commands.add_parser("export", help="write a model in Cassandra's .pomdp format")
    play = commands.add_parser("play", help="take the user's part in the tunnel, Panic or Rapport")
    figures = commands.add_parser("figures", help="draw the paper's figures")
    fit = commands.add_parser("fit", help="learn the user model's parameters from logged dialogues")
    publish = commands.add_parser("publish", help="put a policy on the Hub, with a card and its results")

    fit.add_argument("log", type=Path, metavar="LOG", help="JSON Lines: a dialogue's actions and observations per line")
    for command in (solve, benchmark, export, publish):
        command.add_argument("problem", metavar="FILE|ENV_ID", help=f"a .pomdp file, or an id such as {TUNNEL}")
    for command in (play, fit):
        command.add_argument("problem", nargs="?", default=TUNNEL, metavar="ENV_ID", help=f"default: {TUNNEL}")
    for command in (solve, benchmark, export, play, fit, publish):
        command.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="such as p_e=0.4; repeats")
    for command in (solve, benchmark, play, publish):
        command.add_argument("--time-limit", type=float, metavar="S", help="for the policy and its bound (default: 60)")
    for command in (solve, benchmark, export, play, publish):
        command.add_argument("--discount", type=float, metavar="X", help="in place of the problem's own")
        command.add_argument("--horizon", type=int, metavar="N", help="count only N steps; the discount may then be 1")
    for command in (solve, benchmark, play, figures, publish):
        command.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    for command in (solve, benchmark, fit):
        command.add_argument("--json", action="store_true", help="write JSON")
    for command in (benchmark, play, publish):
        command.add_argument(
            "--policy", metavar="FILE|REPO_ID", help="a saved or published policy, in place of solving"
        )

    solve.add_argument("--solver", choices=("perseus", "qmdp"), default="perseus", help="default: perseus")
    solve.add_argument("--paper", action="store_true", help="the paper's setting: a fixed 1,000 beliefs, and 60 s")
    solve.add_argument(
        "--beliefs", dest="n_beliefs", type=int, metavar="N", help="the most added in a round (default: 1000)"
    )
    solve.add_argument("--max-iterations", type=int, metavar="N", help="backup stages")
    solve.add_argument("--tolerance", type=float, metavar="X", help="in value (default: 0.001)")
    solve.add_argument("--out", type=Path, metavar="FILE", help="save the policy")

    benchmark.add_argument(
        "--agent",
        action="append",
        metavar="NAME",
        help="a built-in agent, or yours as FILE.py:NAME or MODULE:NAME; repeats (default: all built-in ones)",
    )
    benchmark.add_argument(
        "--view", choices=("observation", "belief", "previous-action", "state"), help="what your agents observe"
    )
    benchmark.add_argument("--stochastic", action="store_true", help="call your agents with deterministic=False")
    for command in (benchmark, publish):
        command.add_argument("--episodes", type=int, default=10_000, metavar="N", help="default: 10000")
    benchmark.add_argument("--max-steps", type=int, metavar="N", help="where to cut an episode off")

    export.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    export.add_argument("--as-rewards", action="store_true", help="negate costs, which SARSOP would misread")

    publish.add_argument("repo_id", nargs="?", metavar="REPO_ID", help="owner/name")
    publish.add_argument("--to", type=Path, metavar="DIR", help="write to a new folder, and upload nothing")
    publish.add_argument("--public", action="store_true", help="default: private")
    publish.add_argument("--license", metavar="ID", help="such as apache-2.0 (default: none is granted)")

    figures.add_argument("--out", type=Path, default=Path("figures"), metavar="DIR", help="default: figures")
    figures.add_argument("--episodes", type=int, default=20_000, metavar="N", help="default: 20000")
    for command in (solve, export, figures):
        command.add_argument("--overwrite", action="store_true", help="replace existing output")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    options = build_parser().parse_args(arguments)
    from . import commands  # after parsing, so that help does not wait for SciPy

    try:
        getattr(commands, options.command)(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        return 141
    except KeyboardInterrupt:
        return 130
    except (OSError, ValueError, MemoryError) as error:
        print("pomdp-gym: error:", *str(error).split(), file=sys.stderr)
        return 1
    return 0
