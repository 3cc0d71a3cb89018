"""Opens each source of experience as a problem: a Gymnasium environment, a maze or a log."""

import importlib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from tinyrl_gen.envs import rooms
from tinyrl_gen.envs.arcade import Arcade
from tinyrl_gen.envs.closing import owned
from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.grid import GridMaze
from tinyrl_gen.envs.problem import Problem, identifier_from
from tinyrl_gen.envs.simulator import Env, Simulator
from tinyrl_gen.envs.spaces import Sensor
from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.log import Columns, read_log
from tinyrl_gen.formats.maze import read_maze
from tinyrl_gen.model.history import Maze
from tinyrl_gen.options import Options

SIX_ROOMS = "maze"


def six_rooms() -> Problem:
    simulator = Simulator(rooms.SixRooms(), rooms.MOVE_LIMIT)
    options = Options(agent="table", hidden=(8,), discount=rooms.DISCOUNT)
    return Problem.of(SIX_ROOMS, simulator, source=SIX_ROOMS, options=options, scalar_input=True)


def from_env(env: Env) -> Problem:
    title = env.spec.name if env.spec else type(env.unwrapped).__name__
    return Problem.of(title, _simulator(env, _time_limit(env)))


def _time_limit(env: Env) -> int:
    """An environment that was not registered has no spec, though it may have a TimeLimit."""
    if env.spec:
        return env.spec.max_episode_steps or 0
    return int(env.get_wrapper_attr("_max_episode_steps") or 0) if env.has_wrapper_attr("_max_episode_steps") else 0


def from_id(identifier: str, **arguments: Any) -> Problem:
    make = partial(_made, identifier, **arguments)
    env = make()
    assert env.spec
    title, limit = env.spec.name, env.spec.max_episode_steps or 0
    source = None if arguments or ":" in identifier else identifier
    return Problem.of(title, _simulator(_bare(env), limit), source=source, remake=make)


def rendering(problem: Problem) -> Problem:
    """Gymnasium fixes the render mode as it makes an environment, so one of ours is made again."""
    simulator = problem.simulator
    if not (simulator and problem.remake and "rgb_array" in simulator.env.metadata.get("render_modes", ())):
        return problem
    return replace(
        problem, simulator=_simulator(_bare(problem.remake(render_mode="rgb_array")), simulator.episode_limit)
    )


def _made(identifier: str, **arguments: Any) -> Env:
    _register_family_of(identifier)
    try:
        with warnings.catch_warnings(action="ignore"):
            return owned(gymnasium.make(identifier, disable_env_checker=True, **arguments))
    except gymnasium.error.DependencyNotInstalled as error:
        raise InputError(f"{identifier} needs a package that is missing: {error}") from error
    except Exception as error:
        raise InputError(f"cannot open the environment {identifier!r}: {error}") from error


def _bare(env: Env) -> Env:
    """Without the wrappers whose work the simulator does, in less time."""
    for wrapper in (TimeLimit, OrderEnforcing):
        env = env.env if isinstance(env, wrapper) else env
    return env


def is_registered(identifier: str) -> bool:
    _register_family_of(identifier)
    return identifier in gymnasium.registry


def _register_family_of(identifier: str) -> None:
    """These packages must be asked for their ids."""
    try:
        if identifier.startswith("ALE/"):
            ale = importlib.import_module("ale_py")
            ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
        elif identifier.startswith("MinAtar/") and not any(name.startswith("MinAtar/") for name in gymnasium.registry):
            importlib.import_module("minatar.gym").register_envs()
    except ImportError as error:
        extra = "atari" if identifier.startswith("ALE/") else "minatar"
        raise InputError(f"{identifier} needs a package that is missing: pip install 'tinyrl-gen[{extra}]'") from error


def _simulator(env: Env, episode_limit: int) -> Simulator:
    return (Arcade if env.has_wrapper_attr("ale") else Simulator)(env, episode_limit)


def from_maze_file(path: Path, goals: Sequence[tuple[int, int]]) -> Problem:
    grid = read_maze(path, goals)
    exits = "".join("#" if state in grid.blocked else f"{ways:x}" for state, ways in enumerate(grid.exits))
    try:
        return from_maze(path.stem, Maze(grid.width, exits, tuple(sorted(grid.goals)), grid.start))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def from_maze(title: str, maze: Maze) -> Problem:
    env = GridMaze(maze)
    names = ("up", "right", "down", "left")
    return Problem.of(title, Simulator(env, env.move_limit), maze=maze, options=Options(discount=1), action_names=names)


def from_log(path: Path, columns: Columns, action_names: Sequence[str] = ()) -> Problem:
    log = read_log(path, columns, action_names)
    no_masks = np.zeros((len(log.actions), 0), np.uint8)
    return Problem(
        identifier_from(path.stem),
        log.states or tuple(map(_logged_sensor, log.observation_names, log.seen.T, log.following.T)),
        log.action_space,
        log=Experience(log.seen, no_masks, log.actions, log.rewards, log.following, no_masks, log.outcomes),
        action_names=log.action_names,
        state_names=log.state_names,
    )


def _logged_sensor(name: str, seen: Any, following: Any) -> Sensor:
    values = np.concatenate([seen, following])
    return Sensor(name, low=float(values.min()), high=float(values.max()), integer=not (values % 1).any())
