"""Measures a candidate as it would ship: linked for the target, and played as generated C."""

from functools import cache

import numpy as np

from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import Result
from tinyrl_gen.model.score import Score
from tinyrl_gen.runners.agents import frozen_policy
from tinyrl_gen.search.confidence import assured, examined
from tinyrl_gen.search.shapes import Shape
from tinyrl_gen.search.students import student_of
from tinyrl_gen.search.task import Cost, Task
from tinyrl_gen.targets import TARGETS
from tinyrl_gen.verify.cores import size_core
from tinyrl_gen.verify.costs import Footprint, budgeted


def linked(model: Model) -> Footprint:
    size = budgeted(size_core(model, c_files(model), TARGETS[model.deployment.target]).linked)
    assert size
    return size


@cache
def expected_cost(task: Task, shape: Shape) -> Cost:
    """With random weights. The compiler may fold a few bytes more or less of others."""
    seen = task.explored.seen[::16]
    student = student_of(task, shape, seen)
    return task.cost(linked(student.model(student.start(np.random.default_rng(0)), seen)))


def judged(task: Task, model: Model, size: Footprint, trial: int, seed: int) -> Result:
    """One of many candidates will pass by luck, so one that passes must pass again, on episodes kept for that."""
    policy, _ = frozen_policy(model, c_files(model))
    returns, holds = examined(task, policy, derive_seed(seed, "screening"))
    if holds:
        returns, holds = examined(task, policy, derive_seed(seed, "confirmation"))
    least = assured(returns, task.episodes)
    return Result(trial, model.description, size.flash, size.ram, Score.of(returns), least, holds)
