"""A network's forward and backward passes, over a batch along the first axis."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.fixed import ACTIVATION_LIMIT, ACTIVATION_ONE
from tinyrl_gen.model import Discrete, Layer, Model, Network
from tinyrl_gen.reference.conversions import Ints

Weights = NDArray[np.integer]


def split(network: Network, flat: Weights) -> Iterator[tuple[Layer, Weights, Weights]]:
    """Each layer with views of its matrix and its biases."""
    for layer in network.layers:
        own, flat = flat[: layer.size], flat[layer.size :]
        yield layer, own[: -layer.outputs].reshape(layer.outputs, layer.inputs), own[-layer.outputs :]


def per_weight(network: Network, per_layer: Sequence[int]) -> Ints:
    return np.repeat(per_layer, [layer.size for layer in network.layers])


def inputs(model: Model, network: Network, observations: Ints) -> Ints:
    if not isinstance(model.observation, Discrete):
        return observations.clip(-ACTIVATION_LIMIT, ACTIVATION_LIMIT)
    states = observations[:, None] - model.observation.first
    if network.coding == "scalar":
        return states * model.scalar_step
    return np.asarray((states == np.arange(model.observation.count)) * ACTIVATION_ONE)


def forward(network: Network, weights: Weights, first_inputs: Ints) -> tuple[list[Ints], Ints]:
    """The inputs of each layer, and the values."""
    activations = [first_inputs]
    for layer, matrix, biases in split(network, weights):
        sums = product(activations[-1], matrix.T) + biases.astype(np.int64) * ACTIVATION_ONE
        activations.append(round_shift(sums, layer.fraction_bits).clip(0, ACTIVATION_LIMIT))
    return activations[:-1], (sums >> network.output_shift) + network.offset


def backward(network: Network, weights: Weights, activations: list[Ints], deltas: Ints) -> list[Ints]:
    """The deltas of each layer's outputs, from those of the last."""
    limit = network.delta_limit(len(deltas))
    found = [deltas]
    for (layer, matrix, _), below in reversed(list(zip(split(network, weights), activations, strict=True))[1:]):
        passed = round_shift(product(found[0], matrix), layer.fraction_bits)
        found.insert(0, passed.clip(-limit, limit) * (below > 0))
    return found


def gradient(activations: list[Ints], deltas: list[Ints]) -> Ints:
    """Summed over the batch, and laid out like the weights. It points downhill."""
    parts = []
    for below, delta in zip(activations, deltas, strict=True):
        parts += [product(delta.T, below).ravel(), delta.sum(axis=0) * ACTIVATION_ONE]
    return np.concatenate(parts)


def product(left: Weights, right: Weights) -> Ints:
    """Exact, since the sums stay far below 2^53, and much faster than numpy's integer product."""
    return (left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64)


def round_shift(values: Ints, shift: int) -> Ints:
    return (values + (1 << shift - 1)) >> shift
