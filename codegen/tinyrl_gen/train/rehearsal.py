"""Tiles or a network from a log: the host's learner replays it, held to the actions that it shows."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import RUNNING, TRUNCATED
from tinyrl_gen.fixed import INT16_MAX
from tinyrl_gen.model import Model, Network, Settings, Table, Vector
from tinyrl_gen.model.settings import WARMUP
from tinyrl_gen.options import Options
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.network import Weights
from tinyrl_gen.runners.agents import Transitions, agent_factory, transitions
from tinyrl_gen.train.settings import host_settings
from tinyrl_gen.train.support import Flags, Support, packed, parts
from tinyrl_gen.train.survey import Survey

UPDATES, ROUNDS, AVERAGED_ROUNDS = 30_000, 100, 20
PENALTY = 2**14  # half of a reward's range: far more than the error of a learned value


def rehearsed(
    model: Model, log: Experience, support: Support, survey: Survey, options: Options
) -> Iterator[tuple[int, Model]]:
    """After each round: the updates so far, and the model with the mean of its recent weights."""
    host = replace(model, state_masks=(), runtime_masks=True)  # so a target takes only the actions shown
    steps = transitions(host, replace(log, following_masks=packed(support.shown)[support.ends]))
    shown = _shown_in_tiles(model, model.function, steps) if isinstance(model.function, Table) else None
    if isinstance(model.observation, Vector):
        steps = np.concatenate([steps, _discouragements(model, steps, support)], dtype=steps.dtype)
    steps = np.tile(steps, 1 + WARMUP // len(steps))
    host = replace(host, settings=_settings(host, survey, options, len(steps)))
    agent = agent_factory(host)(derive_seed(options.seed, "learner"))
    agent.learn_from(steps)
    recent, done = deque[Weights](maxlen=AVERAGED_ROUNDS), 0
    for round_ in range(1, ROUNDS + 1):
        due = (options.steps or UPDATES) * round_ // ROUNDS
        agent.replay(due - done)
        recent.append(agent.state["weights"].copy())
        done, mean = due, np.array(recent, np.int64).sum(axis=0) // len(recent)
        yield done, replace(model, weights=tuple((mean if shown is None else _ranked_last(mean, shown)).tolist()))


def _settings(model: Model, survey: Survey, options: Options, steps: int) -> Settings:
    """The whole log is loaded before the first update. Steps are small, as no trial picks the best checkpoint."""
    rate_shift = 11 if isinstance(model.function, Network) else 7
    own = replace(host_settings(model, survey, options), rate_shift=rate_shift, replays=options.batch or 64)
    return replace(own, capacity=steps, update_every=steps + 1)


def _discouragements(model: Model, steps: Transitions, support: Support) -> Transitions:
    """Where an action is not shown near a step, a copy of the step takes that action and earns much less."""
    rows = np.flatnonzero(np.take(~support.shown.all(axis=1), support.starts))
    missing_first, missing = support.shown.argsort(axis=1, kind="stable"), (~support.shown).sum(axis=1)
    places, made_up = support.starts[rows], steps[rows]
    made_up["action"] = model.actions.first + missing_first[places, np.random.default_rng(0).integers(missing[places])]
    made_up["reward"] = np.maximum(made_up["reward"].astype(np.int32) - PENALTY, -INT16_MAX)
    made_up["outcome"][made_up["outcome"] == RUNNING] = TRUNCATED
    return made_up


def _shown_in_tiles(model: Model, tiles: Table, steps: Transitions) -> Flags:
    shown = np.zeros((tiles.rows, tiles.actions), bool)
    for part in parts(steps):
        shown[policy.rows(model, tiles, part["obs"]), part["action"][:, None] - model.actions.first] = True
    return shown


def _ranked_last(weights: Weights, shown: Flags) -> Weights:
    """In each tile, an action not shown goes below all others. So one that none of its tiles shows is never chosen."""
    tiles = weights.reshape(shown.shape).clip(1 - INT16_MAX)
    return np.where(shown, tiles, tiles.min(axis=1, keepdims=True) - 1).ravel()
