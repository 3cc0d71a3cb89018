"""A Q-table from an array or a CSV file."""

import math
import re
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.cells import number
from tinyrl_gen.importers.imported import Imported
from tinyrl_gen.importers.names import listed
from tinyrl_gen.importers.numbers_csv import INDEX_NAMES, Grid, are_whole, read_grid
from tinyrl_gen.importers.signals import floats
from tinyrl_gen.importers.sizes import check_size
from tinyrl_gen.limits import MOST_ACTIONS, MOST_STATES

LABELS = re.compile(rf"{INDEX_NAMES.pattern}|(state|obs)(?!.*(value|_q)).*|action")
LEADING_LABELS = re.compile(rf"{LABELS.pattern}|s|id|row|col|column|x|y")  # further on, these may name actions


def read_table(values: NDArray[Any], *notes: str) -> Imported:
    if values.dtype.kind not in "biuf" or values.ndim < 2 or values.shape[-1] < 2:
        found = f"an array of {values.dtype} with shape {values.shape}"
        raise InputError(f"{found} is no Q-table: give numbers, with a row for each state and a column for each action")
    check_size(values.size, things="values", remedy="use fewer states")
    check_size(actions := values.shape[-1], MOST_ACTIONS, "actions", "give each state a row, and each action a column")
    check_size(values.size // actions, MOST_STATES, "states", "use fewer")
    table = values.reshape(-1, actions)
    if (bad := np.argwhere(~np.isfinite(table))).size:
        state, action = bad[0]
        found = f"the value of action {action} in state {state} is {table[state, action]}"
        raise InputError(f"{found}: write a finite number, below the others if the action is forbidden")
    if values.ndim > 2:
        notes += (f"The table's axes {values.shape[:-1]} are flattened into one state, the last changing fastest.",)
    return Imported(floats(table), notes=notes)


def read_table_csv(path: Path) -> Imported:
    grid = read_grid(path)
    names = grid.names or []
    labelling = _named_labels(names) or [0] * _has_index(grid)
    is_long = "action" in names  # a row for each state and action
    if "reward" in names or (is_long and len(names) != len(labelling) + 1):
        raise InputError("this looks like a log, not a Q-table: learn from it with `tinyrl-gen build`")
    left_out = {*labelling, *grid.remarks}
    values, actions = grid.numbers(left_out), [name for at, name in enumerate(names) if at not in left_out]
    notes = [f"Its actions are the columns {listed(actions)}, in that order."] if actions and not is_long else []
    if grid.ends_empty and not names:
        notes.append(f"Its last column is empty, and is left out: that leaves {values.shape[1]} actions.")
    if not labelling:
        return read_table(values, *notes)
    kept = [at for at in labelling if names and not INDEX_NAMES.fullmatch(names[at])] or labelling[-1:]
    kept.sort(key=lambda at: is_long and names[at] == "action")
    labels = [" ".join(cells) for cells in zip(*(grid.columns[at] for at in kept), strict=True)]
    if not any(re.search(r"\d", label) for label in labels):
        return read_table(values, *notes, "Its states are named, and are numbered from 0 in the order of the rows.")
    order, shape = _order(labels)
    if not names:
        notes.append("Its first column is taken as the number of the state.")
    return read_table(values[order].reshape(shape if is_long else (*shape, -1)), *notes)


def _named_labels(names: list[str]) -> list[int]:
    """The columns that tell the state."""
    leading = len(list(takewhile(LEADING_LABELS.fullmatch, names[:-1])))
    return [at for at, name in enumerate(names) if at < leading or (name and LABELS.fullmatch(name))]


def _has_index(grid: Grid) -> bool:
    """The first column holds names, or counts the rows."""
    first = grid.columns[0]
    numbers = [number(cell) for cell in first]
    if 2 * numbers.count(None) > len(numbers) and not re.search(r"(?i)nan|inf", first[0]):
        return True
    if len(first) < 3 or not any(numbers == list(range(start, start + len(first))) for start in (0, 1)):
        return False
    if len(first) < 8 and are_whole(first) == all(map(are_whole, grid.columns[1:])):
        raise InputError("its first column may number the states or hold values: head it `state`, or save it as .npy")
    return True


def _order(labels: list[str]) -> tuple[NDArray[np.intp], tuple[int, ...]]:
    """The rows in order of their labels, which must count through every state, and the shape that they span."""
    numbers = [re.findall(r"(-?\d{1,9})(?:[.,]0+(?:e\+0+)?\b)?", re.sub(r"np\.\w+", "", label)) for label in labels]
    if len({len(found) for found in numbers}) == 1:
        places = np.array(numbers, np.int64)
        places -= places.min(axis=0) == 1
        shape = tuple((places.max(axis=0) + 1).tolist())
        if places.min() == 0 and math.prod(shape) == len(np.unique(places, axis=0)) == len(labels):
            return np.lexsort(places.T[::-1]), shape
    raise InputError(f"its states ({labels[0]} to {labels[-1]}) have gaps or repeats: give one row to each, from 0")
