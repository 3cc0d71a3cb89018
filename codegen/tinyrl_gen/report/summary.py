"""A report as a few lines for the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tinyrl_gen.report.board import front_table
from tinyrl_gen.report.report import Report
from tinyrl_gen.targets import HOST, TARGETS

WORTH_SHOWING = 512  # bytes
STYLES = {"bit-exact": "green", "failed": "red", "not checked": "yellow"}


def summary(report: Report, *, in_full: bool = False) -> RenderableType:
    facts = Table.grid(padding=(0, 2))
    for label, text, *style in _facts(report):
        facts.add_row(label, Text(text, *style))
    cores = [name for name in report.cores if in_full or report.deployment.target in (name, HOST.name)]
    tables = [_linked(report, cores), _cycles(report, cores), *([_objects(report)] if in_full else [])]
    tables += [front_table(report.search)] if report.search else []
    title = Text.assemble((report.name, "bold"), f": {report.agent}")
    return Group(title, facts, *(Padding(table, (1, 0, 0, 0), expand=False) for table in tables if table.rows))


def _facts(report: Report) -> Iterator[tuple[str, str] | tuple[str, str, str]]:
    if training := report.training:
        if training.imported:
            yield "Imported", training.imported
        else:
            yield "Training", f"{training.steps:,} steps; {training.stopped}"
        yield from (("Note", note) for note in training.notes)
        if log := training.log_coverage:
            states, actions = ", ".join(report.observations), ", ".join(report.actions)
            yield "Columns", f"{states or 'numbered states'}; {actions or 'numbered actions'}"
            where = f"in {log['states_visited']:.1%} of states" if "states_visited" in log else "near its rows"
            yield "Coverage", f"the log shows {log['actions_shown_there']:.1%} of the actions {where}"
            yield "Policy", f"takes one of those in {log['choices_shown']:.2%} of the log's steps"
        if training.saturated:
            shares = (f"{100 * share:.2g}% of {name}" for name, share in training.saturated.items())
            yield "Saturated", ", ".join(shares), "yellow"
    if report.kind in ("dqn", "frozen"):
        widths = report.bits if len(set(report.bits)) > 1 else report.bits[:1]
        yield "Weights", f"{', '.join(map(str, widths))} bits in the policy"
    if training and training.agreement is not None:
        yield "Agreement", f"it acts as the model does on {training.agreement:.1%} of the observations"
    if returns := report.returns:
        yield "Return", f"{returns.agent} over {returns.agent.episodes:,} episodes of {returns.measured_on}"
        original = "in floating point" if training and training.imported else "at 16 bits"
        others = {original: returns.original, "at random": returns.random, "by the rule": returns.rule}
        yield "Against", ", ".join(f"{score} {how}" for how, score in others.items() if score)
        if training and training.imported and not returns.agent.beats(returns.random):
            yield "Warning", "it is no better than random: check the notes, and that this is its environment", "yellow"
    elif training and training.imported:
        yield "Return", "not checked: name an environment with --env", "yellow"
    elif training:
        yield "Return", "not measured" + (", as there is no simulator" if training.log_coverage else "")
    for start, trial in report.learner.trials.items() if report.learner else ():
        yield (
            "On device",
            f"from {start}: {trial.online.mean:.4g} while learning, {trial.final.mean:.4g} after {trial.steps:,} steps",
        )
    for warning in report.warnings:
        yield "Warning", warning, "yellow"
    if report.peak_activation_bytes >= WORTH_SHOWING:
        yield "Peak", f"{report.peak_activation_bytes:,} B of activations in a decision"
    for parity in dict.fromkeys(core.parity for core in report.cores.values()):
        cores = ", ".join(name for name, core in report.builds.items() if core.parity == parity)
        reason = f": {parity.detail}" if parity.status == "not checked" and parity.detail else ""
        yield "Parity", f"{parity.status} on {cores}{reason}", STYLES[parity.status]
    if passed := [name for name, core in report.cores.items() if core.selftest_passed]:
        yield "Self-test", f"passes on {', '.join(passed)}", STYLES["bit-exact"]


def _linked(report: Report, cores: list[str]) -> Table:
    table = _table("Linked", "Flash", "RAM", "of it stack")
    for name in cores:
        for program, size in report.cores[name].linked.items():
            table.add_row(f"{name}, {program}", f"{size.flash:,} B", f"{size.ram:,} B", f"{size.stack:,} B")
    return table


def _cycles(report: Report, cores: list[str]) -> Table:
    table = _table("Cycles", "Mean", "Worst", "")
    for name in cores:
        how = "estimated" if TARGETS[name].emulated_cpu else "counted"
        for call, cycles in report.cores[name].cycles.items():
            table.add_row(f"{name}, {call}", f"{cycles.mean:,}", f"{cycles.worst:,}" if cycles.worst else "", how)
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
