"""A report as a few lines for the terminal."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tinyrl_gen.report.report import Report

STYLES = {"bit-exact": "green", "failed": "red", "not checked": "yellow"}


def summary(report: Report, *, objects: bool = False) -> RenderableType:
    lines = [Text.assemble((report.name, "bold"), f": {report.agent}")]
    if training := report.training:
        lines.append(Text(f"Training  {training.steps:,} steps; {training.stopped}"))
        if training.saturated:
            shares = ", ".join(f"{100 * share:.2g}% of {name}" for name, share in training.saturated.items())
            lines.append(Text(f"Saturated {shares}", "yellow"))
    if returns := report.returns:
        lines.append(
            Text(f"Return    {returns.agent} over {returns.agent.episodes:,} episodes of {returns.measured_on}")
        )
        lines.append(Text(f"Random    {returns.random}"))
    for parity in dict.fromkeys(core.parity for core in report.cores.values()):
        cores = ", ".join(name for name, core in report.cores.items() if core.parity == parity)
        reason = f": {parity.detail}" if parity.status == "not checked" else ""
        lines.append(Text.assemble("Parity    ", (parity.status, STYLES[parity.status]), f" on {cores}{reason}"))
    tables = [_linked(report), *([_objects(report)] if objects else [])]
    return Group(*lines, *(Padding(table, (1, 0, 0, 0), expand=False) for table in tables if table.rows))


def _linked(report: Report) -> Table:
    table = _table("Linked", "Flash", "RAM", "Stack", "Est. cycles")
    for name, core in report.cores.items():
        for part, size in (("policy", core.policy), ("with learner", core.learner)):
            if size:
                figures = (f"{size.flash:,} B", f"{size.ram:,} B", f"{size.stack:,} B")
                table.add_row(f"{name}, {part}", *figures, f"{size.cycles:,}" if size.cycles else "not run")
    return table


def _objects(report: Report) -> Table:
    table = _table("Object file", "text", "data", "bss")
    for name, core in report.cores.items():
        for file, size in core.objects.items():
            table.add_row(f"{name}, {file}", f"{size.text:,}", f"{size.data:,}", f"{size.bss:,}")
    return table


def _table(first: str, *figures: str) -> Table:
    table = Table(first, box=None, pad_edge=False)
    for heading in figures:
        table.add_column(heading, justify="right")
    return table
