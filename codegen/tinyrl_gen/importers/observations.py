"""Observations to calibrate on, from .npy, .npz, CSV or an array."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import arrays, names
from tinyrl_gen.importers.files import ZIP, blaming, open_archive, read_bytes
from tinyrl_gen.importers.numbers_csv import INDEX_NAMES, read_grid
from tinyrl_gen.importers.pickles import is_pickle
from tinyrl_gen.importers.sizes import check_size
from tinyrl_gen.real import Floats

MOST_VALUES = 30_000_000
REMEDY = "save the observations with numpy.save, or as CSV with one in each row"


def read_observations(source: str | os.PathLike[str] | ArrayLike) -> Floats:
    """From a file, or as they are. The first axis counts them."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    with blaming(path or "calibration"):
        found = _stored(path) if path else _given(source)
        if not (found.ndim and found.size):
            raise InputError(f"it holds no observations: {REMEDY}")
        check_size(found.size, MOST_VALUES, "values", "keep fewer observations")
        if not (is_finite := np.isfinite(found).reshape(len(found), -1).all(axis=1)).all():
            raise InputError(f"observation {is_finite.argmin()} holds NaN or infinity: remove it")
        return found.astype(np.float64)


def _given(observations: Any) -> NDArray[Any]:
    with suppress(ValueError):
        if (found := np.asarray(observations)).dtype.kind in "biuf":
            return found
    raise InputError("these are not numbers of one shape: give an array with an observation in each row")


def _stored(path: Path) -> NDArray[Any]:
    content = read_bytes(path)
    if content.startswith(arrays.NPY):
        return arrays.read_npy(content)
    if content.startswith(ZIP) and arrays.is_npz(archive := open_archive(content)):
        if len(found := arrays.read_npz(archive)) != 1:
            raise InputError(f"it holds {len(found)} arrays ({names.listed(found)}): save the observations alone")
        return next(iter(found.values()))
    if content.startswith(ZIP) or is_pickle(content):
        raise InputError(f"this is not an array: {REMEDY}")
    grid = read_grid(path)
    index = [0] if grid.names and INDEX_NAMES.fullmatch(grid.names[0]) else []
    return grid.numbers(left_out=[*index, *grid.remarks])
