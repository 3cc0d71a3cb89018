"""What a user can ask of a run. The command line and the Python API both end up here."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Deployment
from tinyrl_gen.model.model import Goal, checked_name
from tinyrl_gen.targets import checked_target

WIDEST_LAYER = 4096
MOST_LAYERS = 16


def _bytes(size: Any) -> Any:
    """2048, 2K and 2KB are the same."""
    if isinstance(size, str) and (match := re.fullmatch(r"([\d.]+) *([KM]?)I?B?", size.strip().upper())):
        return float(match[1]) * 1024 ** " KM".index(match[2] or " ")
    return size


def _widths(widths: Any) -> Any:
    return widths.split(",") if isinstance(widths, str) else [widths] if isinstance(widths, int) else widths


Bytes = Annotated[int, BeforeValidator(_bytes), Field(gt=0)]
Width = Annotated[int, Field(ge=1, le=WIDEST_LAYER)]
Widths = Annotated[tuple[Width, ...], BeforeValidator(_widths), Field(min_length=1, max_length=MOST_LAYERS)]


class Options(BaseModel):
    """None leaves the choice to the tool."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: Annotated[str, AfterValidator(checked_name)] | None = None
    seed: int = 0
    agent: Literal["table", "dqn"] | None = None
    hidden: Widths | None = None
    discount: Annotated[float, Field(ge=0, le=1)] | None = None
    steps: Annotated[int, Field(ge=0)] | None = None
    batch: Annotated[int, Field(ge=1, le=1024)] | None = None
    update_every: Annotated[int, Field(ge=1, le=10**6)] | None = None
    target: Annotated[str, AfterValidator(checked_target)] | None = None
    optimize: Goal | None = None
    learner: bool | None = None
    flash: Bytes | None = None
    ram: Bytes | None = None
    min_return: float | None = None
    episodes: Annotated[int, Field(ge=1)] | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate({key: value for key, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            key = str(first["loc"][0])
            if first["type"] == "extra_forbidden":
                nearest = get_close_matches(key, cls.model_fields, n=1, cutoff=0)[0]
                raise InputError(f"there is no option {key!r}: did you mean {nearest!r}?") from None
            reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            raise InputError(f"{key.replace('_', '-')} cannot be {given[key]!r}: {reason}") from None

    def deployment(self, base: Deployment) -> Deployment:
        return Deployment(
            self.target or base.target,
            self.optimize or base.optimize,
            base.learner if self.learner is None else self.learner,
        )
