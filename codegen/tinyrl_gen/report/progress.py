"""A progress bar with the live return, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from tinyrl_gen.model import history
from tinyrl_gen.targets import HOST
from tinyrl_gen.toolchain.compiler import missing_compiler

LOG_EVERY = 5.0  # seconds, where there is no terminal to draw on


@contextmanager
def progress_bar() -> Iterator[history.Progress]:
    console = Console(stderr=True)
    columns = BarColumn(bar_width=24), TimeElapsedColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4)
    task, logged = bar.add_task("Exploring", total=None), -LOG_EVERY
    missing = missing_compiler(HOST)

    def show(point: history.Point, expected_steps: int | None) -> None:
        nonlocal logged, missing
        if missing:
            console.print(f"Training in numpy, which is far slower: {missing}", highlight=False, soft_wrap=True)
            missing = None
        latest = point.training if point.validation is None else point.validation
        text = f"{point.steps:,} steps" + ("" if latest is None else f", return {latest:.4g}")
        bar.update(task, completed=point.steps, total=expected_steps and expected_steps + 1, description=text)
        if bar.disable and time.monotonic() - logged > LOG_EVERY:
            console.print(text, highlight=False)
            logged = time.monotonic()

    with bar:
        yield show
