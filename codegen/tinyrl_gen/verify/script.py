"""The inputs that parity is checked on: a recorded trajectory, then extremes."""

import random
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.fixed import ACTIVATION_LIMIT, INT16_MAX, to_real
from tinyrl_gen.model import Discrete, Model, Outcome
from tinyrl_gen.model.layout import Record, mask_type, observation_type, record
from tinyrl_gen.reference.conversions import encode_observation, encode_reward

Script = NDArray[np.void]
WORK = 300_000  # weights times steps: a large model gets a shorter script


class Start(IntEnum):
    GO_ON = 0
    TRAINED = 1
    BLANK = 2


def recorded_steps(model: Model) -> int:
    return max(16, min(WORK // model.function.size, 128))


def input_layout(model: Model) -> Record:
    vector = not isinstance(model.observation, Discrete)
    return record({
        "start": "uint32",
        "seed": "uint32",
        "raw": "int32",
        "real_reward": "float32",
        "real_obs": ("float32", observation_type(model)[1]) if vector else None,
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
    return _script(
        model,
        raw=np.round(experience.rewards * 1000).clip(-(2**31), 2**31 - 1),
        real_reward=experience.rewards,
        real_obs=experience.seen,
        obs=encode_observation(model, experience.seen),
        next=encode_observation(model, experience.following),
        reward=encode_reward(model, experience.rewards),
        action=experience.actions,
        outcome=experience.outcomes,
        allowed=experience.masks,
        next_allowed=experience.following_masks,
    )


def full_script(model: Model, recorded: Script) -> Script:
    """The trained learner meets the recording and then the extremes; so does a blank one, on half of each."""
    wild = extremes(model, recorded_steps(model))
    half = len(wild) // 2
    runs = [np.concatenate([recorded, wild[:half]]), np.concatenate([recorded[:half], wild[half:]])]
    for run, start, seed in zip(runs, (Start.TRAINED, Start.BLANK), (1, 2**32 - 1), strict=True):
        run["start"][0], run["seed"][0] = start, seed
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
        return mix(edges, space.first, space.last + 1) // 1

    reals = [0.0, np.nan, np.inf, -np.inf, 3e38, -3e38]
    largest_reward = to_real(INT16_MAX, model.reward_fraction_bits)
    largest_raw = min(1500 * largest_reward, 2**31 - 1)
    if isinstance(model.observation, Discrete):
        parts = {"obs": numbers(model.observation), "next": numbers(model.observation)}
    else:
        channels = model.observation.channels
        edges = [-(2**15), INT16_MAX, -ACTIVATION_LIMIT, ACTIVATION_LIMIT, 0]
        parts = {name: mix(edges, -2048, 2048, len(channels)) for name in ("obs", "next")}
        codes = mix(reals, -1.2 * ACTIVATION_LIMIT, 1.2 * ACTIVATION_LIMIT, len(channels))
        parts["real_obs"] = (codes / [c.scale for c in channels] + [c.offset for c in channels]).clip(-3e38, 3e38)
    return _script(
        model,
        raw=mix([-(2**31), 2**31 - 1, 0, 1, -1], -largest_raw, largest_raw),
        real_reward=mix(reals, -1.5 * largest_reward, 1.5 * largest_reward),
        reward=mix([-(2**15), INT16_MAX], -4096, 4096),
        action=numbers(model.actions),
        outcome=mix([Outcome.RUNNING], 0, 3),
        allowed=mix([0, 255], 0, 256, model.mask_bytes),
        next_allowed=mix([0, 255], 0, 256, model.mask_bytes),
        **parts,
    )


def _script(model: Model, **columns: NDArray[Any]) -> Script:
    script: Script = np.zeros(len(columns["obs"]), input_layout(model))
    for name in set(columns) & set(script.dtype.names or ()):
        script[name] = columns[name]
    return script
