"""DAgger: a student learns what its teacher would do in the states that the student itself reaches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from tinyrl_gen.envs.experience import Experience, rollout
from tinyrl_gen.model import Model
from tinyrl_gen.real import Floats
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import decode_action, encode_observation
from tinyrl_gen.search.networks import action_scale
from tinyrl_gen.search.students import Student
from tinyrl_gen.search.task import Task

ROUND_STEPS = 2500
UPDATES, BATCH, RATE = 300, 256, 0.15
HEAVIEST = 5  # times the mean, so that a few states cannot outweigh all others


@dataclass(frozen=True, eq=False)
class Lessons:
    """A row for each state."""

    seen: Floats
    wanted: Floats  # continuous actions, or how much worse each action is than the best
    allowed: Floats

    @classmethod
    def of(cls, task: Task, teacher: Model, steps: Experience) -> "Lessons":
        values = policy.evaluate(teacher, policy.constants(teacher), encode_observation(teacher, steps.seen))
        if teacher.action_ranges:
            middle, radius = action_scale(task.simulator)
            return cls(steps.seen, (decode_action(teacher, values) - middle) / radius, np.ones(values.shape))
        values = policy.forbid(teacher, values, steps.masks) if steps.masks.size else values
        allowed = values != teacher.forbidden
        return cls(steps.seen, (values.max(axis=1, keepdims=True) - values) * allowed * 1.0, allowed * 1.0)

    def __add__(self, other: "Lessons") -> "Lessons":
        return Lessons(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def distilled(
    task: Task, student: Student, teacher: Model, shown: Experience, softness: float, draws: np.random.Generator
) -> Iterator[Floats]:
    """The parameters after each round. The first is on the steps that the teacher has `shown`."""
    lessons, parameters = Lessons.of(task, teacher, shown), student.start(draws)
    for turn in count():
        targets = None if teacher.action_ranges else _targets(lessons, softness)
        yield (parameters := _fitted(student, parameters, lessons, targets, RATE / (1 + turn) ** 0.5, draws))
        steps = rollout(task.simulator, student.policy(parameters), ROUND_STEPS, int(draws.integers(2**31)))
        lessons += Lessons.of(task, teacher, steps)


def _targets(lessons: Lessons, softness: float) -> Floats:
    """The chance of each action, times how much the choice matters in that state."""
    stakes = lessons.wanted.max(axis=1, keepdims=True)
    usual = stakes.mean() or 1.0
    return np.asarray(
        _softmax(-lessons.wanted / (softness * usual), lessons.allowed) * (stakes / usual).clip(0, HEAVIEST)
    )


def _fitted(
    student: Student,
    parameters: Floats,
    lessons: Lessons,
    targets: Floats | None,
    rate: float,
    draws: np.random.Generator,
) -> Floats:
    """Adam, on the cross-entropy with the targets, or with none, on the squared error of continuous actions."""
    mean, square = np.zeros_like(parameters), np.zeros_like(parameters)
    for update, batch in enumerate(draws.integers(len(lessons.seen), size=(UPDATES, BATCH)), 1):
        outputs, backward = student.forward(parameters, lessons.seen[batch])
        if targets is None:
            wanted = lessons.wanted[batch]
            saturates = (abs(wanted) > 0.98) & (outputs * np.sign(wanted) > 1)
            delta = (outputs - wanted) * ~saturates
        else:
            wanted = targets[batch]
            delta = _softmax(outputs, lessons.allowed[batch]) * wanted.sum(axis=1, keepdims=True) - wanted
        gradient = backward(delta / BATCH)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        step = mean / (1 - 0.9**update) / (np.sqrt(square / (1 - 0.99**update)) + 1e-8)
        parameters = parameters - rate * min(1, 2 - 2 * update / UPDATES) * step
    return parameters


def _softmax(logits: Floats, allowed: Floats) -> Floats:
    logits = np.where(allowed, logits, -np.inf)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
