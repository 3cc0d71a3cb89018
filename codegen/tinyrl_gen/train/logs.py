"""Learning from a log. Nothing can be tried, so the agent keeps to the actions that the log shows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import TERMINATED
from tinyrl_gen.fixed import INT16_MAX
from tinyrl_gen.model import Discrete, Model, Network, Table
from tinyrl_gen.model.history import History, Point, Progress, Training
from tinyrl_gen.options import Options
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import Ints, encode_observation
from tinyrl_gen.runners.agents import agent_factory, transitions
from tinyrl_gen.train.budget import with_spare_ram_used
from tinyrl_gen.train.counts import settled
from tinyrl_gen.train.design import design
from tinyrl_gen.train.saturation import saturation
from tinyrl_gen.train.settings import log_settings
from tinyrl_gen.train.support import Regions, shown
from tinyrl_gen.train.survey import Survey

UPDATES, ROUNDS, AVERAGED_ROUNDS = 30_000, 100, 20
CHECKED_ROWS = 20_000


class LogTrainer:
    def __init__(self, problem: Problem, log: Experience, options: Options) -> None:
        self.experience, self._options = log, options
        self._survey = Survey.of(log, len(log.actions)).with_declared_rewards(problem)
        model = design(problem, self._survey, options)
        self._actions = log.actions - model.actions.first
        self._places, self._following_places, count = _places(model, log)
        self._shown = shown(self._places, self._actions, (count, model.actions.count))
        self._model = with_spare_ram_used(self._with_masks(model, problem), options)
        self._steps, self._stopped = 0, "interrupted"

    def run(self, progress: Progress) -> list[str]:
        if self._options.steps == 0:
            self._stopped = "took the steps asked for"
        elif self._model.is_plain_table:
            self._model, sweeps = settled(self._model, self.experience, self._places, self._following_places)
            self._steps, self._stopped = len(self._actions), f"the values settled after {sweeps:,} sweeps of the log"
        else:
            self._replay(progress)
        return []

    def model(self) -> Model:
        return self._model

    def history(self) -> History:
        model, sample = self._model, slice(None, None, 1 + len(self._actions) // CHECKED_ROWS)
        codes = encode_observation(model, self.experience.seen[sample])
        chosen = np.concatenate([
            policy.evaluate(model, np.array(model.weights), part).argmax(axis=1)
            for part in np.array_split(codes, 1 + len(codes) // 1000)
        ])  # fmt: skip
        visited = self._shown.any(axis=1)
        coverage = {
            "transitions": len(self._actions),
            "states_visited": visited.mean(),
            "actions_shown_there": self._shown[visited].mean(),
            "choices_shown": self._shown[self._places[sample], chosen].mean(),
        }
        rounded = {name: round(float(share), 4) for name, share in coverage.items()}
        return History(Training(self._steps, self._stopped, None, saturation(model, self.experience), rounded))

    def _with_masks(self, model: Model, problem: Problem) -> Model:
        """A network over numbered states is held to the log by masks. So is any agent where action numbers skip."""
        anywhere = self._shown.any(axis=0)
        if isinstance(model.observation, Discrete) and isinstance(model.function, Network):
            allowed = np.where(self._shown.any(axis=1, keepdims=True), self._shown, anywhere)
        elif not anywhere.all() and not (problem.action_names and model.is_plain_table):
            allowed = np.tile(anywhere, (model.observation.count if isinstance(model.observation, Discrete) else 1, 1))
        else:
            return model
        model = replace(model, state_masks=tuple(int.from_bytes(row.tobytes(), "little") for row in _packed(allowed)))
        return replace(model, weights=model.with_masks_marked(model.weights))

    def _replay(self, progress: Progress) -> None:
        """Targets take only the actions shown near the next observation, and the others are taught a low value."""
        host = replace(self._model, state_masks=(), runtime_masks=True)
        masks = _packed(self._shown)[self._following_places]
        steps = transitions(host, replace(self.experience, following_masks=masks))
        steps = np.concatenate([steps, self._discouragements(steps)], dtype=steps.dtype)
        host = replace(host, settings=log_settings(host, self._survey, self._options, len(steps)))
        agent = agent_factory(host)(derive_seed(self._options.seed, "learner"))
        agent.learn_from(steps)
        updates = self._options.steps or UPDATES
        recent: list[Ints] = []
        for round_ in range(1, ROUNDS + 1):
            agent.replay(updates * round_ // ROUNDS - self._steps)
            self._steps = updates * round_ // ROUNDS
            recent = [*recent[1 - AVERAGED_ROUNDS :], agent.state["weights"].astype(np.int64)]
            self._model = replace(self._model, weights=tuple((np.sum(recent, axis=0) // len(recent)).tolist()))
            progress(Point(self._steps, None), updates)
        self._stopped = "replayed the log"

    def _discouragements(self, steps: NDArray[np.void]) -> NDArray[np.void]:
        """A made-up last step for actions that are not shown near a row, worth less than anything that is."""
        missing = ~self._shown[self._places]
        rows = np.flatnonzero(missing.any(axis=1))
        draws = np.random.default_rng(0).integers(1, 2**16, missing[rows].shape, np.uint16)
        made_up: NDArray[np.void] = steps[rows]
        made_up["action"] = (draws * missing[rows]).argmax(axis=1) + self._model.actions.first
        made_up["outcome"], rewards = TERMINATED, steps["reward"].astype(np.int64)
        horizon = self._survey.horizon(self._model.real_discount)
        lowest = min(0, np.quantile(rewards, 0.02) * horizon, rewards.min())
        made_up["reward"] = max(-INT16_MAX, lowest - 0.1 * max(-lowest, rewards.max() * horizon))
        return made_up


def _places(model: Model, log: Experience) -> tuple[Ints, Ints, int]:
    """Where each step starts and ends: a state, a cell of the bins or a region. And how many of those there are."""
    seen, following = (encode_observation(model, part) for part in (log.seen, log.following))
    if isinstance(model.observation, Discrete):
        return seen - model.observation.first, following - model.observation.first, model.observation.count
    if isinstance(table := model.function, Table) and model.is_plain_table:
        return policy.rows(model, table, seen)[:, 0], policy.rows(model, table, following)[:, 0], table.rows
    regions = Regions.over(seen, model.actions.count)
    return regions.of(seen), regions.of(following), len(regions)


def _packed(allowed: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.packbits(allowed, axis=1, bitorder="little")
