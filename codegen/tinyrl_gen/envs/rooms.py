"""The six-room maze of the classic Q-learning tutorial."""

from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

ROOMS = 6
OUTSIDE = 5
DOORS = ((0, 4), (1, 3), (1, 5), (2, 3), (3, 4), (4, 5), (5, 5))
DISCOUNT = 0.8
MOVE_LIMIT = 6


class SixRooms(gymnasium.Env[int, int]):
    """The action is the room to go to. Each move to the outside earns 1.

    Staying outside earns it again, so getting there truncates the episode and does not terminate it.
    """

    def __init__(self) -> None:
        self.observation_space = Discrete(ROOMS)  # type: ignore[assignment]
        self.action_space = Discrete(ROOMS)  # type: ignore[assignment]
        self.room = 0

    def action_masks(self) -> list[bool]:
        return [(self.room, to) in DOORS or (to, self.room) in DOORS for to in range(ROOMS)]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.room = int(self.np_random.integers(ROOMS))
        return self.room, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self.action_masks()[action]:
            self.room = action
        outside = self.room == OUTSIDE
        return self.room, float(outside), False, outside, {}
