"""Names a search after what it is for, so that only the same search is ever resumed or joined."""

import hashlib
from pathlib import Path

import numpy as np

from tinyrl_gen.envs.experience import random_policy, rollout
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.importers import Imported
from tinyrl_gen.real import RealNetwork
from tinyrl_gen.search.task import Task

VERSION = 1  # of what trials record
PROBE_STEPS = 1000


def study_name(task: Task, imported: Imported | None) -> str:
    """The budgets are left out: they change which result wins, and not what was measured."""
    problem, options, env = task.problem, task.options, task.simulator.env
    asked = task.min_return, task.episodes, task.agent, options.bits or "auto", options.discount, task.deployment
    described = problem.observation, problem.actions, problem.action_names, problem.maze, str(env.action_space)
    simulated = env.spec and env.spec.kwargs, _source(task.simulator), _behaviour(task.simulator)
    parts = VERSION, asked, described, simulated, imported and _numbers(imported)
    return f"{problem.name}-{hashlib.blake2s(repr(parts).encode(), digest_size=6).hexdigest()}"


def _source(simulator: Simulator) -> bytes:
    code = getattr(simulator.env.unwrapped.step, "__code__", None)
    return Path(code.co_filename).read_bytes() if code and Path(code.co_filename).is_file() else b""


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
