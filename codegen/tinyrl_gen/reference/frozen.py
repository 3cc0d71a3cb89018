"""The forward pass of a frozen network, over a batch along the first axis."""

import numpy as np

from tinyrl_gen.fixed import TANH_STEP_BITS, TANH_TABLE
from tinyrl_gen.model import Frozen, FrozenLayer, Model
from tinyrl_gen.model.frozen import input_span
from tinyrl_gen.model.network import InputCoding
from tinyrl_gen.real import by_pixel, patches, pooled
from tinyrl_gen.reference import network
from tinyrl_gen.reference.conversions import Ints


def forward(model: Model, frozen: Frozen, observations: Ints) -> Ints:
    """The values, or the codes of continuous actions."""
    found = inputs(model, frozen.coding, observations)
    for layer in frozen.layers:
        found = through(layer, found)
    return np.insert(found, 0, 0, axis=1) if frozen.relative else found


def inputs(model: Model, coding: InputCoding, observations: Ints) -> Ints:
    if coding != "vector":
        return network.inputs(model, coding, observations)
    return by_pixel(observations, model.planes).clip(*input_span(coding, model.obs_size))


def through(layer: FrozenLayer, inputs: Ints) -> Ints:
    sums = (patches(layer.sweep, inputs) @ layer.matrix.T).astype(np.int64) + layer.biases
    found = sums >> layer.shift if layer.shift >= 0 else sums << -layer.shift
    if layer.limit:
        found = found.clip(0 if layer.activation == "relu" else -layer.limit, layer.limit)
    return pooled(layer.sweep, _tanh(found) if layer.activation == "tanh" else found)


def _tanh(codes: Ints) -> Ints:
    between = np.interp(abs(codes), np.arange(len(TANH_TABLE)) << TANH_STEP_BITS, TANH_TABLE)
    return np.asarray(np.sign(codes) * np.floor(between + 0.5), np.int64)
