"""Fits a frozen network's formats to its weights and to sample inputs, one layer after another.

A scale is the code of 1.0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tinyrl_gen.fixed import ACTIVATION_ONE, INT32_MAX, TANH_INPUT_BITS, TANH_LIMIT, TANH_ONE
from tinyrl_gen.model.frozen import SHIFTS, SHORT_SUM, Bits, FrozenLayer, Span, largest_block_sum, largest_sum
from tinyrl_gen.quantize.reshaping import Layers
from tinyrl_gen.quantize.rounding import Rounder
from tinyrl_gen.real import Floats, RealLayer, patches
from tinyrl_gen.reference.frozen import through

HEADROOM, SHORT_HEADROOM = 8.0, 1.5  # of an activation's range over the largest seen
FEWEST_SHORT_BITS = 10  # of an activation
MARGIN = 0.9  # of a sum's range, for what rounding adds
MOST_FRACTION_BITS = 60

Format = tuple[float, int]  # the scale and the limit of a layer's shifted sums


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
        fit = _Fit(layer, bits, inputs, patches(layer.sweep, codes).astype(float), scale, span)
        if layer.activation == "tanh":
            scale, limit = 2.0**TANH_INPUT_BITS, round(min(TANH_LIMIT, layer.limit * 2**TANH_INPUT_BITS))
        elif layer is layers[-1]:
            scale, limit = fit.output_format(outputs)
        else:
            scale, limit = fit.hidden_format(*_activation_range(layer, layers[at + 1], widths[at + 1], short=short))
        found.append(fit.rounded(scale, limit))
        inputs, codes, span = layer(inputs), through(found[-1], codes), found[-1].span
        scale = TANH_ONE if layer.activation == "tanh" else scale
    return tuple(found), round(math.log2(scale))


class _Fit:
    """A layer on the codes that those below it give, aiming at the sums that it has in floating point."""

    def __init__(self, layer: RealLayer, bits: Bits, inputs: Floats, codes: Floats, scale: float, span: Span) -> None:
        self._layer, self._bits, self._span, self._top = layer, bits, span, 2 ** (bits - 1) - 1
        self._sums = patches(layer.sweep, inputs) @ layer.weights.T + layer.biases
        self._rounder = Rounder(codes)
        self._weights = self._rounder.refitted(layer.weights / scale, self._sums)
        room = max(MARGIN * INT32_MAX - codes.shape[1] * span[1], 2**26)
        reach = largest_sum(self._weights, self._rounder.biases(self._weights, self._sums), span)
        # The largest scale of the sums at which the weights fit their bits, and nothing overflows.
        self._largest_scale = float(min(self._top / (abs(self._weights).max() or 1e-9), room / (reach or 1e-9)))

    def output_format(self, outputs: Outputs) -> Format:
        most = min(math.floor(math.log2(self._largest_scale)), MOST_FRACTION_BITS)
        return 2.0 ** (most if outputs.fraction_bits is None else outputs.fraction_bits), outputs.limit

    def hidden_format(self, limit: int, headroom: float) -> Format:
        if math.isfinite(clip := self._layer.limit):  # the format's own saturation does the clipping
            limit = min(limit, max(1, math.floor(clip * self._largest_scale)))
            return min(limit / clip, self._largest_scale), limit
        largest = abs(self._layer.activate(self._sums)).max() or abs(self._sums).max() or 1.0
        shift = max(0, math.ceil(math.log2(headroom * largest * self._largest_scale / limit)))
        return self._largest_scale / 2**shift, limit

    def rounded(self, scale: float, limit: int) -> FrozenLayer:
        shift = max(SHIFTS[0], min(math.floor(math.log2(self._largest_scale / scale) + 1e-9), SHIFTS[-1]))
        weights = self._rounder.rounded(self._weights * scale * 2.0**shift, self._top)
        biases = self._rounder.biases(weights, self._sums * scale * 2.0**shift).round() + 2.0**shift // 2
        is_short = self._bits == 8 and largest_block_sum(weights, biases, self._span, self._layer.sweep) <= SHORT_SUM
        flat, offsets = (tuple(map(int, part.ravel().tolist())) for part in (weights, biases))
        return FrozenLayer(self._bits, self._layer.activation, shift, limit, flat, offsets, self._layer.sweep, is_short)


def _activation_range(layer: RealLayer, above: RealLayer, bits: Bits, *, short: bool) -> tuple[int, float]:
    """The limit and the headroom of a layer's outputs, which share a sum's bits with the weights that read them."""
    weights, signs = above.weights / (abs(above.weights).max() or 1), (0 if layer.activation == "relu" else -1, 1)
    shared = math.log2(MARGIN * INT32_MAX / (largest_sum(weights, 0.0, signs) or 1))
    own = min(15, math.floor(shared - 7 if bits == 8 else (shared + math.log2(HEADROOM)) / 2))
    fewer = math.floor(math.log2(MARGIN * SHORT_SUM / (largest_block_sum(weights, 0.0, signs, above.sweep) or 1)) - 7)
    if short and bits == 8 and FEWEST_SHORT_BITS <= fewer < own:
        return 2**fewer - 1, SHORT_HEADROOM
    return 2**own - 1, HEADROOM
