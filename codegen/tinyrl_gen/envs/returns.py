"""Mean returns, and the seeds of the episodes that they are measured on."""

import hashlib

from tinyrl_gen.envs.experience import random_policy
from tinyrl_gen.envs.simulator import Policy, Simulator
from tinyrl_gen.model.score import Score


def derive_seed(seed: int, purpose: str, index: int = 0) -> int:
    """Each purpose has its own episodes: those that judge an agent played no part in making it."""
    return int.from_bytes(hashlib.blake2s(f"{seed} {purpose} {index}".encode(), digest_size=4).digest()) >> 1


def measure(simulator: Simulator, policy: Policy, seed: int, episodes: int, steps: int = 0) -> Score:
    """Plays at least this many episodes, and at least this many steps."""
    returns: list[float] = []
    end = simulator.steps + steps
    while len(returns) < episodes or simulator.steps < end:
        returns.append(simulator.play(policy, derive_seed(seed, "episode", len(returns))))
    return Score.of(returns)


def random_score(simulator: Simulator, seed: int) -> Score:
    policy = random_policy(simulator, derive_seed(seed, "random actions"))
    return measure(simulator, policy, derive_seed(seed, "random"), episodes=10, steps=5000)
