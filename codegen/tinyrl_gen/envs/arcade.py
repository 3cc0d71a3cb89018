"""Atari games, which are learned from other rewards and episodes than those that they are scored on."""

import numpy as np

from tinyrl_gen.envs.simulator import RUNNING, TERMINATED, Env, Mask, Seen, Simulator

LONGEST_GAME = 27_000  # steps: half an hour
LONGEST_DROUGHT = 1000  # steps without a reward, after which the game is cut short
STANDSTILL = 4  # steps in which no pixel changes


class Arcade(Simulator):
    """Returns are a whole game's points. The learner gets the sign of each reward, and an end at each lost life.

    It gets an end at a standstill too: a greedy policy would repeat that action for ever, so it is worth nothing.
    """

    def __init__(self, env: Env, episode_limit: int = 0) -> None:
        super().__init__(env, episode_limit or LONGEST_GAME)
        self._lives_left = env.get_wrapper_attr("ale").lives

    def reset(self, seed: int | None = None) -> tuple[Seen, Mask]:
        if seed is not None or not self.playing:
            self._latest = super().reset(seed)
            self._game_end, self._lives, self._still = self._episode_end, self._lives_left(), 0
            self._allow_a_drought()
        return self._latest

    def step(self, action: int) -> tuple[Seen, Mask, float, int]:
        before, lives = np.copy(self.observed), self._lives  # a wrapper may reuse its buffer
        seen, mask, reward, outcome = super().step(action)
        self._latest, self._lives = (seen, mask), self._lives_left()
        self._still = self._still + 1 if np.array_equal(before, self.observed) else 0
        if reward:
            self._allow_a_drought()
        if self._lives < lives or (outcome == RUNNING and self._still >= STANDSTILL):
            outcome = TERMINATED
        return seen, mask, float(np.sign(reward)), outcome

    def _allow_a_drought(self) -> None:
        self._episode_end = min(self._game_end, self.steps + LONGEST_DROUGHT)
