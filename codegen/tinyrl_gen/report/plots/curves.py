"""Returns against steps: of training on the host, and of the device's learner."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, SymmetricalLogLocator

from tinyrl_gen.model import Model
from tinyrl_gen.model.history import History, Point
from tinyrl_gen.report.plots.style import BLUE, GREEN, GREY, INK, ORANGE, RED

WIDE = 10  # times the agent's cost


def learning_curves(model: Model, history: History) -> Figure:
    panels = bool(history.curve) + bool(history.trials)
    figure = Figure(figsize=(10 if panels > 1 else 6.5, 4.4))
    figure.subplots_adjust(left=0.1, right=0.98, bottom=0.21, top=0.84, wspace=0.08)
    figure.suptitle(f"{model.name}: {model.description}")
    row = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
    host, device = row[0], [row[-1]] if history.trials else []
    host.set(title="Training on the host", ylabel="Return")
    _line(host, history.curve, "training", GREY, "With exploration")
    _line(host, history.curve, "validation", BLUE, "Greedy")
    if history.training.shipped_at:
        host.axvline(history.training.shipped_at, color=BLUE, linestyle="--", linewidth=1, label="Shipped")
    for axes in device:
        axes.set(title="Learning on the device, with exploration")
        for (start, trial), colour in zip(history.trials.items(), (GREEN, ORANGE), strict=False):
            _line(axes, trial.curve, "training", colour, f"From {start}")
    for axes in row:
        if returns := history.returns:
            axes.axhline(returns.random.mean, color=INK, linestyle=":", linewidth=1, label="Random")
            if returns.rule:
                axes.axhline(returns.rule.mean, color=RED, linestyle="-.", linewidth=1, label="The rule")
        axes.set(xlabel="Steps", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    lines = [line for axes in figure.axes for line in axes.lines]
    named = {str(line.get_label()): line for line in lines}
    figure.legend(
        named.values(), named, loc="lower center", ncols=7 if panels > 1 else 5, fontsize="small", frameon=False
    )
    if returns and returns.random.mean < WIDE * returns.agent.mean < 0:
        _spread_small_costs(host, -returns.agent.mean / 4)
    return figure


def _spread_small_costs(axes: Axes, linear_within: float) -> None:
    """On a linear scale, the first large costs would hide how the agent and the rule compare."""
    axes.set_yscale("symlog", linthresh=linear_within)
    axes.autoscale(axis="y")
    axes.yaxis.set_major_locator(SymmetricalLogLocator(linthresh=linear_within / 10, base=10, subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")


def _line(axes: Axes, curve: Sequence[Point], measure: str, colour: str, label: str) -> None:
    if points := [(point.steps, value) for point in curve if (value := getattr(point, measure)) is not None]:
        axes.plot(*zip(*points, strict=True), ".-", color=colour, label=label)
