"""A problem: what the agent sees and does, and where its experience comes from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.simulator import Env, Simulator
from tinyrl_gen.envs.spaces import Sensors
from tinyrl_gen.model import Discrete, Image
from tinyrl_gen.model.history import Maze
from tinyrl_gen.model.model import checked_name, plain_words
from tinyrl_gen.options import Options


@dataclass(frozen=True)
class Problem:
    """With neither a simulator nor a log, it is learned on the device alone."""

    name: str
    observation: Discrete | Sensors
    actions: Discrete
    simulator: Simulator | None = None
    log: Experience | None = None
    maze: Maze | None = None
    source: str | None = None  # opens the problem again; None where that would take the user's own files
    remake: Callable[..., Env] | None = None  # makes its environment again, with more arguments
    options: Options = field(default_factory=Options)  # the problem's own choices
    action_names: tuple[str, ...] = ()
    state_names: tuple[str, ...] = ()
    reward_range: tuple[float, float] | None = None
    masked: bool = False  # firmware will pass masks, whether or not a simulator does
    rule: Callable[[Any], int] | None = None  # the user's hand-written policy, to compare with
    scalar_input: bool = False  # a network takes the state as one number, not one-hot
    image: Image | None = None  # how frames are processed, if the observation is an image

    @classmethod
    def of(cls, title: str, simulator: Simulator, **details: Any) -> "Problem":
        return cls(identifier_from(title), simulator.observation, simulator.actions, simulator, **details)


def identifier_from(title: str) -> str:
    name = plain_words(title)[:56]
    try:
        return checked_name(name)
    except ValueError:
        return f"agent_{name}".rstrip("_")
