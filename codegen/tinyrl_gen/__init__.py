"""Turns a reinforcement-learning problem into integer-only C for microcontrollers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tinyrl_gen.errors import CheckError, InputError

if TYPE_CHECKING:
    from tinyrl_gen.output import Output, load
    from tinyrl_gen.pipeline import build, import_model, init, maze

__all__ = ["CheckError", "InputError", "Output", "build", "import_model", "init", "load", "maze"]


def __getattr__(name: str) -> Any:
    """The pipeline is imported on first use, so that `tinyrl-gen --help` is instant."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("tinyrl_gen.output" if name == "load" else "tinyrl_gen.pipeline"), name)
