"""Which actions a log shows at or near each of its observations."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.reference.conversions import Ints

ROWS_PER_ACTION = 48  # in a region: an action taken a tenth of the time is then hardly ever missed
MOST_REGIONS = 1024


@dataclass(frozen=True)
class Regions:
    """A k-d tree over coded observations, whose leaves hold about equally many of them."""

    axes: Ints  # of each inner node; node n has the children 2n and 2n + 1
    cuts: Ints

    @classmethod
    def over(cls, codes: Ints, actions: int) -> "Regions":
        count = 1 << int(math.log2(max(1, min(len(codes) // (ROWS_PER_ACTION * actions), MOST_REGIONS))))
        axes, cuts = np.zeros((2, count), np.int64)
        members = {1: codes[:: 1 + len(codes) // 2**18]}
        for node in range(1, count):
            own = members.pop(node)
            if len(own):
                axes[node] = (len(own) * (own**2).sum(axis=0) - own.sum(axis=0) ** 2).argmax()
                column = np.sort(own[:, axes[node]])
                cuts[node] = min(column[len(column) // 2], column[-1] - 1)
            above = own[:, axes[node]] > cuts[node]
            members[2 * node], members[2 * node + 1] = own[~above], own[above]
        return cls(axes, cuts)

    def __len__(self) -> int:
        return len(self.axes)

    def of(self, codes: Ints) -> Ints:
        nodes = np.ones(len(codes), np.int64)
        for _ in range(len(self).bit_length() - 1):
            nodes = 2 * nodes + (codes[np.arange(len(codes)), self.axes[nodes]] > self.cuts[nodes])
        return nodes - len(self)


def shown(places: Ints, actions: Ints, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """For each place, which actions were taken there."""
    found = np.zeros(shape, bool)
    found[places, actions] = True
    return found
