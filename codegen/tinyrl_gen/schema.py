"""Checks what a user typed against a class, and says in one line which key is wrong and what was expected."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tinyrl_gen.errors import InputError

PLAINER = {
    "Value error, ": "",
    "Input should be a valid dictionary or instance of": "expected a table:",
    "Input should be a valid tuple": "expected a list",
    "Input should be": "expected",
    "Tuple should have": "expected",
    "Field required": "it is missing",
}


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                nearest = get_close_matches(key.lower(), cls.model_fields, n=1)
                advice = f"did you mean {nearest[0]!r}?" if nearest else f"expected {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r}: {advice}")
        return given

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate({key: value for key, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
            reason = first["msg"]
            for stock, plain in PLAINER.items():
                reason = reason.replace(stock, plain)
            value = "" if isinstance(first["input"], dict) else f" cannot be {first['input']!r}"
            raise InputError(f"{key}{value}: {reason}" if key else reason) from None
