"""The two ways in which a run ends badly."""

from typing import Any


class InputError(Exception):
    """A user's mistake. The message is one line, with the cause and the remedy. Exit status 2."""


class CheckError(Exception):
    """A check of parity, return or budget failed. Exit status 1."""

    def __init__(self, message: str, report: Any = None) -> None:
        super().__init__(message)
        self.report = report  # the whole report, if the run got as far as making one
