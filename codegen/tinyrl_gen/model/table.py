"""The shape of a table, or of tiles. Its values are one flat array in the model."""

import math
from dataclasses import dataclass
from typing import Literal

from tinyrl_gen.fixed import (
    INT16_MAX,
    MASTER_BITS,
    TILING_BITS,
    TILINGS,
)

FEWEST_PACKED_ROWS = 32  # below this, unpacking takes more bytes than it saves


@dataclass(frozen=True)
class Axis:
    """How one element of an observation is binned."""

    bins: int
    edges: tuple[int, ...] = ()  # the codes at which the second bin and those above it start; none if they are even
    tiled: bool = False  # each tiling shifts the bins by some eighths of their width

    @property
    def size(self) -> int:
        return self.bins + self.tiled


@dataclass(frozen=True)
class Table:
    """A column for each action, and a row for each state or each cell of the bins.

    Tile coding has several such tables, shifted against each other, and a value is the sum of a row from each.
    """

    rows: int
    actions: int
    axes: tuple[Axis, ...] = ()
    kind: Literal["table", "tiles"] = "table"

    @classmethod
    def over(cls, axes: tuple[Axis, ...], actions: int, kind: Literal["table", "tiles"]) -> "Table":
        return cls(math.prod(axis.size for axis in axes) * (TILINGS if kind == "tiles" else 1), actions, axes, kind)

    @property
    def tilings(self) -> int:
        return 1 << self.value_shift

    @property
    def value_type(self) -> str:
        return "int32" if self.kind == "tiles" else "int16"

    @property
    def value_shift(self) -> int:
        """Fraction bits that a value has beyond a reward's."""
        return TILING_BITS if self.kind == "tiles" else 0

    @property
    def target_shift(self) -> int:
        """The same for a learning target. Tiles keep room for the rewards of several steps."""
        return MASTER_BITS - self.value_shift

    @property
    def size(self) -> int:
        return self.rows * self.actions

    @property
    def work(self) -> int:
        return self.size

    @property
    def value_limit(self) -> int:
        return INT16_MAX * self.tilings

    @property
    def decision_bits(self) -> int:
        """That the frozen policy keeps for each row."""
        return next((bits for bits in (1, 2, 4) if self.actions <= 1 << bits and self.rows >= FEWEST_PACKED_ROWS), 8)
