"""A network that only decides. Since its weights never change, its formats are fitted to them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.fixed import ACTIVATION_LIMIT, ACTIVATION_ONE, TANH_ONE
from tinyrl_gen.model.network import InputCoding
from tinyrl_gen.model.sweep import Sweep, places

Activation = Literal["relu", "tanh", "linear"]
Bits = Literal[8, 16]
Span = tuple[int, int]  # the least and the most that an input can be

MOST_UNCLAMPED = 32  # readings; more would leave their weights too few bits if each could fill 16
SHORT_SUM = 2**23 - 2**16  # two sums below this can share an accumulator of 32 bits
SHIFTS = range(-15, 31)
LONGEST_BLOCK = 128  # of a dense layer's inputs that a kernel sums at once


@dataclass(frozen=True)
class FrozenLayer:
    """An output is the activation of (bias + weights . inputs) >> shift, saturated at the limit first."""

    bits: Bits
    activation: Activation
    shift: int  # a ReLU layer's is never negative
    limit: int  # 0 for values, which never saturate
    weights: tuple[int, ...]  # a row for each output
    biases: tuple[int, ...]  # with the half that makes the shift round
    sweep: Sweep | None = None
    short_sums: bool = False  # no sum over a block of inputs can pass SHORT_SUM

    @property
    def outputs(self) -> int:
        return len(self.biases)

    @property
    def inputs(self) -> int:
        return len(self.weights) // self.outputs

    @property
    def reads(self) -> tuple[int, ...]:
        return self.sweep.reads if self.sweep else (self.inputs,)

    @property
    def writes(self) -> tuple[int, ...]:
        return (self.sweep.down, self.sweep.across, self.outputs) if self.sweep else (self.outputs,)

    @property
    def span(self) -> Span:
        top = TANH_ONE if self.activation == "tanh" else self.limit
        return 0 if self.activation == "relu" else -top, top

    @cached_property
    def matrix(self) -> NDArray[np.float64]:
        return np.reshape(np.array(self.weights, float), (self.outputs, -1))


@dataclass(frozen=True)
class Frozen:
    """Convolutions, if any, then dense layers."""

    coding: InputCoding
    layers: tuple[FrozenLayer, ...]
    relative: bool = False  # the first action's value is 0, and the last layer gives how much better each other is
    kind: Literal["frozen"] = "frozen"

    value_type: ClassVar[str] = "int32"
    value_shift: ClassVar[int] = 0
    size: ClassVar[int] = 0  # of the weights that can learn

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """Of the input, and of each layer's output."""
        *inner, last = (self.layers[0].reads, *(layer.writes for layer in self.layers))
        return (*inner, (*last[:-1], last[-1] + self.relative))

    @property
    def input_span(self) -> Span:
        return input_span(self.coding, math.prod(self.layers[0].reads))

    @property
    def spans(self) -> list[Span]:
        """Of each layer's inputs."""
        return [self.input_span, *(layer.span for layer in self.layers[:-1])]

    @property
    def largest_sums(self) -> list[int]:
        pairs = zip(self.layers, self.spans, strict=True)
        return [int(largest_sum(layer.matrix, np.array(layer.biases), span)) for layer, span in pairs]

    @property
    def bytes(self) -> int:
        return sum(len(layer.weights) * layer.bits // 8 + 4 * layer.outputs for layer in self.layers)

    @property
    def work(self) -> int:
        """About the products in one decision."""
        return sum(len(layer.weights) * places(layer.sweep) for layer in self.layers)


def input_span(coding: InputCoding, inputs: int) -> Span:
    if coding != "vector":
        return 0, 2 * ACTIVATION_ONE if coding == "scalar" else ACTIVATION_ONE
    return (-(2**15), 2**15 - 1) if inputs <= MOST_UNCLAMPED else (-ACTIVATION_LIMIT, ACTIVATION_LIMIT)


def block_length(inputs: int) -> int:
    """The blocks are as even as pairs allow."""
    return inputs if inputs <= LONGEST_BLOCK else 2 * math.ceil(inputs / math.ceil(inputs / LONGEST_BLOCK) / 2)


def largest_block_sum(
    matrix: NDArray[np.float64], biases: NDArray[np.float64] | float, span: Span, sweep: Sweep | None
) -> float:
    """A convolution is one block."""
    length = matrix.shape[1] if sweep else block_length(matrix.shape[1])
    return max(largest_sum(matrix[:, at : at + length], biases, span) for at in range(0, matrix.shape[1], length))


def largest_sum(matrix: NDArray[np.float64], biases: NDArray[np.float64] | float, span: Span) -> float:
    """In magnitude, for any inputs within the span, and at any point on the way."""
    low, high = span
    gains = matrix.clip(min=0).sum(axis=1)
    losses = -matrix.clip(max=0).sum(axis=1)
    return float((np.maximum(gains * high - losses * low, losses * high - gains * low) + abs(biases)).max())
