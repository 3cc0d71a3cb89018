"""Merges a layer with the linear layers before it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.limits import MOST_WEIGHTS
from tinyrl_gen.model.sweep import Sweep
from tinyrl_gen.real import Floats, RealLayer, patches


def folded(layers: tuple[RealLayer, ...], layer: RealLayer) -> tuple[RealLayer, ...]:
    """With one more layer, which takes in the linear ones before it."""
    merge = _merged_convolutions if layer.sweep else _merged
    while layers and is_linear(layers[-1]) and (merged := merge(layers[-1], layer)):
        layers, layer = layers[:-1], merged
    return *layers, layer


def is_linear(layer: RealLayer) -> bool:
    return layer.activation == "linear" and layer.limit == math.inf and (not layer.sweep or layer.sweep.pool == 1)


def scatter(weights: Floats, places: NDArray[np.intp], width: int) -> Floats:
    """Weights on `values[places]` as weights on the values."""
    found = np.zeros((len(weights), width))
    np.add.at(found.T, places.ravel(), weights.T)
    return found


def _merged_convolutions(first: RealLayer, second: RealLayer) -> RealLayer | None:
    """One with a wider kernel, unless there is padding between the two, or it is too large."""
    assert first.sweep and second.sweep
    inner, outer, step = first.sweep.window, second.sweep.window, first.sweep.window.stride
    rows, columns = inner.rows + (outer.rows - 1) * step, inner.columns + (outer.columns - 1) * step
    reach = Sweep(replace(inner, height=rows, width=columns))
    merged = None if any(second.sweep.padding) else _merged(replace(first, sweep=reach), second)
    window = replace(inner, rows=rows, columns=columns, stride=step * outer.stride)
    return merged and replace(merged, sweep=replace(first.sweep, window=window))


def _merged(first: RealLayer, second: RealLayer) -> RealLayer | None:
    """A linear layer and the dense one after it as one, unless that is too large."""
    outputs, sweep = len(second.biases), first.sweep
    by_place = second.weights.reshape(outputs, -1, len(first.biases))
    inputs = math.prod(sweep.reads) if sweep else first.weights.shape[1]
    if outputs * max(inputs, by_place.shape[1] * first.weights.shape[1]) > MOST_WEIGHTS:
        return None
    weights = (by_place.reshape(-1, len(first.biases)) @ first.weights).reshape(outputs, -1)
    if sweep:
        weights = scatter(weights, patches(sweep, np.arange(inputs), padding=inputs), inputs + 1)[:, :-1]
    return replace(second, weights=weights, biases=by_place.sum(axis=1) @ first.biases + second.biases)
