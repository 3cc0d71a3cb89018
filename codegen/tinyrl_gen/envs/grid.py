"""A maze file as an environment."""

from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import INT16_MAX
from tinyrl_gen.model.history import Maze


class GridMaze(gymnasium.Env[Any, Any]):
    """Each move costs 1, and the goal ends the episode. With no marked start, an episode starts anywhere."""

    def __init__(self, maze: Maze) -> None:
        self.observation_space, self.action_space = Discrete(len(maze.exits)), Discrete(4)
        self.maze, self._goals = maze, frozenset(maze.goals)
        self.moves = [maze.moves(cell) for cell in range(len(maze.exits))]
        self.starts, farthest = self._cells_with_a_way_out()
        if not self.starts or not (maze.start is None or maze.start in self.starts):
            origin = "any cell" if maze.start is None else "the start at {},{}".format(*divmod(maze.start, maze.width))
            raise InputError(f"the goal is unreachable: no path leads to it from {origin}")
        self.move_limit = 2 * farthest + 8
        # A path too long for the negative half of a 16-bit value borrows the positive half.
        self.goal_bonus = min(max(0, farthest + 2 - INT16_MAX), INT16_MAX + 1)

    def move(self, cell: int, action: int) -> tuple[int, float, bool]:
        to = self.moves[cell].get(action, cell)
        return to, (self.goal_bonus if to in self._goals else 0) - 1.0, to in self._goals

    def action_masks(self) -> list[bool]:
        return [action in self.moves[self._cell] for action in range(4)]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        anywhere = self.starts[self.np_random.integers(len(self.starts))]
        self._cell = anywhere if self.maze.start is None else self.maze.start
        return self._cell, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self._cell, reward, arrived = self.move(self._cell, action)
        return self._cell, reward, arrived, False, {}

    def _cells_with_a_way_out(self) -> tuple[list[int], int]:
        """And how far the farthest of them is."""
        found, ring, farthest = set(self._goals), set(self._goals), -1
        while ring:
            ring = {to for cell in ring for to in self.moves[cell].values()} - found
            found |= ring
            farthest += 1
        return sorted(found - self._goals), farthest
