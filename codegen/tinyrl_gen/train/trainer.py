"""Runs training in rounds: it checks the formats, picks checkpoints, and decides when to stop."""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

from tinyrl_gen.envs.experience import Experience, Step
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import derive_seed, measure, random_score
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import History, Point
from tinyrl_gen.options import Options
from tinyrl_gen.train.design import design, device_settings, patience
from tinyrl_gen.train.formats import outgrown
from tinyrl_gen.train.loop import Learning
from tinyrl_gen.train.masks import MaskLog
from tinyrl_gen.train.saturation import saturation
from tinyrl_gen.train.selection import Selection
from tinyrl_gen.train.survey import Survey, explore

Progress = Callable[[Point, int], None]  # the latest point, and the steps now expected in all

SHORTEST_ROUND, LONGEST_ROUND = 4096, 32_768
MOST_RESTARTS = 4
NO_PROGRESS = "the return stopped improving"
PLOTTED_PATHS, LONGEST_PATH = 40, 32


class Trainer:
    """`model` and `history` give what has been learned so far, also after `run` was interrupted or failed."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self._problem, self._options, self._simulator = problem, options, problem.simulator
        self.experience = explore(self._simulator, options.seed)  # the latest
        self._survey, self._masks = self._latest_survey(), MaskLog()
        self._masks.add(self.experience)
        self._steps = self._restarted_at = self._restarts = 0
        self._stopped = "interrupted"
        self._curve: list[Point] = []
        self._paths: tuple[tuple[int, ...], ...] = ()
        self._learning = self._begin()
        self.random = random_score(self._simulator, options.seed)
        self._selection = Selection(self._simulator, options.seed, self.random)

    def run(self, progress: Progress) -> None:
        length = SHORTEST_ROUND
        while not (reason := self._reason_to_stop()):
            self._play_round(length)
            began = self._simulator.steps
            point = Point(self._steps, self._training_return(), self._validate())
            self._curve.append(point)
            progress(point, self._options.steps or self._deadline())
            self._refit_formats()
            # Validation never takes more steps than the training that follows it.
            length = max(SHORTEST_ROUND, min(self._steps // 16, LONGEST_ROUND), (self._simulator.steps - began) // 2)
        self._stopped = reason

    def model(self) -> Model:
        """The best checkpoint, with the settings for learning on the device."""
        chosen = self._selection.chosen
        model = self._masks.built_in(chosen.model if chosen else self._learning.checkpoint())
        return replace(model, settings=device_settings(model, self._survey))

    def history(self) -> History:
        chosen = self._selection.chosen
        return History(
            self._problem.source,
            self._options.seed,
            self.random,
            self._steps,
            chosen.steps if chosen else self._steps,
            self._stopped,
            saturation(self.model(), self.experience),
            tuple(self._curve),
            self._paths,
        )

    def diagnosis(self) -> list[str]:
        """Why training that stopped by itself is no better than random, if it is not."""
        chosen = self._selection.chosen
        if self._stopped != NO_PROGRESS or not chosen or chosen.score.beats(self.random, errors=8):
            return []
        # The best of many checkpoints may only have been lucky, so it plays fresh episodes.
        score = measure(self._simulator, chosen.policy, self._seed("fresh"), 100, 10_000)
        if score.beats(self.random):
            return []
        if self._survey.largest_reward == 0:
            cause = "no step earned a reward, so add one for progress towards the goal"
        elif self.random.standard_error == 0 and score.mean == self.random.mean:
            cause = "every episode gave the same return, so the goal was never reached or the actions have no effect"
        elif saturated := [name for name, share in self.history().saturated.items() if share > 0.05]:
            cause = f"its {saturated[0]} saturate, so check the scales in the environment"
        else:
            cause = "the reward may not depend on the actions, or the observation may hide what decides it"
        return [f"the agent scores {score}, no better than a random policy's {self.random}: {cause}"]

    def _seed(self, purpose: str) -> int:
        return derive_seed(self._options.seed, purpose, self._steps)

    def _latest_survey(self) -> Survey:
        return Survey.of(self.experience, self._simulator.episode_limit)

    def _begin(self) -> Learning:
        return Learning(design(self._problem, self._survey, self._options), self._simulator, self._seed("learner"))

    def _play_round(self, length: int) -> None:
        steps: list[Step] = []
        left = math.inf if self._options.steps is None else self._options.steps - self._steps
        try:
            self._learning.play(steps, length, left, self._seed("training"))
        finally:
            self._steps += len(steps)
        self.experience = experience = Experience.of(steps)
        self._masks.add(experience)
        if not self._paths and experience.seen.ndim == 1:
            episodes = list(experience.episodes())[:PLOTTED_PATHS]
            paths = ([experience.seen[span.start], *experience.following[span]] for span in episodes)
            self._paths = tuple(tuple(map(int, path[:LONGEST_PATH])) for path in paths)

    def _training_return(self) -> float | None:
        rewards = self.experience.rewards.tolist()
        returns = [math.fsum(rewards[episode]) for episode in self.experience.episodes()]
        return fmean(returns) if returns else None

    def _validate(self) -> float | None:
        chosen = self._selection.chosen
        if chosen and chosen.flawless and self._steps != self._options.steps:
            return None  # nothing can beat it, but the last checkpoint may equal it
        self._survey = self._survey.with_rewards_of(self._latest_survey())
        model = self._learning.checkpoint()
        return self._selection.consider(model, self._learning.greedy(model), self._steps, self._survey.top_reward).mean

    def _refit_formats(self) -> None:
        """A better agent can meet numbers that random play never did. Then it starts again, with room for them."""
        if self._restarts < MOST_RESTARTS and not self._reason_to_stop():
            model = self._learning.checkpoint()
            if survey := outgrown(model, self._survey, self.experience):
                self._survey, self._restarts, self._restarted_at = survey, self._restarts + 1, self._steps
                self._learning = self._begin()

    def _deadline(self) -> int:
        """Training goes on for as long again as it took to last improve, and longer while it has found nothing."""
        chosen, wait = self._selection.chosen, patience(self._learning.model, self._survey)
        hopeful = chosen and chosen.score.beats(self.random) and self._options.min_return is None
        active = max(self._selection.improved_at, self._restarted_at)
        return min(active + max(active, wait if hopeful else 4 * wait), 10 * wait)

    def _reason_to_stop(self) -> str | None:
        chosen, wanted = self._selection.chosen, self._options.min_return
        if self._options.steps is not None:
            return "took the steps asked for" if self._steps >= self._options.steps else None
        if chosen and chosen.flawless:
            return "the return cannot improve"
        if chosen and wanted is not None and chosen.score.mean - 3 * chosen.score.standard_error >= wanted:
            return "reached the return asked for"
        return NO_PROGRESS if self._steps >= self._deadline() else None
