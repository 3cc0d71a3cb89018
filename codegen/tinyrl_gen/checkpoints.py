"""A long run keeps its best model in DIR.partial as it goes, so that it can be resumed even after a kill."""

import logging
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
WORTH_A_WORD = 100_000  # steps


class Checkpoints:
    def __init__(self, partial: Path, learned: Callable[[], Saved]) -> None:
        self._partial, self._learned = partial, learned
        self._due, self._is_own = time.monotonic() + SECONDS_BETWEEN, False
        self._earlier, self._fault = None, None
        try:
            self._earlier = Saved.read(partial) if (partial / HISTORY).is_file() else None
        except InputError as error:
            self._fault = error
        self._earlier_steps = self._earlier.history.training.steps if self._earlier and self._earlier.history else 0

    def resume(self, trainer: Trainer) -> None:
        if not isinstance(trainer, OnlineTrainer):
            raise InputError("--resume is for training in a simulator")
        if not (self._earlier and self._earlier.history):
            raise self._fault or InputError(f"there is no run to resume in {self._partial}")
        trainer.resume(self._earlier.model, self._earlier.history)
        self._is_own = True

    def along_with(self, progress: Progress | None) -> Progress:
        if self._earlier_steps >= WORTH_A_WORD and not self._is_own:
            notice = "%s holds a run of %s steps. This one starts afresh; --resume would go on from it."
            logging.getLogger(__package__).warning(notice, self._partial, f"{self._earlier_steps:,}")
        if self._fault:
            logging.getLogger(__package__).warning("This run keeps no checkpoints: %s", self._fault)

        def report(point: Point, expected: int | None) -> None:
            is_free = not self._fault and point.steps > self._earlier_steps  # never a longer run's place
            if is_free and time.monotonic() >= self._due:
                folder.publish(self._partial, self._learned().files())
                self._due, self._is_own = time.monotonic() + SECONDS_BETWEEN, True
            if progress:
                progress(point, expected)

        return report

    def discard(self) -> None:
        """Once the run has succeeded. What an earlier run left there stays, unless this one took it over."""
        if self._is_own:
            folder.remove(self._partial)
