"""The pictures of an output folder."""

import io

from matplotlib.figure import Figure

from tinyrl_gen.envs.sources import SIX_ROOMS
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import History, Search
from tinyrl_gen.report import SIGNATURE
from tinyrl_gen.report.plots.curves import learning_curves
from tinyrl_gen.report.plots.filters import first_filters
from tinyrl_gen.report.plots.front import return_against_bytes
from tinyrl_gen.report.plots.mazes import maze_policy
from tinyrl_gen.report.plots.policies import policy_map
from tinyrl_gen.report.plots.rooms import six_rooms


def curve_picture(model: Model, history: History) -> bytes:
    return _png(learning_curves(model, history))


def front_picture(model: Model, search: Search) -> bytes:
    return _png(return_against_bytes(model, search))


def policy_picture(model: Model, history: History | None) -> bytes:
    if history and history.source == SIX_ROOMS:
        return _png(six_rooms(model, history))
    if model.image:
        return _png(first_filters(model))
    return _png(maze_policy(model, history.maze) if history and history.maze else policy_map(model))


def _png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, metadata={"Software": SIGNATURE})
    return image.getvalue()
