"""The front of a search as a table: live on standard error, and in the summary."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table

from tinyrl_gen.model.history import Result, Search

LOG_EVERY = 15.0  # seconds, where there is no terminal to draw on
MOST_ROWS = 12

Watcher = Callable[[Search, float], None]  # takes the search so far, and the seconds left


def described(result: Result) -> str:
    return f"{result.agent}, in {result.flash:,} B of flash and {result.ram:,} B of RAM, scores {result.score}"


def front_table(search: Search) -> Table:
    table = Table(f"Front on {search.target}", box=None, pad_edge=False)
    for heading in ("Flash", "RAM", "Return"):
        table.add_column(heading, justify="right", no_wrap=True)
    for result in search.front[-MOST_ROWS:]:
        figures = f"{result.flash:,} B", f"{result.ram:,} B", str(result.score)
        table.add_row(result.agent, *figures, "confirmed" * result.confirmed, style="green" * result.confirmed)
    return table


@contextmanager
def live_board() -> Iterator[Watcher]:
    """It draws only when it is told of the search, since a thread of its own would not survive a fork."""
    console = Console(stderr=True, highlight=False, markup=False)
    live, logged, known = Live(console=console, transient=True, auto_refresh=False), -LOG_EVERY, set[Result]()

    def show(search: Search, seconds_left: float) -> None:
        nonlocal logged
        status = f"{search.study}: {search.trials:,} trials, {seconds_left:.0f} s left"
        if console.is_terminal:
            live.start()
            return live.update(Group(front_table(search), status), refresh=True)
        if time.monotonic() - logged > LOG_EVERY:
            console.print(status, soft_wrap=True)
            logged = time.monotonic()
        for result in (result for result in search.front if result not in known):
            console.print(
                f"Trial {result.trial}: {described(result)}{', confirmed' * result.confirmed}", soft_wrap=True
            )
        return known.update(search.front)

    try:
        yield show
    finally:
        live.stop()
