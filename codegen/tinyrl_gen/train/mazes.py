"""A maze file: the table learner is shown every move, in sweeps, until no value changes.

Wandering would take time that grows with the square of the path. In a sweep, what one cell learns reaches the next.
"""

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

CURVE_POINTS = 64


class MazeTrainer:
    def __init__(self, problem: Problem, simulator: Simulator, options: Options) -> None:
        assert isinstance(simulator.env, GridMaze)
        self._env = env = simulator.env
        self.experience = rollout(simulator, random_policy(simulator, options.seed), 128, seed=0)
        # The format leaves room for any path that closing a door on the device could make.
        survey = replace(Survey.of(self.experience, len(env.starts)), mean_reward=-1, best_reward=-1, largest_reward=1)
        masks = tuple(sum(1 << way for way in env.maze.moves(cell)) or 0b1111 for cell in range(len(env.maze.exits)))
        model = design(problem, survey, options)
        model = replace(model, reward_fraction_bits=max(0, model.reward_fraction_bits), runtime_masks=False)
        model = replace(model, state_masks=masks)
        # Values start at their lowest, so each is final as soon as the shortest path has reached it.
        weights = np.zeros((len(masks), 4), int)
        weights[env.starts] = -INT16_MAX
        model = replace(model, weights=model.with_masks_marked(tuple(weights.ravel().tolist())))
        self._model = with_spare_ram_used(model, options)
        self._agent = agent_factory(replace(model, settings=replace(model.settings, rate_shift=0)))(0, trained=True)
        self._curve: list[Point] = []
        self._steps, self._stopped = 0, "interrupted"

    def run(self, progress: Progress) -> list[str]:
        env, weights = self._env, self._agent.state["weights"]
        steps: list[Step] = []
        for cell in env.starts:
            for way in env.maze.moves(cell):
                to, reward, arrived = env.move(cell, way)
                steps.append((cell, b"", way, reward, to, b"", TERMINATED if arrived else TRUNCATED))
        forwards = transitions(self._model, Experience.of(steps))
        there_and_back = np.concatenate([forwards, forwards[::-1]], dtype=forwards.dtype)
        before = weights[:0]
        while not np.array_equal(before, weights):
            before = weights.copy()
            self._agent.learn_from(there_and_back)
            self._steps += len(there_and_back)
            if not self._curve or self._steps > self._curve[-1].steps * (1 + 1 / CURVE_POINTS):
                self._curve.append(Point(self._steps, None, self._mean_return()))
                progress(self._curve[-1], None)
        self._stopped = "no value changes any more"
        return []

    def model(self) -> Model:
        return replace(self._model, weights=tuple(self._agent.state["weights"].tolist()))

    def history(self) -> History:
        return History(Training(self._steps, self._stopped), curve=tuple(self._curve))

    def _mean_return(self) -> float:
        """Over every start. Where no path is known yet, an episode runs into the limit on moves."""
        values = self._agent.state["weights"].reshape(-1, 4)[self._env.starts].max(axis=1)
        returns = np.where(values > -INT16_MAX, values / 2**self._model.reward_fraction_bits, -self._env.move_limit)
        return round(float(returns.mean()), 3)
