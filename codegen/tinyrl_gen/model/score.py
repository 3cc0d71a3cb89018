"""Measured returns."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    mean: float
    standard_error: float
    episodes: int

    @classmethod
    def of(cls, returns: Sequence[float]) -> "Score":
        count, mean = len(returns), statistics.fmean(returns)
        variance = math.fsum((value - mean) ** 2 for value in returns) / max(1, count - 1)
        return cls(mean, math.sqrt(variance / count), count)

    @property
    def tolerance(self) -> float:
        """How much of it may be lost: 2%, or two standard errors of a difference between two such scores."""
        return max(0.02 * abs(self.mean), 2 * math.sqrt(2) * self.standard_error)

    def beats(self, other: "Score", errors: float = 3) -> bool:
        """By more than this many standard errors."""
        return self.mean - other.mean > errors * math.hypot(self.standard_error, other.standard_error)

    def __str__(self) -> str:
        return f"{self.mean:.5g} ± {self.standard_error:.2g}"


@dataclass(frozen=True)
class Returns:
    agent: Score  # on episodes that played no part in training or in choosing the checkpoint
    random: Score
    episode_limit: int
    measured_on: str
    rule: Score | None = None  # of the user's own rule, on the same episodes
    original: Score | None = None  # on those too: of the imported model, or of the network before it was narrowed
