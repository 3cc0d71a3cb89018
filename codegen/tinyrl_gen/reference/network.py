"""A network's forward and backward passes, over a batch along the first axis."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen import real
from tinyrl_gen.fixed import ACTIVATION_LIMIT, ACTIVATION_ONE
from tinyrl_gen.model import Discrete, Layer, Model, Network, Window
from tinyrl_gen.model.network import InputCoding
from tinyrl_gen.model.sweep import Sweep
from tinyrl_gen.reference.conversions import Ints

Weights = NDArray[np.integer]


def split(network: Network, flat: Weights) -> Iterator[tuple[Layer, Weights, Weights]]:
    """Each layer with views of its matrix and its biases."""
    for layer in network.layers:
        own, flat = flat[: layer.size], flat[layer.size :]
        yield layer, own[: -layer.outputs].reshape(layer.outputs, layer.inputs), own[-layer.outputs :]


def per_weight(network: Network, per_layer: Sequence[int]) -> Ints:
    return np.repeat(per_layer, [layer.size for layer in network.layers])


def inputs(model: Model, coding: InputCoding, observations: Ints) -> Ints:
    if model.image:
        return np.asarray(
            real.by_pixel(observations, model.planes).clip(max=model.image.pixel.limit) * model.image.gain
        )
    if not isinstance(model.observation, Discrete):
        return observations.clip(-ACTIVATION_LIMIT, ACTIVATION_LIMIT)
    states = observations[:, None] - model.observation.first
    if coding == "scalar":
        return states * model.scalar_step
    return np.asarray((states == np.arange(model.observation.count)) * ACTIVATION_ONE)


def forward(network: Network, weights: Weights, first_inputs: Ints) -> tuple[list[Ints], Ints]:
    """The inputs of each layer, and the values."""
    activations = [first_inputs]
    for layer, matrix, biases in split(network, weights):
        sums = product(patches(layer, activations[-1]), matrix.T) + biases.astype(np.int64) * ACTIVATION_ONE
        sums = sums.reshape(len(first_inputs), -1)
        activations.append(round_shift(sums, layer.fraction_bits).clip(0, ACTIVATION_LIMIT))
    return activations[:-1], (sums >> network.output_shift) + network.offset


def backward(network: Network, weights: Weights, activations: list[Ints], deltas: Ints) -> list[Ints]:
    """The deltas of each layer's outputs, from those of the last."""
    limit = network.delta_limit(len(deltas))
    found = [deltas]
    for (layer, matrix, _), below in reversed(list(zip(split(network, weights), activations, strict=True))[1:]):
        sums = product(found[0].reshape(-1, layer.outputs), matrix)
        if layer.window:  # each input has a share from every patch that it is in
            covered, shares = _covered(layer.window).ravel(), sums.reshape(len(below), -1)
            sums = np.array([np.bincount(covered, own, below.shape[1]) for own in shares], np.int64)
        found.insert(0, round_shift(sums, layer.fraction_bits).clip(-limit, limit) * (below > 0))
    return found


def gradient(network: Network, activations: list[Ints], deltas: list[Ints]) -> Ints:
    """Summed over the batch, and laid out like the weights. It points downhill."""
    parts = []
    for layer, below, delta in zip(network.layers, activations, deltas, strict=True):
        by_place = delta.reshape(-1, layer.outputs)
        parts += [product(by_place.T, patches(layer, below)).ravel(), by_place.sum(axis=0) * ACTIVATION_ONE]
    return np.concatenate(parts)


def patches(layer: Layer, below: Ints) -> Ints:
    """A row of inputs for each sample, and in a convolution for each place."""
    return below[:, _covered(layer.window)].reshape(-1, layer.inputs) if layer.window else below


@cache
def _covered(window: Window) -> Ints:
    """The indexes of the inputs under the kernel, at each of its places."""
    return real.patches(Sweep(window), np.arange(window.height * window.width * window.depth))


def product(left: Weights, right: Weights) -> Ints:
    """Exact, since the sums stay far below 2^53, and much faster than numpy's integer product."""
    return (left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64)


def round_shift(values: Ints, shift: int) -> Ints:
    return (values + (1 << shift - 1)) >> shift
