"""A user's file as text."""

from pathlib import Path

from charset_normalizer import from_bytes

from tinyrl_gen.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path, most_bytes: int) -> str:
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise InputError(f"{path} has {size:,} bytes, and the limit is {most_bytes:,}")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    # A longer sample is judged as prose, which makes a table or a drawing in UTF-8 look like cp1252.
    decoded = from_bytes(content, steps=1, chunk_size=1, cp_isolation=ENCODINGS, threshold=10).best()
    if decoded is None:
        raise InputError(f"{path} is not text: save it as UTF-8")
    return str(decoded)
