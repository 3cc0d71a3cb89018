"""Small problems to search, and `fit` in a process of its own."""

import os
import subprocess
import sys
import time

import numpy as np
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.options import Options
from tinyrl_gen.search.task import Task

from support.builds import written

SIMULATOR = """
import gymnasium
import numpy as np


class Diagonal(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (2,)), gymnasium.spaces.Discrete(2)

    def __init__(self, slope=1.0):
        self.slope = slope

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.draw(), {}

    def draw(self):
        self.at = self.np_random.random(2, np.float32) * 2 - 1
        return self.at

    def step(self, action):
        self.time, is_right = self.time + 1, action == (self.at[1] > self.slope * self.at[0])
        return self.draw(), float(is_right), False, self.time == 20, {}
"""


def diagonal(folder, slope=1.0):
    """Each of 20 steps earns 1 for naming the side of a line. One element alone can earn 15."""
    written(folder / "line.py", SIMULATOR)
    text = f'[environment]\npython = "line.py:Diagonal"\nargs = {{ slope = {slope} }}\n[agent]\ndiscount = 0\n'
    return written(folder / "diagonal.toml", text + "[training]\nsteps = 3000\n")


def task_of(problem, min_return=18, **options):
    return Task.of(open_problem(problem), Options(min_return=min_return, **options), None)


def fresh_returns(env, decide, episodes=200):
    """Played by Gymnasium's own loop."""
    returns = np.zeros(episodes)
    for episode in range(episodes):
        (seen, _), ended = env.reset(seed=10**6 + episode), False
        while not ended:
            seen, reward, terminated, truncated, _ = env.step(decide(seen))
            returns[episode], ended = returns[episode] + reward, terminated or truncated
    return returns


def start_fit(*arguments, cwd):
    """On one core, so with one worker, and in a process group of its own."""
    cwd.mkdir(exist_ok=True)
    pin = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])"
    interruptible = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    script = f"{pin}; {interruptible}; from tinyrl_gen.cli import main; main()"
    command = [sys.executable, "-c", script, "fit", *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )


def wait_for(condition, process):
    """For as long as the process searches."""
    while not (found := condition()):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.2)
    return found
