"""Checks what a user typed against a class, and says in one line which key is wrong and what was expected."""

import re
import reprlib
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tinyrl_gen.errors import InputError

BRIEF = reprlib.Repr()
BRIEF.maxstring, BRIEF.maxlevel = 80, 1
PLAINER = {
    r"^Value error, ": "",
    r"valid dictionary.*": "table",
    r"valid tuple": "list",
    r"valid (integer|number|string|boolean).*": r"\1",
    r"a integer": "a whole number",
    r"a boolean": "true or false",
    r"^(Input should be|\w+ should have)": "expected",
    r" after validation.*": "",
    r"^Field required": "it is missing",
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
            kind = cls.model_fields[key].annotation
            if isinstance(given[key], bool) and bool not in (kind, *get_args(kind)):  # it would count as 0 or 1
                raise ValueError(f"{key} cannot be {str(given[key]).lower()}: it is not a switch")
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
                reason = re.sub(stock, plain, reason)
            value = "" if isinstance(first["input"], dict) else f" cannot be {BRIEF.repr(first['input'])}"
            raise InputError(f"{key}{value}: {reason}" if key else reason) from None
