"""A small policy in floating point, whose parameters are one flat array."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from tinyrl_gen.envs.simulator import Policy
from tinyrl_gen.model import Model
from tinyrl_gen.real import Floats
from tinyrl_gen.search.networks import NetworkStudent
from tinyrl_gen.search.shapes import Shape
from tinyrl_gen.search.tables import TableStudent
from tinyrl_gen.search.task import Task


class Student(Protocol):
    def start(self, draws: np.random.Generator) -> Floats:
        """Random parameters."""

    def policy(self, parameters: Floats) -> Policy:
        """It is valid until the next is asked for."""

    def forward(self, parameters: Floats, seen: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The outputs for a batch, and what turns their gradient into that of the parameters."""

    def model(self, parameters: Floats, seen: Floats) -> Model:
        """In integers, with formats that suit these observations."""


def student_of(task: Task, shape: Shape, seen: Floats) -> Student:
    """It is scaled to the usual range of these observations."""
    low, high = np.quantile(seen.astype(float), [0.01, 0.99], axis=0)
    middle, radius = (low + high) / 2, (high - low) / 2
    for wider in (np.ptp(seen, axis=0) / 2, np.ptp(task.explored.seen, axis=0) / 2, 1 + abs(middle)):
        radius = np.where(radius > 1e-4 * abs(middle) + 1e-20, radius, wider)
    return (NetworkStudent if shape.kind == "dqn" else TableStudent)(task, shape, middle, radius)
