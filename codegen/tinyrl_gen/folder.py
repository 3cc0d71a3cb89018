"""Writes an output folder without touching a file that tinyrl-gen did not write."""

import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tinyrl_gen.emit import c_file_names
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Model
from tinyrl_gen.report import SIGNATURE
from tinyrl_gen.saved import HISTORY, MODEL, RECORDING, read_model

REPORT, README = "report.json", "README.md"
PICTURES = CURVE, PICTURE, ANIMATION, FRONT = "curve.png", "policy.png", "play.gif", "front.png"
FROM_DEVICE = "device_"  # before the name of a picture of what a device learned


def file_names(model: Model) -> set[str]:
    return {*c_file_names(model), MODEL, HISTORY, RECORDING, REPORT, README}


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
        if (folder / name).exists():
            raise InputError(f"{folder / name} is not from tinyrl-gen and would be overwritten: choose another --out")


def publish(folder: Path, files: dict[str, bytes]) -> None:
    """Replaces the last run's files."""
    check_writable(folder, files)
    write(folder, files, stale=_written_before(folder) - set(files))


def write(folder: Path, files: dict[str, bytes], stale: Iterable[str] = ()) -> None:
    """Nothing moves until all of the new files are on disk."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".tinyrl-gen-") as staging:
            for name, content in files.items():
                Path(staging, name).write_bytes(content)
            for name in files:
                Path(staging, name).replace(folder / name)
        for name in stale:
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from error


def remove(folder: Path) -> None:
    for name in _written_before(folder):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # it has other files
        folder.rmdir()


def _written_before(folder: Path) -> set[str]:
    pictures = [folder / (prefix + name) for prefix in ("", FROM_DEVICE) for name in PICTURES]
    signed = {path.name for path in pictures if path.is_file() and SIGNATURE.encode() in path.read_bytes()}
    return signed | (file_names(read_model(folder)) if (folder / MODEL).exists() else set())


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"cannot write to {folder} ({error.strerror}): choose another --out")
