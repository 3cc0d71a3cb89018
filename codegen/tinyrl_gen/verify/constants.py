"""Compares the numbers in C files with those that the model gives. Running cannot see every weight."""

import re
from collections.abc import Iterator
from itertools import zip_longest

TOKEN = re.compile(
    r"""
    /\*.*?\*/ | //[^\n]* | "[^"\n]*"      # comments and strings
    | \#\s*include[^\n]*
    | (?P<kept> 0[xX]\w+ | \.?\d(?:[eE][-+]|[\w.])* | << | >> | -(?!>)
      | \bNO\b | \b\w*INT\d+_M(?:IN|AX)\b | \b\w*(?:SHIFT|BITS)\b )
    | \w+
    """,
    re.DOTALL | re.VERBOSE,
)


def changed_constant(name: str, found: str, expected: str) -> str | None:
    """Names the first number, sign or shift that differs. Layout, comments and other words may."""
    missing = (len(found), "nothing")
    for (at, token), (_, wanted) in zip_longest(_constants(found), _constants(expected), fillvalue=missing):
        if token != wanted:
            return f"{name}, line {found.count(chr(10), 0, at) + 1}: found {token} where the model has {wanted}"
    return None


def _constants(source: str) -> Iterator[tuple[int, str]]:
    return ((token.start(), token["kept"]) for token in TOKEN.finditer(source) if token["kept"])
