"""The search space: a student's kind, layers or bins, and bits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from optuna import Trial

from tinyrl_gen.model.frozen import Bits
from tinyrl_gen.options import Kind
from tinyrl_gen.search.task import Task
from tinyrl_gen.train.coding import values_of

WIDEST, DEEPEST = 64, 2
MOST_BINNED, MOST_BINS, MOST_CELLS = 5, 32, 4096  # elements of an observation; along one; in all
SHRINK = 0.75


@dataclass(frozen=True)
class Shape:
    kind: Kind
    hidden: tuple[int, ...] = ()
    bits: Bits = 16
    bins: tuple[int, ...] = ()  # for each element; one that has a single bin is not read


def smallest(task: Task, kind: Kind) -> Shape:
    if kind == "dqn":
        return Shape(kind, bits=_widths(task)[0])
    return Shape(kind, bins=(2,) + (1,) * (len(task.sensors) - 1))


def suggested(trial: Trial, task: Task, kind: Kind) -> Shape:
    if kind == "dqn":
        depth, widths = trial.suggest_int("depth", 0, DEEPEST), _widths(task)
        hidden = tuple(trial.suggest_int(f"width {layer}", 2, WIDEST, log=True) for layer in range(depth))
        return Shape(kind, hidden, widths[trial.suggest_int("wide weights", 0, len(widths) - 1)])
    bins, elements = [1] * len(task.sensors), list(range(len(task.sensors)))
    for axis in range(trial.suggest_int("axes", 1, min(len(bins), MOST_BINNED))):
        element = trial.suggest_categorical(f"element {axis}", elements)
        while bins[element] > 1:
            element = (element + 1) % len(bins)
        count = trial.suggest_int(f"bins {axis}", 2, MOST_BINS, log=True)
        bins[element] = min(count, max(2, values_of(task.sensors[element]) or count))
    return Shape(kind, bins=tuple(bins))


def shrinking(task: Task, shape: Shape) -> Iterator[Shape]:
    """It, and then ever smaller ones of its kind."""
    while shape.hidden or math.prod(shape.bins) > 2:
        if math.prod(shape.bins) <= MOST_CELLS:
            yield shape
        hidden = tuple(width for width in _reduced(shape.hidden) if width > 1)
        shape = replace(shape, hidden=hidden, bins=_reduced(shape.bins))
        shape = replace(shape, bits=_widths(task)[0]) if shape.kind == "dqn" else shape
    yield shape
    if shape.kind == "dqn":
        yield smallest(task, shape.kind)


def _reduced(counts: tuple[int, ...]) -> tuple[int, ...]:
    largest = counts.index(max(counts)) if counts else None
    return tuple(int(SHRINK * count) if at == largest else count for at, count in enumerate(counts))


def _widths(task: Task) -> tuple[Bits, ...]:
    return (8,) if task.options.bits == 8 else (16,) if task.options.bits == 16 else (8, 16)
