"""What a model from a file must satisfy before C is written from it."""

from collections.abc import Iterator
from itertools import pairwise

from tinyrl_gen.fixed import DISCOUNT_BITS, INT16_MAX, PROBABILITY_BITS
from tinyrl_gen.model.functions import Network
from tinyrl_gen.model.model import Model, checked_name
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.model.spaces import Discrete
from tinyrl_gen.targets import checked_target


def check_model(model: Model) -> None:
    """Raises ValueError with the first thing that is wrong."""
    checked_name(model.name)
    checked_target(model.deployment.target)
    for holds, fault in _conditions(model):
        if not holds:
            raise ValueError(fault)
    headroom(model)


def _conditions(model: Model) -> Iterator[tuple[bool, str]]:
    function, settings, observation = model.function, model.settings, model.observation
    states = observation.count if isinstance(observation, Discrete) else 0
    yield len(model.weights) == function.size > 0, "the number of weights does not match the shape"
    yield len(model.state_masks) in (0, states), "there must be a mask for each state"
    yield all(0 < mask < 1 << model.actions.count for mask in model.state_masks), "a mask is out of range"
    yield 0 <= model.discount <= 1 << DISCOUNT_BITS, "the discount is out of range"
    yield abs(model.reward_fraction_bits) < 100, "the format of rewards is out of range"
    yield settings.replay is None and 0 <= settings.rate_shift < 16, "the learner's settings are not a device's"
    yield 0 < settings.lookahead <= 64 and 0 < settings.longest_hold <= 256, "a count of steps is out of range"
    floor, decay = settings.exploration_floor, settings.exploration_decay
    yield floor >= 0 and decay > 0 and floor + decay < 1 << PROBABILITY_BITS, "the exploration is out of range"
    if not isinstance(function, Network):
        yield (function.rows, function.actions) == (states, model.actions.count), "the table has the wrong shape"
        in_range = tuple(max(-INT16_MAX, min(weight, INT16_MAX)) for weight in model.weights)
        yield model.with_masks_marked(in_range) == model.weights, "a value is out of range"
        return
    layers, start = function.layers, 0
    yield len(layers) > 1 and min(function.widths) > 0, "a network needs a hidden layer"
    yield all(below.outputs == above.inputs for below, above in pairwise(layers)), "the layers do not fit together"
    if isinstance(observation, Discrete):
        inputs = {"one_hot": states, "scalar": 1}.get(function.coding)
    else:
        inputs = len(observation.channels) if function.coding == "vector" else None
    yield (layers[0].inputs, layers[-1].outputs) == (inputs, model.actions.count), "the network has the wrong shape"
    for layer in layers:
        weights, start = model.weights[start : start + layer.size], start + layer.size
        yield 0 < layer.fraction_bits < 16 and function.output_shift >= 0, "a layer's format is out of range"
        yield max(map(abs, weights)) <= layer.limit <= INT16_MAX, "a weight is out of range"
