"""Turns a reinforcement-learning problem into integer-only C for microcontrollers."""

from typing import TYPE_CHECKING, Any

from tinyrl_gen.errors import CheckError, InputError

if TYPE_CHECKING:
    from tinyrl_gen.pipeline import Output, build, load

__all__ = ["CheckError", "InputError", "Output", "build", "load"]


def __getattr__(name: str) -> Any:
    """The pipeline is imported on first use, so that `tinyrl-gen --help` is instant."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tinyrl_gen import pipeline

    return getattr(pipeline, name)
