"""Between a network in floating point and one in the learner's formats."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tinyrl_gen.fixed import ACTIVATION_LIMIT, ACTIVATION_ONE, OUTPUT_BITS, to_fixed, to_real
from tinyrl_gen.model import Layer, Model, Network
from tinyrl_gen.model.sweep import Sweep
from tinyrl_gen.quantize.reshaping import Layers, rescaled
from tinyrl_gen.quantize.rounding import Rounder
from tinyrl_gen.real import Floats, RealLayer, patches
from tinyrl_gen.reference import frozen
from tinyrl_gen.reference.conversions import Ints
from tinyrl_gen.reference.network import split

USUAL_ACTIVATION, USUAL_VALUE = 3.0, 6.0  # the largest on the samples; the formats end at 8
ROOM_TO_GROW = 1.25
MOST_ZOOM = 5  # bits by which values may be finer than their size needs, where they vary little
PROBES = 512
FEWEST_BITS = {"relu": 6, "linear": 8}  # of fraction in a weight; the last layer's values must leave room for errors


def real_layers(model: Model, network: Network, observations: Ints) -> Layers:
    """Its values are in the reward's unit. A layer's saturation is kept only if these observations reach it."""
    layers, ceiling = Layers(), ACTIVATION_LIMIT / ACTIVATION_ONE
    inputs = frozen.inputs(model, network.coding, observations[-PROBES:]) / ACTIVATION_ONE
    for layer, matrix, biases in split(network, np.array(model.weights)):
        step, sweep = to_real(1, layer.fraction_bits), Sweep(layer.window) if layer.window else None
        real = RealLayer(matrix.astype(float) * step, biases.astype(float) * step, "relu", ceiling, sweep)
        inputs = real(inputs)
        layers.append(real if inputs.max() == ceiling else replace(real, limit=math.inf))
    unit, offset = 2.0 ** (OUTPUT_BITS - model.value_fraction_bits), to_real(network.offset, model.value_fraction_bits)
    return [*layers[:-1], RealLayer(layers[-1].weights * unit, layers[-1].biases * unit + offset, "linear")]


def obstacle(model: Model, layers: Layers) -> str | None:
    """Why the learner cannot take this network, if it cannot."""
    if len(layers) < 2:
        return "it has no hidden layer"
    if any(layer.activation != "relu" or math.isfinite(layer.limit) for layer in layers[:-1]):
        return "not every activation is a plain ReLU"
    if any(layer.sweep and not layer.sweep.is_plain for layer in layers):
        return "its convolutions are padded or pooled"
    return "it convolves readings, and not an image of bytes" if layers[0].sweep and not model.image else None


def with_learner(model: Model, layers: Layers, inputs: Floats) -> Model:
    """The model with this network in the learner's formats, which ReLU lets each layer be scaled to fill."""
    assert model.frozen
    layers, below = list(layers), inputs
    for at in range(len(layers) - 1):
        largest = max(layers[at](below).max() / USUAL_ACTIVATION, _largest(layers[at]) / _widest(layers[at])) or 1.0
        layers[at : at + 2] = rescaled(layers[at], layers[at + 1], np.full(len(layers[at].biases), 1 / largest))
        below = layers[at](below)
    values = layers[-1](below)
    middle, last = values.mean(), replace(layers[-1], biases=layers[-1].biases - values.mean())
    own_bits = math.ceil(math.log2(max(abs(values - middle).max() / USUAL_VALUE, _largest(last) / _widest(last)) or 1))
    size_bits = max(own_bits, math.ceil(math.log2(abs(values).max() / USUAL_VALUE or 1)))  # a reward may be as large
    unit_bits = max(own_bits, size_bits - MOST_ZOOM)
    layers[-1] = replace(last, weights=last.weights / 2.0**unit_bits, biases=last.biases / 2.0**unit_bits)
    shapes, weights = zip(*_rounded(layers, inputs), strict=True)
    offset, value_shift = to_fixed(middle, OUTPUT_BITS - unit_bits), Network.value_shift + size_bits - unit_bits
    network = Network(model.frozen.coding, shapes, offset, value_shift)
    reward_bits = OUTPUT_BITS - unit_bits - network.value_shift
    flat = tuple(np.concatenate(weights).astype(int).tolist())
    return replace(model, function=network, weights=flat, reward_fraction_bits=reward_bits)


def _rounded(layers: Layers, inputs: Floats) -> Iterator[tuple[Layer, Floats]]:
    for real in layers:
        layer, seen = _shape(real), patches(real.sweep, inputs)
        most = math.floor(math.log2(layer.limit / (ROOM_TO_GROW * _largest(real) or 1)))
        layer = replace(layer, fraction_bits=max(FEWEST_BITS[real.activation], min(most, layer.fraction_bits)))
        rounder, one = Rounder(seen), 2.0**layer.fraction_bits
        matrix = rounder.rounded(real.weights * one, layer.limit)
        biases = rounder.biases(matrix, (seen @ real.weights.T + real.biases) * one)
        yield layer, np.append(matrix, biases.round().clip(-layer.limit, layer.limit))
        inputs = real(inputs)


def _shape(real: RealLayer) -> Layer:
    outputs, inputs = real.weights.shape
    return Layer.convolution(real.sweep.window, outputs) if real.sweep else Layer.fitted(inputs, outputs, inputs)


def _largest(real: RealLayer) -> float:
    return float(max(abs(real.weights).max(), abs(real.biases).max()))


def _widest(real: RealLayer) -> float:
    """The largest weight that the layer's coarsest format holds, with room to grow."""
    return to_real(_shape(real).limit, FEWEST_BITS[real.activation]) / ROOM_TO_GROW
