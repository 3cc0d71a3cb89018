"""The plan of a frozen network: its layers' constants, and where each reads and writes."""

import math
from dataclasses import dataclass
from typing import Any

from tinyrl_gen.emit.kernels import Packing, as_stored, kernel_of, pack
from tinyrl_gen.emit.views import lines
from tinyrl_gen.fixed import ACTIVATION_LIMIT, TANH_TABLE
from tinyrl_gen.model import Frozen, FrozenLayer, Model
from tinyrl_gen.model.image import map_strides
from tinyrl_gen.model.sweep import Sweep


@dataclass(frozen=True, eq=False)
class FrozenView:
    name: str
    layer: FrozenLayer
    sweep: Sweep | None
    source: str  # the array that it reads
    destination: str
    list_name: str  # the array in which a tuned kernel finds its inputs
    strides: tuple[int, ...]  # from a row, a column and a plane of the map that it reads to the next
    weight_rows: list[str]
    bias_rows: list[str]
    packing: Packing | None  # for a tuned kernel


def frozen_plan(model: Model, frozen: Frozen) -> dict[str, Any]:
    kernel = kernel_of(model)
    frozen = as_stored(frozen, kernel)
    layers, first = frozen.layers, frozen.layers[0]
    packings = pack(frozen, kernel) if kernel else [None] * len(layers)
    clamps = frozen.coding == "vector" and frozen.input_span[1] == ACTIVATION_LIMIT
    copies = frozen.coding == "scalar" or (clamps and not first.sweep)
    # Layers take turns at two arrays.
    names = ["even" if copies else "obs", *("even" if index % 2 else "odd" for index in range(len(layers)))]
    sizes = {"even": first.inputs * copies, "odd": 0}
    for layer, packing, name in zip(layers[:-1], packings, names[1:], strict=False):
        sizes[name] = max(sizes[name], 0 if packing and packing.listed else math.prod(layer.writes))
    views = [
        FrozenView(
            f"layer{index + 1}",
            layer,
            layer.sweep,
            names[index],
            names[index + 1],
            "odd_list" if index % 2 else "even_list",
            map_strides(layer.sweep.reads, planar=model.planes > 1 and index == 0) if layer.sweep else (),
            lines(packing.weights, packing.row_length) if packing else lines(layer.weights, layer.inputs),
            lines(packing.biases if packing else layer.biases),
            packing,
        )
        for index, (layer, packing) in enumerate(zip(layers, packings, strict=True))
    ]
    kernel_rows = [view.packing.run_rows for view in views if view.packing and view.sweep]
    return {
        "frozen": frozen,
        "frozen_layers": views,
        "kernel": kernel,
        "unrolling": min((rows for rows in kernel_rows if 4 < rows <= 8), default=4),  # a short row is unrolled whole
        "clamps_inputs": clamps,
        "copies_inputs": copies,
        "buffers": {name: size for name, size in sizes.items() if size},
        "activations_used": {layer.activation for layer in layers if layer.limit},
        "tanh_rows": lines(TANH_TABLE),
    }
