"""From real units and raw readings to codes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinyrl_gen.fixed import INT16_MAX
from tinyrl_gen.model import Channel, Model, Rescale, Vector

Ints = NDArray[np.int64]


def encode_observation(model: Model, seen: ArrayLike) -> Ints:
    """Codes one observation, or many along the first axis. A simulator gives states and images as their codes."""
    if isinstance(model.observation, Vector):
        return encode(model.observation.channels * model.frames, seen)
    return np.asarray(seen, np.int64)


def encode(channels: tuple[Channel, ...], real: ArrayLike) -> Ints:
    coding = [(channel.offset, channel.scale, channel.lowest, channel.limit) for channel in channels]
    offsets, scales, lowest, limits = np.array(coding, np.float32).T
    with np.errstate(over="ignore"):
        return _round((np.asarray(real, np.float32) - offsets) * scales, lowest, limits)


def encode_reward(model: Model, reward: ArrayLike) -> Ints:
    with np.errstate(over="ignore"):
        return _round(
            np.asarray(reward, np.float32) * np.float32(2.0**model.reward_fraction_bits), -INT16_MAX, INT16_MAX
        )


def decode_action(model: Model, codes: ArrayLike) -> NDArray[np.float32]:
    middles, steps, low, high = np.array(model.action_coding, np.float32).T
    return np.asarray(((np.asarray(codes, np.float32) + middles) * steps).clip(low, high))


def rescale(raw: int, conversion: Rescale, lowest: int, highest: int) -> int:
    return max(lowest, min((raw * conversion.multiplier + conversion.bias) >> conversion.shift, highest))


def _round(scaled: NDArray[np.float32], lowest: ArrayLike, highest: ArrayLike) -> Ints:
    bounded = np.nan_to_num(np.clip(scaled, lowest, highest)).astype(np.float64)
    return np.asarray(np.trunc(bounded + np.copysign(0.5, bounded)), np.int64)
