"""A problem: an environment, and what is known about it besides."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from tinyrl_gen.envs import rooms
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.errors import InputError
from tinyrl_gen.model.model import checked_name

Env = gymnasium.Env[Any, Any]
SIX_ROOMS = "maze"


@dataclass(frozen=True)
class Problem:
    name: str
    simulator: Simulator
    source: str | None = None  # opens the problem again; None where that would run the user's own code
    discount: float | None = None
    hidden: tuple[int, ...] | None = None
    scalar_input: bool = False  # a network takes the state as one number, not one-hot


def open_problem(given: str | Env) -> Problem:
    if isinstance(given, gymnasium.Env):
        return _from_env(given, source=None)
    if not isinstance(given, str):
        raise InputError(f"a problem is a Gymnasium id or environment, not {type(given).__name__}")
    if given == SIX_ROOMS:
        simulator = Simulator(rooms.SixRooms(), rooms.MOVE_LIMIT)
        return Problem(SIX_ROOMS, simulator, SIX_ROOMS, rooms.DISCOUNT, hidden=(8,), scalar_input=True)
    return _from_env(_make(given), source=None if runs_users_code(given) else given)


def runs_users_code(source: str) -> bool:
    return ":" in source


def _make(identifier: str) -> Env:
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(identifier, disable_env_checker=True)  # the simulator checks every step
    except gymnasium.error.DependencyNotInstalled as error:
        raise InputError(f"{identifier} needs a package that is missing: {error}") from error
    except Exception as error:
        raise InputError(f"cannot open the environment {identifier!r}: {error}") from error


def _from_env(env: Env, source: str | None) -> Problem:
    title = env.spec.name if env.spec else type(env.unwrapped).__name__
    limit = (env.spec and env.spec.max_episode_steps) or 0
    # The simulator does the work of these wrappers itself, in less time.
    while source and isinstance(env, TimeLimit | OrderEnforcing):
        env = env.env
    return Problem(identifier_from(title), Simulator(env, limit), source)


def identifier_from(title: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", title.lower()).strip("_")[:56]
    try:
        return checked_name(name)
    except ValueError:
        return f"agent_{name}".rstrip("_")
