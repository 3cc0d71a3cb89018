"""A compiler and flags of the user's choice, and the core that they build for."""

import os
import shlex
import shutil
from contextlib import suppress
from dataclasses import replace

from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.targets import HOST, TARGETS, Target
from tinyrl_gen.toolchain.compiler import run_program

FIRST_WITH_CALL_GRAPHS = 10  # version of gcc


def chosen_compiler(wanted: Target, cc: str | os.PathLike[str] | None, cflags: str | None) -> Target:
    """The core is the one that the flags name; if they name none, the wanted one or else the first that fits."""
    cc = f"{wanted.tool_prefix}gcc" if cc is None else os.fspath(cc)
    command, flags = (cc,) if shutil.which(cc) else _words("--cc", cc), _words("--cflags", cflags or "")
    if not (command and shutil.which(command[0])):
        raise CheckError(f"the compiler {cc!r} was not found: install it, or give its path with --cc")
    core, macros = _core(wanted, command, flags)
    version = next((int(macro.split()[1]) for macro in macros if macro.startswith("__GNUC__ ")), 0)
    is_gcc = bool(version) and "__clang__ 1" not in macros
    measures = is_gcc and (version >= FIRST_WITH_CALL_GRAPHS or not core.writes_call_graph)
    return replace(core, flags=_unless_given(core, flags), cc=command, cflags=flags, links=is_gcc, measures=measures)


def _core(wanted: Target, command: tuple[str, ...], flags: tuple[str, ...]) -> tuple[Target, set[str]]:
    cores = dict.fromkeys([wanted, *TARGETS.values()])
    macros = _macros(*command, *flags)
    if named := [core for core in cores if macros & set(core.macros)]:
        return HOST if HOST in named else named[0], macros
    for core in cores:
        with suppress(CheckError):  # these flags are another family's
            if set(core.macros) & (macros := _macros(*command, *_unless_given(core, flags), *flags)):
                return core, macros
    raise CheckError(f"{shlex.join([*command, *flags])} builds for none of {', '.join(TARGETS)}, so nothing can run it")


def _macros(*command: str) -> set[str]:
    listing = run_program([*command, "-dM", "-E", "-x", "c", os.devnull])
    return {line.removeprefix("#define ") for line in listing.splitlines()}


def _unless_given(core: Target, flags: tuple[str, ...]) -> tuple[str, ...]:
    """With both -mfloat-abi=soft and =hard, say, gcc would link the wrong libgcc."""

    def subject(flag: str) -> str:
        return flag.partition("=")[0].replace("-march", "-mcpu")

    return tuple(flag for flag in core.flags if subject(flag) not in map(subject, flags))


def _words(option: str, text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise InputError(f"{option} cannot be split into words: {str(error).lower()}") from error
