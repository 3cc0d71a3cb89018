"""Changes many files in a folder so that a kill, a full disk or a second run finds all of the old or all of the new."""

import ctypes
import fcntl
import glob
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

MOST_ENTRIES = 1000  # a folder with more is a project of the user's, and is not stood in for
AT_FDCWD, RENAME_EXCHANGE = -100, 2


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """It locks the parent, since the folder may not exist yet. That leaves no file behind."""
    parent = folder.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def update(folder: Path, files: dict[str, bytes], stale: Collection[str]) -> None:
    """Call it with the lock held. On Linux, a finished copy stands in for the folder while its files move."""
    folder = folder.resolve()
    is_beside = not folder.exists() or _can_be_swapped(folder)
    home, prefix = folder.parent if is_beside else folder, f".{folder.name}.tinyrl-gen-"
    for leftover in home.glob(f"{glob.escape(prefix)}*"):  # of a run that was killed
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=home, prefix=prefix) as scratch:
        staged, stand_in = Path(scratch, "staged"), Path(scratch, "stand-in")
        staged.mkdir()
        for name, content in files.items():
            _write(staged / name, content)
        if not folder.exists():
            staged.rename(folder)
        elif is_beside and _stands_in(stand_in, folder, staged, {*files, *stale}):
            _move(staged, stand_in, files, stale)  # the real folder is there now
            _exchange(stand_in, folder)
            for entry in stand_in.iterdir():
                if not os.path.lexists(folder / entry.name):  # someone else made it meanwhile
                    entry.rename(folder / entry.name)
        else:
            _move(staged, folder, files, stale)


def delete(folder: Path, names: Collection[str]) -> None:
    for path in (folder / name for name in names):
        path.unlink(missing_ok=True)
        if path.parent != folder:
            with suppress(OSError):  # it has other files
                path.parent.rmdir()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # a full disk may say so only now


def _move(staged: Path, folder: Path, names: Collection[str], stale: Collection[str]) -> None:
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
    for name in names:
        (staged / name).replace(folder / name)
    delete(folder, stale)


def _can_be_swapped(folder: Path) -> bool:
    is_small = not any(islice(folder.rglob("*"), MOST_ENTRIES, None))
    return is_small and os.access(folder.parent, os.W_OK) and not folder.is_mount()


def _stands_in(stand_in: Path, folder: Path, staged: Path, changed: set[str]) -> bool:
    """Makes the new folder out of hard links, and swaps it with the real one."""
    try:
        shutil.copytree(folder, stand_in, symlinks=True, copy_function=os.link)
        if any((stand_in / name).parent.is_symlink() for name in changed):
            return False
        delete(stand_in, changed)
        shutil.copytree(staged, stand_in, copy_function=os.link, dirs_exist_ok=True)
        _exchange(stand_in, folder)
    except (OSError, AttributeError):  # no hard links here, or no renameat2
        return False
    return True


def _exchange(one: Path, other: Path) -> None:
    if ctypes.CDLL(None, use_errno=True).renameat2(AT_FDCWD, bytes(one), AT_FDCWD, bytes(other), RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
