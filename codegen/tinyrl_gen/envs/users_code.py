"""Loads the simulator and the rule that a problem file names."""

import importlib
import inspect
import runpy
import sys
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium

from tinyrl_gen.envs.closing import owned
from tinyrl_gen.envs.simulator import Env, cause_of
from tinyrl_gen.errors import InputError


class UsersCode:
    """Finds `file.py:name` beside the problem file, or `module:name`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._names_in = folder, cache(self._load)
        sys.path.append(str(folder.resolve()))

    def find(self, key: str, reference: str) -> Any:
        where, _, name = reference.rpartition(":")
        if not where:
            raise InputError(f"environment.{key} cannot be {reference!r}: expected 'file.py:Name'")
        try:
            names = self._names_in(where)
        except (Exception, SystemExit) as error:  # a script may parse its arguments as it loads
            raise InputError(f"environment.{key}: cannot load {where}: {cause_of(error)}") from error
        if not callable(names.get(name)):
            raise InputError(f"environment.{key}: {where} has no class or function {name!r}")
        return names[name]

    def environment(self, reference: str, arguments: dict[str, Any], **if_taken: Any) -> Env:
        make = self.find("python", reference)
        try:
            taken = {key: value for key, value in if_taken.items() if key in inspect.signature(make).parameters}
            env = make(**arguments | taken)
        except Exception as error:
            raise InputError(f"environment.python: {reference} failed: {cause_of(error)}") from error
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"environment.python: {reference} gave {type(env).__name__}, not a gymnasium.Env")
        return owned(env)

    def _load(self, where: str) -> dict[str, Any]:
        if not where.endswith(".py"):
            return vars(importlib.import_module(where))
        if not (self._folder / where).is_file():
            raise InputError("there is no such file beside the problem file")
        sys.path.append(str((self._folder / where).resolve().parent))
        return runpy.run_path(str(self._folder / where), run_name=Path(where).stem)
