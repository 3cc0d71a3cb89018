"""The inputs that parity is checked on: a recorded trajectory, then extremes."""

import random
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.fixed import ACTIVATION_LIMIT, ACTIVATION_ONE, INT16_MAX, to_real
from tinyrl_gen.model import Discrete, Model, Outcome, Table
from tinyrl_gen.model.layout import Record, filled, learner_layout, mask_type, observation_type, record
from tinyrl_gen.reference.conversions import encode_observation, encode_reward

Script = NDArray[np.void]
WORK = 300_000  # weights times steps: a large model gets a shorter script


class Order(IntEnum):
    """What is done to the learner before a step."""

    NOTHING = 0
    INIT_TRAINED = 1
    INIT_BLANK = 2
    SET_EXPLORATION = 3
    SET_LEARNING_RATE = 4
    FREEZE = 5
    SAVE_AND_LOAD = 6


CONTROLS = [
    (Order.SET_EXPLORATION, 2000),
    (Order.SET_LEARNING_RATE, 0),
    (Order.SAVE_AND_LOAD, 0),
    (Order.FREEZE, 1),
    (Order.FREEZE, 0),
    (Order.SET_LEARNING_RATE, 200),
    (Order.SET_EXPLORATION, 333),
]


def recorded_steps(model: Model) -> int:
    work = model.function.work * (1 + model.settings.replays) + learner_layout(model).itemsize // 8
    return max(16 if work < WORK else 6, min(WORK // work, 128))


def input_layout(model: Model) -> Record:
    readings = len(model.channels)
    return record({
        "order": "uint32",
        "argument": "uint32",
        "raw_reward": "int32",
        "raw_obs": ("int32", (readings,)) if readings else None,
        "real_reward": "float32",
        "real_obs": ("float32", (readings,)) if readings else None,
        "obs": observation_type(model),
        "next": observation_type(model),
        "reward": "int16",
        "action": model.actions.integer_type,
        "outcome": "uint8",
        "allowed": mask_type(model),
        "next_allowed": mask_type(model),
    })  # fmt: skip


def recording(model: Model, experience: Experience) -> Script:
    """The last steps of real episodes, as the C is given them."""
    experience = experience.last(recorded_steps(model))
    newest = experience.seen[:, -len(model.channels) :] if model.channels else experience.seen
    return filled(
        input_layout(model),
        raw_reward=np.round(experience.rewards * 1000).clip(-(2**31), 2**31 - 1),
        real_reward=experience.rewards,
        real_obs=newest,
        raw_obs=_raw(model, newest),
        obs=encode_observation(model, experience.seen),
        next=encode_observation(model, experience.following),
        reward=encode_reward(model, experience.rewards),
        action=0 if model.action_ranges else experience.actions,
        outcome=experience.outcomes,
        allowed=experience.masks,
        next_allowed=experience.following_masks,
    )


def full_script(model: Model, recorded: Script) -> Script:
    """The trained learner meets the recording and then the extremes; so does a blank one, on half of each."""
    wild = extremes(model, recorded_steps(model))
    half = len(wild) // 2
    runs = [np.concatenate([recorded, wild[:half]]), np.concatenate([recorded[:half], wild[half:]])]
    first, second = runs
    first[["order", "argument"]][0] = Order.INIT_TRAINED, 1
    second[["order", "argument"]][0] = Order.INIT_BLANK, 2**32 - 1
    first["order"][1] = Order.FREEZE  # with an argument of 0, which thaws a learner that starts frozen
    first[["order", "argument"]][-len(CONTROLS) :] = CONTROLS
    return np.concatenate(runs, dtype=input_layout(model))


def extremes(model: Model, count: int) -> Script:
    """The ends of every type, states and actions out of range, and ordinary values between them."""
    draws = random.Random(0)

    def mix(edges: list[Any], low: float, high: float, *shape: int) -> NDArray[Any]:
        picks = [
            draws.choice(edges) if draws.random() < 0.4 else draws.uniform(low, high)
            for _ in range(count * int(np.prod(shape)))
        ]
        return np.reshape(picks, (count, *shape))

    def numbers(space: Discrete) -> NDArray[Any]:
        limits = np.iinfo(space.integer_type)
        edges = [space.first, space.last] * 4 + [space.last + 1, limits.min, limits.max]
        return np.asarray(np.floor(mix(edges, space.first, space.last + 1)))

    reals = [0.0, np.nan, np.inf, -np.inf, 3e38, -3e38]
    largest_reward = to_real(INT16_MAX, model.reward_fraction_bits)
    largest_raw = min(1500 * largest_reward, 2**31 - 1)
    if isinstance(model.observation, Discrete):
        parts: dict[str, Any] = {"obs": numbers(model.observation), "next": numbers(model.observation)}
    else:
        channels = model.observation.channels
        if model.image:
            codes: tuple[list[int], float, float] = [0, 255], 0, channels[0].limit + 1
        else:
            reach = min(INT16_MAX if isinstance(model.function, Table) else 2 * ACTIVATION_ONE, 1.1 * channels[0].limit)
            codes = [-(2**15), INT16_MAX, -ACTIVATION_LIMIT, ACTIVATION_LIMIT, 0], -reach, reach
        parts = {name: mix(*codes, model.obs_size) for name in ("obs", "next")}
        shares = mix([0, np.nan, np.inf, -np.inf, 1e30], -1.2, 1.2, len(channels))
        radii = [channel.limit / channel.scale for channel in channels]
        real = shares * radii + [channel.offset for channel in channels]
        parts |= {"real_obs": real.clip(-3e38, 3e38), "raw_obs": _raw(model, real)}
    return filled(
        input_layout(model),
        raw_reward=mix([-(2**31), 2**31 - 1, 0, 1, -1], -largest_raw, largest_raw),
        real_reward=mix(reals, -1.5 * largest_reward, 1.5 * largest_reward),
        reward=mix([-(2**15), INT16_MAX], -4096, 4096),
        action=numbers(model.actions),
        outcome=mix([Outcome.RUNNING], 0, 3),
        allowed=mix([0, 255], 0, 256, model.mask_bytes),
        next_allowed=mix([0, 255], 0, 256, model.mask_bytes),
        **parts,
    )


def _raw(model: Model, real: NDArray[Any]) -> NDArray[Any] | None:
    """What the sensors would read."""
    if isinstance(model.observation, Discrete):
        return None
    offsets, scales = np.transpose([(channel.raw_offset, channel.raw_scale) for channel in model.observation.channels])
    return np.asarray(np.nan_to_num((real - offsets) / scales).clip(-(2**31), 2**31 - 1).round())
