"""Reads Gymnasium's spaces, and checks observations against them."""

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Discrete, Vector

MOST_ACTIONS = 4096
MOST_ELEMENTS = 16_384


@dataclass(frozen=True)
class StateReader:
    states: Discrete

    def fits(self, coding: Discrete | Vector) -> bool:
        return coding == self.states

    def read(self, observation: Any) -> int:
        state = operator.index(observation)
        if not 0 <= state - self.states.first < self.states.count:
            raise InputError(f"its state is {state}, outside {self.states.first} to {self.states.last}")
        return state


@dataclass(frozen=True)
class VectorReader:
    shape: tuple[int, ...]
    low: tuple[float, ...]  # as declared: perhaps infinite, or far too wide
    high: tuple[float, ...]

    def fits(self, coding: Discrete | Vector) -> bool:
        return isinstance(coding, Vector) and len(coding.channels) == len(self.low)

    def read(self, observation: Any) -> bytes:
        array = np.asarray(observation, np.float32)
        if array.shape != self.shape:
            raise InputError(f"its observation has shape {array.shape}, but its space has {self.shape}")
        values = array.ravel().tolist()
        if not math.isfinite(sum(values)):
            index = int(np.isfinite(values).argmin())
            raise InputError(f"element {index} of its observation is {values[index]}")
        return array.tobytes()


def action_space(space: spaces.Space[Any]) -> Discrete:
    if not isinstance(space, spaces.Discrete):
        kind = "continuous" if isinstance(space, spaces.Box) else type(space).__name__
        raise InputError(f"the actions are {kind}, and Q-learning needs one Discrete set: wrap the environment")
    if space.n > MOST_ACTIONS:
        raise InputError(f"there are {space.n} actions, and the limit is {MOST_ACTIONS}")
    return Discrete(int(space.n), int(space.start))


def observation_reader(space: spaces.Space[Any]) -> StateReader | VectorReader:
    if isinstance(space, spaces.Discrete):
        return StateReader(Discrete(int(space.n), int(space.start)))
    if not isinstance(space, spaces.Box):
        raise InputError(f"observations of type {type(space).__name__} are not supported: use Discrete or Box")
    if space.low.size > MOST_ELEMENTS:
        raise InputError(f"an observation has {space.low.size} elements, and the limit is {MOST_ELEMENTS}")
    return VectorReader(space.shape, tuple(map(float, space.low.flat)), tuple(map(float, space.high.flat)))
