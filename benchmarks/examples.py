"""Tunes the examples' rules by grid search, and prints them beside the generated C: `examples.py [NAME ...]`."""

import inspect
import sys
import tempfile
import time
from functools import partial
from itertools import combinations_with_replacement, product
from pathlib import Path

import tinyrl_gen
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.catalog import EXAMPLES, open_problem
from tinyrl_gen.envs.returns import derive_seed, measure, rule_policy
from tinyrl_gen.model.score import Score
from tinyrl_gen.runners.agents import agent_factory, frozen_policy
from tinyrl_gen.train.loop import play

TUNING_SEED, TEST_SEED = 1, derive_seed(0, "test")  # the test episodes are those of a build's report
EPISODES, FINALISTS = 100, 10


def steps(first, last, step):
    return [round(first + index * step, 3) for index in range(round((last - first) / step) + 1)]


def bands(levels):
    return list(combinations_with_replacement(levels, 2))


# For each rule, the arguments to try after the observation.
GRIDS = {
    "thermostat": {
        "hysteresis": bands(steps(20, 22, 0.0625)),
        "anticipating": [
            (*band, ahead) for band, ahead in product(bands(steps(21, 23, 0.125)), steps(0.02, 0.1, 0.01))
        ],
    },
    "solar": {
        "fixed_duty": [(duty,) for duty in range(4)],
        "battery_threshold": [(level, *duties) for level, duties in product(range(0, 100, 2), bands(range(4)))],
        "battery_ladder": [
            (levels,) for levels in combinations_with_replacement([0, 3, 6, *range(10, 101, 10), 95], 3)
        ],
    },
    "radio": {"fixed_channel": [(channel,) for channel in range(6)]},
}


def rule_score(simulator, rule, arguments, seed, episodes):
    return measure(simulator, rule_policy(simulator, lambda seen: rule(seen, *arguments)), seed, episodes)


def tuned(simulator, rule, grid):
    """Every setting plays a few episodes, and the best of them play many."""

    def mean(episodes, arguments):
        return rule_score(simulator, rule, arguments, TUNING_SEED, episodes).mean

    return max(sorted(grid, key=partial(mean, 6))[-FINALISTS:], key=partial(mean, EPISODES))


def learner_score(simulator, model):
    """One learner lives through all the episodes, from its trained values, exploring as it goes."""
    agent, returns = agent_factory(model)(0, trained=True), []
    for episode in range(EPISODES):
        returns += play(agent, simulator, [], 1, derive_seed(TEST_SEED, "episode", episode))
    return Score.of(returns)


def compare(name):
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        output = tinyrl_gen.build(name, out=Path(folder, name))
    model, problem = output.saved.model, open_problem(name)
    simulator = problem.simulator
    print(f"{name}: {model.description}, built in {time.perf_counter() - began:.0f} s")
    for program, size in output.report.cores[model.deployment.target].linked.items():
        print(f"  linked, {program}: {size.flash:,} B of flash, {size.ram:,} B of RAM")
    print(f"  {'policy':18} {measure(simulator, frozen_policy(model, c_files(model))[0], TEST_SEED, EPISODES)}")
    print(f"  {'learner':18} {learner_score(simulator, model)}")
    for title, grid in GRIDS[name].items():
        rule = problem.rule.__globals__[title]
        best = tuned(simulator, rule, grid)
        shipped = tuple(parameter.default for parameter in inspect.signature(rule).parameters.values())[1:]
        note = "" if best == shipped else f"; the example has {shipped}"
        score = rule_score(simulator, rule, best, TEST_SEED, EPISODES)
        print(f"  {title:18} {score} with {best}, the best of {len(grid):,}{note}", flush=True)


if __name__ == "__main__":
    for example in sys.argv[1:] or EXAMPLES:
        compare(example)
