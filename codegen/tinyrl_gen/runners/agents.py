"""An agent that takes real units, twice over: the generated C through cffi, and the numpy reference.

Both give the same bits, so the choice between them never changes a result.
"""

import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import cffi
import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.emit import c_files, render
from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.simulator import Action, Mask, Policy, Seen, Simulator, as_array
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Model, Outcome, Table
from tinyrl_gen.model.layout import filled, learner_layout, transition_layout
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import Ints, decode_action, encode_observation, encode_reward
from tinyrl_gen.reference.frames import Frames
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.runners import views
from tinyrl_gen.targets import HOST
from tinyrl_gen.toolchain.compiler import missing_compiler, shared_library, write_files

Transitions = NDArray[np.void]

TRAINING_FLAGS = ("-O3", *(["-march=native"] if platform.machine() == "x86_64" else []))


class Agent(Protocol):
    """A learner. `begin` gives an episode's first action; `step` learns, and gives the next."""

    state: Any  # the learner's record, live

    @property
    def greedy(self) -> Policy: ...
    @property
    def begin(self) -> Policy: ...
    @property
    def step(self) -> Callable[[Seen, Mask, float, int], int]: ...

    def learn_from(self, steps: Transitions) -> None: ...

    def replay(self, updates: int) -> None: ...


class AgentFactory(Protocol):
    def __call__(self, seed: int, trained: bool = False) -> Agent: ...


def agent_factory(model: Model) -> AgentFactory:
    """Makes agents from seeds: compiled ones, unless there is no compiler."""
    model = replace(model, deployment=replace(model.deployment, learner=True), narrowed=None)  # even if none ships
    if missing_compiler(HOST):
        return partial(ReferenceAgent, model)
    return partial(CompiledAgent, Library(model, c_files(model), _flags(model)))


def frozen_policy(model: Model, files: dict[str, str]) -> tuple[Policy, str]:
    """The policy in these C files, or the reference's if there is no compiler, and which it is."""
    if not missing_compiler(HOST):
        return Library(model, files, _flags(model)).policy(), "the generated C"
    weights, frames = policy.constants(model), Frames(model.frames, model.image)

    def decide(seen: Seen, mask: Mask) -> Action:
        if model.action_ranges:
            return decode_action(model, policy.values(model, weights, _code(model, seen)))
        if model.frame_size:
            frame = np.frombuffer(seen[0], np.uint8 if model.image else np.float32)
            seen = (frames.start if seen[1] else frames.push)(frame)
        return policy.greedy(model, weights, _code(model, seen), _bits(model, mask))

    return decide, "the numpy reference"


@contextmanager
def as_firmware(simulator: Simulator, model: Model) -> Iterator[None]:
    """Meanwhile the simulator gives what the frozen policy takes, which stacks any frames itself."""
    before = simulator.view
    simulator.view = views.raw(model.image) if model.frame_size else views.stacked(1, model.image)
    try:
        yield
    finally:
        simulator.view = before


def _flags(model: Model) -> tuple[str, ...]:
    return ("-O2",) if isinstance(model.function, Table) else TRAINING_FLAGS


class Library:
    """A model's C files, compiled for the host and loaded."""

    def __init__(self, model: Model, files: dict[str, str], flags: tuple[str, ...]) -> None:
        self.model, self.ffi = model, cffi.FFI()
        self.ffi.cdef(render("harness/agent.h", model))
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            sources = write_files(Path(scratch), files | {"agent.c": render("harness/agent.c", model)})
            path = shared_library(Path(scratch, "agent.so"), sources, *flags)
            try:
                self.c: Any = self.ffi.dlopen(str(path), os.RTLD_NODELETE)  # its functions may outlive this object
            except OSError as error:
                remedy = "if that folder is mounted noexec, set TMPDIR to another"
                raise InputError(f"{error}: {remedy}") from error

    def policy(self) -> Policy:
        if self.model.action_ranges:
            return self._steer
        if not self.model.frame_size:
            return partial(self.c.decide)
        frames = self.ffi.new("int16_t[]", self.model.obs_size)
        return lambda seen, mask: self.c.decide_from_frame(frames, *seen, mask)

    def _steer(self, seen: Seen, _: Mask) -> Action:
        values = np.empty(self.model.actions.count, np.float32)
        self.c.steer(seen, self.ffi.from_buffer("float[]", values.data))
        return values


class CompiledAgent:
    def __init__(self, library: Library, seed: int, trained: bool = False) -> None:
        c, self._library = library.c, library
        memory = np.zeros(c.agent_size() + 64, np.uint8)
        memory = memory[-memory.ctypes.data % 64 :]  # aligned for vector loads
        self._pointer = pointer = library.ffi.from_buffer(memory.data)
        c.agent_start(pointer, seed, trained)
        self.state: Any = np.ndarray((), learner_layout(library.model), memory)
        self.greedy = partial(c.agent_exploit, pointer)
        self.begin = partial(c.agent_begin, pointer)
        self.step = partial(c.agent_step, pointer)

    def learn_from(self, steps: Transitions) -> None:
        self._library.c.agent_absorb(
            self._pointer, self._library.ffi.from_buffer(steps.view(np.uint8).data), len(steps)
        )

    def replay(self, updates: int) -> None:
        self._library.c.agent_rehearse(self._pointer, updates)


class ReferenceAgent:
    def __init__(self, model: Model, seed: int, trained: bool = False) -> None:
        self._model, self._learner = model, Learner(model, seed, trained=trained)
        self.state = self._learner.state

    def greedy(self, seen: Seen, mask: Mask) -> int:
        return self._learner.greedy(_code(self._model, seen), _bits(self._model, mask))

    def begin(self, seen: Seen, mask: Mask) -> int:
        self._now = _code(self._model, seen)
        self._action = self._learner.act(self._now, _bits(self._model, mask))
        return self._action

    def step(self, seen: Seen, mask: Mask, reward: float, outcome: int) -> int:
        following, code = _code(self._model, seen), int(encode_reward(self._model, reward))
        self._learner.learn(self._now, self._action, code, following, outcome, _bits(self._model, mask))
        return self.begin(seen, mask) if outcome == Outcome.RUNNING else self._action

    def learn_from(self, steps: Transitions) -> None:
        for step in steps:
            mask = step["allowed"] if self._model.runtime_masks else None
            self._learner.learn(step["obs"], int(step["action"]), step["reward"], step["next"], step["outcome"], mask)

    def replay(self, updates: int) -> None:
        for _ in range(updates):
            self._learner.replay()


def transitions(model: Model, experience: Experience) -> Transitions:
    """Experience as a learner stores it."""
    return filled(
        transition_layout(model),
        obs=encode_observation(model, experience.seen),
        next=encode_observation(model, experience.following),
        reward=encode_reward(model, experience.rewards),
        action=experience.actions,
        outcome=experience.outcomes,
        allowed=experience.following_masks,
    )


def _code(model: Model, seen: Seen) -> Ints:
    return encode_observation(model, as_array(seen))


def _bits(model: Model, mask: Mask) -> list[int] | None:
    return list(mask) if model.runtime_masks else None
