"""Finds and runs a target's compiler."""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from tinyrl_gen.errors import CheckError
from tinyrl_gen.targets import HOST, Target

POSITION_INDEPENDENT = ("-fPIC", "-fno-semantic-interposition")


def missing_compiler(target: Target) -> str | None:
    """What to install, if this target's compiler is not on the path."""
    if shutil.which(f"{target.tool_prefix}gcc"):
        return None
    return f"{target.tool_prefix}gcc is missing (apt install {target.package})"


def run_tool(target: Target, tool: str, *arguments: object) -> str:
    command = [f"{target.tool_prefix}{tool}", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
        raise CheckError(f"{command[0]} failed: {next((line for line in lines if 'error' in line), lines[0])}")
    return done.stdout


def gcc(target: Target, *arguments: object) -> None:
    run_tool(target, "gcc", "-std=c99", *target.flags, *arguments)


def shared_library(path: Path, sources: Iterable[Path], *flags: str) -> Path:
    gcc(HOST, "-shared", *POSITION_INDEPENDENT, *flags, *sources, "-o", path)
    return path


def write_files(folder: Path, files: dict[str, str]) -> list[Path]:
    """Writes the files, and returns those that a compiler takes."""
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    return [folder / name for name in files if name.endswith(".c")]


def run_python(script: str, *arguments: object, stdin: bytes, seconds: float) -> bytes:
    command = [sys.executable, "-P", script, *map(str, arguments)]
    try:
        return subprocess.run(command, input=stdin, capture_output=True, timeout=seconds, check=True).stdout
    except subprocess.CalledProcessError as error:
        raise CheckError(f"the C crashed, with exit status {error.returncode}") from error
    except subprocess.TimeoutExpired as error:
        raise CheckError(f"the C did not return within {seconds:g} s") from error
