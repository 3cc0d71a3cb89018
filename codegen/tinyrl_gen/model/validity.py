"""What a model from a file must satisfy before C is written from it."""

import math
from collections.abc import Iterator
from dataclasses import astuple
from itertools import pairwise

from tinyrl_gen.fixed import DISCOUNT_BITS, INT16_MAX, PROBABILITY_BITS
from tinyrl_gen.model.image import MOST_DOWNSCALE, Image
from tinyrl_gen.model.model import Model, checked_name
from tinyrl_gen.model.network import Network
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


def _conditions(model: Model) -> Iterator[Condition]:
    function, observation = model.function, model.observation
    states = observation.count if isinstance(observation, Discrete) else 1
    yield len(model.weights) == function.size > 0, "the number of weights does not match the shape"
    yield len(model.state_masks) in (0, states), "there must be a mask for each state"
    yield all(0 < mask < 1 << model.actions.count for mask in model.state_masks), "a mask is out of range"
    yield len(model.action_names) in (0, model.actions.count), "there must be a name for each action"
    yield len(model.state_names) in (0, states), "there must be a name for each state"
    yield 0 <= model.discount <= 1 << DISCOUNT_BITS, "the discount is out of range"
    yield abs(model.reward_fraction_bits) < 100, "the format of rewards is out of range"
    for channel in model.channels:
        finite = math.isfinite(channel.offset + channel.scale + channel.raw_scale + channel.raw_offset)
        yield finite and channel.scale > 0 and 0 < channel.limit <= INT16_MAX, "an observation's format is out of range"
    can_stack = isinstance(function, Network) and not isinstance(observation, Discrete)
    yield model.frames == 1 or (can_stack and model.frames > 1), "the number of frames is out of range"
    yield from _settings(model.settings)
    if isinstance(observation, Image):
        yield from _image(model, observation)
    yield from _network(model, function) if isinstance(function, Network) else _table(model, function)


def _settings(settings: Settings) -> Iterator[Condition]:
    yield not settings.wide and settings.update_every == 1, "the learner's settings are not a device's"
    rate, *slowdowns = settings.rate_shift, settings.trained_slowdown, settings.halvings
    yield min(rate, *slowdowns) >= 0 and rate + max(slowdowns) <= SLOWEST_RATE_SHIFT, "the step size is out of range"
    yield settings.halve_every in (2**bits for bits in range(28)), "the steps between halvings are out of range"
    yield 0 < settings.lookahead <= 64 and 0 < settings.longest_hold <= 256, "a count of steps is out of range"
    yield settings.longest_hold.bit_count() == 1, "the longest hold must be a power of two"
    yield min(settings.capacity, settings.replays, settings.sync_every) >= 0, "a count of steps is negative"
    yield not settings.replays or settings.lookahead <= settings.capacity < 2**16, "the replay is out of range"
    floor, decay = settings.exploration_floor, settings.exploration_decay
    yield floor >= 0 and decay > 0 and floor + decay < 1 << PROBABILITY_BITS, "the exploration is out of range"


def _image(model: Model, image: Image) -> Iterator[Condition]:
    (rows, columns, planes), (top, left, height, width), settings = image.shape, image.crop, model.settings
    yield isinstance(model.function, Network) and model.function.coding == "image", "an image needs convolutions"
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
    observation, layers, start = model.observation, network.layers, 0
    for layer in layers:
        if window := layer.window:
            fits = window.rows <= window.height and window.columns <= window.width and min(astuple(window)) > 0
            yield fits and layer.inputs == window.rows * window.columns * window.depth, "a kernel does not fit its map"
    yield len(layers) > 1 and min(network.widths) > 0, "a network needs a hidden layer"
    for below, above in pairwise(layers):
        yield above.reads == (below.writes if above.window else (math.prod(below.writes),)), "the layers do not fit"
    inputs: dict[str, tuple[int, ...]]
    if isinstance(observation, Discrete):
        inputs = {"one_hot": (observation.count,), "scalar": (1,)}
    elif isinstance(observation, Image):
        rows, columns, planes = observation.processed_shape
        inputs = {"image": (rows, columns, planes * model.frames)}
    else:
        inputs = {"vector": (model.obs_size,)}
    ends = inputs.get(network.coding), (model.actions.count,)
    yield (layers[0].reads, layers[-1].writes) == ends, "the network has the wrong shape"
    yield network.output_shift >= 0 and network.value_shift >= 0, "the format of values is out of range"
    for layer in layers:
        weights, start = model.weights[start : start + layer.size], start + layer.size
        yield 0 < layer.fraction_bits < 16, "a layer's format is out of range"
        yield max(map(abs, weights)) <= layer.limit <= INT16_MAX, "a weight is out of range"
