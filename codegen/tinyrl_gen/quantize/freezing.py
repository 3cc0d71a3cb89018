"""Fits a frozen network's formats to its weights and to sample inputs, one layer after another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tinyrl_gen.fixed import ACTIVATION_ONE, INT32_MAX, TANH_INPUT_BITS, TANH_LIMIT, TANH_ONE
from tinyrl_gen.model.frozen import SHORT_SUM, Bits, FrozenLayer, Span, largest_block_sum, largest_sum
from tinyrl_gen.quantize.reshaping import Layers
from tinyrl_gen.quantize.rounding import Rounder
from tinyrl_gen.real import Floats, RealLayer, patches
from tinyrl_gen.reference.frozen import through

HEADROOM, SHORT_HEADROOM = 8.0, 1.5  # of an activation's range over the largest seen
FEWEST_SHORT_BITS = 10  # of an activation
MARGIN = 0.9  # of a sum's range, for what rounding adds
LONGEST_SHIFT = 30


@dataclass(frozen=True)
class Outputs:
    """What the last layer must give."""

    fraction_bits: int | None  # None leaves them to be chosen
    limit: int = 0


def freeze(
    layers: Layers, inputs: Floats, span: Span, widths: Sequence[Bits], outputs: Outputs, *, short: bool
) -> tuple[tuple[FrozenLayer, ...], int]:
    """The layers, and the fraction bits of their outputs. `short` gives up bits of activations for short sums."""
    found = list[FrozenLayer]()
    codes, scale = np.round(inputs * ACTIVATION_ONE).astype(np.int64), float(ACTIVATION_ONE)
    for at, (layer, bits) in enumerate(zip(layers, widths, strict=True)):
        wanted, rounder = (
            patches(layer.sweep, inputs) @ layer.weights.T + layer.biases,
            Rounder(patches(layer.sweep, codes).astype(float)),
        )
        weights, top = rounder.refitted(layer.weights / scale, wanted), 2 ** (bits - 1) - 1
        room = MARGIN * INT32_MAX - weights.shape[1] * span[1]
        reach = largest_sum(weights, rounder.biases(weights, wanted), span)
        finest = min(top / (abs(weights).max() or 1e-9), max(room, 2**26) / (reach or 1e-9))  # for the sums
        if layer.activation == "tanh":
            scale, limit = 2.0**TANH_INPUT_BITS, round(min(TANH_LIMIT, layer.limit * 2**TANH_INPUT_BITS))
        elif layer is layers[-1]:
            chosen = min(math.floor(math.log2(finest)), 60)
            scale, limit = 2.0 ** (chosen if outputs.fraction_bits is None else outputs.fraction_bits), outputs.limit
        else:
            limit, headroom = _activation_format(layer, layers[at + 1], widths[at + 1], short=short)
            largest = abs(layer.activate(wanted)).max() or abs(wanted).max() or 1.0
            scale = finest / 2 ** max(0, math.ceil(math.log2(headroom * largest * finest / limit)))
            if math.isfinite(layer.limit):  # the format's own saturation does the clipping
                limit = min(limit, max(1, math.floor(layer.limit * finest)))
                scale = limit / layer.limit
        shift = min(
            max(math.floor(math.log2(finest / scale) + 1e-9), -LONGEST_SHIFT * (layer is layers[-1])), LONGEST_SHIFT
        )
        weights = rounder.rounded(weights * scale * 2.0**shift, top)
        biases = np.round(rounder.biases(weights, wanted * scale * 2.0**shift)) + (1 << shift - 1 if shift > 0 else 0)
        is_short = bits == 8 and largest_block_sum(weights, biases, span, layer.sweep) <= SHORT_SUM
        numbers = (tuple(map(int, part.ravel().tolist())) for part in (weights, biases))
        found.append(
            FrozenLayer(bits, layer.activation, shift, limit, next(numbers), next(numbers), layer.sweep, is_short)
        )
        inputs, codes, span = layer(inputs), through(found[-1], codes), found[-1].span
        scale = TANH_ONE if layer.activation == "tanh" else scale
    return tuple(found), round(math.log2(scale))


def _activation_format(layer: RealLayer, above: RealLayer, bits: Bits, *, short: bool) -> tuple[int, float]:
    """The limit and the headroom of a layer's outputs, which share a sum's bits with the weights that read them."""
    weights, signs = above.weights / (abs(above.weights).max() or 1), (0 if layer.activation == "relu" else -1, 1)
    shared = math.log2(MARGIN * INT32_MAX / (largest_sum(weights, 0.0, signs) or 1))
    own = min(15, math.floor(shared - 7 if bits == 8 else (shared + math.log2(HEADROOM)) / 2))
    fewer = math.floor(math.log2(MARGIN * SHORT_SUM / (largest_block_sum(weights, 0.0, signs, above.sweep) or 1)) - 7)
    if short and bits == 8 and FEWEST_SHORT_BITS <= fewer < own:
        return 2**fewer - 1, SHORT_HEADROOM
    return 2**own - 1, HEADROOM
