"""Lays out a frozen network's constants for the tuned kernels.

A kernel walks a list of the inputs that are not zero. Each entry points at a row of weights, one for each neuron,
and eight neurons at a time keep their sums in registers.
"""

from dataclasses import dataclass, replace

import numpy as np

from tinyrl_gen.model import Frozen, FrozenLayer, Model
from tinyrl_gen.model.frozen import block_length
from tinyrl_gen.targets import TARGETS

LANES = 8
INPUTS_PER_ENTRY = {"thumb": 1, "simd32": 2}
MOST_IN_PLACE, LONGEST_OFFSET = 8, 4095  # readings, and the bytes that a load reaches


@dataclass(frozen=True)
class Packing:
    weights: list[int]
    biases: list[int]
    row_length: int
    row_bytes: int
    groups: int  # of eight neurons
    rest: int  # the neurons after them
    runs: int  # of inputs that lie together: a convolution's rows, or the blocks that a wide layer is summed in
    run_length: int  # in inputs; a last block may be shorter
    run_rows: int
    listed: bool  # the kernel applies ReLU, and writes the next layer's list
    in_place: bool  # it reads the observation itself, and no list

    @property
    def bytes(self) -> int:
        return self.runs * self.run_rows * self.row_bytes


def kernel_of(model: Model) -> str | None:
    return TARGETS[model.deployment.target].kernel if model.deployment.optimize == "speed" else None


def as_stored(frozen: Frozen, kernel: str | None) -> Frozen:
    """Bytes would pair a lone last neuron with a neuron of padding. In halfwords it is no larger, and faster."""
    *others, last = frozen.layers
    if kernel != "simd32" or last.outputs > 1 or (frozen.coding == "one_hot" and not others):
        return frozen
    return replace(frozen, layers=(*others, replace(last, bits=16, short_sums=False)))


def pack(frozen: Frozen, kernel: str) -> list[Packing | None]:
    """A one-hot input only picks weights, so it needs no kernel."""
    layers, together = frozen.layers, INPUTS_PER_ENTRY[kernel]
    is_whole = [not layer.sweep and block_length(layer.inputs) == layer.inputs for layer in layers] + [False]
    packings: list[Packing | None] = [
        _packed(layer, together, listed=layer.activation == "relu" and all(is_whole[at : at + 2]), is_first=at == 0)
        for at, layer in enumerate(layers)
    ]
    return [None, *packings[1:]] if frozen.coding == "one_hot" else packings


def _packed(layer: FrozenLayer, together: int, *, listed: bool, is_first: bool) -> Packing:
    run_length = layer.inputs // layer.sweep.window.rows if layer.sweep else block_length(layer.inputs)
    runs, run_rows = -(-layer.inputs // run_length), -(-run_length // together)
    spare = -layer.outputs % together if listed or layer.bits == 8 else 0
    rows = np.pad(layer.matrix.T.astype(np.int64), ((0, runs * run_length - layer.inputs), (0, spare)))
    rows = np.pad(rows.reshape(runs, run_length, -1), ((0, 0), (0, -run_length % together), (0, 0)))
    biases = np.pad(layer.biases, (0, spare))
    if together == 1:
        rows += 1 << layer.bits - 1  # unsigned, since a signed load cannot take an offset on the M0+
    elif layer.bits == 16:
        rows = rows.reshape(-1, 2, len(biases)).swapaxes(1, 2)
    else:
        if layer.short_sums:  # read as a halfword, two neurons' bytes are then first + 256 * second
            rows[..., 1::2] -= rows[..., ::2] < 0
        if layer.short_sums and listed:
            biases[1::2] = biases[::2] + 256 * biases[1::2]
        rows = rows.reshape(-1, 2, len(biases) // 2, 2).swapaxes(1, 2)
    length, weights = len(biases) * together, rows.ravel().tolist()
    size = length * layer.bits // 8
    is_few = layer.inputs <= MOST_IN_PLACE and run_rows * size <= LONGEST_OFFSET
    in_place = is_first and is_few and together == 2 and not layer.sweep
    groups, rest = divmod(len(biases), LANES)
    return Packing(weights, biases.tolist(), length, size, groups, rest, runs, run_length, run_rows, listed, in_place)


def busiest_constants(frozen: Frozen, kernel: str) -> dict[str, bytes]:
    """Arrays to put in place of the network's own, with which no neuron rests and the same code takes longest."""
    layers = [
        replace(layer, weights=(0,) * len(layer.weights), biases=(1 << max(0, min(layer.shift, 22)),) * layer.outputs)
        for layer in as_stored(frozen, kernel).layers
    ]
    found = {}
    packings = pack(replace(frozen, layers=tuple(layers)), kernel)
    for number, (layer, packing) in enumerate(zip(layers, packings, strict=True), 1):
        weights, biases = (packing.weights, packing.biases) if packing else (layer.weights, layer.biases)
        found[f"layer{number}_weights"] = np.array(weights).astype(f"<u{layer.bits // 8}").tobytes()
        found[f"layer{number}_biases"] = np.array(biases).astype("<u4").tobytes()
    return found
