"""Observations like those that the policy will meet. Formats are fitted to them."""

import math
import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.envs.experience import random_policy
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import Action, Mask, Policy, Seen, Simulator
from tinyrl_gen.envs.spaces import Sensors
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Discrete
from tinyrl_gen.porting.matching import is_planar
from tinyrl_gen.porting.original import UNBOUNDED, Original
from tinyrl_gen.real import RealNetwork, by_pixel

Observations = NDArray[Any]  # a flat row for each

STEPS, ELEMENTS = 12_000, 2**25
# The chance of a random action in each episode, in turn. A policy that plays well would never show how it recovers.
DISTURBANCES = (0.0, 0.3, 0.0, 0.6, 0.1, 1.0)
LONGEST_VISIT = 1000  # steps of one episode


def gathered(original: Original, simulator: Simulator | None, given: NDArray[Any] | None, seed: int) -> Observations:
    network = original.function
    assert isinstance(network, RealNetwork)
    if isinstance(observation := original.observation, Discrete):
        return np.arange(observation.first, observation.last + 1)
    parts = [] if given is None else [_from_array(original, network, given)]
    parts += [_from_rollouts(original, simulator, seed)] if simulator else []
    return np.concatenate(parts) if parts else _from_bounds(network, observation, seed)


def _from_rollouts(original: Original, simulator: Simulator, seed: int) -> Observations:
    found, draws = list[Any](), random.Random(seed)
    policies: list[Policy] = [original.policy(simulator), random_policy(simulator, seed, longest_hold=4)]

    def decide(seen: Seen, mask: Mask, disturbance: float) -> Action:
        found.append(original.observed(simulator, seen))
        return policies[draws.random() < disturbance](seen, mask)

    episode = 0
    while len(found) < (STEPS if not found else min(STEPS, ELEMENTS // np.size(found[0]))):
        seen, mask = simulator.reset(derive_seed(seed, "calibration", episode))
        end = len(found) + LONGEST_VISIT
        while simulator.playing and len(found) < end:
            seen, mask, _, _ = simulator.step(decide(seen, mask, DISTURBANCES[episode % len(DISTURBANCES)]))
        episode += 1
    return np.array(found)


def _from_array(original: Original, network: RealNetwork, given: NDArray[Any]) -> Observations:
    shape, each = original.map_shape, given.shape[1:]
    if math.prod(each) != network.inputs:
        raise InputError(f"--calibration has observations of shape {each}, and the model has {network.inputs} inputs")
    rows = given.reshape(len(given), -1)
    if not shape or is_planar(each, shape, original.planes > 1) == (original.planes > 1):
        return rows
    return by_pixel(rows, shape[0] * shape[1] if original.planes > 1 else shape[2])


def _from_bounds(network: RealNetwork, sensors: Sensors, seed: int) -> Observations:
    low = np.maximum(np.resize([sensor.low for sensor in sensors], network.inputs), network.low)
    high = np.minimum(np.resize([sensor.high for sensor in sensors], network.inputs), network.high)
    if not (np.maximum(-low, high) < UNBOUNDED).all():
        raise InputError(
            "the model does not say how large its observations get: give --env ID or --calibration OBS.npy"
        )
    draws = np.random.default_rng(derive_seed(seed, "calibration"))
    found = draws.uniform(low, high, (min(STEPS, ELEMENTS // len(low)), len(low)))
    return np.where(np.resize([sensor.integer for sensor in sensors], len(low)), found.round(), found)
