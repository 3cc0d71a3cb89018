"""A network in floating point: what an importer gives, and what the quantiser takes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tinyrl_gen.model.frozen import Activation as Activation
from tinyrl_gen.model.sweep import Sweep

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class RealLayer:
    """A map lies pixel after pixel. So do the inputs under a kernel, and those of a dense layer that reads a map."""

    weights: Floats  # a row for each output
    biases: Floats
    activation: Activation
    limit: float = math.inf  # sums are clipped to plus and minus this before the activation, as in ReLU6
    sweep: Sweep | None = None

    def __call__(self, inputs: Floats) -> Floats:
        return pooled(self.sweep, self.activate(patches(self.sweep, inputs) @ self.weights.T + self.biases))

    def activate(self, sums: Floats) -> Floats:
        sums = sums if math.isinf(self.limit) else sums.clip(-self.limit, self.limit)
        if self.activation == "relu":
            return np.maximum(sums, 0)
        return np.tanh(sums) if self.activation == "tanh" else sums

    @property
    def is_padded(self) -> bool:
        return bool(self.sweep and any(self.sweep.padding))


@dataclass(frozen=True, eq=False)
class RealNetwork:
    """Convolutions, if any, then dense layers. Any scaling of the observation is folded into the first."""

    layers: tuple[RealLayer, ...]
    low: Floats | float = -math.inf  # observations are clipped to these, in their own units
    high: Floats | float = math.inf
    gain: Floats | float = 1.0  # the last layer's outputs are multiplied by this, and the offset is added
    offset: Floats | float = 0.0

    @property
    def inputs(self) -> int:
        first = self.layers[0]
        return math.prod(first.sweep.reads) if first.sweep else first.weights.shape[1]

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].biases)

    def __call__(self, observations: Floats) -> Floats:
        """For a batch, with a flat row for each observation."""
        found = np.minimum(np.maximum(observations, self.low), self.high)  # clip takes far longer on a single row
        for layer in self.layers:
            found = layer(found)
        return np.asarray(found * self.gain + self.offset)


def patches(sweep: Sweep | None, inputs: NDArray[Any], padding: float = 0) -> NDArray[Any]:
    """A row of inputs for each sample, and in a convolution for each place."""
    if not sweep:
        return inputs
    window = sweep.window
    top, left, bottom, right = sweep.padding
    widths = (0, 0), (top, bottom), (left, right), (0, 0)
    maps = np.pad(inputs.reshape(-1, *sweep.reads), widths, constant_values=padding)
    views = sliding_window_view(maps, (window.rows, window.columns), axis=(1, 2))[:, :: window.stride, :: window.stride]
    return views.transpose(0, 1, 2, 4, 5, 3).reshape(-1, window.rows * window.columns * window.depth)


def pooled(sweep: Sweep | None, outputs: NDArray[Any]) -> NDArray[Any]:
    """From a row for each place back to one for each sample."""
    if not sweep:
        return outputs
    side, filters = sweep.pool, outputs.shape[1]
    maps = outputs.reshape(-1, sweep.window.down, sweep.window.across, filters)
    covered = maps[:, : sweep.down * side, : sweep.across * side]
    squares = covered.reshape(-1, sweep.down, side, sweep.across, side, filters)
    return np.asarray(squares.max(axis=(2, 4)).reshape(len(maps), -1))


def by_pixel(maps: NDArray[Any], planes: int) -> NDArray[Any]:
    """From rows that lie plane after plane."""
    return maps.reshape(len(maps), planes, -1).swapaxes(1, 2).reshape(len(maps), -1)
