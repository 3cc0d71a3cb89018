"""The model: all that passes from training to code generation."""

import math
import re
import unicodedata
from dataclasses import dataclass
from itertools import cycle
from typing import Literal

from tinyrl_gen.fixed import ACTION_ONE, ACTIVATION_ONE, DISCOUNT_BITS, to_real
from tinyrl_gen.model.frozen import Frozen
from tinyrl_gen.model.image import Image
from tinyrl_gen.model.network import Network
from tinyrl_gen.model.settings import Settings
from tinyrl_gen.model.spaces import Channel, Discrete, Rescale, Vector
from tinyrl_gen.model.table import Table

Goal = Literal["size", "speed"]

C_KEYWORDS = re.compile(
    "auto|bool|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|inline|int|long"
    "|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile|while"
)


def plain_words(text: str) -> str:
    """Its letters and digits in lower case, without accents, and joined by underscores."""
    plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "_", plain).strip("_")


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name) or C_KEYWORDS.fullmatch(name):
        raise ValueError("it must be a C identifier: a letter, then up to 63 letters, digits or _, and no keyword")
    return name


@dataclass(frozen=True)
class Deployment:
    """Which C is written from a model."""

    target: str = "cortex-m0plus"
    optimize: Goal = "size"
    learner: bool = True


@dataclass(frozen=True)
class Model:
    name: str
    observation: Discrete | Vector | Image
    actions: Discrete
    function: Table | Network | Frozen  # a frozen one has no weights to learn, and no use for the settings
    reward_fraction_bits: int  # negative where rewards are large
    discount: int  # Q14
    settings: Settings
    weights: tuple[int, ...]
    state_masks: tuple[int, ...] = ()  # built in: a bit for each allowed action; one for each state, or one for all
    runtime_masks: bool = False  # the caller passes a mask with every observation
    action_names: tuple[str, ...] = ()
    state_names: tuple[str, ...] = ()
    frames: int = 1  # how many of the latest observations it sees together
    deployment: Deployment = Deployment()
    narrowed: Frozen | None = None  # the policy's own copy of a network that can learn
    is_actor: bool = False  # its values only rank the actions, so Q-learning cannot go on from them
    action_ranges: tuple[tuple[float, float], ...] = ()  # if the actions are continuous, and all taken at once

    @property
    def learned(self) -> Table | Network:
        assert not isinstance(self.function, Frozen)
        return self.function

    @property
    def frozen(self) -> Frozen | None:
        """The policy's network, unless it shares the learner's weights."""
        return self.function if isinstance(self.function, Frozen) else self.narrowed

    @property
    def can_learn(self) -> bool:
        return not (self.is_actor or isinstance(self.function, Frozen))

    @property
    def action_coding(self) -> list[tuple[float, float, float, float]]:
        """A continuous action is (code + the first) * the second, kept between the last two."""
        steps = [(high - low) / (2 * ACTION_ONE) for low, high in self.action_ranges]
        return [
            ((low + high) / 2 / step, step, low, high)
            for step, (low, high) in zip(steps, self.action_ranges, strict=True)
        ]

    @property
    def planes(self) -> int:
        """How many lie one after another in an observation. A single raw frame is taken as it is."""
        if isinstance(self.observation, Vector):
            return self.observation.planes
        return self.image.shape[2] if self.image and self.image.planar and not self.frame_size else 1

    @property
    def channels(self) -> tuple[Channel, ...]:
        """One for each conversion of a reading. A numbered state has none."""
        return () if isinstance(self.observation, Discrete) else self.observation.channels

    @property
    def image(self) -> Image | None:
        return self.observation if isinstance(self.observation, Image) else None

    @property
    def obs_size(self) -> int:
        """Each pixel has its frames side by side, the oldest first. So has a vector, as a whole."""
        assert not isinstance(self.observation, Discrete)
        return self.observation.size * self.frames

    @property
    def frame_size(self) -> int:
        """Of a raw frame, where the caller must pass each through NAME_frames_t; else 0."""
        if isinstance(self.observation, Image):
            return math.prod(self.observation.shape) if self.frames > 1 or self.observation.is_reduced else 0
        return self.observation.size if isinstance(self.observation, Vector) and self.frames > 1 else 0

    @property
    def value_fraction_bits(self) -> int:
        return self.reward_fraction_bits + self.function.value_shift

    @property
    def real_discount(self) -> float:
        return to_real(self.discount, DISCOUNT_BITS)

    @property
    def mask_bytes(self) -> int:
        return (self.actions.count + 7) // 8

    @property
    def mask_rows(self) -> list[list[int]]:
        """The bytes of each built-in mask."""
        return [list(mask.to_bytes(self.mask_bytes, "little")) for mask in self.state_masks]

    @property
    def forbidden(self) -> int:
        """The value that marks an action as not allowed. No learned value reaches it."""
        return -(2**15) if self.function.value_type == "int16" else -(2**31)

    @property
    def scalar_step(self) -> int:
        """What each state adds to a network's single input, which runs from 0 to 1."""
        assert isinstance(self.observation, Discrete)
        return round(ACTIVATION_ONE / max(1, self.observation.count - 1))

    @property
    def reward_from_milli(self) -> Rescale:
        return Rescale.of(2.0**self.reward_fraction_bits / 1000)

    @property
    def is_plain_table(self) -> bool:
        """One row of its weights is the values."""
        return self.function.kind == "table"

    @property
    def is_bandit(self) -> bool:
        """It has nothing to observe, so a frozen policy is a single action."""
        return isinstance(self.observation, Discrete) and self.observation.count == 1

    def with_masks_marked(self, weights: tuple[int, ...]) -> tuple[int, ...]:
        """A plain table holds its built-in masks in its own cells, so that choosing an action need not look them up."""
        if not (self.state_masks and self.is_plain_table):
            return weights
        allowed = [mask >> action & 1 for mask in self.state_masks for action in range(self.actions.count)]
        return tuple(weight if kept else self.forbidden for weight, kept in zip(weights, cycle(allowed)))

    @property
    def description(self) -> str:
        function = self.function
        if not isinstance(function, Table):
            shapes = ["x".join(map(str, shape)) for shape in function.shapes]
            return f"a {'-'.join(shapes)} network" + (f" on {self.frames} frames" if self.frames > 1 else "")
        bins = " by ".join(str(axis.bins) for axis in function.axes)
        if function.kind == "tiles":
            return f"{function.tilings} tilings of {bins} tiles, with {function.actions} actions"
        if self.is_bandit:
            return f"a bandit, with {function.actions} actions"
        return f"a table of {f'{bins} bins' if bins else f'{function.rows} states'}, with {function.actions} actions"
