"""The self-test's known answers, from the numpy reference. It is the twin of NAME_selftest.c."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from tinyrl_gen.emit import c_files, selftest_files
from tinyrl_gen.emit.rendering import context
from tinyrl_gen.emit.selftest import CHECKSUM_MULTIPLIER, Constant, SelfTest
from tinyrl_gen.fixed import INT16_MAX, INT32_MAX, RANDOM_MULTIPLIER
from tinyrl_gen.model import Discrete, Model, Outcome, Rescale, device_save
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import Ints, rescale
from tinyrl_gen.reference.frames import Frames
from tinyrl_gen.reference.learner import Learner

WORD = 2**32 - 1


def shipped_c_files(model: Model) -> dict[str, str]:
    """All the C of an output folder. Training needs no self-test, so `c_files` leaves it out."""
    return c_files(model) | selftest_files(model, _answers(model))


@lru_cache(maxsize=1)
def _answers(model: Model) -> dict[str, Any]:
    raws = [_telling_raw(channel.from_raw, channel.limit) for channel in model.channels]
    answers: dict[str, Any] = {"raw_readings": raws, "policy_answer": _policy_answer(model, raws)}
    if model.frame_size:
        answers["frames_answer"] = _frames_answer(model)
    if model.deployment.learner:
        raw = _telling_raw(model.reward_from_milli, INT16_MAX)
        answers |= {"raw_reward": raw, "learner_answer": _learner_answer(model, raw, answers["policy_answer"])}
    return answers


@dataclass
class _Hash:
    model: Model
    value: int

    def add(self, number: int) -> None:
        self.value = self.value + number & WORD

    def mix(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self.value = (self.value + number) * RANDOM_MULTIPLIER & WORD

    def reward(self) -> int:
        return int(_signed(self.value >> 16)) >> 3

    def observation(self, spare: int = 0) -> Any:
        if isinstance(states := self.model.observation, Discrete):
            return states.first + (((self.value >> 16) * states.count & WORD) >> 16)
        return self.elements(self.model.obs_size + spare)

    def elements(self, count: int) -> Ints:
        hashes = self._next(count)
        return np.asarray((hashes >> 24 if self.model.image else _signed(hashes >> 16)) >> (hashes >> 13 & 7))

    def mask(self) -> Ints | None:
        return self._next(self.model.mask_bytes) >> 24 if self.model.runtime_masks else None

    def _next(self, count: int) -> Ints:
        """The values after each of this many mixes of 1."""
        powers = np.cumprod(np.full(count, RANDOM_MULTIPLIER, np.uint32), dtype=np.uint32)
        values = powers * np.uint32(self.value) + np.cumsum(powers, dtype=np.uint32)
        self.value = int(values[-1])
        return np.asarray(values, np.int64)


def _signed(halfword: Any) -> Any:
    return (halfword ^ 2**15) - 2**15


def _telling_raw(conversion: Rescale, limit: int) -> int:
    """A raw number that converts to neither zero nor a limit, if there is one, so that a wrong shift shows."""
    exact = ((limit / 3 + 1) * 2**conversion.shift - conversion.bias) / (conversion.multiplier or 1)
    near = [max(-INT32_MAX, min(int(exact) + step, INT32_MAX)) for step in (0, 1, -1)]
    return min(near, key=lambda raw: (abs(code := rescale(raw, conversion, -limit, limit)) == limit) + 2 * (code == 0))


def _checksum(constants: list[Constant]) -> int:
    numbers = np.frombuffer(b"".join(constant.numbers.tobytes() for constant in constants), np.uint8)
    powers = np.cumprod(np.r_[1, np.full(len(numbers) - 1, CHECKSUM_MULTIPLIER)], dtype=np.uint32)
    return int((numbers[::-1] * powers).sum(dtype=np.uint32))


def _policy_answer(model: Model, raws: list[int]) -> int:
    running, weights = _Hash(model, _checksum(context(model)["policy_constants"])), policy.constants(model)
    if model.frozen and model.deployment.learner:
        running.mix(model.weights)
    for raw, channel in zip(raws, model.channels, strict=True):
        running.add(rescale(raw, channel.from_raw, channel.lowest, channel.limit))
    for _ in range(SelfTest.of(model).decisions):
        obs, mask = running.observation(), running.mask()
        if not model.action_ranges:
            running.add(policy.greedy(model, weights, obs, mask))
        running.mix(policy.values(model, weights, obs).tolist())
    return running.value


def _frames_answer(model: Model) -> int:
    running, frames = _Hash(model, 0), Frames(model.frames, model.image)
    kind = np.uint8 if model.image else np.int16
    frames.start(running.elements(model.frame_size).astype(kind))
    running.mix(frames.push(running.elements(model.frame_size).astype(kind)).tolist())
    return running.value


def _learner_answer(model: Model, raw_reward: int, policy_answer: int) -> int:
    test = SelfTest.of(model)
    running = _Hash(model, rescale(raw_reward, model.reward_from_milli, -INT16_MAX, INT16_MAX) & WORD)
    for trained in (True, False):
        learner = Learner(model, running.value, trained=trained)
        if trained:
            learner.freeze(False)
            learner.set_exploration(test.exploration)
        for step in range(test.steps, 0, -1):
            _step(learner, running, Outcome.RUNNING if step % test.episode else Outcome.TERMINATED)
        learner.set_learning_rate(255)
        content = device_save.header(model) + learner.state.tobytes() + (policy_answer ^ WORD).to_bytes(4, "little")
        running.value = zlib.crc32(content, running.value ^ WORD) ^ WORD
    return running.value


def _step(learner: Learner, running: _Hash, outcome: Outcome) -> None:
    is_state = isinstance(learner.model.observation, Discrete)
    seen, mask = running.observation(spare=1), running.mask()
    obs = seen if is_state else seen[:-1]
    running.mix([action := learner.act(obs, mask)])
    learner.learn(obs, action, running.reward(), running.observation() if is_state else seen[1:], outcome, mask)
