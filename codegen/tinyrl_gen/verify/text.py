"""Compares C files with what the model gives, token by token. Running cannot see every weight, name or branch."""

import re
from collections.abc import Iterator
from itertools import zip_longest

TOKEN = re.compile(
    r"""/\*.*?\*/ | //[^\n]* | (?P<kept> "[^"\n]*" | [\w.]+ | << | >> | [^\s\\])""", re.DOTALL | re.VERBOSE
)


def changed_token(name: str, found: str, expected: str) -> str | None:
    """Names the first that differs. Layout and comments may."""
    missing = (len(found), "nothing")
    for (at, token), (_, wanted) in zip_longest(_tokens(found), _tokens(expected), fillvalue=missing):
        if token != wanted:
            return f"{name}, line {found.count(chr(10), 0, at) + 1}: found {token} where the model has {wanted}"
    return None


def _tokens(source: str) -> Iterator[tuple[int, str]]:
    return ((token.start(), token["kept"]) for token in TOKEN.finditer(source) if token["kept"])
