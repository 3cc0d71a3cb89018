"""Return against bytes, for the best policies that a search found."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from tinyrl_gen.model import Model
from tinyrl_gen.model.history import Search
from tinyrl_gen.report.plots.style import BLUE, GREEN, GREY, INK, RED


def return_against_bytes(model: Model, search: Search) -> Figure:
    figure = Figure(figsize=(6.5, 4.4), layout="constrained")
    figure.suptitle(f"{model.name}: the front after {search.trials:,} trials")
    axes = figure.subplots()
    sizes, returns = [result.flash for result in search.front], [result.score.mean for result in search.front]
    axes.step(sizes, returns, where="post", color=GREY, linewidth=1)
    for confirmed, colour, label in ((False, BLUE, "Not confirmed"), (True, GREEN, "Confirmed")):
        results = [result for result in search.front if result.confirmed == confirmed]
        if points := [(result.flash, result.score.mean, result.score.standard_error) for result in results]:
            flash, means, errors = zip(*points, strict=True)
            axes.errorbar(flash, means, errors, fmt="o", color=colour, label=label)
    axes.axhline(search.min_return, color=INK, linestyle=":", linewidth=1, label="Return asked for")
    if search.flash:
        axes.axvline(search.flash, color=RED, linestyle="--", linewidth=1, label="Budget")
    axes.set_xscale("log", base=2)
    axes.set(xlabel=f"Bytes of flash, linked on {search.target}", ylabel="Return")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, fontsize="small", frameon=False)
    return figure
