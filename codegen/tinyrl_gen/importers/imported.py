"""What an importer finds in a model."""

from dataclasses import dataclass
from typing import Any

from gymnasium import Space

from tinyrl_gen.real import Floats, RealNetwork


@dataclass(frozen=True, eq=False)
class Imported:
    """None stands for what the file does not say."""

    function: RealNetwork | Floats  # or a Q-table, with a row for each state
    observation: Space[Any] | None = None  # a network takes a Discrete one as one-hot
    actions: Space[Any] | None = None  # the best output is a Discrete action; a Box clips the outputs
    planar: bool = False  # the model takes an image plane after plane, though `function` never does
    is_actor: bool = False  # its outputs are known not to be Q-values
    discount: float | None = None
    notes: tuple[str, ...] = ()  # what was assumed, for the user
