"""How often the emitted learner ends up with a good policy, over seeds: `device.py [CASE ...]`.

Each case is built once. Its generated C then learns alone, and its final weights play 100 fresh episodes.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import tinyrl_gen
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.envs.returns import derive_seed, measure
from tinyrl_gen.runners.agents import agent_factory
from tinyrl_gen.train.loop import play

# The problem and its options, whether it starts from trained values, its steps, the return wanted, and the seeds.
CASES = {
    "cartpole": ("CartPole-v1", {"ram": 512}, False, 100_000, 475, 100),
    "acrobot": ("Acrobot-v1", {"ram": 4096}, False, 300_000, -100, 10),
    "mountaincar": ("MountainCar-v0", {"agent": "tiles", "ram": 4096}, False, 300_000, -120, 10),
    "cartpole-trained": ("CartPole-v1", {"ram": 512}, True, 100_000, 475, 10),
    "cartpole-trained-large": ("CartPole-v1", {}, True, 100_000, 475, 10),
}


def run(identifier, options, trained, steps, wanted, seeds):
    with tempfile.TemporaryDirectory() as folder:
        output = tinyrl_gen.build(identifier, out=Path(folder, "out"), **options)
    make, simulator, returns = agent_factory(output.saved.model), open_problem(identifier).simulator, []
    for seed in range(seeds):
        agent = make(seed, trained=trained)
        play(agent, simulator, [], steps, derive_seed(seed, "device"), at_most=steps)
        returns.append(measure(simulator, agent.greedy, derive_seed(seed, "final"), 100).mean)
    size = output.report.cores["cortex-m0plus"].linked["learning"]
    return (
        f"{output.report.agent}, {size.flash:,} B of flash, {size.ram:,} B of RAM: "
        f"{sum(value >= wanted for value in returns)}/{seeds} reach {wanted}; "
        f"median {statistics.median(returns):.4g}, worst {min(returns):.4g}"
    )


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        print(f"{case}: {run(*CASES[case])}", flush=True)
