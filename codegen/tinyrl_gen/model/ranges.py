"""Range analysis: the largest magnitude of each 32-bit accumulator, for any input and any reachable weights."""

import math

from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import ACTIVATION_LIMIT, GRADIENT_LIMIT, INT32_MAX, STEP_LIMIT
from tinyrl_gen.model.frozen import Frozen
from tinyrl_gen.model.model import Model
from tinyrl_gen.model.network import Network, largest_input_sum
from tinyrl_gen.model.settings import SLOWEST_RATE_SHIFT, Settings
from tinyrl_gen.model.table import Table


def accumulator_bounds(model: Model) -> dict[str, int]:
    function = model.function
    bounds = {} if isinstance(function, Frozen) else _of_learning(function, model.settings)
    if frozen := model.frozen:
        for index, (layer, bound) in enumerate(zip(frozen.layers, frozen.largest_sums, strict=True), 1):
            bounds[f"policy layer {index}"] = max(1, bound << max(0, -layer.shift) * (not layer.limit))
    return bounds


def _of_learning(function: Table | Network, settings: Settings) -> dict[str, int]:
    value = function.value_limit << function.target_shift - function.value_shift
    target = value + settings.lookahead * (2**15 << function.target_shift)
    bounds = {"target": target, "error": target + value}
    if not isinstance(function, Network):
        return bounds
    batch = settings.replays if settings.wide else 1
    delta = function.delta_limit(batch)
    carry = 0 if settings.wide else 1 << function.least_step_shift(SLOWEST_RATE_SHIFT)
    for index, (layer, fan_in) in enumerate(zip(function.layers, function.fan_ins, strict=True), 1):
        bounds[f"layer {index} forward"] = largest_input_sum(fan_in) * layer.limit
        if index > 1:
            with_delta = 1 if index == len(function.layers) else layer.fan_out
            bounds[f"layer {index} backward"] = with_delta * delta * layer.limit
        summed = STEP_LIMIT if layer.window else 0  # over its places, in 64 bits, and then saturated
        bounds[f"layer {index} gradient"] = max(batch * delta * ACTIVATION_LIMIT, summed) + carry
    return bounds | ({"momentum": 8 * GRADIENT_LIMIT} if settings.wide else {})


def headroom(model: Model) -> dict[str, float]:
    """The bits that each accumulator has to spare in its worst case. A model with too few is refused."""
    bounds = accumulator_bounds(model)
    for name, bound in bounds.items():
        if bound > INT32_MAX:
            raise InputError(f"the {name} sum of {model.description} could overflow: use narrower layers")
    return {name: round(math.log2(INT32_MAX / bound), 3) for name, bound in bounds.items()}
