"""Finds and runs a target's compiler."""

import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.targets import HOST, Target

POSITION_INDEPENDENT = ("-fPIC", "-fno-semantic-interposition")


def missing_compiler(target: Target) -> str | None:
    """What to install, if this target's compiler is not on the path."""
    if (target.cc and (target.links or target.is_host)) or shutil.which(f"{target.tool_prefix}gcc"):
        return None
    return f"{target.tool_prefix}gcc is missing (apt install {target.package})"


def run_program(command: Sequence[object]) -> str:
    try:
        done = subprocess.run(
            list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise CheckError(f"{command[0]} cannot be run: {error.strerror}") from error
    if done.returncode:
        lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
        telling = (line for line in lines if "error" in line or "undefined reference" in line)
        raise CheckError(f"{command[0]} failed: {next(telling, lines[0])}")
    return done.stdout


def run_tool(target: Target, tool: str, *arguments: object) -> str:
    return run_program([f"{target.tool_prefix}{tool}", *arguments])


def gcc(target: Target, *arguments: object) -> None:
    run_program([*(target.cc or [f"{target.tool_prefix}gcc"]), "-std=c99", *target.flags, *arguments])


def shared_library(path: Path, sources: Iterable[Path], *flags: str) -> Path:
    gcc(HOST, "-shared", *POSITION_INDEPENDENT, *flags, *sources, "-o", path)
    return path


def write_files(folder: Path, files: dict[str, str]) -> list[Path]:
    """Writes the files, and returns those that a compiler takes."""
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    return [folder / name for name in files if name.endswith(".c")]


def run_built(program: Path, stdin: bytes, seconds: float) -> bytes:
    """The C may have been edited, so it gets a process of its own in which to crash or hang."""
    try:
        return subprocess.run([program], input=stdin, capture_output=True, timeout=seconds, check=True).stdout
    except PermissionError as error:
        raise InputError(f"no program may run in {program.parent.parent}: set TMPDIR to another folder") from error
    except OSError as error:
        raise CheckError(f"what the compiler built cannot run on this machine: {error.strerror}") from error
    except subprocess.CalledProcessError as error:
        said = [line for line in error.stderr.decode(errors="replace").splitlines() if line.strip("=")]
        raise CheckError(": ".join([f"the C crashed, with exit status {error.returncode}", *said[:1]])) from error
    except subprocess.TimeoutExpired as error:
        raise CheckError(f"the C did not return within {seconds:g} s") from error
