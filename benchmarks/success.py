"""How often a build with no options solves each problem, over seeds: `success.py [ID ...]`."""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import tinyrl_gen

# The return that counts as solved, the episodes that it is measured on, and the number of seeds.
PROBLEMS = {
    "CartPole-v1": (475, 100, 20),
    "Acrobot-v1": (-100, 100, 10),
    "MountainCar-v0": (-110, 100, 10),
    "LunarLander-v3": (200, 100, 10),
    "FrozenLake8x8-v1": (0.85, 2000, 10),
}


def attempt(identifier, seed):
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        try:
            output = tinyrl_gen.build(identifier, seed=seed, episodes=PROBLEMS[identifier][1], out=Path(folder, "out"))
            report = output.report
        except tinyrl_gen.CheckError as error:
            report = error.report
    return report.returns.agent.mean, report.training.steps, time.perf_counter() - began


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        for identifier in sys.argv[1:] or PROBLEMS:
            wanted, _, seeds = PROBLEMS[identifier]
            returns, steps, seconds = zip(*pool.map(attempt, [identifier] * seeds, range(seeds)), strict=True)
            print(
                f"{identifier:18} {sum(value >= wanted for value in returns)}/{seeds} reach {wanted}; "
                f"return: median {statistics.median(returns):.4g}, worst {min(returns):.4g}; "
                f"median steps {statistics.median(steps):,.0f}; "
                f"seconds: median {statistics.median(seconds):.1f}, longest {max(seconds):.1f}",
                flush=True,
            )
