"""Training in a simulator, in rounds: it checks the formats, picks checkpoints, and decides when to stop."""

import math
from statistics import fmean

from tinyrl_gen.envs.experience import MOST_BYTES, Experience, Step
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import derive_seed, measure, random_score
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import History, Point, Progress, Training
from tinyrl_gen.options import Options
from tinyrl_gen.train.budget import with_spare_ram_used
from tinyrl_gen.train.design import design
from tinyrl_gen.train.growth import is_outgrown, is_too_coarse, widened, zoomed
from tinyrl_gen.train.loop import Learning, play
from tinyrl_gen.train.masks import MaskLog
from tinyrl_gen.train.resuming import resumed
from tinyrl_gen.train.saturation import saturation
from tinyrl_gen.train.selection import Selection
from tinyrl_gen.train.settings import host_settings, most_steps, patience
from tinyrl_gen.train.survey import Survey, explore

SHORTEST_ROUND, LONGEST_ROUND = 4096, 32_768
MOST_RESTARTS = 4
NO_PROGRESS, OUT_OF_STEPS = "the return stopped improving", "took as many as it does without --steps"
PLOTTED_PATHS, LONGEST_PATH = 40, 32


class OnlineTrainer:
    def __init__(self, problem: Problem, simulator: Simulator, options: Options) -> None:
        self._problem, self._simulator, self._options = problem, simulator, options
        self.experience = explore(simulator, options.seed)
        self._survey, self._masks = self._latest_survey().with_declared_rewards(problem), MaskLog()
        self._masks.add(self.experience)
        self._steps = self._restarted_at = self._restarts = 0
        self._stopped, self._zoomed = "interrupted", False
        self._curve: list[Point] = []
        self._paths: tuple[tuple[int, ...], ...] = ()
        self._learning = self._begin(design(problem, self._survey, options))
        self._selection = Selection(simulator, options.seed, random_score(simulator, options.seed))

    def resume(self, earlier: Model, history: History) -> None:
        """Goes on from an earlier run's best checkpoint, in its formats. Replay starts empty."""
        if (asked := self._options.steps) is not None and asked < history.training.steps:
            raise InputError(f"--steps counts the {history.training.steps:,} that the run has taken already")
        self._learning = self._begin(resumed(self._learning.model, earlier, self._problem), trained=True)
        self._masks.adopt(earlier)
        self._steps = self._restarted_at = history.training.steps
        self._curve, self._paths, self._restarts = list(history.curve), history.paths, MOST_RESTARTS
        self._validate()

    def run(self, progress: Progress) -> list[str]:
        room = MOST_BYTES // self.experience.seen[0].nbytes  # steps
        length, validate_at = SHORTEST_ROUND if self._problem.image else min(SHORTEST_ROUND, room), 0
        while not (reason := self._reason_to_stop()):
            returns = self._play_round(length)
            began, is_due = self._simulator.steps, self._steps >= validate_at or self._steps == self._options.steps
            validation = self._validate() if is_due else None
            self._curve.append(Point(self._steps, fmean(returns) if returns else None, validation))
            progress(self._curve[-1], self._options.steps or self._deadline())
            self._refit_formats()
            length, spent = max(SHORTEST_ROUND, min(self._steps // 16, LONGEST_ROUND)), self._simulator.steps - began
            if self._problem.image or room < LONGEST_ROUND:  # rounds must be short, so validation skips some
                length = min(length, room)
                validate_at = max(validate_at, self._steps + 2 * spent)
            else:  # validation never takes more than twice the steps of the training after it
                length = max(length, spent // 2)
        self._stopped = reason
        return self._diagnosis() if reason in (NO_PROGRESS, OUT_OF_STEPS) else []

    def model(self) -> Model:
        """The best checkpoint."""
        chosen = self._selection.chosen
        model = self._masks.built_in(chosen.model if chosen else self._learning.checkpoint())
        return with_spare_ram_used(model, self._options)

    def history(self) -> History:
        shipped_at = self._selection.chosen.steps if self._selection.chosen else self._steps
        training = Training(self._steps, self._stopped, shipped_at, saturation(self.model(), self.experience))
        return History(training, curve=tuple(self._curve), paths=self._paths)

    def _seed(self, purpose: str) -> int:
        return derive_seed(self._options.seed, purpose, self._steps)

    def _latest_survey(self) -> Survey:
        return Survey.of(self.experience, self._simulator.episode_limit)

    def _begin(self, model: Model, *, trained: bool = False) -> Learning:
        settings = host_settings(model, self._survey, self._options)
        return Learning(model, settings, self._seed("learner"), trained=trained)

    def _play_round(self, length: int) -> list[float]:
        steps: list[Step] = []
        left = math.inf if self._options.steps is None else self._options.steps - self._steps
        learning = self._learning
        try:
            returns = play(learning.agent, self._simulator, steps, length, self._seed("play"), left, learning.sample)
        finally:
            self._steps += len(steps)
        self.experience = experience = Experience.of(steps)
        self._survey = self._survey.with_rewards_of(self._latest_survey())
        self._masks.add(experience)
        if not self._paths and experience.seen.ndim == 1:
            episodes = list(experience.episodes())[:PLOTTED_PATHS]
            paths = ([experience.seen[span.start], *experience.following[span]] for span in episodes)
            self._paths = tuple(tuple(map(int, path[:LONGEST_PATH])) for path in paths)
        return returns

    def _validate(self) -> float | None:
        chosen = self._selection.chosen
        if chosen and chosen.flawless and self._steps != self._options.steps:
            return None  # nothing can beat it, but the last checkpoint may equal it
        model = self._learning.checkpoint()
        return self._selection.consider(model, self._learning.greedy(model), self._steps, self._survey.top_reward).mean

    def _refit_formats(self) -> None:
        """A better agent meets other numbers than random play did. If they differ enough, it starts again."""
        if self._restarts == MOST_RESTARTS or self._reason_to_stop():
            return
        model, latest = self._learning.checkpoint(), self._latest_survey().with_declared_rewards(self._problem)
        zooms = is_too_coarse(model, self._survey, latest)
        if self._zoomed and not zooms:
            return
        self._zoomed = zooms
        survey = zoomed(model, self._survey, latest) if zooms else widened(model, self._survey, self.experience)
        redesigned = design(self._problem, survey, self._options)
        if is_outgrown(model, redesigned, self.experience):
            self._survey, self._restarted_at = survey, self._steps
            self._restarts += 1
            self._learning = self._begin(redesigned)
            if zooms:
                self._learning.take_over(self.experience)

    def _deadline(self) -> int:
        """Training goes on for as long again as it took to last improve, and longer while it has found nothing."""
        chosen, wait = self._selection.chosen, patience(self._learning.model, self._survey)
        hopeful = chosen and chosen.score.beats(self._selection.random) and self._options.min_return is None
        active = max(self._selection.improved_at, self._restarted_at)
        again = 3 * active if self._problem.image else active  # their gains come slowly, and are lost in the noise
        return min(active + max(again, wait if hopeful else 4 * wait), most_steps(self._learning.model, self._survey))

    def _reason_to_stop(self) -> str | None:
        chosen, wanted = self._selection.chosen, self._options.min_return
        if self._options.steps is not None:
            return "took the steps asked for" if self._steps >= self._options.steps else None
        if chosen and chosen.flawless:
            return "the return cannot improve"
        if chosen and wanted is not None and chosen.score.mean - 3 * chosen.score.standard_error >= wanted:
            return "reached the return asked for"
        if self._steps >= most_steps(self._learning.model, self._survey):
            return OUT_OF_STEPS
        return NO_PROGRESS if self._steps >= self._deadline() else None

    def _diagnosis(self) -> list[str]:
        """Why the agent is no better than random, if it is not."""
        chosen, random = self._selection.chosen, self._selection.random
        if not chosen or chosen.score.beats(random, errors=8):
            return []
        if chosen.model.is_bandit and chosen.model.deployment.learner and self._survey.largest_reward:
            return []  # under drift no action need be best on average, and it is the learner that gains
        # The best of many checkpoints may only have been lucky, so it plays fresh episodes.
        score = measure(self._simulator, chosen.policy, self._seed("fresh"), episodes=100, steps=10_000)
        if score.beats(random):
            return []
        if self._survey.largest_reward == 0:
            cause = "no step earned a reward, so add one for progress towards the goal"
        elif random.standard_error == 0 and score.mean == random.mean:
            cause = "every episode gave the same return, so the goal was never reached or the actions have no effect"
        elif saturated := [name for name, share in self.history().training.saturated.items() if share > 0.05]:
            cause = f"its {saturated[0]} saturate, so check their ranges"
        else:
            cause = "the reward may not depend on the actions, or the observation may hide what decides it"
        return [f"the agent scores {score}, no better than a random policy's {random}: {cause}"]
