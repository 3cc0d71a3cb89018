"""A user's file as text."""

from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from tinyrl_gen.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SAMPLE_BYTES = 4_000_000  # these decide the encoding


def read_text(path: Path, most_bytes: int) -> str:
    return "".join(read_lines(path, most_bytes))


def read_lines(path: Path, most_bytes: int) -> Iterator[str]:
    """One at a time, so that a long file is never in memory. Any line ending becomes a line feed."""
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise InputError(f"{path} has {size:,} bytes, and the limit is {most_bytes:,}")
        with path.open("rb") as raw:
            sample = raw.read(SAMPLE_BYTES)
        encoding = _encoding(path, sample if len(sample) < SAMPLE_BYTES else sample.rpartition(b"\n")[0])
        with path.open(encoding=encoding, errors="replace") as file:
            yield from file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _encoding(path: Path, sample: bytes) -> str:
    # A longer chunk is judged as prose, which makes a table or a drawing in UTF-8 look like cp1252.
    found = from_bytes(sample, steps=1, chunk_size=1, cp_isolation=ENCODINGS, threshold=10).best()
    if found is None:
        raise InputError(f"{path} is not text: save it as UTF-8")
    return "utf_8_sig" if found.encoding in ("utf_8", "ascii") else found.encoding
