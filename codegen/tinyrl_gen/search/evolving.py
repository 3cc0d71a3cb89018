"""Direct search on the return, by an evolution strategy that adapts its covariance, as CMA-ES does."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from tinyrl_gen.envs.returns import measure
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.real import Floats
from tinyrl_gen.search.students import Student

MOST_PARAMETERS = 400
POPULATION = 16
ROUND_STEPS = 10_000
ROUNDS_PER_EPISODE = 6  # as the population closes in, telling its members apart takes more episodes
SHORT_PLAY = 50  # steps, which each of those is worth at least
GROWTH = 2.0  # of the spread, where the whole population scores alike


def evolved(
    simulator: Simulator, student: Student, mean: Floats, spread: float, draws: np.random.Generator
) -> Iterator[Floats]:
    """The parameters after each round. A generation plays the same episodes, so its ranks are less noisy."""
    weights = math.log(POPULATION / 2 + 0.5) - np.log(np.arange(1, POPULATION // 2 + 1))
    weights /= weights.sum()
    scale = float(np.sqrt(np.mean(mean**2))) or 1.0
    covariance, rate = np.eye(len(mean)) * (spread * scale) ** 2, min(0.2, 2 / len(mean))
    for turn in count():
        end, plays = simulator.steps + ROUND_STEPS, 3 + turn // ROUNDS_PER_EPISODE
        while simulator.steps < end:
            root = np.linalg.cholesky(covariance + 1e-9 * covariance.diagonal().max() * np.eye(len(mean)))
            steps = draws.normal(size=(POPULATION // 2, len(mean))) @ root.T
            steps, seed = np.concatenate([steps, -steps]), int(draws.integers(2**31))
            first = measure(simulator, student.policy(mean + steps[0]), seed, plays, SHORT_PLAY * plays)
            others = (measure(simulator, student.policy(mean + step), seed, first.episodes) for step in steps[1:])
            returns = np.array([score.mean for score in (first, *others)])
            if np.ptp(returns) > 0:
                best = steps[np.lexsort([draws.random(POPULATION), -returns])[: len(weights)]]
                mean, covariance = mean + weights @ best, (1 - rate) * covariance + rate * (best.T * weights) @ best
            elif covariance.diagonal().mean() < (GROWTH * scale) ** 2:
                covariance *= GROWTH**2
        covariance = covariance.clip(-1e30, 1e30) + 1e-12 * scale**2 * np.eye(len(mean))
        yield mean
