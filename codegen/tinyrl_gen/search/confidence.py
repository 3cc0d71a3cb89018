"""Whether a policy will hold its return on episodes that it has not played."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import Policy
from tinyrl_gen.model.score import Score
from tinyrl_gen.search.task import USUAL_EPISODES, Task

ERRORS = NormalDist().inv_cdf(0.98)
FIRST_LOOK = 25  # episodes; each later look doubles them
LEAST_STEPS = 2500  # before it is given up, so that short episodes still give a fair figure
UNSEEN_DISASTERS = 3  # what has not happened in n episodes may still happen 3 times in n
BENEFIT_OF_DOUBT = 1.5  # standard errors


def assured(returns: Sequence[float], episodes: int) -> float:
    """What the mean of this many more episodes will reach, 98 times in 100.

    It allows for the noise of both means, and by Cornish and Fisher's expansion, for rare disasters.
    A sample that happens to have few of those also understates its noise, so the worst episode counts twice.
    """
    returns = [*returns, min(returns)]
    score, known, fresh = Score.of(returns), 1 / len(returns), 1 / episodes
    if not (variance := score.standard_error**2 * (1 + fresh / known)):
        return score.mean
    third = float(np.mean((np.array(returns) - score.mean) ** 3)) * (fresh + known) * (fresh + 2 * known)
    skew = min(0.0, third / variance**1.5)
    return score.mean - math.sqrt(variance) * (ERRORS - (ERRORS**2 - 1) * skew / 6)


def prospect(task: Task, score: Score) -> float:
    """About what could be assured, if this mean and this spread were right."""
    spread = score.standard_error * math.sqrt(score.episodes)
    return score.mean - ERRORS * spread * math.sqrt(1 / task.episodes + 1 / _most_episodes(task))


def examined(task: Task, policy: Policy, seed: int) -> tuple[list[float], bool]:
    """Its returns, and whether it holds. It plays until that is clear."""
    returns, least_steps = list[float](), task.simulator.steps + LEAST_STEPS
    while len(returns) < _most_episodes(task):
        for episode in range(len(returns), min(2 * len(returns) or FIRST_LOOK, _most_episodes(task))):
            returns.append(task.simulator.play(policy, derive_seed(seed, "episode", episode)))
        score, disasters = Score.of(returns), [min(task.random_return, *returns)] * UNSEEN_DISASTERS
        is_hopeless = prospect(task, score) + BENEFIT_OF_DOUBT * score.standard_error < task.min_return
        if is_hopeless and task.simulator.steps >= least_steps:
            return returns, False
        if len(returns) > FIRST_LOOK and assured(returns + disasters, task.episodes) >= task.min_return:
            return returns, True
    return returns, assured(returns, task.episodes) >= task.min_return


def _most_episodes(task: Task) -> int:
    return 4 * max(task.episodes, USUAL_EPISODES)
