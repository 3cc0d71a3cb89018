"""From what a user names to a problem; and the bundled examples."""

import os
from dataclasses import replace
from importlib import resources
from pathlib import Path

import gymnasium

from tinyrl_gen.envs import sources
from tinyrl_gen.envs.described import from_problem_file
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.simulator import Env
from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.log import Columns
from tinyrl_gen.options import Goals

Named = str | os.PathLike[str] | Env

EXAMPLES = ("thermostat", "solar", "radio")
MAZE_SUFFIXES, LOG_SUFFIXES = (".txt", ".map", ".maz", ".maze"), (".csv", ".tsv", ".log")


def open_problem(given: Named, goals: Goals = ()) -> Problem:
    if isinstance(given, gymnasium.Env):
        return sources.from_env(given)
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"a problem is a name, a path or a Gymnasium environment, not {type(given).__name__}")
    name, path = os.fspath(given), Path(given)
    if name == sources.SIX_ROOMS:
        return sources.six_rooms()
    if name in EXAMPLES:
        return replace(from_problem_file(example_folder(name) / f"{name}.toml"), source=name)
    if path.suffix.lower() == ".toml":
        return from_problem_file(path, goals)
    if path.suffix.lower() in MAZE_SUFFIXES:
        return sources.from_maze_file(path, goals)
    if path.suffix.lower() in LOG_SUFFIXES:
        return sources.from_log(path, Columns())
    return sources.from_id(name)


def reopen(source: str | None) -> Problem:
    """A saved model may name only what is bundled or already registered, so that it can run no code of its own."""
    if source is None or not (source in (sources.SIX_ROOMS, *EXAMPLES) or sources.is_registered(source)):
        raise InputError("a saved model never opens your own code or files: name the problem with --env")
    return open_problem(source)


def example_folder(name: str) -> Path:
    if name not in EXAMPLES:
        raise InputError(f"there is no example {name!r}: choose from {', '.join(EXAMPLES)}")
    return Path(str(resources.files("tinyrl_gen.examples"))) / name
