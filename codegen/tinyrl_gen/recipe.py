"""The command that made a model, for its README. It never says where things are on this machine."""

import os
import shlex
from pathlib import Path
from typing import Any

from tinyrl_gen.options import Options

ONLY_IN_PYTHON = ("convolutions", "crop", "grey", "downscale")
PYTHON_NAMES = {"import": "import_model"}


def command_line(command: str, subject: object, options: Options, **more: object) -> str:
    """Where the command line could not give an argument, it is the Python call that is shown."""
    given = options.model_dump(exclude_unset=True) | more
    given = {key: value for key, value in given.items() if not _is_unsaid(key, value)}
    arguments = [] if subject is None else [subject]
    if given.keys() & ONLY_IN_PYTHON or not all(map(_is_plain, [*arguments, *given.values()])):
        listed = [*map(_literal, arguments), *(f"{key}={_literal(value)}" for key, value in given.items())]
        return f"tinyrl_gen.{PYTHON_NAMES.get(command, command)}({', '.join(listed)})"
    words = [word for key, value in given.items() for word in _option(key.replace("_", "-"), value)]
    return shlex.join(["tinyrl-gen", command, *map(_word, arguments), *words])


def _is_unsaid(key: str, value: object) -> bool:
    return value is None or (isinstance(value, tuple) and not value) or (key == "resume" and not value)


def _is_plain(value: object) -> bool:
    return isinstance(value, str | os.PathLike | int | float | tuple)


def _option(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    return [word for each in (value if name == "goal" else [value]) for word in (f"--{name}", _word(each))]


def _word(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    if isinstance(value, str | os.PathLike):
        return Path(value).name if Path(value).is_absolute() else os.fspath(value)
    return str(value).removesuffix(".0")


def _literal(value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return repr(_word(value))
    return repr(value) if _is_plain(value) else f"<{type(getattr(value, 'unwrapped', value)).__name__}>"
