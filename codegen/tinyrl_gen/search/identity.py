"""Names a search after what it is for, so that only the same search is ever resumed or joined."""

import hashlib
import inspect
import os
from pathlib import Path

import numpy as np

from tinyrl_gen.envs.experience import random_policy, rollout
from tinyrl_gen.envs.simulator import Env, Simulator
from tinyrl_gen.importers import Imported
from tinyrl_gen.real import RealNetwork
from tinyrl_gen.search.task import Task

VERSION = 1  # of what trials record
PROBE_STEPS = 1000


def study_name(task: Task, named: object, imported: Imported | None) -> str:
    """The budgets are left out: they change which result wins, and not what was measured."""
    problem, options, env = task.problem, task.options, task.simulator.env
    asked = task.min_return, task.episodes, task.agent, options.bits or "auto", options.discount, task.deployment
    described = problem.observation, problem.actions, problem.action_names, problem.maze, str(env.action_space)
    code = getattr(env.unwrapped.step, "__code__", None)
    files = _content(named), _content(code and code.co_filename)
    simulated = str(env), _arguments(env), files, _behaviour(task.simulator)
    parts = VERSION, asked, described, simulated, imported and _numbers(imported)
    return f"{problem.name}-{hashlib.blake2s(repr(parts).encode(), digest_size=6).hexdigest()}"


def _content(file: object) -> bytes:
    return Path(file).read_bytes() if isinstance(file, str | os.PathLike) and Path(file).is_file() else b""


def _arguments(env: Env) -> list[object]:
    """The plain ones that it was made with, as far as it keeps them."""
    kept = [getattr(env.unwrapped, name, None) for name in inspect.signature(type(env.unwrapped)).parameters]
    specified = [env.spec.max_episode_steps, *env.spec.kwargs.values()] if env.spec else []
    return [value for value in kept + specified if isinstance(value, int | float | str)]


def _behaviour(simulator: Simulator) -> list[str]:
    """Of a simulator that repeats, to the few digits on which machines agree."""

    def probe() -> list[str]:
        steps = rollout(simulator, random_policy(simulator, 0), PROBE_STEPS, 0)
        return [f"{np.abs(part).mean():.4g}" for part in (steps.following, steps.rewards, steps.outcomes)]

    return found if (found := probe()) == probe() else []


def _numbers(imported: Imported) -> list[bytes]:
    function = imported.function
    arrays = [layer.weights for layer in function.layers] if isinstance(function, RealNetwork) else [function]
    return [array.astype(np.float32).tobytes() for array in arrays]
