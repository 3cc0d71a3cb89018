"""Users' names and units in C and Markdown, where they must stay text."""

import re
from collections.abc import Sequence

from tinyrl_gen.model.model import plain_words

TAKEN = {"size", "t", "from_float"}  # NAME_OBS_SIZE, NAME_obs_t, NAME_obs_from_float


def identifiers(texts: Sequence[str]) -> list[str]:
    """A different suffix for each text. One that has no letters, or clashes, gets its index."""
    found: dict[str, None] = {}
    for index, text in enumerate(texts):
        identifier = plain_words(re.sub(r"^-(?=\d)", "minus_", text))[:40] or str(index)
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
