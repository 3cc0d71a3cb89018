"""How a model came to be: saved beside it, for the report and the plots."""

from dataclasses import dataclass

from tinyrl_gen.model.score import Returns, Score


@dataclass(frozen=True)
class Point:
    steps: int
    training: float | None  # the mean return of the episodes since the last point, exploration included
    validation: float | None  # the greedy policy's, if it was measured here


@dataclass(frozen=True)
class History:
    source: str | None
    seed: int
    random: Score
    steps: int
    shipped_at: int  # the step of the checkpoint that became the model
    stopped: str  # why
    saturated: dict[str, float]  # the share of each kind of number at its limit
    curve: tuple[Point, ...]
    paths: tuple[tuple[int, ...], ...]  # the states of early episodes
    returns: Returns | None = None  # of the generated C
