"""Lays out a frozen network's constants for the tuned kernels.

A kernel walks a list of the inputs that are not zero. Each entry points at a row of weights, one for each neuron,
and eight neurons at a time keep their sums in registers.
"""

from dataclasses import dataclass

import numpy as np

from tinyrl_gen.model import Frozen, FrozenLayer

LANES = 8
INPUTS_PER_ENTRY = {"thumb": 1, "simd32": 2}


@dataclass(frozen=True)
class Packing:
    weights: list[int]
    biases: list[int]
    entries: int  # and rows of weights
    row_length: int
    row_bytes: int
    groups: int  # of eight neurons
    rest: int  # the neurons after them
    listed: bool  # the kernel applies ReLU, and writes the next layer's list

    @property
    def bytes(self) -> int:
        return self.entries * self.row_bytes


def pack(frozen: Frozen, kernel: str) -> list[Packing | None]:
    """A one-hot input only picks weights, so it needs no kernel."""
    last = len(frozen.layers) - 1
    packings: list[Packing | None] = [
        _packed(layer, INPUTS_PER_ENTRY[kernel], listed=layer.activation == "relu" and not layer.sweep and index < last)
        for index, layer in enumerate(frozen.layers)
    ]
    return [None, *packings[1:]] if frozen.coding == "one_hot" else packings


def _packed(layer: FrozenLayer, together: int, *, listed: bool) -> Packing:
    padding = (0, -layer.inputs % together), (0, -layer.outputs % together)
    rows, biases = np.pad(layer.matrix.T.astype(np.int64), padding), np.pad(layer.biases, padding[1])
    entries, neurons = len(rows) // together, len(biases)
    if together == 1:
        rows += 1 << layer.bits - 1  # unsigned, since a signed load cannot take an offset on the M0+
    elif layer.bits == 16:
        rows = rows.reshape(entries, 2, neurons).swapaxes(1, 2)
    else:
        if layer.short_sums:  # read as a halfword, two neurons' bytes are then first + 256 * second
            rows[:, 1::2] -= rows[:, ::2] < 0
            biases[1::2] = biases[::2] + 256 * biases[1::2]
        rows = rows.reshape(entries, 2, -1, 2).swapaxes(1, 2)
    length = neurons * together
    weights = rows.ravel().tolist()
    return Packing(weights, biases.tolist(), entries, length, length * layer.bits // 8, *divmod(neurons, LANES), listed)
