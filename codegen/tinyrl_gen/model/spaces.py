"""What an agent sees and does, and how each is coded in integers."""

from dataclasses import dataclass
from enum import IntEnum

from tinyrl_gen.fixed import integer_type


class Outcome(IntEnum):
    RUNNING = 0
    TERMINATED = 1  # nothing follows
    TRUNCATED = 2  # the episode was cut short, but the next state still has a value


@dataclass(frozen=True)
class Discrete:
    """States or actions. They keep the numbers that the environment gives them."""

    count: int
    first: int = 0

    @property
    def last(self) -> int:
        return self.first + self.count - 1

    @property
    def integer_type(self) -> str:
        """It has room past the last number, so that counting up to the end cannot wrap."""
        return integer_type(self.first, self.last + 1)

    def __contains__(self, number: int) -> bool:
        return self.first <= number <= self.last


@dataclass(frozen=True)
class Channel:
    """One element of an observation vector: code = (real - offset) * scale, rounded and saturated."""

    offset: float
    scale: float
    limit: int
    name: str = ""
    unit: str = ""
    raw_scale: float = 0.001  # real = raw * raw_scale + raw_offset
    raw_offset: float = 0.0
    signed: bool = True

    @property
    def lowest(self) -> int:
        return -self.limit if self.signed else 0

    @property
    def from_raw(self) -> "Rescale":
        return Rescale.of(self.raw_scale * self.scale, (self.raw_offset - self.offset) * self.scale)

    @property
    def real_range(self) -> tuple[float, float]:
        """Values outside it saturate."""
        return self.offset + self.lowest / self.scale, self.offset + self.limit / self.scale


@dataclass(frozen=True)
class Vector:
    channels: tuple[Channel, ...]
    planes: int = 1  # more if a convolution reads it as a map that lies plane after plane

    @property
    def size(self) -> int:
        return len(self.channels)


@dataclass(frozen=True)
class Rescale:
    """A conversion between integer scales: (raw * multiplier + bias) >> shift, in 64 bits."""

    multiplier: int
    bias: int
    shift: int

    @classmethod
    def of(cls, slope: float, intercept: float = 0.0) -> "Rescale":
        """Rounds raw * slope + intercept. The sum stays below 2^63 for any 32-bit raw."""
        shift = 46
        while shift > 0 and (abs(slope) >= 2.0 ** (30 - shift) or abs(intercept) >= 2.0 ** (60 - shift)):
            shift -= 1
        multiplier = max(-(2**30), min(round(slope * 2**shift), 2**30))
        bias = max(-(2**61), min(round((intercept + 0.5) * 2**shift), 2**61))
        return cls(multiplier, bias, shift)
