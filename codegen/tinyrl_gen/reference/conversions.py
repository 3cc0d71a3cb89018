"""From real units and raw readings to codes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinyrl_gen.fixed import INT16_MAX
from tinyrl_gen.model import Discrete, Model, Rescale

Ints = NDArray[np.int64]


def encode_observation(model: Model, seen: ArrayLike) -> Ints:
    """Codes one observation, or many along the first axis."""
    if isinstance(model.observation, Discrete):
        return np.asarray(seen, np.int64)
    coding = [(channel.offset, channel.scale, channel.limit) for channel in model.observation.channels]
    offsets, scales, limits = np.array(coding, np.float32).T
    with np.errstate(over="ignore"):
        return _round((np.asarray(seen, np.float32) - offsets) * scales, limits)


def encode_reward(model: Model, reward: ArrayLike) -> Ints:
    with np.errstate(over="ignore"):
        return _round(np.asarray(reward, np.float32) * np.float32(2.0**model.reward_fraction_bits), INT16_MAX)


def rescale(raw: int, conversion: Rescale, limit: int) -> int:
    return max(-limit, min((raw * conversion.multiplier + conversion.bias) >> conversion.shift, limit))


def _round(scaled: NDArray[np.float32], limit: int | NDArray[np.float32]) -> Ints:
    bounded = np.nan_to_num(np.clip(scaled, -limit, limit)).astype(np.float64)
    return np.asarray(np.trunc(bounded + np.copysign(0.5, bounded)), np.int64)
