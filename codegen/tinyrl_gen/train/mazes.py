"""A maze file, by prioritised sweeping: when a cell's value changes, the table learner is shown the moves into it.

Wandering would take time that grows with the square of the path. This way, each move is learned from once.
"""

from collections import deque
from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.experience import Experience, Step, random_policy, rollout
from tinyrl_gen.envs.grid import GridMaze
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.simulator import TERMINATED, TRUNCATED, Simulator
from tinyrl_gen.fixed import INT16_MAX
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import History, Point, Progress, Training
from tinyrl_gen.options import Options
from tinyrl_gen.runners.agents import agent_factory, transitions
from tinyrl_gen.train.budget import with_spare_ram_used
from tinyrl_gen.train.design import design
from tinyrl_gen.train.survey import Survey

CURVE_POINTS = 32
UNKNOWN = -INT16_MAX  # values start at their lowest, so each is final as soon as the shortest path has reached it


class MazeTrainer:
    def __init__(self, problem: Problem, simulator: Simulator, options: Options) -> None:
        assert isinstance(simulator.env, GridMaze)
        self._env = env = simulator.env
        self.experience = rollout(simulator, random_policy(simulator, options.seed), 128, seed=0)
        # The format leaves room for any path that closing a door on the device could make.
        survey = replace(Survey.of(self.experience, len(env.starts)), mean_reward=-1, best_reward=-1, largest_reward=1)
        masks = tuple(sum(1 << way for way in moves) or 0b1111 for moves in env.moves)
        model = design(problem, survey, options)
        model = replace(model, reward_fraction_bits=max(0, model.reward_fraction_bits))
        model = replace(model, state_masks=masks, runtime_masks=False)
        weights = np.zeros((len(masks), 4), int)
        weights[env.starts] = UNKNOWN
        model = replace(model, weights=model.with_masks_marked(tuple(weights.ravel().tolist())))
        self._model = with_spare_ram_used(model, options)
        self._agent = agent_factory(replace(model, settings=replace(model.settings, rate_shift=0)))(0, trained=True)
        self._values = self._agent.state["weights"].reshape(-1, 4)
        self._curve: list[Point] = []
        self._steps, self._stopped = 0, "interrupted"

    def run(self, progress: Progress) -> list[str]:
        steps = transitions(self._model, self._every_move())
        steps = steps[steps["next"].argsort(kind="stable")]
        into = np.split(steps, steps["next"].searchsorted(np.arange(1, len(self._values))))
        changed = deque(self._env.maze.goals)
        while changed:
            moves = into[changed.popleft()]
            before = self._values[moves["obs"]].max(axis=1)
            self._agent.learn_from(moves)
            changed.extend(moves["obs"][self._values[moves["obs"]].max(axis=1) > before].tolist())
            self._steps += len(moves)
            if self._steps * CURVE_POINTS > len(self._curve) * len(steps) or not changed:
                self._curve.append(Point(self._steps, None, self._mean_return()))
                progress(self._curve[-1], len(steps))
        self._stopped = "no value changes any more"
        return []

    def model(self) -> Model:
        return replace(self._model, weights=tuple(self._values.ravel().tolist()))

    def history(self) -> History:
        return History(Training(self._steps, self._stopped), curve=tuple(self._curve))

    def _every_move(self) -> Experience:
        steps: list[Step] = []
        for cell in self._env.starts:
            for way in self._env.moves[cell]:
                to, reward, arrived = self._env.move(cell, way)
                steps.append((cell, b"", way, reward, to, b"", TERMINATED if arrived else TRUNCATED))
        return Experience.of(steps)

    def _mean_return(self) -> float:
        """Over every start. Where no path is known yet, an episode runs into the limit on moves."""
        values = self._values[self._env.starts].max(axis=1)
        returns = np.where(values > UNKNOWN, values / 2**self._model.reward_fraction_bits, -self._env.move_limit)
        return round(float(returns.mean()), 3)
