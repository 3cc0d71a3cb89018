"""Steps taken in a simulator, and the random play that gathers the first of them."""

import copy
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.envs.simulator import RUNNING, Action, Mask, Pixels, Policy, Seen, Simulator

Step = tuple[Seen, Mask, Action, float, Seen, Mask, int]  # in the order of Experience's fields

MOST_BYTES = 2**27  # of the observations that a survey or a round of training holds


@dataclass(frozen=True)
class Experience:
    """Consecutive steps, an array for each part."""

    seen: NDArray[Any]
    masks: NDArray[np.uint8]
    actions: NDArray[np.int64]
    rewards: NDArray[np.float64]
    following: NDArray[Any]
    following_masks: NDArray[np.uint8]
    outcomes: NDArray[np.int64]

    @classmethod
    def of(cls, steps: list[Step]) -> "Experience":
        seen, masks, actions, rewards, following, following_masks, outcomes = zip(*steps, strict=True)
        element = np.uint8 if isinstance(seen[0], Pixels) else np.float32
        return cls(
            _stack(seen, element),
            _stack(masks, np.uint8),
            np.array(actions),
            np.array(rewards),
            _stack(following, element),
            _stack(following_masks, np.uint8),
            np.array(outcomes),
        )

    def last(self, count: int) -> "Experience":
        return Experience(*(part[-count:] for part in vars(self).values()))

    def episodes(self) -> Iterator[slice]:
        """Those that ended."""
        ends = (np.flatnonzero(self.outcomes != RUNNING) + 1).tolist()
        return map(slice, [0, *ends], ends)


def rollout(simulator: Simulator, policy: Policy, count: int, seed: int) -> Experience:
    """It takes fewer steps where so many wide vectors would fill the memory."""
    steps: list[Step] = []
    seen, mask = simulator.reset(seed)
    if isinstance(seen, bytes) and not isinstance(seen, Pixels):
        count = min(count, MOST_BYTES // len(seen))
    while len(steps) < count:
        action = policy(seen, mask)
        following, following_mask, reward, outcome = simulator.step(action)
        steps.append((seen, mask, action, reward, following, following_mask, outcome))
        seen, mask = (following, following_mask) if outcome == RUNNING else simulator.reset()
    return Experience.of(steps)


def random_policy(simulator: Simulator, seed: int, longest_hold: int = 1) -> Policy:
    """Holds each action for at least n steps with chance 1/n, up to `longest_hold`."""
    draws, action, left = random.Random(seed), 0, 0
    if simulator.box is not None:
        box = copy.deepcopy(simulator.box)
        box.seed(seed)
        return lambda _, __: box.sample().ravel()

    def choose(_: Seen, mask: Mask) -> int:
        nonlocal action, left
        allowed = simulator.allowed(mask)
        if left == 0 or action not in allowed:
            action = allowed[int(draws.random() * len(allowed))]
            left = min(longest_hold, int(1 / (1 - draws.random())))
        left -= 1
        return action

    return choose


def _stack(items: tuple[Any, ...], element: type[np.generic]) -> NDArray[Any]:
    if isinstance(items[0], bytes):
        return np.frombuffer(b"".join(items), element).reshape(len(items), len(items[0]) // element().itemsize)
    return np.array(items)
