"""The bytes of a file or an archive, within limits, and one line for whatever is wrong with them."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tinyrl_gen.errors import InputError

MOST_BYTES = 150_000_000  # of a file, and of an archive once unpacked
MOST_MEMBERS = 20_000
ZIP = b"PK\x03\x04"
MODEL_SUFFIXES = {".zip", ".onnx", ".pt", ".pth", ".safetensors", ".npz"}


@contextmanager
def blaming(source: object, is_file: bool = True) -> Iterator[None]:
    """Names the source in a refusal. Parsers raise errors of every type on a damaged file, so each is a refusal."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            yield
    except InputError as error:
        named = str(error).startswith((f"{source} ", f"{source},", f"cannot read {source}"))
        raise InputError(one_line(error if named else f"{source}: {error}", 1000)) from error
    except Exception as error:
        cause = one_line(f"{type(error).__name__}: {error}")
        if not is_file:
            raise InputError(f"{source} cannot be read ({cause}): save it, and import the file") from error
        raise InputError(f"{source} is cut short or damaged ({cause}): copy or save it again") from error


def one_line(text: object, most: int = 120) -> str:
    line = "".join(mark if mark.isprintable() else " " for mark in str(text)[: most + 1])
    return line if len(line) <= most else line[:most] + "..."


def read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError("this is a folder: name a file in it")
    if not path.is_file():
        raise InputError("there is no such file: check the path")
    check_bytes(path.stat().st_size)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not content:
        raise InputError("the file is empty: copy or save it again")
    if content.startswith(b"version https://git-lfs"):
        raise InputError("this is only a Git LFS pointer: fetch the file with `git lfs pull`")
    return content


def open_archive(content: bytes) -> zipfile.ZipFile:
    if content.count(b"PK\x01\x02") > MOST_MEMBERS:  # counted before the directory is parsed, which is slow
        raise InputError(f"it has over {MOST_MEMBERS:,} members: save the policy alone")
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_bytes(sum(member.file_size for member in archive.infolist()))
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise InputError("it was packed again by an unusual method: use the file as it was saved")
    return archive


def unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the directory declares."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"it holds {size:,} bytes, and the limit is {MOST_BYTES:,}: save the policy alone")
