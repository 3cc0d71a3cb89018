"""The learner's ring of transitions."""

from typing import Any

import numpy as np

from tinyrl_gen.model import Model, Outcome
from tinyrl_gen.model.layout import OPENING
from tinyrl_gen.reference.optimizers import State, draw

Transition = dict[str, Any]


class Memory:
    """A view of the learner's state. Of an image, a transition keeps only the newest frame of `next`."""

    def __init__(self, model: Model, state: State) -> None:
        self._model, self._state, self._size = model, state, model.settings.memory

    def remember(self, step: Transition) -> None:
        if image := self._model.image:
            by_pixel = (-1, self._model.frames, image.processed_shape[2])
            before, after = (np.reshape(step[key], by_pixel).swapaxes(0, 1) for key in ("obs", "next"))
            if not self._state["stored"] or self._outcome(self._state["newest"]) != Outcome.RUNNING:
                for frame in before:
                    self._store({"frame": frame.ravel(), "outcome": OPENING})
            step = step | {"frame": after[-1].ravel()}
        self._store(step)

    def chain(self, first: int) -> list[Transition]:
        """The transitions from `first` on whose rewards make its target."""
        chain = []
        for position in range(first, first + self._model.settings.lookahead):
            slot = position % self._size
            chain.append(self._recall(slot))
            if self._outcome(slot) != Outcome.RUNNING or slot == self._state["newest"]:
                break
        return chain

    def sample(self) -> list[Transition]:
        """A chain from a random start."""
        state, bits = self._state, 32 if self._model.settings.wide else 16
        if not self._model.image:
            return self.chain(draw(state, bits) * int(state["stored"]) >> bits)
        slot = int(state["newest"]) - (draw(state, bits) * (int(state["stored"]) - self._model.frames) >> bits)
        while self._outcome(slot) == OPENING:
            slot += 1
        return self.chain(slot)

    def _outcome(self, slot: int) -> int:
        return int(self._state["memory"]["outcome"][slot])

    def _store(self, step: Transition) -> None:
        state = self._state
        state["newest"] = (int(state["newest"]) + 1) % self._size if state["stored"] else 0
        state["stored"] = min(int(state["stored"]) + 1, self._size)
        for field in step.keys() & state["memory"].dtype.names:
            state["memory"][field][state["newest"]] = step[field]

    def _recall(self, slot: int) -> Transition:
        ring = self._state["memory"]
        step = {field: ring[field][slot] for field in ring.dtype.names}
        if image := self._model.image:
            frames = ring["frame"][np.arange(slot - self._model.frames, slot + 1) % self._size]
            by_pixel = frames.reshape(len(frames), -1, image.processed_shape[2]).swapaxes(0, 1)
            step |= {"obs": by_pixel[:, :-1].ravel(), "next": by_pixel[:, 1:].ravel()}
        return step
