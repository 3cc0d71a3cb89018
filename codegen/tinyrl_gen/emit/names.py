"""Users' names and units in C and Markdown, where they must stay text."""

import re
import unicodedata
from collections.abc import Sequence

TAKEN = {"size", "t", "from_float"}  # NAME_OBS_SIZE, NAME_obs_t, NAME_obs_from_float


def identifiers(texts: Sequence[str]) -> list[str]:
    """A different suffix for each text. One that has no letters, or clashes, gets its index."""
    found: dict[str, None] = {}
    for index, text in enumerate(texts):
        plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode().lower()
        identifier = re.sub(r"[^a-z0-9]+", "_", re.sub(r"^-(?=\d)", "minus_", plain)).strip("_")[:40] or str(index)
        while identifier in found or identifier in TAKEN:
            identifier += f"_{index}"
        found[identifier] = None
    return list(found)


def comment(text: str) -> str:
    """Cannot end the comment that it is in, start another, or form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", one_line(text))


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", one_line(text))


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
