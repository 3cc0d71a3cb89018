"""A table from a log: Q-learning's update, averaged over all of the log at once, until it settles.

Replaying the log would reach the same values, but never quite lose the noise of sampling it.
"""

import math
from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.simulator import TERMINATED
from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import DISCOUNT_BITS, INT16_MAX, MASTER_BITS
from tinyrl_gen.model import Model
from tinyrl_gen.reference.conversions import Ints
from tinyrl_gen.train.design import MARGIN
from tinyrl_gen.train.support import Support

MOST_SWEEPS = 100_000
EXTRAPOLATE_EVERY = 8  # sweeps
SLOWEST_RATIO = 0.999  # nearer 1, rounding could pass for a trend


def settled(model: Model, log: Experience, support: Support) -> tuple[Model, int]:
    """And the sweeps that it took. A row in which the log never acts is worth 0."""
    width = model.actions.count
    height = model.function.size // width
    cells = support.starts * width + log.actions - model.actions.first
    ends = np.where(log.outcomes == TERMINATED, height, support.ends)
    pairs, counts = np.unique(cells * (height + 1) + ends, return_counts=True)
    known, starts = np.unique(pairs // (height + 1), return_index=True)
    ends = pairs % (height + 1)
    acting_rows, row_starts = np.unique(known // width, return_index=True)
    visits, rewards = np.add.reduceat(counts, starts), np.zeros(model.function.size, np.int64)
    np.add.at(
        rewards, cells, np.round(log.rewards * 2.0 ** (model.reward_fraction_bits + MASTER_BITS)).astype(np.int64)
    )

    best, values = np.zeros(height + 1, np.int64), np.zeros(len(known), np.int64)
    change, rewards = values, rewards[known]
    for sweep in range(1, MOST_SWEEPS):
        best[acting_rows] = np.maximum.reduceat(values, row_starts)
        following = np.add.reduceat(counts * (best * model.discount >> DISCOUNT_BITS)[ends], starts)
        change, earlier = (rewards + following) // visits - values, change
        values = values + change
        if abs(change).max() <= max(1, (2**DISCOUNT_BITS - model.discount) // 4):
            return _narrowed(model, known, values, int(abs(rewards // visits).max())), sweep
        if sweep % EXTRAPOLATE_EVERY == 0:
            values += _still_to_come(change, earlier)
        if abs(values).max() > 2**36:
            break
    raise InputError("the log's values grow without end, since a cycle of steps never terminates: lower --discount")


def _still_to_come(change: Ints, earlier: Ints) -> Ints | int:
    """Once every change shrinks by the same ratio, the rest of them are a geometric series."""
    ratio = min(int(abs(change).sum()) / int(abs(earlier).sum()), SLOWEST_RATIO)
    if abs(change - ratio * earlier).max() >= (1 - ratio) * abs(change).max() / 2:
        return 0
    return (change * (ratio / (1 - ratio))).astype(np.int64)


def _narrowed(model: Model, known: Ints, values: Ints, largest_reward: int) -> Model:
    """To the 16-bit format that the values fill. What the log never shows ranks below all that it does."""
    largest = max(int(abs(values).max()), largest_reward, INT16_MAX << MASTER_BITS - 3)
    shift = math.ceil(math.log2(MARGIN * largest / INT16_MAX))
    table = np.full((model.function.size // model.actions.count, model.actions.count), values.min() - (2 << shift))
    table.flat[known] = values
    # In rows that the log never acts in, the action that it shows most widely is the safest guess.
    unvisited = np.setdiff1d(np.arange(len(table)), known // model.actions.count)
    table[unvisited, np.bincount(known % model.actions.count).argmax()] = values.min()
    table[unvisited] -= values.min()
    weights = (table + (1 << shift - 1)) >> shift
    weights[np.arange(len(table)), table.argmax(axis=1)] += weights.argmax(axis=1) != table.argmax(axis=1)
    bits = model.reward_fraction_bits + MASTER_BITS - shift
    return replace(model, reward_fraction_bits=bits, weights=model.with_masks_marked(tuple(weights.ravel().tolist())))
