"""A long run keeps its best model in DIR.partial as it goes, so that it can be resumed even after a kill."""

import time
from collections.abc import Callable
from pathlib import Path

from tinyrl_gen import folder
from tinyrl_gen.errors import InputError
from tinyrl_gen.model.history import Point, Progress
from tinyrl_gen.saved import HISTORY, Saved
from tinyrl_gen.train.online import OnlineTrainer
from tinyrl_gen.train.trainers import Trainer

SECONDS_BETWEEN = 60


class Checkpoints:
    def __init__(self, partial: Path, learned: Callable[[], Saved]) -> None:
        self._partial, self._learned = partial, learned
        self._due, self._is_own = time.monotonic() + SECONDS_BETWEEN, False

    def resume(self, trainer: Trainer) -> None:
        if not isinstance(trainer, OnlineTrainer):
            raise InputError("--resume is for training in a simulator")
        if not (self._partial / HISTORY).is_file():
            raise InputError(f"there is no run to resume in {self._partial}")
        saved, self._is_own = Saved.read(self._partial), True
        assert saved.history
        trainer.resume(saved.model, saved.history)

    def along_with(self, progress: Progress | None) -> Progress:
        def report(point: Point, expected: int | None) -> None:
            if time.monotonic() >= self._due:
                folder.publish(self._partial, self._learned().files())
                self._due, self._is_own = time.monotonic() + SECONDS_BETWEEN, True
            if progress:
                progress(point, expected)

        return report

    def discard(self) -> None:
        """Once the run has succeeded. What an earlier run left there stays, unless this one took it over."""
        if self._is_own:
            folder.remove(self._partial)
