"""Tells what kind of model a source is, and reads it."""

import os
from pathlib import Path
from typing import Literal

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import arrays
from tinyrl_gen.importers.files import PICKLE, ZIP, blaming, open_archive, read_bytes
from tinyrl_gen.importers.imported import Imported
from tinyrl_gen.importers.sb3 import is_sb3, read_sb3
from tinyrl_gen.importers.state_dict import read_state_dict
from tinyrl_gen.importers.statistics import normalized, read_statistics, statistics_beside
from tinyrl_gen.importers.torch_file import is_torch_archive, read_torch
from tinyrl_gen.real import RealNetwork


def read_model(
    source: str | os.PathLike[str] | object,
    *,
    activation: Literal["relu", "tanh"] | None = None,
    normalize: str | os.PathLike[str] | object | None = None,
    shape: tuple[int, ...] | None = None,
) -> Imported:
    """`normalize` is VecNormalize's file, the live object, or "none". `shape` is that of one observation."""
    assert isinstance(source, str | os.PathLike)
    path = Path(source)
    named = (
        read_statistics(Path(normalize)) if isinstance(normalize, str | os.PathLike) and normalize != "none" else None
    )
    with blaming(path):
        content = read_bytes(path)
        archive = open_archive(content) if content.startswith(ZIP) else None
        if archive and is_sb3(archive):
            model = read_sb3(archive)
        elif (archive and is_torch_archive(archive)) or content.startswith(PICKLE):
            model = read_state_dict(read_torch(content), activation, is_ordered=True)
        elif archive and arrays.is_npz(archive):
            model = read_state_dict(arrays.read_npz(archive), activation, is_ordered=True)
        elif arrays.is_safetensors(content):
            model = read_state_dict(arrays.read_safetensors(content), activation, is_ordered=False)
        else:
            raise InputError("this is not a model: give a Stable-Baselines3 .zip or a state dict")
        if normalize is None and isinstance(model.function, RealNetwork):
            named = statistics_beside(path, model.function.inputs)
        return normalized(model, named) if named else model
