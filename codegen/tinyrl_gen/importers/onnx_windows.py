"""ONNX's convolutions and pools, in one or two dimensions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import signals
from tinyrl_gen.importers.onnx_file import Node
from tinyrl_gen.importers.signals import Signal
from tinyrl_gen.real import Floats

ONLY_AROUND = "Pad is supported only as zeros around a map: use the convolution's own zero padding"


@dataclass(frozen=True, eq=False)
class Padded:
    """A map with zeros around it, on its way to a convolution."""

    signal: Signal
    widths: NDArray[Any]  # a row for before each axis, and one for after

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple((self.widths.sum(axis=0) + self.signal.shape).tolist())

    def moved(self, move: Callable[[Any], Any]) -> "Padded":
        """By a function that reorders axes, or adds some of length one."""
        axes = np.array(move(np.empty(range(2, 2 + len(self.shape)))).shape) - 2  # each is known by its length
        return Padded(signals.moved(self.signal, move), np.where(axes < 0, 0, self.widths[:, axes]))


def _pad(node: Node, signal: Signal, pads: Any = None, value: Any = None, axes: Any = None) -> Signal | Padded:
    attributes = node.attributes
    widths = np.zeros((2, len(signal.shape)), int)
    widths[:, slice(None) if axes is None else axes] = np.reshape(attributes.get("pads", pads), (2, -1))
    if not widths.any():
        return signal
    is_zeros = attributes.get("mode", b"constant") == b"constant" and not attributes.get("value", value)
    if not (is_zeros and isinstance(signal, Signal)) or widths.shape[1] > 4 or widths.min() < 0:
        raise InputError(ONLY_AROUND)
    return Padded(signal, widths)


def _steps(node: Node, shape: tuple[int, ...], sides: tuple[int, ...]) -> tuple[list[int], list[int]]:
    """The strides and the padding of a kernel with these sides."""
    sizes, attributes = shape[2:], node.attributes
    if len(sizes) not in (1, 2):
        raise InputError(f"{node.operator} over {len(sizes)} dimensions is not supported: use one or two")
    strides, mode = attributes.get("strides", [1] * len(sizes)), attributes.get("auto_pad", b"NOTSET")
    if not mode.startswith(b"SAME"):
        return strides, attributes.get("pads", [0] * 2 * len(sizes))
    totals = [max(0, side - (size % step or step)) for size, side, step in zip(sizes, sides, strides, strict=True)]
    fewer, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return strides, fewer + more if mode == b"SAME_UPPER" else more + fewer


def _swept(node: Node, source: Signal | Padded, kernel: Floats, biases: Any) -> Signal:
    strides, pads = _steps(node, source.shape, kernel.shape[2:])
    signal = source.signal if isinstance(source, Padded) else source
    if isinstance(source, Padded):
        if source.widths[:, :2].any():
            raise InputError(ONLY_AROUND)
        pads = (source.widths[:, 2:].ravel() + pads).tolist()
    if len(strides) == 1:
        row = signals.moved(signal, lambda items: items[:, :, None])
        row = signals.convolved(row, kernel[:, :, None], biases, strides[0], (0, pads[0], 0, pads[1]))
        return signals.moved(row, lambda items: items[:, :, 0])
    top, left, bottom, right = pads
    room = np.add(signal.shape[2:], (top + bottom, left + right)) - kernel.shape[2:]
    used = {stride for stride, spare in zip(strides, room, strict=True) if spare} or {1}
    if len(used) > 1:
        raise InputError(f"{node.operator} with strides of {strides} is not supported: use one stride for both axes")
    return signals.convolved(signal, kernel, biases, used.pop(), (top, left, bottom, right))


def _spread(kernel: Any, groups: int, dilations: list[int]) -> Floats:
    """A grouped or dilated kernel as a plain one, with zeros in the gaps."""
    filters, planes, *sides = kernel.shape
    shape = filters, planes * groups, *((side - 1) * gap + 1 for side, gap in zip(sides, dilations, strict=True))
    plain = signals.floats(np.broadcast_to(0.0, shape))
    steps = [slice(None, None, gap) for gap in (1, 1, *dilations)]
    taps = plain[tuple(steps)]
    for index, weights in enumerate(signals.floats(kernel)):
        first = index * groups // filters * planes
        taps[index, first : first + planes] = weights
    return plain


def _conv(node: Node, signal: Signal | Padded, kernel: Any, biases: Any = None) -> Signal:
    dilations = node.attributes.get("dilations", [1] * (kernel.ndim - 2))
    kernel = _spread(kernel, node.attributes.get("group", 1), dilations)
    return _swept(node, signal, kernel, 0.0 if biases is None else biases)


def _is_plain_pool(node: Node, signal: Signal | Padded) -> bool:
    """It has no gaps, and no square hangs over the edge."""
    sides = node.attributes["kernel_shape"]
    strides, pads = _steps(node, signal.shape, sides)
    spare = np.reshape(pads, (2, -1)).sum(0) + signal.shape[2:] - sides
    overhangs = node.attributes.get("ceil_mode") and (spare % strides).any()
    ignores_padding = any(pads) and not node.attributes.get("count_include_pad")
    return not (overhangs or ignores_padding or set(node.attributes.get("dilations", [])) - {1})


def _max_pool(node: Node, signal: Signal | Padded) -> Signal:
    sides = node.attributes["kernel_shape"]
    is_square = sides == node.attributes.get("strides", [1, 1]) == sides[:1] * 2
    if not (isinstance(signal, Signal) and is_square and _is_plain_pool(node, signal)):
        raise InputError("MaxPool is supported only over 2-D squares with no overlap or padding: use such, or a stride")
    return signals.max_pooled(signal, sides[0])


def _average_pool(node: Node, signal: Signal | Padded) -> Signal:
    if not _is_plain_pool(node, signal):
        raise InputError("AveragePool is not supported where its window leaves the map: use it without padding")
    sides, planes = node.attributes["kernel_shape"], signal.shape[1]
    kernel = np.broadcast_to(1 / np.prod(sides), (planes, 1, *sides))
    return _swept(node, signal, _spread(kernel, planes, [1] * len(sides)), 0.0)


WINDOWS: dict[str, Callable[..., Any]] = {
    "Conv": _conv,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "Pad": _pad,
}
