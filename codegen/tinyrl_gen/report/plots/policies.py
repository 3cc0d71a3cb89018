"""What a policy does: over a maze, over its states, or over the first two elements of its observation."""

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from tinyrl_gen.fixed import ACTIVATION_ONE, to_real
from tinyrl_gen.model import Channel, Discrete, Model, Network
from tinyrl_gen.model.history import Maze
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import Ints
from tinyrl_gen.report.plots.style import GREEN, INK, RED

WAYS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])  # right and down, for each action
MOST_STATES = 2048
RESOLUTION = 128
MOST_PANELS = 3

Colours = NDArray[np.float64]  # a row for each action


def maze_policy(model: Model, maze: Maze) -> Figure:
    cells = np.arange(len(maze.exits))
    places, height = np.column_stack(np.divmod(cells, maze.width)[::-1]), len(cells) // maze.width
    values = _values(model, cells)
    is_open = np.array([mark != "#" for mark in maze.exits])
    inches = min(16, max(5, max(maze.width, height) / 5)) / max(maze.width, height)
    figure = Figure(figsize=(max(5, inches * maze.width + 1.4), max(2.5, inches * height + 0.8)), layout="constrained")
    axes = figure.add_subplot(title=f"{model.name}: the move from each cell")
    shades = np.where(is_open, to_real(1, model.value_fraction_bits) * values.max(axis=1), np.nan)
    image = axes.imshow(shades.reshape(height, -1), cmap=colormaps["Blues"].with_extremes(bad=INK), alpha=0.55)
    figure.colorbar(image, label="Value", shrink=0.8)
    closed = [(cell, way) for cell in cells[is_open].tolist() for way in {0, 1, 2, 3} - set(maze.moves(cell))]
    walls = [[places[cell] + (WAYS[way] + side * WAYS[way - 1]) / 2 for side in (-1, 1)] for cell, way in closed]
    axes.add_collection(LineCollection(walls, colors=INK, linewidths=min(2, 10 * inches), clip_on=False))
    moving = is_open & ~np.isin(cells, maze.goals) & (values.max(axis=1) != 0)
    arrows = 0.65 * WAYS[values[moving].argmax(axis=1)]
    axes.quiver(*places[moving].T, *arrows.T, pivot="mid", angles="xy", units="xy", scale=1, width=0.07, color=INK)
    axes.plot(*places[list(maze.goals)].T, "*", color=RED, markersize=12)
    axes.plot(*places[[] if maze.start is None else [maze.start]].T, "o", color=GREEN, fillstyle="none", markersize=13)
    return figure


def policy_map(model: Model) -> Figure:
    figure = Figure(figsize=(7.5, 4.4))
    figure.subplots_adjust(left=0.11, right=0.79, bottom=0.12, top=0.85, wspace=0.12)
    figure.suptitle(f"{model.name}: the action chosen")
    colours = colormaps["tab10"](np.arange(model.actions.count) % 10)
    names = [_plain(str(name)) for name in model.action_names or range(model.actions.first, model.actions.last + 1)]
    if not isinstance(model.observation, Discrete):
        _over_readings(figure, model, model.observation.channels, colours)
    elif model.is_bandit:
        _over_actions(figure, model, model.observation.first, colours)
    else:
        _over_states(figure, model, model.observation, colours)
    handles = [Patch(color=colour, label=name) for colour, name in zip(colours[:10], names, strict=False)]
    figure.legend(handles=handles, loc="center right", frameon=False, title="Action")
    return figure


def _over_actions(figure: Figure, model: Model, state: int, colours: Colours) -> None:
    figure.suptitle(f"{model.name}: the value of each action")
    (values,) = _values(model, np.array([state]))
    axes = figure.add_subplot(xlabel="Action", ylabel="Its value")
    heights = to_real(1, model.value_fraction_bits) * np.where(values == model.forbidden, 0, values)
    axes.bar(model.actions.first + np.arange(len(values)), heights, color=colours)
    axes.locator_params("x", integer=True)


def _over_states(figure: Figure, model: Model, space: Discrete, colours: Colours) -> None:
    states = space.first + np.arange(min(space.count, MOST_STATES))
    values, axes = _values(model, states), figure.add_subplot(xlabel="State", ylabel="Its value")
    best = to_real(1, model.value_fraction_bits) * values.max(axis=1)
    axes.scatter(states, best, c=colours[values.argmax(axis=1)], s=40 if len(states) < 100 else 8)
    axes.locator_params("x", integer=True)


def _over_readings(figure: Figure, model: Model, channels: tuple[Channel, ...], colours: Colours) -> None:
    """A third element that is a switch gets a panel for each position."""
    reach = 2 * ACTIVATION_ONE if isinstance(model.function, Network) else 2**15
    spans = [np.linspace(-1, 1, RESOLUTION) * min(channel.limit, reach) for channel in channels[:2]]
    grid = np.meshgrid(*spans)
    codes = np.zeros((grid[0].size, len(channels)), np.int64)
    codes[:, :2] = np.column_stack([axis.ravel() for axis in grid])
    ends = [c.offset + span[at] / c.scale for c, span in zip(channels, spans, strict=False) for at in (0, -1)]
    left, right, bottom, top = [*ends, 0, 1][:4]
    positions = _positions(channels[2]) if len(channels) > 2 else range(0)
    if len(channels) > 2 + bool(positions):
        figure.suptitle(f"{figure.get_suptitle()}, with the rest at mid-range")
    for panel, axes in enumerate(figure.subplots(1, len(positions) or 1, squeeze=False)[0]):
        if positions:
            codes[:, 2] = round((positions[panel] - channels[2].offset) * channels[2].scale)
            axes.set_title(f"{_label(channels, 2)} = {positions[panel]}", fontsize="medium")
        chosen = _values(model, codes).argmax(axis=1).reshape(-1, RESOLUTION)
        axes.imshow(colours[chosen], origin="lower", aspect="auto", extent=(left, right, bottom, top))
        axes.set(xlabel=_label(channels, 0), ylabel=_label(channels, min(1, len(channels) - 1)))
        axes.yaxis.set_visible(len(channels) > 1 and panel == 0)


def _positions(channel: Channel) -> range:
    """The values of a reading that counts through very few; else none."""
    low, high = map(round, channel.real_range)
    return range(low, high + 1) if channel.raw_scale == 1 and high - low < MOST_PANELS else range(0)


def _label(channels: tuple[Channel, ...], index: int) -> str:
    channel = channels[index]
    return _plain((channel.name or f"Element {index}") + (channel.unit and f" ({channel.unit})"))


def _values(model: Model, observations: Ints) -> Ints:
    parts, weights = np.array_split(observations, 1 + len(observations) // 1024), np.array(model.weights)
    return np.concatenate([policy.evaluate(model, weights, part) for part in parts])


def _plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")
