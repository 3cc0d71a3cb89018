"""Closes the environments that a command made, as it ends. One that the caller made is the caller's to close."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tinyrl_gen.envs.simulator import Env, cause_of

_made: ContextVar[list[Env]] = ContextVar("made")


def owned(env: Env) -> Env:
    _made.get([]).append(env)
    return env


@contextmanager
def closing_envs() -> Iterator[None]:
    made: list[Env] = []
    token = _made.set(made)
    try:
        yield
    finally:
        _made.reset(token)
        for env in reversed(made):
            try:
                env.close()
            except Exception as error:  # the command's own result or failure matters more
                logging.getLogger(__package__).warning("The environment failed to close: %s", cause_of(error))
