"""Writes an output folder without touching a file that tinyrl-gen did not write."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from tinyrl_gen import atomic
from tinyrl_gen.emit import c_file_names, rendering
from tinyrl_gen.emit.library import arduino_file_name, build_file_names
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Model
from tinyrl_gen.report import SIGNATURE
from tinyrl_gen.saved import HISTORY, MODEL, RECORDING, read_model

REPORT, README = "report.json", "README.md"
PICTURES = CURVE, PICTURE, ANIMATION, FRONT = "curve.png", "policy.png", "play.gif", "front.png"
FROM_DEVICE = "device_"  # before the name of a picture of what a device learned


def file_names(model: Model, *, arduino: bool = False) -> set[str]:
    archive = [arduino_file_name(model)] if arduino else []
    return {*_basic_names(model), *rendering.selftest_file_names(model), *build_file_names(model), *archive}


def has_arduino_library(folder: Path, model: Model) -> bool:
    return _is_signed(folder / arduino_file_name(model), rendering.SIGNATURE)


def partial(folder: Path) -> Path:
    """Where a run that fails puts what it learned."""
    named = folder.resolve() if folder.name in ("", "..") else folder
    return named.with_name(f"{named.name}.partial")


def check_writable(folder: Path, names: Iterable[str]) -> None:
    try:
        nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise _unwritable(folder, error) from error
    for name in sorted(set(names) - _written_before(folder)):
        path = folder / name
        if os.path.lexists(path) or (
            path.parent != folder and os.path.lexists(path.parent) and not path.parent.is_dir()
        ):
            raise InputError(f"{path} is not from tinyrl-gen and would be overwritten: choose another --out")


def publish(folder: Path, files: dict[str, bytes], model: Model | None = None) -> None:
    """Replaces the last run's files. What `plot` drew stays, if it still shows this model."""
    with _changing(folder):
        check_writable(folder, files)
        stale = _written_before(folder) - set(files)
        if model and (folder / MODEL).exists() and _decides_alike(read_model(folder), model):
            stale -= {ANIMATION, FROM_DEVICE + ANIMATION, FROM_DEVICE + PICTURE}
        atomic.update(folder, files, stale)


def write(folder: Path, files: dict[str, bytes]) -> None:
    with _changing(folder):
        atomic.update(folder, files, ())


def remove(folder: Path) -> None:
    with _changing(folder):
        atomic.delete(folder, _written_before(folder))
        with suppress(OSError):  # it has other files
            folder.rmdir()


@contextmanager
def _changing(folder: Path) -> Iterator[None]:
    try:
        with atomic.locked(folder):
            yield
    except OSError as error:
        raise _unwritable(folder, error) from error


def _basic_names(model: Model) -> set[str]:
    """Beside a model.json, these are always from tinyrl-gen. Any other must carry a signature."""
    return {*c_file_names(model), MODEL, HISTORY, RECORDING, REPORT, README}


def _written_before(folder: Path) -> set[str]:
    pictures = (prefix + name for prefix in ("", FROM_DEVICE) for name in PICTURES)
    found = {name for name in pictures if _is_signed(folder / name, SIGNATURE)}
    if (folder / MODEL).exists():
        model = read_model(folder)
        others = file_names(model, arduino=True) - _basic_names(model)
        found |= _basic_names(model) | {name for name in others if _is_signed(folder / name, rendering.SIGNATURE)}
    return found


def _is_signed(path: Path, signature: str) -> bool:
    return path.is_file() and signature.encode() in path.read_bytes()


def _decides_alike(old: Model, new: Model) -> bool:
    return replace(old, name=new.name, deployment=new.deployment, settings=new.settings) == new


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"cannot write to {folder} ({error.strerror}): choose another --out")
