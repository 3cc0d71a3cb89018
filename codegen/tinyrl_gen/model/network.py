"""The shapes and formats of a network. Its weights are one flat array in the model."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import ClassVar, Literal

from tinyrl_gen.fixed import (
    ACTIVATION_BITS,
    ACTIVATION_LIMIT,
    ACTIVATION_ONE,
    DELTA_BITS,
    INT16_MAX,
    INT32_MAX,
    OUTPUT_BITS,
)

InputCoding = Literal["vector", "one_hot", "scalar", "image"]


@dataclass(frozen=True)
class Window:
    """Where a convolution looks: a kernel that steps over a map, with no padding. A map lies pixel after pixel."""

    height: int
    width: int
    depth: int
    rows: int  # of the kernel
    columns: int
    stride: int

    @property
    def down(self) -> int:
        return (self.height - self.rows) // self.stride + 1

    @property
    def across(self) -> int:
        return (self.width - self.columns) // self.stride + 1

    @property
    def overlap(self) -> int:
        """How many of its places can cover one pixel."""
        return min(-(-self.rows // self.stride), self.down) * min(-(-self.columns // self.stride), self.across)


@dataclass(frozen=True)
class Layer:
    """A row of weights for each output, then a bias for each. A convolution applies them at every place."""

    inputs: int
    outputs: int
    fraction_bits: int
    limit: int  # weights and biases saturate here
    window: Window | None = None

    @classmethod
    def convolution(cls, window: Window, filters: int) -> "Layer":
        inputs = window.rows * window.columns * window.depth
        return replace(cls.fitted(inputs, filters, inputs), window=window)

    @classmethod
    def fitted(cls, inputs: int, outputs: int, fan_in: int) -> "Layer":
        """The finest format in which no sum can overflow, and weights have room to grow."""
        limit = min(INT16_MAX, (INT32_MAX - ACTIVATION_ONE * 4) // largest_input_sum(fan_in))
        wanted_range = 16 / math.sqrt(fan_in)
        return cls(inputs, outputs, min(12, round(math.log2(limit / wanted_range))), limit)

    @property
    def size(self) -> int:
        return (self.inputs + 1) * self.outputs

    @property
    def reads(self) -> tuple[int, ...]:
        return (self.window.height, self.window.width, self.window.depth) if self.window else (self.inputs,)

    @property
    def writes(self) -> tuple[int, ...]:
        return (self.window.down, self.window.across, self.outputs) if self.window else (self.outputs,)

    @property
    def fan_out(self) -> int:
        """How many outputs one input can reach."""
        return self.outputs * (self.window.overlap if self.window else 1)


@dataclass(frozen=True)
class Network:
    """Convolutions, if it sees an image, then dense layers. They have ReLU between them, and an output an action."""

    coding: InputCoding
    layers: tuple[Layer, ...]
    offset: int = 0  # added to every output, so that a blank network starts near the true values
    value_shift: int = OUTPUT_BITS - DELTA_BITS  # fraction bits that a value has beyond a reward's
    kind: Literal["dqn"] = "dqn"

    value_type: ClassVar[str] = "int32"

    @classmethod
    def fitted(cls, coding: InputCoding, widths: tuple[int, ...]) -> "Network":
        layers = tuple(
            Layer.fitted(inputs, outputs, fan_in=1 if coding == "one_hot" and index == 0 else inputs)
            for index, (inputs, outputs) in enumerate(pairwise(widths))
        )
        return cls(coding, layers)

    @classmethod
    def after(cls, convolutions: tuple[Layer, ...], widths: tuple[int, ...]) -> "Network":
        dense = cls.fitted("image", (math.prod(convolutions[-1].writes), *widths))
        return cls("image", convolutions + dense.layers)

    @property
    def target_shift(self) -> int:
        return self.value_shift

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """Of the input, and of each layer's output."""
        return (self.layers[0].reads, *(layer.writes for layer in self.layers))

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(map(math.prod, self.shapes))

    @property
    def convolutions(self) -> tuple[Layer, ...]:
        return tuple(layer for layer in self.layers if layer.window)

    @property
    def dense_activations(self) -> int:
        """The inputs of the dense layers, which lie one after another from the start of the activations."""
        return sum(self.widths[len(self.convolutions) or self.coding == "one_hot" : -1])

    def activations(self, *, kept: bool) -> tuple[int, tuple[int, ...]]:
        """How many there are, and where each convolution writes its map. The last writes the dense layers' inputs.

        Learning keeps every map. Otherwise they take turns at the two ends of one buffer.
        """
        maps = self.widths[len(self.convolutions) : 0 : -1]  # the last first
        if kept:
            *starts, size = accumulate(maps[1:], initial=self.dense_activations)
            return size, (0, *starts)[: len(maps)][::-1]
        size = max([self.dense_activations, *map(sum, pairwise(maps))])
        return size, tuple(size - length if turn % 2 else 0 for turn, length in enumerate(maps))[::-1]

    @property
    def fan_ins(self) -> tuple[int, ...]:
        """How many inputs of each layer can be other than zero at once."""
        return (1 if self.coding == "one_hot" else self.layers[0].inputs, *(layer.inputs for layer in self.layers[1:]))

    @property
    def blank_shifts(self) -> tuple[int, ...]:
        """A blank weight is 16 random bits shifted down by this: to within about 1 / sqrt(fan-in) of zero."""
        return tuple(
            15 - min(layer.limit.bit_length() - 1, layer.fraction_bits - (fan_in.bit_length() - 1) // 2)
            for layer, fan_in in zip(self.layers, self.fan_ins, strict=True)
        )

    def step_shifts(self, rate_shift: int) -> tuple[tuple[int, int], ...]:
        """For each layer's matrix and biases: from a delta times an activation to the step of a weight.

        Readings stay well within their range under good control, so their weights get larger steps: the more so
        the fewer they are.
        """
        shifts = [DELTA_BITS + ACTIVATION_BITS + rate_shift - layer.fraction_bits for layer in self.layers]
        gain = max(0, min(7 - (self.widths[0] - 1).bit_length(), 4)) if self.coding == "vector" else 0
        return ((shifts[0] - gain, shifts[0]), *zip(shifts[1:], shifts[1:], strict=True))

    def least_step_shift(self, rate_shift: int) -> int:
        return min(map(min, self.step_shifts(rate_shift)))

    @property
    def size(self) -> int:
        return sum(layer.size for layer in self.layers)

    @property
    def work(self) -> int:
        """About the products in one decision."""
        return sum(layer.size * math.prod(layer.writes[:-1]) for layer in self.layers)

    @property
    def output_shift(self) -> int:
        return ACTIVATION_BITS + self.layers[-1].fraction_bits - OUTPUT_BITS

    @property
    def value_limit(self) -> int:
        largest_sum = largest_input_sum(self.fan_ins[-1]) * self.layers[-1].limit
        return (largest_sum >> self.output_shift) + 1 + abs(self.offset)

    def delta_limit(self, batch: int) -> int:
        """Errors passed backwards saturate here, so that neither of the sums they enter can overflow."""
        per_delta = [layer.fan_out * layer.limit for layer in self.layers[1:-1]]
        per_delta += [self.layers[-1].limit, batch * ACTIVATION_LIMIT]
        return min(INT16_MAX, (INT32_MAX - ACTIVATION_ONE * 4) // max(per_delta))


def largest_input_sum(fan_in: int) -> int:
    """The largest sum of a neuron's inputs, with the constant one that its bias multiplies."""
    return fan_in * ACTIVATION_LIMIT + ACTIVATION_ONE
