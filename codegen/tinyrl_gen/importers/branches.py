"""Sums and means of signals, and branches laid side by side in one chain of layers, as a dueling head needs."""

import math
from dataclasses import replace

import numpy as np

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers.folding import scatter
from tinyrl_gen.importers.signals import Signal, dense, flattened, moved
from tinyrl_gen.importers.sizes import check_size


def concatenated(one: Signal, other: Signal, axis: int) -> Signal:
    one, other = _joined(one, other)
    return replace(
        one,
        places=np.concatenate([one.places, other.places], axis),
        gain=np.concatenate([one.gain, other.gain], axis),
        offset=np.concatenate([one.offset, other.offset], axis),
    )


def added(one: Signal, other: Signal) -> Signal:
    shape = np.broadcast_shapes(one.shape, other.shape)
    check_size(math.prod(shape) ** 2)
    one, other = (moved(part, lambda items: np.broadcast_to(items, shape)[None]) for part in (one, other))
    return moved(summed(concatenated(one, other, 0), (0,)), lambda items: items[0])


def summed(signal: Signal, axes: tuple[int, ...]) -> Signal:
    """The axes are kept, with a length of one."""
    shape = signal.places.sum(axes, keepdims=True).shape
    outputs = np.arange(math.prod(shape))
    check_size(outputs.size * signal.places.size)
    weights = outputs[:, None] == np.broadcast_to(outputs.reshape(shape), signal.shape).ravel()
    return moved(dense(flattened(signal), weights), lambda items: items.reshape(shape))


def _joined(one: Signal, other: Signal) -> tuple[Signal, Signal]:
    """The same two tensors, as outputs of the same layers."""
    kinds = [[(layer.activation, layer.limit) for layer in part.layers] for part in (one, other)]
    reads_alike = np.array_equal((one.low, one.high), (other.low, other.high)) and one.planar == other.planar
    pairs = [pair for pair in zip(one.layers, other.layers, strict=False) if pair[0] is not pair[1]]
    if kinds[0] != kinds[1] or not reads_alike or any(layer.sweep for pair in pairs for layer in pair):
        raise InputError("skip connections and unlike branches are not supported: use one chain of layers")
    if not pairs:
        return one, other
    layers, width = list(one.layers[: -len(pairs)]), pairs[0][0].weights.shape[1]
    places = [np.arange(width)] * 2
    for pair in pairs:
        check_size(width * sum(len(layer.biases) for layer in pair))
        rows = np.vstack(
            [np.c_[scatter(layer.weights, at, width), layer.biases] for layer, at in zip(pair, places, strict=True)]
        )
        distinct: dict[bytes, int] = {}  # a neuron that both branches have is kept once
        numbers = np.array([distinct.setdefault(row.tobytes(), len(distinct)) for row in rows])
        rows = rows[np.unique(numbers, return_index=True)[1]]
        layers.append(replace(pair[0], weights=rows[:, :-1], biases=rows[:, -1]))
        places, width = np.split(numbers, [len(pair[0].biases)]), len(rows)
    return (
        replace(one, layers=tuple(layers), places=places[0][one.places]),
        replace(other, layers=tuple(layers), places=places[1][other.places]),
    )
