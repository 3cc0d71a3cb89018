"""Refuses a model that is too large, before its numbers are held."""

from tinyrl_gen.errors import InputError
from tinyrl_gen.limits import MOST_WEIGHTS

MOST_STORED = 4 * MOST_WEIGHTS  # a critic may be among them
MOST_VALUES = 1_000_000  # in an observation, or in one layer's output
MOST_LAYERS = 64


def check_size(
    size: int, most: int = MOST_WEIGHTS, things: str = "parameters", remedy: str = "train a smaller model"
) -> int:
    if size > most:
        raise InputError(f"it has {size:,} {things} or more, and the limit is {most:,}: {remedy}")
    if size < 1:
        raise InputError("it holds an empty tensor: check the model")
    return size
