"""Turns a reinforcement-learning problem into integer-only C for microcontrollers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tinyrl_gen.errors import CheckError, InputError

if TYPE_CHECKING:
    from tinyrl_gen.fitting import fit
    from tinyrl_gen.importing import import_model
    from tinyrl_gen.output import Output, load
    from tinyrl_gen.pipeline import build, init, maze

__all__ = ["CheckError", "InputError", "Output", "build", "fit", "import_model", "init", "load", "maze"]


def __getattr__(name: str) -> Any:
    """The pipeline is imported on first use, so that `tinyrl-gen --help` is instant."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"load": "output", "import_model": "importing", "fit": "fitting"}.get(name, "pipeline")
    return getattr(import_module(f"tinyrl_gen.{module}"), name)
