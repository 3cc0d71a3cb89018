"""Mean returns, and the seeds of the episodes that they are measured on."""

import hashlib
import math
from collections.abc import Callable
from typing import Any

from tinyrl_gen.envs.experience import random_policy
from tinyrl_gen.envs.simulator import Mask, Policy, Seen, Simulator, cause_of
from tinyrl_gen.envs.spaces import plain
from tinyrl_gen.errors import InputError
from tinyrl_gen.model.score import Score


def derive_seed(seed: int, purpose: str, index: int = 0) -> int:
    """Each purpose has its own episodes: those that judge an agent played no part in making it."""
    return int.from_bytes(hashlib.blake2s(f"{seed} {purpose} {index}".encode(), digest_size=4).digest()) >> 1


def measure(
    simulator: Simulator, policy: Policy, seed: int, episodes: int, steps: int = 0, enough_steps: float = math.inf
) -> Score:
    """Plays at least this many episodes and steps, unless the episodes are so long that three take `enough_steps`."""
    returns: list[float] = []
    began = simulator.steps
    while len(returns) < episodes or simulator.steps - began < steps:
        returns.append(simulator.play(policy, derive_seed(seed, "episode", len(returns))))
        if len(returns) >= 3 and simulator.steps - began >= enough_steps:
            break
    return Score.of(returns)


def random_score(simulator: Simulator, seed: int) -> Score:
    policy = random_policy(simulator, derive_seed(seed, "random actions"))
    return measure(simulator, policy, derive_seed(seed, "random"), episodes=20, steps=5000, enough_steps=50_000)


def rule_policy(simulator: Simulator, rule: Callable[[Any], int]) -> Policy:
    """The user's own rule, which takes observations as the environment gives them."""

    def decide(_: Seen, __: Mask) -> int:
        try:
            action = int(plain(rule(simulator.observed)))
        except Exception as error:
            raise InputError(f"environment.rule failed: {cause_of(error)}") from error
        if action not in (actions := simulator.actions):
            raise InputError(f"environment.rule gave {action}, and expected {actions.first} to {actions.last}")
        return action

    return decide
