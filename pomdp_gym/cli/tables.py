"""A benchmark's results as rows of text."""

from ..simulation import Interval, Result


def result_rows(results: list[Result]) -> list[tuple[str, ...]]:
    """A header, then a row for each agent."""
    header = ("agent", "discounted return", "return", "success", "turns", "regret", "its interval")
    rows = [
        (
            result.agent,
            _with_margin(result.mean_discounted_return, result.discounted_return_interval),
            _with_margin(result.mean_return, result.return_interval),
            "-" if result.success_rate is None else f"{result.success_rate:.1%}",
            f"{result.mean_turns:.2f}",
            "-" if result.regret is None else f"{result.regret:z.3f}",
            "-" if result.regret_interval is None else "{:z.3f} to {:z.3f}".format(*result.regret_interval),
        )
        for result in results
    ]
    return [header, *rows]


def print_table(rows: list[tuple[str, ...]]) -> None:
    """With the columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _with_margin(mean: float, interval: Interval) -> str:
    return f"{mean:.3f} ± {interval[1] - mean:.3f}"
