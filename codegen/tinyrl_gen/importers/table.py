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
from tinyrl_gen.importers.numbers_csv import INDEX_NAMES, Grid, are_whole, read_grid
from tinyrl_gen.importers.signals import check_size, floats

STATE_NAMES = re.compile(rf"{INDEX_NAMES.pattern}|(state|obs)(?!.*(value|_q)).*|s|id|row|col|column|x|y|action")


def read_table(values: NDArray[Any], notes: tuple[str, ...] = ()) -> Imported:
    if values.dtype.kind not in "biuf" or values.ndim < 2 or values.shape[-1] < 2:
        found = f"an array of {values.dtype} with shape {values.shape}"
        raise InputError(f"{found} is no Q-table: give numbers, with a row for each state and a column for each action")
    check_size(values.size, things="values")
    table = values.reshape(-1, values.shape[-1])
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
    if "reward" in names or ("action" in names and names.index("action") != len(names) - 2):
        raise InputError("this looks like a log, not a Q-table: learn from it with `tinyrl-gen build`")
    count = _label_columns(grid)
    values = grid.numbers(count)
    if not count:
        return read_table(values)
    kept = [at for at in range(count) if not names or not INDEX_NAMES.fullmatch(names[at])] or [count - 1]
    labels = [" ".join(cells) for cells in zip(*(grid.columns[at] for at in kept), strict=True)]
    if not any(re.search(r"\d", label) for label in labels):
        return read_table(values, ("Its states are named, and are numbered from 0 in the order of the rows.",))
    order, shape = _order(labels)
    notes = () if names else ("Its first column is taken as the number of the state.",)
    return read_table(values[order].reshape(shape if "action" in names else (*shape, -1)), notes)


def _label_columns(grid: Grid) -> int:
    """How many of the first columns tell the state."""
    names = grid.names or []
    if named := len(list(takewhile(STATE_NAMES.fullmatch, names[:-1]))):
        return named
    first = grid.columns[0]
    numbers = [number(cell) for cell in first]
    if 2 * numbers.count(None) > len(numbers) and not re.search(r"(?i)nan|inf", first[0]):
        return 1
    if len(first) < 3 or not any(numbers == list(range(start, start + len(first))) for start in (0, 1)):
        return 0
    if len(first) < 8 and are_whole(first) == all(map(are_whole, grid.columns[1:])):
        raise InputError("its first column may number the states or hold values: head it `state`, or save it as .npy")
    return 1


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
