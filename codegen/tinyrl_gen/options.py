"""What a user can ask of a run. The command line, the Python API and the problem file all end up here."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import DISCOUNT_BITS, LONGEST_DISCOUNT, to_fixed
from tinyrl_gen.model import Deployment
from tinyrl_gen.model.image import MOST_DOWNSCALE
from tinyrl_gen.model.model import Goal as Goal
from tinyrl_gen.model.model import checked_name
from tinyrl_gen.schema import Schema
from tinyrl_gen.targets import checked_target

WIDEST_LAYER = 4096
MOST_LAYERS = 16
MOST_FRAMES = 64


def _bytes(size: Any) -> Any:
    """2048, 2K and 2KB are the same."""
    if isinstance(size, str) and (match := re.fullmatch(r"(\d+\.?\d*) *([KM]?)I?B?", size.strip().upper())):
        return int(float(match[1]) * 1024 ** " KM".index(match[2] or " "))
    return size


def _listed(numbers: Any) -> Any:
    return numbers.split(",") if isinstance(numbers, str) else [numbers] if isinstance(numbers, int) else numbers


def _cells(cells: Any) -> Any:
    """One cell, or several."""
    is_one = isinstance(cells, str) or (isinstance(cells, list | tuple) and cells and isinstance(cells[0], int))
    return [cells] if is_one else cells


def _discount(discount: float) -> float:
    if discount < 1 and to_fixed(discount, DISCOUNT_BITS) == 1 << DISCOUNT_BITS:
        raise ValueError(f"it would round to 1 in the C: give 1, or at most {LONGEST_DISCOUNT:.5f}")
    return discount


Name = Annotated[str, AfterValidator(checked_name)]
Kind = Literal["table", "tiles", "dqn"]
Width = Annotated[int, Field(ge=1, le=WIDEST_LAYER)]
Widths = Annotated[tuple[Width, ...], BeforeValidator(_listed), Field(min_length=1, max_length=MOST_LAYERS)]
Discount = Annotated[float, Field(ge=0, le=1), AfterValidator(_discount)]
Steps = Annotated[int, Field(ge=0)]
Count = Annotated[int, Field(ge=1, lt=2**31)]
Batch = Annotated[int, Field(ge=1, le=1024)]
TargetName = Annotated[str, AfterValidator(checked_target)]
Bytes = Annotated[int, BeforeValidator(_bytes), Field(gt=0)]
Frames = Annotated[int, Field(ge=1, le=MOST_FRAMES)]
Crop = Annotated[tuple[Steps, Steps, Count, Count], BeforeValidator(_listed)]
Downscale = Annotated[int, Field(ge=1, le=MOST_DOWNSCALE)]
Bits = Annotated[Literal[8, 16, "auto"], BeforeValidator(lambda bits: int(bits) if str(bits).isdecimal() else bits)]
Goals = Annotated[tuple[Annotated[tuple[int, int], BeforeValidator(_listed)], ...], BeforeValidator(_cells)]


class Convolution(Schema):
    filters: Annotated[int, Field(ge=1, le=256)]
    kernel: Annotated[tuple[Count, ...], BeforeValidator(_listed), Field(min_length=1, max_length=2)]  # rows, columns
    stride: Count = 1


Convolutions = Annotated[tuple[Convolution, ...], Field(min_length=1, max_length=MOST_LAYERS)]


class Options(Schema):
    """None leaves the choice to the tool."""

    name: Name | None = None
    seed: int = 0
    agent: Kind | None = None
    hidden: Widths | None = None
    convolutions: Convolutions | None = None
    discount: Discount | None = None
    frames: Frames | None = None
    crop: Crop | None = None
    grey: bool | None = None
    downscale: Downscale | None = None
    goal: Goals = ()
    steps: Steps | None = None
    resume: bool = False
    batch: Batch | None = None
    update_every: Count | None = None
    target: TargetName | None = None
    optimize: Goal | None = None
    bits: Bits | None = None
    learner: bool | None = None
    arduino: bool | None = None
    flash: Bytes | None = None
    ram: Bytes | None = None
    min_return: float | None = None
    episodes: Count | None = None

    def over(self, defaults: "Options") -> "Options":
        """What was given here overrides the problem's own choices."""
        if self.hidden and self.agent not in (None, "dqn"):
            raise InputError(f"--agent {self.agent} has no hidden layers: leave out --hidden, or use --agent dqn")
        given = {key: getattr(self, key) for key in self.model_fields_set}
        return defaults.model_copy(update=given | ({"agent": "dqn"} if self.hidden else {}))

    def only(self, command: str, taken: str) -> "Options":
        if stray := self.model_fields_set - set(taken.split()):
            raise InputError(f"{command} has no option {min(stray)}: it takes {', '.join(taken.split())}")
        return self

    def check_bits(self, kind: str | None) -> None:
        if self.bits == 8 and kind == "tiles":  # a table's policy keeps only its decisions
            raise InputError("tiles have 16-bit values: leave out --bits 8, or use --agent dqn")

    def deployment(self, base: Deployment) -> Deployment:
        return Deployment(
            self.target or base.target,
            self.optimize or base.optimize,
            base.learner if self.learner is None else self.learner,
        )
