"""How a model came to be: saved beside it, for the report and the plots."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tinyrl_gen.model.score import Returns, Score


@dataclass(frozen=True)
class Point:
    steps: int
    training: float | None  # the mean return of the episodes since the last point, exploration included
    validation: float | None = None  # the greedy policy's, if it was measured here


Progress = Callable[[Point, int | None], None]  # takes the latest point, and the steps now expected in all


@dataclass(frozen=True)
class Training:
    steps: int
    stopped: str  # why
    shipped_at: int | None = None  # the step of the checkpoint that became the model
    saturated: dict[str, float] = field(default_factory=dict)  # the share of each kind of number at its limit
    log_coverage: dict[str, float] = field(default_factory=dict)
    imported: str = ""  # the name of the model, if it was trained elsewhere
    notes: tuple[str, ...] = ()  # what was assumed
    agreement: float | None = None  # the share of the calibration on which the policy acts as the imported network


BLANK = Training(0, "with no environment, it is blank and learns on the device")


@dataclass(frozen=True)
class Trial:
    """The emitted learner, run in the simulator."""

    steps: int
    online: Score  # of the second half of its episodes, while it explored and learned
    final: Score  # of its final weights, acting greedily
    curve: tuple[Point, ...]


@dataclass(frozen=True)
class Maze:
    width: int
    exits: str  # for each cell, # for a wall or a hexadecimal digit with a bit for each of up, right, down and left
    goals: tuple[int, ...]
    start: int | None

    def moves(self, cell: int) -> dict[int, int]:
        """Where each open way leads."""
        ways = 0 if self.exits[cell] == "#" else int(self.exits[cell], 16)
        return {way: cell + stride for way, stride in enumerate((-self.width, 1, self.width, -1)) if ways >> way & 1}


@dataclass(frozen=True)
class Result:
    """A policy that a search measured: linked for the target, and played as generated C."""

    trial: int
    agent: str
    flash: int
    ram: int
    score: Score
    assured: float  # the mean of a run of fresh episodes is very likely to be at least this
    confirmed: bool


@dataclass(frozen=True)
class Search:
    study: str  # its name in the database
    target: str  # that its sizes are for
    min_return: float
    flash: int | None  # the budgets
    ram: int | None
    trials: int  # that have ended, on every machine and in every run
    front: tuple[Result, ...]  # from the smallest up


@dataclass(frozen=True)
class History:
    training: Training
    seed: int = 0
    source: str | None = None
    returns: Returns | None = None  # of the generated C
    trials: dict[str, Trial] = field(default_factory=dict)  # from "trained" values, and from "blank"
    curve: tuple[Point, ...] = ()
    paths: tuple[tuple[int, ...], ...] = ()  # the states of early episodes
    maze: Maze | None = None
    search: Search | None = None
    commands: tuple[str, ...] = ()  # that made it, in order
