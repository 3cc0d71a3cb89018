"""The six rooms with the paths through them."""

from collections import Counter
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle

from tinyrl_gen.envs.rooms import MOVE_LIMIT, OUTSIDE
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import History
from tinyrl_gen.reference import policy
from tinyrl_gen.report.plots.style import COLOURS, FLOOR, GREY, INK

# The floor plan: each room's corner and size, and the middle of each door.
ROOMS = {0: (0, 2, 2, 2), 1: (2, 2, 2, 2), 2: (4, 0, 2, 2), 3: (2, 0, 2, 2), 4: (0, 0, 2, 2)}
DOORWAYS = {(0, 4): (1, 2), (1, 3): (3, 2), (1, 5): (3, 4), (2, 3): (4, 1), (3, 4): (2, 1), (4, 5): (1, 0)}
BEYOND = {1: (3, 4.7), 4: (1, -0.7)}  # the outside, past each of its two doors


def six_rooms(model: Model, history: History) -> Figure:
    figure = Figure(figsize=(9, 4.4))
    figure.subplots_adjust(left=0.01, right=0.99, bottom=0.01, top=0.92, wspace=0.04)
    training, learned = figure.subplots(1, 2)
    _floor_plan(training, f"The first {len(history.paths)} training episodes")
    _floor_plan(learned, "The learned path from each room")
    moves = Counter(move for path in history.paths for move in pairwise(path))
    for (room, to), count in moves.items():
        shift = 0.14 if room < to else -0.14
        _arrow(training, room, to, shift, GREY, width=0.8 + 3.5 * count / max(moves.values()))
    weights = np.array(model.weights)
    for start, colour in enumerate(COLOURS):
        room, shift = start, 0.14 * (start - 2)
        learned.plot(*(_centre(start) + shift), "o", color=colour)
        for _ in range(MOVE_LIMIT):
            room, before = policy.greedy(model, weights, room), room
            _arrow(learned, before, room, shift, colour, width=1.8)
    return figure


def _floor_plan(axes: Axes, title: str) -> None:
    axes.set(title=title, xlim=(-0.3, 6.3), ylim=(-1.1, 5.1), aspect="equal")
    axes.set_axis_off()
    for room, (x, y, width, height) in ROOMS.items():
        axes.add_patch(Rectangle((x, y), width, height, facecolor=FLOOR, edgecolor=INK, linewidth=2))
        axes.text(x + 0.15, y + height - 0.4, str(room), color=INK, fontsize=13, fontweight="bold")
    for x, y in DOORWAYS.values():
        axes.add_patch(Rectangle((x - 0.45, y - 0.45), 0.9, 0.9, color=FLOOR if 0 < y < 4 else "none", linewidth=0))
        if y in (0, 4):
            axes.plot([x - 0.45, x + 0.45], [y, y], color="white", linewidth=3, solid_capstyle="butt", zorder=1.5)
    axes.text(4.4, 3.6, f"{OUTSIDE}: outside", color=INK, fontsize=13, fontweight="bold")


def _centre(room: int) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
    x, y, width, height = ROOMS[room]
    return np.array([x + width / 2, y + height / 2])


def _arrow(axes: Axes, room: int, to: int, shift: float, colour: str, width: float) -> None:
    if room != to:
        ends = [np.array(BEYOND[other]) if at == OUTSIDE else _centre(at) for at, other in ((room, to), (to, room))]
        start, end = (tuple(point + shift) for point in ends)
        axes.add_patch(
            FancyArrowPatch(start, end, arrowstyle="-|>", mutation_scale=14, color=colour, lw=width, zorder=3)
        )
