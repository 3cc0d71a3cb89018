"""A problem with no environment: the agent ships blank, and learns in the field."""

import random
from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.experience import Experience, Step
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import RUNNING, Seen
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Discrete, Model
from tinyrl_gen.model.history import BLANK, History, Progress
from tinyrl_gen.options import Options
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.train.budget import with_spare_ram_used
from tinyrl_gen.train.design import design
from tinyrl_gen.train.survey import Survey

MADE_UP_STEPS = 128


class BlankTrainer:
    def __init__(self, problem: Problem, options: Options) -> None:
        if options.learner is False:
            raise InputError("with no [environment] nothing is learned here, so the C needs its learner")
        self.experience = _made_up(problem)
        model = with_spare_ram_used(design(problem, Survey.declared(problem), options), options)
        weights = Learner(model, derive_seed(options.seed, "learner"), trained=False).state["weights"]
        settings = replace(model.settings, trained_slowdown=0)
        self._model = replace(model, weights=tuple(weights.tolist()), settings=settings)

    def run(self, progress: Progress) -> list[str]:
        return []

    def model(self) -> Model:
        return self._model

    def history(self) -> History:
        return History(BLANK)


def _made_up(problem: Problem) -> Experience:
    """Steps drawn from the declared ranges. They stand in for a recording."""
    assert problem.reward_range
    draws, observation = random.Random(0), problem.observation

    def observe() -> Seen:
        if isinstance(observation, Discrete):
            return int(draws.random() * observation.count)
        return np.array([draws.uniform(sensor.low, sensor.high) for sensor in observation], np.float32).tobytes()

    mask = b"\xff" * ((problem.actions.count + 7) // 8)
    seen = [observe() for _ in range(MADE_UP_STEPS + 1)]
    steps: list[Step] = [
        (seen[at], mask, at % problem.actions.count, draws.uniform(*problem.reward_range), seen[at + 1], mask, RUNNING)
        for at in range(MADE_UP_STEPS)
    ]
    return Experience.of(steps)
