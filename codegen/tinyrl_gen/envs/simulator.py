"""A Gymnasium environment as the rest of the tool sees it: checked, flattened, and with episodes that end."""

import math
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from tinyrl_gen.envs.spaces import (
    VectorReader,
    action_space,
    holds_image,
    image_reader,
    observation_reader,
    plain,
    vector_reader,
)
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Outcome

Env = gymnasium.Env[Any, Any]
Seen = Any  # a state's number, the bytes of a float32 vector, or Pixels
Mask = bytes  # a bit for each allowed action; empty where the environment has no masks
Action = Any  # a number, or a flat array if the actions are continuous
Policy = Callable[[Seen, Mask], Action]
View = Callable[[Any, bool], Seen]  # what the agent sees of a frame, given whether it is an episode's first

RUNNING, TERMINATED, TRUNCATED = map(int, Outcome)


class Pixels(bytes):
    """Stacked frames, as the C holds them."""


def as_array(seen: Seen) -> Any:
    if isinstance(seen, bytes):
        return np.frombuffer(seen, np.uint8 if isinstance(seen, Pixels) else np.float32)
    return seen


class Simulator:
    def __init__(self, env: Env, episode_limit: int = 0) -> None:
        if not (hasattr(env, "action_space") and hasattr(env, "observation_space")):
            raise InputError("the environment must set its action_space and its observation_space")
        self.actions = action_space(env.action_space)
        self.box = env.action_space if isinstance(env.action_space, gymnasium.spaces.Box) else None
        self.reader = reader = observation_reader(env.observation_space)
        self.observation = reader.description
        self.observed: Any = None  # the latest observation, as the environment gave it
        self.episode_limit = episode_limit  # the episode is truncated here; the survey sets it if none is declared
        self.masked = False
        self.steps = self.terminations = 0
        self.view: View | None = None
        self.playing, self._score = False, 0.0
        self.returns: list[float] = []  # of the episodes that have ended since it was last cleared
        self.env, self._read, self._episode_end = env, reader.read, 0
        has_method = env.has_wrapper_attr("action_masks")
        self._mask_method = env.get_wrapper_attr("action_masks") if has_method else None

    def reads_vector(self, size: int) -> bool:
        """If an observation has this many elements, it is from now on read as a vector."""
        space = self.env.observation_space
        if not isinstance(self.reader, VectorReader) and space.shape and math.prod(space.shape) == size:
            self.reader = vector_reader(space)
            self.observation, self._read = self.reader.description, self.reader.read
        return isinstance(self.reader, VectorReader) and len(self.reader.description) == size

    def reads_image(self, shape: tuple[int, int, int], *, planar: bool) -> bool:
        """The same for an image."""
        space = self.env.observation_space
        if fits := holds_image(space.shape or (), shape, planar=planar):
            self.reader = image_reader(space, shape, planar=planar)
            self.observation, self._read = self.reader.description, self.reader.read
        return fits

    def reset(self, seed: int | None = None) -> tuple[Seen, Mask]:
        self._episode_end = self.steps + self.episode_limit if self.episode_limit else 0
        self.playing, self._score = True, 0.0
        try:
            self.observed, info = self.env.reset(seed=seed)
            self.masked = self.masked or bool(self._mask_method) or "action_mask" in info
            seen = self._read(self.observed)
            return self.view(seen, True) if self.view else seen, self._mask(info) if self.masked else b""
        except Exception as error:
            raise self._failure("the reset after step", error) from error

    def step(self, action: Action) -> tuple[Seen, Mask, float, int]:
        self.steps += 1
        try:
            if self.box is not None:
                action = np.reshape(action, self.box.shape).astype(self.box.dtype).clip(self.box.low, self.box.high)
            self.observed, reward, terminated, truncated, info = self.env.step(action)
            reward = float(plain(reward))
            if not math.isfinite(reward):
                raise InputError(f"its reward is {reward}")
            if info and not self.masked and "action_mask" in info:
                raise InputError("it gives an action mask in step, so it must give one in reset too")
            outcome, seen = RUNNING, self._read(self.observed)
            self._score += reward
            if terminated:
                outcome, self.terminations = TERMINATED, self.terminations + 1
            elif truncated or self.steps == self._episode_end:
                outcome = TRUNCATED
            if outcome != RUNNING:
                self.playing = False
                self.returns.append(self._score)
            mask = self._mask(info, outcome) if self.masked else b""
            return self.view(seen, False) if self.view else seen, mask, reward, outcome
        except Exception as error:
            raise self._failure("step", error) from error

    def play(self, policy: Policy, seed: int) -> float:
        """The return of one episode."""
        seen, mask = self.reset(seed)
        while self.playing:
            seen, mask, _, _ = self.step(policy(seen, mask))
        return self.returns.pop()

    def allowed(self, mask: Mask) -> list[int]:
        """The actions that a mask allows."""
        bits = int.from_bytes(mask, "little") or -1
        return [self.actions.first + index for index in range(self.actions.count) if bits >> index & 1]

    def _mask(self, info: dict[str, Any], outcome: int = RUNNING) -> Mask:
        mask = self._mask_method() if self._mask_method else info.get("action_mask")
        if mask is None and outcome != TERMINATED:
            raise InputError("it gave an action mask before, but none now")
        flags = np.asarray([False] * self.actions.count if mask is None else mask, bool)
        if flags.shape != (self.actions.count,):
            raise InputError(f"its action mask has shape {flags.shape}, for {self.actions.count} actions")
        return np.packbits(flags, bitorder="little").tobytes()

    def _failure(self, when: str, error: Exception) -> InputError:
        return InputError(f"the environment failed at {when} {self.steps}: {cause_of(error)}")


def cause_of(error: BaseException) -> str:
    """What went wrong in a user's code, and the last line of it that ran."""
    if isinstance(error, InputError):
        return str(error)
    own, frames = str(Path(__file__).parent), traceback.extract_tb(error.__traceback__)
    places = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in frames
        if not frame.filename.startswith((own, "<")) and "site-packages" not in frame.filename
    ]
    return f"{type(error).__name__}: {error}{''.join(places[-1:])}"
