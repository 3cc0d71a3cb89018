"""A CSV log as transitions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.cells import Column, Mask, name_of, number, read_columns, word
from tinyrl_gen.formats.log_header import Columns, find_layout
from tinyrl_gen.formats.sheet import read_sheet
from tinyrl_gen.limits import LARGEST_NUMBER, MOST_ACTIONS, MOST_STATES
from tinyrl_gen.model import Discrete, Outcome

__all__ = ["Columns", "Log", "read_log"]


@dataclass(frozen=True)
class Log:
    """After a RUNNING transition, the next one starts where it ended."""

    seen: NDArray[Any]  # int64 (n,) for discrete states, else float32 (n, k)
    actions: NDArray[np.int64]
    rewards: NDArray[np.float64]
    following: NDArray[Any]  # like seen
    outcomes: NDArray[np.int64]  # Outcome values
    states: Discrete | None  # for one observation column of integers or names
    state_names: tuple[str, ...]  # only if the states are words
    observation_names: tuple[str, ...]
    action_space: Discrete
    action_names: tuple[str, ...]  # only if the actions are words or fractions


def read_log(path: Path, columns: Columns, action_names: Sequence[str] = ()) -> Log:
    roles, before, after = _read(path, columns)
    every = np.ones(len(before[0].values), bool)
    # A closing row only shows where the step above it led.
    steps = every if after else ~(roles["action"].valueless() & roles["reward"].valueless())
    rewards = roles["reward"].numbers(steps)
    terminated, truncated = _endings(roles, steps)
    continues = _same_episode(roles, steps, by_counter=not after) & steps
    if after:
        known = ~(terminated & np.all([column.valueless() | column.holds(["none"]) for column in after], axis=0))
    else:
        closes = continues & ~np.roll(steps, -1)
        known = closes | (continues & ~terminated & ~truncated)
        terminated |= closes & np.roll(terminated, -1)
    kept = steps & (known | terminated)
    if not kept.any():
        raise InputError(f"{path} has no step whose next state is known: log a next_state column, or longer episodes")

    actions, action_space, names = _actions(roles["action"], steps, action_names)
    arrays, states, state_names = _observations([(before, every), (after, known)] if after else [(before, every)])
    seen, following = arrays[0], arrays[1] if after else np.roll(arrays[0], -1, axis=0)
    following[~known] = seen[~known]  # nothing follows a terminated step, so any state will do

    joins = (following == np.roll(seen, -1, axis=0)).reshape(len(seen), -1).all(axis=1)
    running = continues & ~truncated & joins & np.roll(kept, -1)
    outcomes = np.select([terminated, running], [Outcome.TERMINATED, Outcome.RUNNING], Outcome.TRUNCATED)
    return Log(
        seen=seen[kept],
        actions=actions[kept],
        rewards=rewards[kept],
        following=following[kept],
        outcomes=outcomes[kept].astype(np.int64),
        states=states,
        state_names=state_names,
        observation_names=tuple(column.name.lower() for column in before),
        action_space=action_space,
        action_names=names,
    )


def _read(path: Path, given: Columns) -> tuple[dict[str, Column], list[Column], list[Column]]:
    """The columns by role, then the observations before and after each step."""
    sheet = read_sheet(path, given.is_known)
    layout = find_layout(sheet, given)
    columns = read_columns(sheet, layout.roles.values(), [*layout.observations, *layout.next_observations])
    before = [column for index in layout.observations for column in columns[index]]
    after = [column for index in layout.next_observations for column in columns[index]]
    if after and len(after) != len(before):
        raise after[0].error(
            0, f"an observation has {len(before)} numbers and the next has {len(after)}: log both alike"
        )
    return {role: columns[index][0] for role, index in layout.roles.items()}, before, after


def _endings(roles: dict[str, Column], steps: Mask) -> tuple[Mask, Mask]:
    """`done` is either ending: the one that the other columns do not rule out."""
    terminated, truncated, done = (
        roles[role].flags(steps) if role in roles else np.zeros_like(steps)
        for role in ("terminated", "truncated", "done")
    )
    return terminated if "terminated" in roles else done & ~truncated, truncated | done


def _same_episode(roles: dict[str, Column], steps: Mask, by_counter: bool) -> Mask:
    """Whether the next row belongs to the same episode as this one."""
    same = np.ones(len(steps) - 1, bool)
    for column in (roles[role] for role in ("episode", "run") if role in roles):
        blank = column.holds([""])
        column.refuse(blank & steps, "the episode")
        same &= ((np.diff(column.values) == 0) & (np.diff(column.codes) == 0)) | blank[1:]
    if by_counter and (counter := roles.get("step")):
        same &= (np.diff(counter.values) >= 0) | (counter.codes[1:] > 0)
    return np.append(same, False)


def _actions(column: Column, steps: Mask, order: Sequence[str]) -> tuple[NDArray[np.int64], Discrete, tuple[str, ...]]:
    if column.is_named():
        count = len(column.words)
    else:
        values = column.numbers(steps)[steps]
        if _are_integers(values):
            space = _span([(column, steps)], MOST_ACTIONS, "actions")
            return column.values.astype(np.int64), space, ()
        count = len(np.unique(values))
    if count > MOST_ACTIONS:
        raise InputError(f"{column.path} has {count:,} different actions: round them to at most {MOST_ACTIONS:,}")
    given = [word(name) if (value := number(name)) is None else name_of(value) for name in order]
    names = tuple(given or column.names(steps))
    return column.positions(steps, names), Discrete(len(names)), names


def _observations(
    groups: list[tuple[list[Column], Mask]],
) -> tuple[list[NDArray[Any]], Discrete | None, tuple[str, ...]]:
    """An array for each group of columns, filled where its mask says. Then the states and their names, if any."""
    if len(groups[0][0]) == 1:
        single = [(columns[0], needed) for columns, needed in groups]
        if single[0][0].is_named():
            names = tuple(sorted({name for column, needed in single for name in column.names(needed)}))
            return [column.positions(needed, names) for column, needed in single], Discrete(len(names)), names
        if all(_are_integers(column.numbers(needed)) for column, needed in single):
            states = _span(single, MOST_STATES, "states")
            return [column.values.astype(np.int64) for column, _ in single], states, ()
    arrays = [
        np.stack([column.measurements(needed) for column in columns], axis=1, dtype=np.float32)
        for columns, needed in groups
    ]
    return arrays, None, ()


def _are_integers(values: NDArray[np.float64]) -> bool:
    return bool((values == np.round(values)).all())


def _span(columns: list[tuple[Column, Mask]], most: int, what: str) -> Discrete:
    values = np.concatenate([column.values[needed] for column, needed in columns])
    first, last = int(values.min()), int(values.max())
    if last - first >= most or max(-first, last) > LARGEST_NUMBER:
        stray = max(first, last, key=lambda end: abs(end - float(np.median(values))))
        for column, needed in columns:
            column.refuse(
                needed & (column.values == float(stray)), f"{what} as at most {most:,} small integers in a row"
            )
    return Discrete(last - first + 1, first)
