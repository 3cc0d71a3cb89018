"""What a model from a file must satisfy before C is written from it."""

import math
import re
from collections.abc import Iterator
from dataclasses import astuple
from itertools import chain

import numpy as np

from tinyrl_gen.fixed import DISCOUNT_BITS, INT16_MAX, INT32_MAX, PROBABILITY_BITS, TANH_LIMIT
from tinyrl_gen.limits import LARGEST_NUMBER, MOST_ACTIONS, MOST_IMAGE_ELEMENTS, MOST_STATES, MOST_WEIGHTS
from tinyrl_gen.model.frozen import SHIFTS, SHORT_SUM, Frozen, largest_block_sum
from tinyrl_gen.model.history import History
from tinyrl_gen.model.image import MOST_DOWNSCALE, Image
from tinyrl_gen.model.model import Model, checked_name
from tinyrl_gen.model.network import Network, Window
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.model.settings import SLOWEST_RATE_SHIFT, Settings
from tinyrl_gen.model.spaces import Discrete
from tinyrl_gen.model.table import Table
from tinyrl_gen.targets import checked_target

Condition = tuple[bool, str]  # whether it holds, and what is wrong if not


def check_model(model: Model) -> None:
    """Raises ValueError with the first thing that is wrong."""
    checked_name(model.name)
    checked_target(model.deployment.target)
    for holds, fault in _conditions(model):
        if not holds:
            raise ValueError(fault)
    headroom(model)


def check_history(model: Model, history: History) -> None:
    """The same for what is drawn and played from its history."""
    states = model.observation if isinstance(model.observation, Discrete) else Discrete(0)
    if not all(path and all(state in states for state in path) for path in history.paths):
        raise ValueError("a path leaves the model's states")
    if maze := history.maze:
        cells = range(len(maze.exits))
        is_grid = maze.width > 0 and len(cells) % maze.width == 0 and re.fullmatch("[0-9a-f#]+", maze.exits)
        if not (is_grid and states == Discrete(len(cells))):
            raise ValueError("its maze is not the model's")
        ways = (to for cell in cells for to in maze.moves(cell).values())
        if not (maze.goals and all(cell in cells for cell in chain(maze.goals, [maze.start or 0], ways))):
            raise ValueError("a goal, the start or a way lies outside its maze")


def _conditions(model: Model) -> Iterator[Condition]:
    function, observation = model.function, model.observation
    states = observation.count if isinstance(observation, Discrete) else 1
    yield _numbered(model.actions, MOST_ACTIONS, "actions")
    if isinstance(observation, Discrete):
        yield _numbered(observation, MOST_STATES, "states")
    yield function.size <= MOST_WEIGHTS, f"it has {function.size:,} weights, and the limit is {MOST_WEIGHTS:,}"
    yield len(model.weights) == function.size, "the number of weights does not match the shape"
    yield len(model.state_masks) in (0, states), "there must be a mask for each state"
    yield all(0 < mask < 1 << model.actions.count for mask in model.state_masks), "a mask is out of range"
    yield not (model.state_masks and model.runtime_masks), "masks are built in or passed at run time, never both"
    yield len(model.action_names) in (0, model.actions.count), "there must be a name for each action"
    yield len(model.state_names) in (0, states), "there must be a name for each state"
    yield 0 <= model.discount <= 1 << DISCOUNT_BITS, "the discount is out of range"
    yield abs(model.reward_fraction_bits) < 100, "the format of rewards is out of range"
    for channel in model.channels:
        finite = math.isfinite(channel.offset + channel.scale + channel.raw_scale + channel.raw_offset)
        scales = channel.scale > 0 and channel.raw_scale != 0
        yield finite and scales and 0 < channel.limit <= INT16_MAX, "an observation's format is out of range"
    can_stack = not isinstance(function, Table) and not isinstance(observation, Discrete)
    yield model.frames == 1 or (can_stack and model.frames > 1), "the number of frames is out of range"
    yield from _settings(model.settings)
    if isinstance(observation, Image):
        yield from _image(model, observation)
    if isinstance(function, Table):
        yield from _table(model, function)
    elif isinstance(function, Network):
        yield from _network(model, function)
    if model.frozen:
        yield from _frozen(model, model.frozen)
    yield not model.narrowed or isinstance(function, Network), "only a network can be narrowed"
    yield not model.deployment.learner or model.can_learn, "it cannot have a learner"
    ranges = model.action_ranges
    yield not ranges or (isinstance(function, Frozen) and len(ranges) == model.actions.count), "the actions do not fit"
    yield all(-1e30 < low < high < 1e30 for low, high in ranges), "an action's range is empty"
    yield not (ranges and (model.state_masks or model.runtime_masks or model.frame_size)), "the actions do not fit"


def _numbered(numbers: Discrete, most: int, what: str) -> Condition:
    fits = 0 < numbers.count <= most and max(-numbers.first, numbers.last) <= LARGEST_NUMBER
    return fits, f"there must be from 1 to {most:,} {what}, with numbers that fit in 32 bits"


def _settings(settings: Settings) -> Iterator[Condition]:
    yield not settings.wide and settings.update_every == 1, "the learner's settings are not a device's"
    rate, *slowdowns = settings.rate_shift, settings.trained_slowdown, settings.halvings
    yield min(rate, *slowdowns) >= 0 and rate + max(slowdowns) <= SLOWEST_RATE_SHIFT, "the step size is out of range"
    yield settings.halve_every in (2**bits for bits in range(28)), "the steps between halvings are out of range"
    yield 0 < settings.lookahead <= 64 and 0 < settings.longest_hold <= 256, "a count of steps is out of range"
    yield settings.longest_hold.bit_count() == 1, "the longest hold must be a power of two"
    counts = settings.capacity, settings.replays, settings.sync_every
    yield all(0 <= count < 2**16 for count in counts), "a count of steps is out of range"
    yield not settings.replays or settings.lookahead <= settings.capacity, "the replay is out of range"
    floor, decay = settings.exploration_floor, settings.exploration_decay
    yield floor >= 0 and decay > 0 and floor + decay < 1 << PROBABILITY_BITS, "the exploration is out of range"


def _image(model: Model, image: Image) -> Iterator[Condition]:
    rows, columns, planes = image.shape
    top, left, height, width = image.crop
    settings = model.settings
    yield not isinstance(model.function, Table) and model.function.coding == "image", "an image needs convolutions"
    yield 0 < rows * columns * planes <= MOST_IMAGE_ELEMENTS, "the size of a frame is out of range"
    yield image.pixel.limit < 256 and not image.pixel.signed, "a pixel must be a byte"
    yield 0 <= top < top + height <= rows and 0 <= left < left + width <= columns, "the crop is outside the frame"
    yield 0 < image.downscale <= MOST_DOWNSCALE and (planes == 3 or not image.grey), "the frame cannot be so reduced"
    yield settings.lookahead == 1 and not 0 < settings.capacity <= model.frames, "the replay is out of range"


def _table(model: Model, table: Table) -> Iterator[Condition]:
    observation, actions = model.observation, model.actions.count
    if isinstance(observation, Discrete):
        yield table == Table(observation.count, actions), "the table has the wrong shape"
    else:
        fits = len(table.axes) == len(observation.channels) and table == Table.over(table.axes, actions, table.kind)
        yield fits and all(len(axis.edges) in (0, axis.bins - 1) for axis in table.axes), "the bins do not fit"
    in_range = tuple(max(-INT16_MAX, min(weight, INT16_MAX)) for weight in model.weights)
    yield model.with_masks_marked(in_range) == model.weights, "a value is out of range"


def _network(model: Model, network: Network) -> Iterator[Condition]:
    layers, start = network.layers, 0
    yield from (_window(layer.window, layer.inputs) for layer in layers if layer.window)
    yield len(layers) > 1 and min(network.widths) > 0, "a network needs a hidden layer"
    yield from _shapes(model, network)
    yield network.output_shift >= 0 and network.value_shift >= 0, "the format of values is out of range"
    for layer in layers:
        weights, start = model.weights[start : start + layer.size], start + layer.size
        yield 0 < layer.fraction_bits < 16, "a layer's format is out of range"
        yield max(map(abs, weights)) <= layer.limit <= INT16_MAX, "a weight is out of range"


def _frozen(model: Model, frozen: Frozen) -> Iterator[Condition]:
    layers = frozen.layers
    yield bool(layers) and all(layer.weights and layer.biases for layer in layers), "a layer is empty"
    for layer in layers:
        is_last, highest = layer is layers[-1], TANH_LIMIT if layer.activation == "tanh" else INT16_MAX
        yield len(layer.weights) == layer.inputs * layer.outputs, "the number of weights does not match the shape"
        yield max(map(abs, layer.weights)) < 1 << layer.bits - 1, "a weight is out of range"
        yield max(map(abs, layer.biases)) <= INT32_MAX, "a bias is out of range"
        saturates = 0 < layer.limit <= highest or (is_last and not model.action_ranges and not layer.limit)
        yield (
            saturates and layer.shift in SHIFTS and (layer.shift >= 0 or layer.activation != "relu"),
            "a layer's format is out of range",
        )
        if sweep := layer.sweep:
            yield _window(sweep.window, layer.inputs)
            yield min(*sweep.padding, sweep.pool - 1) >= 0 and min(layer.reads + layer.writes) > 0, "a map is empty"
    yield from _shapes(model, frozen)
    yield not (frozen.relative and model.action_ranges), "the actions do not fit"
    yield model.planes == 1 or layers[0].reads[2:] == (model.planes,), "the planes do not fit"
    for layer, span in zip(layers, frozen.spans, strict=True):
        is_short = (
            layer.bits == 8 and largest_block_sum(layer.matrix, np.array(layer.biases), span, layer.sweep) <= SHORT_SUM
        )
        yield is_short or not layer.short_sums, "a short sum could overflow"


def _window(window: Window, inputs: int) -> Condition:
    fits = window.rows <= window.height and window.columns <= window.width and min(astuple(window)) > 0
    return fits and inputs == window.rows * window.columns * window.depth, "a kernel does not fit its map"


def _shapes(model: Model, network: Network | Frozen) -> Iterator[Condition]:
    observation, shapes = model.observation, network.shapes
    for below, reads in zip(shapes, [layer.reads for layer in network.layers], strict=False):
        yield reads in (below, (math.prod(below),)), "the layers do not fit"
    inputs: dict[str, tuple[int, ...]]
    if isinstance(observation, Discrete):
        inputs = {"one_hot": (observation.count,), "scalar": (1,)}
    elif isinstance(observation, Image):
        rows, columns, planes = observation.processed_shape
        inputs = {"image": (rows, columns, planes * model.frames)}
    else:
        inputs = {"vector": (model.obs_size,)}
        if isinstance(network, Frozen):  # it may convolve readings
            shapes = ((math.prod(shapes[0]),), *shapes[1:])
    ends = inputs.get(network.coding), (model.actions.count,)
    yield (shapes[0], shapes[-1]) == ends, "the network has the wrong shape"
