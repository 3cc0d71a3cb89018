"""A user's file as text."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_path

from tinyrl_gen.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
PAGE = re.compile(r"(?s).{1,100000}[^\n]*\n?")


def check_file(path: Path, most_bytes: int) -> None:
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if not path.is_file():
        raise InputError(f"cannot read {path}: it is a folder, a device or a pipe, and not a file")
    if size > most_bytes:
        raise InputError(f"{path} has {size:,} bytes, and the limit is {most_bytes:,}")


def read_text(path: Path, most_bytes: int) -> str:
    """Any line ending becomes a line feed."""
    check_file(path, most_bytes)
    try:
        # A longer chunk is judged as prose, which makes a table or a drawing in UTF-8 look like cp1252.
        found = from_path(path, steps=1, chunk_size=1, cp_isolation=ENCODINGS, threshold=10).best()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if found is None:
        raise InputError(f"{path} is not text: save it as UTF-8")
    text = str(found)
    del found  # with the file's bytes
    return text.replace("\r\n", "\n").replace("\r", "\n")


def count_lines(path: Path, text: str, most: int) -> int:
    if (count := text.count("\n") + (not text.endswith("\n"))) > most:
        raise InputError(f"{path} has {count:,} lines, and the limit is {most:,}")
    return count


def lines_of(text: str) -> Iterator[str]:
    """A page at a time, so that a long text is not copied whole."""
    for page in PAGE.finditer(text):
        yield from io.StringIO(page[0])
