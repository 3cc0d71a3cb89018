"""Which actions a log shows at or near each of its observations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.model import Discrete, Model, Table
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import Ints, encode_observation

ROWS_PER_ACTION = 128  # a region is split until it has at most this many
LARGEST_SHARE = 1 / 32  # and at most this much of a short log
SAMPLED_ROWS = 2**16
PART_ROWS = 2000
OVERLAP = 1 / 8  # of the distance between the means of a region's halves: each reaches this far past the cut

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Support:
    """A place is a state, a cell of a table's bins, or else a region of similar observations."""

    starts: Ints  # the place of each step's observation
    ends: Ints  # and of its next one
    shown: Flags  # for each place and action
    exact: bool  # the places are not regions

    @classmethod
    def of(cls, model: Model, log: Experience) -> "Support":
        codes = np.concatenate([encode_observation(model, part) for part in (*parts(log.seen), *parts(log.following))])
        states, table, actions = model.observation, model.function, log.actions - model.actions.first
        if isinstance(states, Discrete):
            places, shown = codes - states.first, np.zeros((states.count, model.actions.count), bool)
        elif isinstance(table, Table) and model.is_plain_table:
            places = np.concatenate([policy.rows(model, table, part)[:, 0] for part in parts(codes)])
            shown = np.zeros((table.rows, table.actions), bool)
        else:
            places, shown = _regions(codes, actions, model.actions.count)
        starts, ends = np.split(places, 2)
        shown[starts, actions] = True
        return cls(starts, ends, shown, isinstance(states, Discrete) or model.is_plain_table)


def parts(rows: NDArray[Any]) -> list[NDArray[Any]]:
    """Arithmetic on all of a long log at once would take several times its memory."""
    return np.array_split(rows, 1 + len(rows) // PART_ROWS)


def packed(allowed: Flags) -> NDArray[np.uint8]:
    """Each row as a mask."""
    return np.packbits(allowed, axis=1, bitorder="little")


def _regions(codes: Ints, actions: Ints, action_count: int) -> tuple[Ints, Flags]:
    """The leaves of a k-d tree over the first codes, in which the actions were taken.

    They overlap, so that no cut hides a close neighbour.
    """
    places, shown = np.zeros(len(codes), np.int64), list[Flags]()
    most_rows = min(ROWS_PER_ACTION * action_count, max(4 * action_count, LARGEST_SHARE * len(actions)))
    regions = [(np.random.default_rng(0).permutation(len(actions))[:SAMPLED_ROWS], np.arange(len(codes)))]
    while regions:
        rows, inside = regions.pop()
        own = codes[rows]
        spread = len(own) * (own**2).sum(axis=0) - own.sum(axis=0) ** 2
        if len(rows) <= most_rows or not spread.any() or not len(inside):
            places[inside] = len(shown)
            shown.append(np.bincount(actions[rows], minlength=action_count) > 0)
            continue
        axis = spread.argmax()
        cut, margin = _cut(column := own[:, axis])
        above = codes[inside, axis] > cut
        regions += [(rows[column <= cut + margin], inside[~above]), (rows[column > cut - margin], inside[above])]
    return places, np.array(shown)


def _cut(column: Ints) -> tuple[float, float]:
    """Halfway between the means of the two halves, which keeps the values of a switch apart. And the overlap."""
    above = column > column.mean()
    low, high = column[~above].mean(), column[above].mean()
    return (low + high) / 2, (high - low) * OVERLAP
