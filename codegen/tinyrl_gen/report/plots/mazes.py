"""A policy over its maze."""

from collections import defaultdict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tinyrl_gen.model import Model
from tinyrl_gen.model.history import Maze
from tinyrl_gen.reference.conversions import Ints
from tinyrl_gen.report.plots.policies import values_of
from tinyrl_gen.report.plots.style import GREEN, GREY, INK, ORANGE, RED

WAYS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])  # right and down, for each action
SHADES = LinearSegmentedColormap.from_list("moves", ["#fffbe0", "#b9e4c9", "#7cc4e0", "#8c9ee8"])
SMALLEST_ARROW = 7  # points


def maze_policy(model: Model, maze: Maze) -> Figure:
    cells = np.arange(len(maze.exits))
    places, height = np.column_stack(np.divmod(cells, maze.width)[::-1]), len(cells) // maze.width
    is_wall = np.array([mark == "#" for mark in maze.exits])
    ways = values_of(model, cells).argmax(axis=1)
    leads = [maze.moves(cell).get(way, cell) for cell, way in enumerate(ways.tolist())]
    moves = _moves_to_a_goal(maze, leads)

    side = max(maze.width, height)
    inches = min(14, max(4.5, side / 4)) / side
    figure = Figure(figsize=(max(6, inches * maze.width + 1.7), max(3, inches * height + 1.2)), layout="constrained")
    axes, points = figure.add_subplot(title=f"{model.name}: the policy"), 72 * inches
    axes.locator_params(integer=True, min_n_ticks=1)
    axes.imshow(is_wall.reshape(height, -1), cmap=ListedColormap([GREY, INK]), vmin=0, vmax=1, interpolation="none")
    image = axes.imshow(np.ma.masked_less(moves, 0).reshape(height, -1), cmap=SHADES, vmin=0, interpolation="none")
    figure.colorbar(image, label="Moves to the goal", ticks=MaxNLocator(integer=True), shrink=0.8, aspect=30)
    _draw_thin_walls(axes, maze, places, points)

    route = [int(moves.argmax()) if maze.start is None else maze.start]
    while moves[route[-1]] > 0:
        route.append(leads[route[-1]])
    if len(route) > 1:
        label = f"{'Longest route' if maze.start is None else 'Route'}: {len(route) - 1:,} moves"
        axes.plot(*places[route].T, color=ORANGE, linewidth=min(6, points / 2), alpha=0.8, zorder=1, label=label)
    if points >= SMALLEST_ARROW:
        moving = (leads != cells) & (moves != 0)
        arrows = np.hstack([places, 0.55 * WAYS[ways]])[moving]
        axes.quiver(*arrows.T, pivot="mid", angles="xy", units="xy", scale=1, width=0.06, headwidth=4, color=INK)
    size = min(20, max(11, 0.8 * points))
    if maze.start is not None:
        axes.plot(*places[maze.start], "o", color=GREEN, mfc="none", mew=2.5, ms=size, clip_on=False, label="Start")
    axes.plot(*places[list(maze.goals)].T, "*", color=RED, mec="white", ms=1.3 * size, clip_on=False, label="Goal")
    lost = [Patch(color=GREY, label="Does not arrive")] if (moves[~is_wall] < 0).any() else []
    handles = [*axes.get_legend_handles_labels()[0], *lost]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False, markerscale=11 / size)
    return figure


def _moves_to_a_goal(maze: Maze, leads: list[int]) -> Ints:
    """By the policy, from each cell; -1 where it never arrives."""
    into = defaultdict[int, list[int]](list)
    for cell in set(range(len(leads))) - set(maze.goals):
        into[leads[cell]].append(cell)
    moves, ring, count = np.full(len(leads), -1), list(maze.goals), 0
    while ring:
        moves[ring] = count
        ring, count = [cell for to in ring for cell in into[to]], count + 1
    return moves


def _draw_thin_walls(axes: Axes, maze: Maze, places: Ints, points: float) -> None:
    """Those between cells, as one line with gaps."""
    exits = np.array([0b1111 if mark == "#" else int(mark, 16) for mark in maze.exits])
    cells, ways = np.nonzero(~exits[:, None] >> np.arange(4) & 1)
    ends = places[cells, None] + (WAYS[ways, None] + np.array([[-1], [1], [np.nan]]) * WAYS[ways - 1, None]) / 2
    axes.plot(
        *ends.reshape(-1, 2).T, color=INK, linewidth=min(2, points / 7), clip_on=False, scalex=False, scaley=False
    )
