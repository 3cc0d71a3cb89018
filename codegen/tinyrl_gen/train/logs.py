"""Learning from a log. Nothing can be tried, so the agent keeps to the actions that the log shows."""

from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.simulator import TERMINATED
from tinyrl_gen.model import Discrete, Model, Network
from tinyrl_gen.model.history import History, Point, Progress, Training
from tinyrl_gen.options import Options
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import encode_observation
from tinyrl_gen.train.budget import with_spare_ram_used
from tinyrl_gen.train.counts import settled
from tinyrl_gen.train.design import design
from tinyrl_gen.train.rehearsal import UPDATES, rehearsed
from tinyrl_gen.train.saturation import saturation
from tinyrl_gen.train.support import Support, packed, parts
from tinyrl_gen.train.survey import Survey

CHECKED_ROWS = 50_000


class LogTrainer:
    def __init__(self, problem: Problem, log: Experience, options: Options) -> None:
        self.experience, self._options = log, options
        mean_episode = len(log.actions) // max(1, int(np.count_nonzero(log.outcomes == TERMINATED)))
        self._survey = Survey.of(log, mean_episode).with_declared_rewards(problem)
        model = design(problem, self._survey, options)
        self._support = Support.of(model, log)
        self._model = with_spare_ram_used(self._with_masks(model, problem), options)
        self._steps, self._stopped = 0, "interrupted"

    def run(self, progress: Progress) -> list[str]:
        log, options = self.experience, self._options
        if options.steps == 0:
            self._stopped = "took the steps asked for"
        elif self._model.is_plain_table:
            self._model, sweeps = settled(self._model, log, self._support)
            self._steps, self._stopped = len(log.actions), f"the values settled after {sweeps:,} sweeps of the log"
        else:
            for steps, model in rehearsed(self._model, log, self._support, self._survey, options):
                self._steps, self._model = steps, model
                progress(Point(steps, None), options.steps or UPDATES)
            self._stopped = "each replayed a batch from the log"
        return []

    def model(self) -> Model:
        return self._model

    def history(self) -> History:
        saturated = saturation(self._model, self.experience)
        return History(Training(self._steps, self._stopped, None, saturated, self._coverage()))

    def _coverage(self) -> dict[str, float]:
        model, starts, shown = self._model, self._support.starts, self._support.shown
        sample, weights = slice(None, None, 1 + (len(starts) - 1) // CHECKED_ROWS), np.array(model.weights)
        codes = encode_observation(model, self.experience.seen[sample])
        chosen = np.concatenate([policy.evaluate(model, weights, part).argmax(axis=1) for part in parts(codes)])
        visited = np.bincount(starts, minlength=len(shown)) > 0
        shares = {"states_visited": visited.mean()} if self._support.exact else {}
        shares |= {"actions_shown_there": shown[visited].mean(), "choices_shown": shown[starts[sample], chosen].mean()}
        return {"transitions": len(starts)} | {name: round(float(share), 6) for name, share in shares.items()}

    def _with_masks(self, model: Model, problem: Problem) -> Model:
        """A network over numbered states is held to the log by masks. So is any agent where action numbers skip."""
        shown = self._support.shown
        anywhere = shown.any(axis=0)
        if isinstance(model.observation, Discrete) and isinstance(model.function, Network):
            allowed = np.where(shown.any(axis=1, keepdims=True), shown, anywhere)
        elif not anywhere.all() and not (problem.action_names and model.is_plain_table):
            allowed = np.tile(anywhere, (model.observation.count if isinstance(model.observation, Discrete) else 1, 1))
        else:
            return model
        model = replace(model, state_masks=tuple(int.from_bytes(row.tobytes(), "little") for row in packed(allowed)))
        return replace(model, weights=model.with_masks_marked(model.weights))
