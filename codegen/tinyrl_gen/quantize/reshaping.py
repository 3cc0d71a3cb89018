"""Changes to a network that keep what it computes, and leave it smaller or easier to round."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.real import Floats, RealLayer

Layers = list[RealLayer]

NEGLIGIBLE = 1e-7  # of the most that any neuron of the layer can do: below what single precision resolves
BALANCING_ROUNDS = 4
MOST_PAIRED = 1024  # neurons


def pruned(layers: Layers, low: Floats, high: Floats) -> Layers:
    """Without the neurons that no input between these bounds lets affect the result."""
    while True:
        found, bounds = list(layers), (low, high)
        for at in range(len(found) - 1):
            least, most = _output_bounds(found[at], *bounds)
            outgoing = _by_source(found[at + 1], found[at])
            is_padded = found[at + 1].is_padded  # a constant then differs at the edges
            sway = (np.maximum(most, -least) if is_padded else most - least) * abs(outgoing).max(axis=(0, 1))
            kept = sway > NEGLIGIBLE * sway.max()
            kept[sway.argmax()] = True
            constant = outgoing[..., ~kept].sum(axis=1) @ least[~kept]
            found[at + 1] = replace(found[at + 1], biases=found[at + 1].biases + constant)
            found[at : at + 2] = _selected(found[at], found[at + 1], np.flatnonzero(kept))
            bounds = least[kept], most[kept]
        if [layer.weights.shape for layer in found] == [layer.weights.shape for layer in layers]:
            return found
        layers = found


def balanced(layers: Layers) -> Layers:
    """A ReLU neuron can trade scale between its own weights and those that read it. Each gets as much of its range."""
    layers = list(layers)
    for at in [*range(len(layers) - 1)] * BALANCING_ROUNDS:
        below, above = layers[at : at + 2]
        if below.activation != "tanh" and math.isinf(below.limit):
            incoming, outgoing = abs(below.weights).max(axis=1), abs(_by_source(above, below)).max(axis=(0, 1))
            gains = np.sqrt(np.divide(outgoing, incoming, out=np.ones_like(incoming), where=incoming * outgoing > 0))
            layers[at : at + 2] = rescaled(below, above, gains)
    return layers


def rescaled(below: RealLayer, above: RealLayer, gains: Floats) -> tuple[RealLayer, RealLayer]:
    outgoing = (_by_source(above, below) / gains).reshape(above.weights.shape)
    below = replace(below, weights=below.weights * gains[:, None], biases=below.biases * gains)
    return below, replace(above, weights=outgoing)


def paired(layers: Layers, inputs: Floats) -> Layers:
    """Neighbours are neurons that rest together, since the M4's kernel skips its inputs two at a time."""
    layers = list(layers)
    for at in range(len(layers) - 1):
        if layers[at].activation == "relu" and (count := len(layers[at].biases)) <= MOST_PAIRED:
            resting = (layers[at](inputs).reshape(-1, count) == 0).astype(float)
            layers[at : at + 2] = _selected(layers[at], layers[at + 1], _matching(resting.T @ resting))
        inputs = layers[at](inputs)
    return layers


def _matching(together: Floats) -> NDArray[np.intp]:
    """An order in which each pair is the best that was left."""
    first, second = np.triu_indices(len(together), 1)
    order: dict[int, None] = {}
    for pair in np.column_stack([first, second])[np.argsort(-together[first, second], kind="stable")].tolist():
        if order.keys().isdisjoint(pair):
            order |= dict.fromkeys(pair)
    return np.array(list(order | dict.fromkeys(range(len(together)))))


def _by_source(above: RealLayer, below: RealLayer) -> Floats:
    """The weights of `above` by its neuron, the place that they read, and the neuron of `below`."""
    return above.weights.reshape(len(above.biases), -1, len(below.biases))


def _selected(below: RealLayer, above: RealLayer, neurons: NDArray[np.intp]) -> tuple[RealLayer, RealLayer]:
    sweep = above.sweep and replace(above.sweep, window=replace(above.sweep.window, depth=len(neurons)))
    outgoing = _by_source(above, below)[..., neurons].reshape(len(above.biases), -1)
    below = replace(below, weights=below.weights[neurons], biases=below.biases[neurons])
    return below, replace(above, weights=outgoing, sweep=sweep)


def _output_bounds(layer: RealLayer, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """From those of each element, or of each plane of a map."""
    if layer.is_padded:
        low, high = low.clip(max=0), high.clip(min=0)
    low, high = (np.resize(bound, layer.weights.shape[1]) for bound in (low, high))
    middle, radius = layer.weights @ (low + high) / 2 + layer.biases, abs(layer.weights) @ (high - low) / 2
    return layer.activate(middle - radius), layer.activate(middle + radius)
