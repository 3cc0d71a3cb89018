"""Builds a RealNetwork one operation at a time, folding each into a layer where it can."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers.folding import folded, is_linear, scatter
from tinyrl_gen.importers.sizes import MOST_LAYERS, MOST_VALUES, check_size
from tinyrl_gen.limits import MOST_ACTIONS
from tinyrl_gen.model.network import Window
from tinyrl_gen.model.sweep import Sweep
from tinyrl_gen.real import Activation, Floats, RealLayer, RealNetwork


@dataclass(frozen=True, eq=False)
class Signal:
    """A tensor inside a model, for a batch of one: `values[places] * gain + offset`.

    The values are the last layer's outputs, or the clipped observation while there is no layer.
    """

    layers: tuple[RealLayer, ...]
    places: NDArray[np.intp]  # shaped as the framework has the tensor, like the gain and the offset
    gain: Floats
    offset: Floats
    low: Floats  # for each input
    high: Floats
    planar: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.places.shape

    @property
    def width(self) -> int:
        """How many values there are."""
        return _width(self.layers[-1]) if self.layers else len(self.low)

    @property
    def is_unscaled(self) -> bool:
        return bool((self.gain == 1).all() and not self.offset.any())


def observed(shape: tuple[int, ...]) -> Signal:
    """`shape` starts with the batch."""
    size = check_size(math.prod(shape), MOST_VALUES, "inputs")
    places = np.arange(size).reshape(shape)
    return Signal((), places, np.ones(shape), np.zeros(shape), np.full(size, -np.inf), np.full(size, np.inf))


def as_planes(signal: Signal) -> Signal:
    """The observation is an image that comes plane after plane, and the network is to take it pixel after pixel."""
    order = np.moveaxis(signal.places[0], 0, -1).ravel()
    places = np.argsort(order)[signal.places]
    return replace(signal, places=places, low=signal.low[order], high=signal.high[order], planar=True)


def moved(signal: Signal, move: Callable[[Any], Any]) -> Signal:
    """After a function that only rearranges or picks an array's items."""
    places, gain, offset = (np.asarray(move(part)) for part in (signal.places, signal.gain, signal.offset))
    return replace(signal, places=places, gain=gain, offset=offset)


def flattened(signal: Signal) -> Signal:
    return moved(signal, lambda part: part.reshape(1, -1))


def scaled(signal: Signal, gain: ArrayLike = 1.0, offset: ArrayLike = 0.0) -> Signal:
    gain, offset = floats(gain), floats(offset)
    shape = np.broadcast_shapes(signal.shape, gain.shape, offset.shape)
    check_size(math.prod(shape), MOST_VALUES, "values in a layer")
    signal = moved(signal, lambda part: np.broadcast_to(part, shape))
    return replace(signal, gain=signal.gain * gain, offset=signal.offset * gain + offset)


def dense(signal: Signal, weights: ArrayLike, biases: ArrayLike = 0.0) -> Signal:
    """`weights` has a row for each output."""
    weights = floats(weights)
    if weights.ndim != 2 or not weights.shape[1] == signal.shape[-1] == signal.places.size:
        raise InputError(f"a dense layer of shape {weights.shape} cannot take {signal.shape}: flatten its input")
    check_size(len(weights) * signal.width)
    biases = weights @ signal.offset.ravel() + floats(biases).ravel()
    layer = RealLayer(scatter(weights * signal.gain.ravel(), signal.places, signal.width), biases, "linear")
    return topped(signal, folded(signal.layers, layer), np.arange(len(weights)).reshape(*signal.shape[:-1], -1))


def convolved(
    signal: Signal, kernel: ArrayLike, biases: ArrayLike, stride: int, padding: tuple[int, int, int, int] = (0, 0, 0, 0)
) -> Signal:
    """The signal is batch, plane, row, column. The kernel is filter, plane, row, column."""
    kernel = floats(kernel)
    if not signal.layers and not _is_map(signal) and _is_in_order(signal.places[0], signal.width):
        signal = as_planes(signal)
    if not _is_map(signal) or (signal.layers and not signal.layers[-1].sweep):
        raise InputError("a convolution must read the whole observation or the whole of another convolution")
    if any(padding) and signal.offset.any():  # the padding is not shifted, so the shift cannot go into the bias
        signal = convolved(signal, np.eye(signal.shape[1])[:, :, None, None], 0.0, 1)
    _, depth, height, width = signal.shape
    top, left, bottom, right = padding
    window = Window(height + top + bottom, width + left + right, depth, kernel.shape[2], kernel.shape[3], stride)
    if kernel.shape[1] != depth or stride < 1 or min(padding) < 0 or min(window.down, window.across) < 1:
        raise InputError(f"a kernel of shape {kernel.shape} does not fit a map of {signal.shape[1:]}: check the model")
    check_size(window.height * window.width * depth, MOST_VALUES, "values in a layer")
    size = check_size(window.down * window.across * len(kernel), MOST_VALUES, "values in a layer")
    gain, offset = (_by_plane(part[0].reshape(depth, -1).T) for part in (signal.gain, signal.offset))
    weights = (kernel.transpose(0, 2, 3, 1) * gain).reshape(len(kernel), -1)
    layer = RealLayer(
        weights, kernel.sum(axis=(2, 3)) @ offset + floats(biases), "linear", sweep=Sweep(window, padding)
    )
    return topped(signal, folded(signal.layers, layer), _map_places(size, window.down, window.across))


def max_pooled(signal: Signal, side: int) -> Signal:
    if not (signal.layers and signal.layers[-1].sweep and _is_map(signal)):
        raise InputError("MaxPool is supported only after a convolution: use a stride in its place")
    if not signal.is_unscaled:
        signal = _opened(signal)
    *before, last = signal.layers
    assert last.sweep
    sweep = replace(last.sweep, pool=last.sweep.pool * side)
    if min(sweep.down, sweep.across) < 1:
        raise InputError("a MaxPool is larger than its map: check the model")
    last = replace(last, sweep=sweep)
    return topped(signal, (*before, last), _map_places(_width(last), sweep.down, sweep.across))


def clipped(signal: Signal, low: ArrayLike, high: ArrayLike) -> Signal:
    low, high = (np.broadcast_to(np.asarray(bound, np.float64), signal.shape) for bound in (low, high))
    if not (low < high).all():
        raise InputError("a clip has no room between its bounds: check the model")
    if not signal.layers:
        return _input_clipped(signal, low, high)
    last = signal.layers[-1]
    ends = [last.activate(np.array(end)) * signal.gain + signal.offset for end in (-np.inf, np.inf)]
    least, most = np.minimum(*ends), np.maximum(*ends)
    if (least >= low).all() and (most <= high).all():
        return signal
    keeps_order = signal.is_unscaled or (not last.sweep and (signal.gain > 0).all())
    if last.activation != "tanh" and keeps_order and (low < most).all() and (high > least).all():
        low, high = np.maximum(low, least), np.minimum(high, most)  # two clips make one
        signal = _with_last(signal, "linear", math.inf)
    if np.isinf(high).all() or not low.any():
        unit, limit = _common(high - low)
        return scaled(_with_last(_opened(scaled(signal, 1 / unit, -low / unit)), "relu", limit), unit, low)
    if np.isinf(low).all():
        return scaled(clipped(scaled(signal, -1), -high, np.inf), -1)
    unit, limit = _common((high - low) / 2)
    middle = (high + low) / 2
    return scaled(_with_last(_opened(scaled(signal, 1 / unit, -middle / unit)), "linear", limit), unit, middle)


def activated(signal: Signal, activation: str) -> Signal:
    """By relu or tanh."""
    if activation == "relu":
        return clipped(signal, 0, np.inf)
    if not (signal.layers and signal.layers[-1].activation == "linear" and signal.is_unscaled):
        signal = _opened(signal)
    return _with_last(signal, "tanh", signal.layers[-1].limit)


def network(signal: Signal) -> RealNetwork:
    if not signal.layers:
        raise InputError("it has no layer between its input and its output: check the model")
    signal, last = flattened(signal), signal.layers[-1]
    if last.sweep:
        signal = dense(signal, identity(signal.places.size))
    elif is_linear(last):
        signal = _opened(signal)
    *before, last = signal.layers
    check_size(len(rows := signal.places.ravel()), MOST_ACTIONS, "outputs")
    layers = (*before, replace(last, weights=last.weights[rows], biases=last.biases[rows]))
    for part in (signal.gain, signal.offset, *(part for layer in layers for part in (layer.weights, layer.biases))):
        floats(part)
    low, high, gain, offset = (_plain(part.ravel()) for part in (signal.low, signal.high, signal.gain, signal.offset))
    return RealNetwork(layers, low, high, gain, offset)


def topped(signal: Signal, layers: tuple[RealLayer, ...], places: NDArray[np.intp]) -> Signal:
    """The outputs of other layers, on the same observation."""
    check_size(len(layers), MOST_LAYERS, "layers")
    check_size(sum(layer.weights.size + layer.biases.size for layer in layers))
    return replace(signal, layers=layers, places=places, gain=np.ones(places.shape), offset=np.zeros(places.shape))


def floats(values: ArrayLike) -> Floats:
    values = np.asarray(values)
    check_size(values.size)
    if not (np.abs(found := values.astype(np.float64)) <= np.finfo(np.float32).max).all():
        raise InputError("it holds NaN or infinite values, as if training diverged: use an earlier checkpoint")
    return found


def identity(size: int) -> Floats:
    check_size(size * size)
    return np.eye(size)


def _width(layer: RealLayer) -> int:
    return len(layer.biases) * (layer.sweep.down * layer.sweep.across if layer.sweep else 1)


def _is_in_order(places: NDArray[np.intp], width: int) -> bool:
    return np.array_equal(places.ravel(), np.arange(width))


def _is_map(signal: Signal) -> bool:
    sweep = signal.layers[-1].sweep if signal.layers else None
    if len(signal.shape) != 4 or signal.shape[0] != 1:
        return False
    fits = not sweep or signal.shape[2:] == (sweep.down, sweep.across)
    return fits and _is_in_order(signal.places.transpose(0, 2, 3, 1), signal.width)


def _map_places(size: int, rows: int, columns: int) -> NDArray[np.intp]:
    return np.arange(size).reshape(1, rows, columns, -1).transpose(0, 3, 1, 2)


def _by_plane(values: Floats) -> Floats:
    """From a row for each pixel."""
    if (values != values[0]).any():
        raise InputError("scaling that differs from pixel to pixel cannot be folded into a convolution: scale by plane")
    return np.asarray(values[0])


def _opened(signal: Signal) -> Signal:
    """The same tensor as the plain sums of its last layer, which is a new one if need be."""
    last = signal.layers[-1] if signal.layers else None
    if last and last.activation == "linear" and last.limit == math.inf:
        if signal.is_unscaled:
            return signal
        is_whole = _is_in_order(np.sort(signal.places, axis=None), signal.width)
        if is_whole and (is_linear(last) or (signal.gain > 0).all()):
            order = np.argsort(signal.places, axis=None)
            parts = (part.ravel()[order].reshape(-1, len(last.biases)) for part in (signal.gain, signal.offset))
            gain, offset = map(_by_plane, parts)
            last = replace(last, weights=last.weights * gain[:, None], biases=last.biases * gain + offset)
            return topped(signal, (*signal.layers[:-1], last), signal.places)
    if last and last.sweep and _is_map(signal):
        return convolved(signal, identity(signal.shape[1])[:, :, None, None], 0.0, 1)
    return moved(dense(flattened(signal), identity(signal.places.size)), lambda part: part.reshape(signal.shape))


def _with_last(signal: Signal, activation: Activation, limit: float) -> Signal:
    last = replace(signal.layers[-1], activation=activation, limit=limit)
    return replace(signal, layers=(*signal.layers[:-1], last))


def _common(spans: Floats) -> tuple[Floats | float, float]:
    """Units in which all the spans are one limit."""
    return (1.0, span) if isinstance(span := _plain(spans), float) else (spans, 1.0)


def _plain(values: Floats) -> Floats | float:
    return float(values.flat[0]) if (values == values.flat[0]).all() else values


def _input_clipped(signal: Signal, low: Floats, high: Floats) -> Signal:
    if np.unique(signal.places).size != signal.places.size or not signal.gain.all():
        raise InputError("a clip of repeated or zeroed inputs is not supported: clip the observation itself")
    ends = (low - signal.offset) / signal.gain, (high - signal.offset) / signal.gain
    least, most = np.full(signal.width, -np.inf), np.full(signal.width, np.inf)
    least[signal.places], most[signal.places] = np.minimum(*ends), np.maximum(*ends)
    return replace(signal, low=signal.low.clip(least, most), high=signal.high.clip(least, most))
