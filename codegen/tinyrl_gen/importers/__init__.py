"""Reads models that were trained elsewhere. Nothing in a file is ever executed."""

from tinyrl_gen.importers.imported import Imported
from tinyrl_gen.importers.observations import read_observations
from tinyrl_gen.importers.read import read_model

__all__ = ["Imported", "read_model", "read_observations"]
