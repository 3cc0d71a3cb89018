"""An imported Q-table, or a network on numbered states, whose every output fits in one."""

import math

import numpy as np

from tinyrl_gen.fixed import INT16_MAX
from tinyrl_gen.model import Discrete, Table, Vector
from tinyrl_gen.porting.original import Original
from tinyrl_gen.real import Floats, RealNetwork
from tinyrl_gen.train import coding

ROOM_TO_LEARN = 2  # of the format's range, over the largest value of a best action


def tabulated(original: Original) -> tuple[Discrete | Vector, Table, Floats]:
    observation, function, actions = original.observation, original.function, original.actions.count
    if isinstance(observation, Discrete):
        states = np.arange(observation.first, observation.last + 1)
        values = np.concatenate([original.outputs(part) for part in np.array_split(states, 1 + len(states) // 512)])
        return observation, Table(observation.count, actions), values
    assert not isinstance(function, RealNetwork)
    ends = [sensor.edges or (sensor.low, sensor.high) for sensor in observation]
    vector = Vector(tuple(map(coding.binned_channel, observation, map(min, ends), map(max, ends))))
    return vector, Table.over(coding.axes(observation, vector, 0, tiled=False), actions, "table"), function


def rounded(values: Floats, largest_reward: float) -> tuple[tuple[int, ...], int]:
    """The values, and their fraction bits. In every state the actions keep their order, ties and all.

    Values far below the best, such as those that mark an action as forbidden, saturate.
    """
    best = values.max(axis=1)
    telling = best[(np.ptp(values, axis=1) > 0) | (best > 0)]  # a row of equal low values marks an end
    bound = max(ROOM_TO_LEARN * abs(telling if telling.size else best).max(), largest_reward) or 1.0
    bits = max(-99, min(math.floor(math.log2((INT16_MAX - values.shape[1]) / bound)), 99))
    order = np.argsort(values, axis=1, kind="stable")
    rising = np.take_along_axis(values, order, axis=1)
    ranks = np.cumsum(np.diff(rising, axis=1, prepend=rising[:, :1]) > 0, axis=1)
    codes = (rising * 2.0**bits).round().clip(-INT16_MAX, INT16_MAX)
    found = np.empty(values.shape, int)
    np.put_along_axis(found, order, np.maximum.accumulate(codes - ranks, axis=1) + ranks, axis=1)
    return tuple(found.ravel().tolist()), bits
