"""Reads Gymnasium's spaces, and checks observations against them."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.limits import LARGEST_NUMBER, MOST_ACTIONS, MOST_ELEMENTS, MOST_IMAGE_ELEMENTS, MOST_STATES
from tinyrl_gen.model import Discrete

NARROWEST_IMAGE = 5
FEW_ELEMENTS = 64  # Python checks so few sooner than numpy does


@dataclass(frozen=True)
class Sensor:
    """What is known of one element of an observation before any is seen."""

    name: str = ""
    unit: str = ""
    low: float = -math.inf  # as a space declares them, these may be far too wide
    high: float = math.inf
    stated: bool = False  # the range is the user's own, and is taken as it is
    integer: bool = False  # it counts from low to high
    raw_scale: float | None = None
    raw_offset: float = 0.0
    bins: int | None = None
    edges: tuple[float, ...] = ()


Sensors = tuple[Sensor, ...]
Part = tuple[tuple[Any, ...], tuple[int, ...]]  # the keys that lead to an array within an observation, and its shape


@dataclass(frozen=True)
class StateReader:
    description: Discrete

    def read(self, observation: Any) -> int:
        state, states = operator.index(plain(observation)), self.description
        if not 0 <= state - states.first < states.count:
            raise InputError(f"its state is {state}, outside {states.first} to {states.last}")
        return state


@dataclass(frozen=True)
class VectorReader:
    """Flattens an observation in the order of its space, to the bytes of a float32 vector."""

    description: Sensors
    parts: tuple[Part, ...]

    def read(self, observation: Any) -> bytes:
        flat = b""
        for keys, shape in self.parts:
            array = np.asarray(reduce(operator.getitem, keys, observation) if keys else observation, np.float32)
            if array.shape != shape:
                raise InputError(f"its observation has shape {array.shape}, but its space has {shape}")
            values = array.ravel()
            if not (math.isfinite(sum(values.tolist())) if values.size <= FEW_ELEMENTS else np.isfinite(values).all()):
                index = int(np.isfinite(values).argmin())
                raise InputError(f"element {len(flat) // 4 + index} of its observation is {values[index]}")
            flat += array.tobytes()
        return flat


@dataclass(frozen=True)
class ImageReader:
    """Every pixel is described by the one sensor."""

    description: Sensors
    space: spaces.Space[Any]
    shape: tuple[int, int, int]  # rows, columns and planes
    planar: bool

    def read(self, observation: Any) -> NDArray[Any]:
        frame = np.asarray(observation)
        if frame.shape != self.space.shape:
            raise InputError(f"its observation has shape {frame.shape}, but its space has {self.space.shape}")
        if frame.dtype.kind == "f" and not (finite := np.isfinite(frame)).all():
            raise InputError(f"element {finite.argmin()} of its observation is {frame.flat[finite.argmin()]}")
        return frame.ravel()


def plain(number: Any) -> Any:
    """Arithmetic on an action or an observation often leaves a number in an array of one."""
    return number.item() if isinstance(number, np.ndarray) else number


def action_space(space: spaces.Space[Any]) -> Discrete:
    """Continuous actions are numbered by their elements."""
    if isinstance(space, spaces.Box):
        return _numbered(space.low.size, 0, MOST_ACTIONS, "actions")
    if isinstance(space, spaces.Discrete):
        return _numbered(int(space.n), int(space.start), MOST_ACTIONS, "actions")
    raise InputError(f"the actions are {type(space).__name__}, and not one Discrete set: wrap the environment")


def _numbered(count: int, first: int, most: int, what: str) -> Discrete:
    if count > most:
        raise InputError(f"there are {count:,} {what}, and the limit is {most:,}")
    if max(-first, first + count - 1) > LARGEST_NUMBER:
        raise InputError(f"the {what} start at {first}, and their numbers must fit in 32 bits: start them at 0")
    return Discrete(count, first)


def observation_reader(space: spaces.Space[Any]) -> StateReader | VectorReader | ImageReader:
    if isinstance(space, spaces.Discrete):
        return StateReader(_numbered(int(space.n), int(space.start), MOST_STATES, "states"))
    return _image_reader(space) or vector_reader(space)


def vector_reader(space: spaces.Space[Any]) -> VectorReader:
    leaves = list(_leaves(space, ()))
    parts = tuple((keys, leaf.shape or ()) for keys, leaf in leaves)
    if not 0 < (size := sum(math.prod(shape) for _, shape in parts)) <= MOST_ELEMENTS:
        raise InputError(f"an observation has {size} elements, and it must have from 1 to {MOST_ELEMENTS}")
    return VectorReader(tuple(sensor for keys, leaf in leaves for sensor in _sensors(keys, leaf)), parts)


def _image_reader(space: spaces.Space[Any]) -> ImageReader | None:
    """An image is a grid, perhaps of several planes, whose elements all have the same bounds."""
    if not isinstance(space, spaces.Box | spaces.MultiBinary) or len(space.shape) not in (2, 3):
        return None
    first, second, third = (*space.shape, 1)[:3]
    planar = first < third and (first < NARROWEST_IMAGE or second == third)
    shape = (second, third, first) if planar else (first, second, third)
    low, high = (space.low, space.high) if isinstance(space, spaces.Box) else (np.zeros(1), np.ones(1))
    if min(shape[:2]) < NARROWEST_IMAGE or low.min() != low.max() or high.min() != high.max():
        return None
    if math.prod(shape) > MOST_IMAGE_ELEMENTS:
        raise InputError(f"an image has {math.prod(shape):,} elements, and the limit is {MOST_IMAGE_ELEMENTS:,}")
    return image_reader(space, shape, planar=planar)


def image_reader(space: spaces.Space[Any], shape: tuple[int, int, int], *, planar: bool) -> ImageReader:
    low, high = (space.low.min(), space.high.max()) if isinstance(space, spaces.Box) else (0, 1)
    pixel = Sensor("pixel", low=float(low), high=float(high), integer=not np.issubdtype(space.dtype, np.floating))
    return ImageReader((pixel,), space, shape, planar)


def holds_image(given: tuple[int, ...], shape: tuple[int, ...], *, planar: bool) -> bool:
    """Whether an array of the given shape holds these rows, columns and planes. Axes of one do not count."""
    laid_out = (shape[2], *shape[:2]) if planar else shape
    return [side for side in given if side > 1] == [side for side in laid_out if side > 1]


def _leaves(space: spaces.Space[Any], keys: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(inner, (*keys, key))
    else:
        yield keys, space


def _sensors(keys: tuple[Any, ...], space: spaces.Space[Any]) -> Iterator[Sensor]:
    low: Any
    high: Any
    match space:
        case spaces.Box():
            low, high = space.low, space.high
        case spaces.Discrete():
            low, high = space.start, space.start + space.n - 1
        case spaces.MultiDiscrete():
            low, high = space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            low, high = np.zeros(space.shape, int), np.ones(space.shape, int)
        case _:
            raise InputError(f"observations of type {type(space).__name__} are not supported: use Box or Discrete")
    named = any(isinstance(key, str) for key in keys)
    for index, (lowest, highest) in enumerate(zip(np.ravel(low).tolist(), np.ravel(high).tolist(), strict=True)):
        name = "_".join(map(str, [*keys, index] if np.size(low) > 1 else keys)) if named else ""
        yield Sensor(name, low=float(lowest), high=float(highest), integer=isinstance(lowest, int))
