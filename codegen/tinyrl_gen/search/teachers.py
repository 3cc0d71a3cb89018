"""Trains a teacher as `build` would, for as long as it is given."""

import time
from contextlib import suppress
from dataclasses import replace

from tinyrl_gen.model import Model
from tinyrl_gen.model.history import Point
from tinyrl_gen.search.task import Task
from tinyrl_gen.targets import HOST
from tinyrl_gen.train.trainers import trainer_for


def trained_teacher(task: Task, seed: int, seconds: float) -> Model:
    """It does not stop at the return asked for, since its students will lose a little."""
    unbounded = {"seed": seed, "min_return": None, "flash": None, "ram": None, "target": HOST.name}
    design = {"agent": task.problem.options.agent} if task.sensors else {"agent": "table", "hidden": None}
    trainer = trainer_for(task.problem, task.options.model_copy(update=unbounded | design))
    deadline = time.monotonic() + seconds

    def watch(_: Point, __: int | None) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    with suppress(TimeoutError):
        trainer.run(watch)
    return replace(trainer.model(), deployment=task.deployment)
