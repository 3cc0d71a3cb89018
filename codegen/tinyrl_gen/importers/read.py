"""Tells what kind of model a source is, and reads it."""

import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import arrays, live
from tinyrl_gen.importers.beside import statistics_beside
from tinyrl_gen.importers.files import MODEL_SUFFIXES, ZIP, blaming, open_archive, read_bytes
from tinyrl_gen.importers.imported import Imported
from tinyrl_gen.importers.onnx_graph import read_onnx
from tinyrl_gen.importers.pickles import is_pickle
from tinyrl_gen.importers.sb3 import UNNORMALIZED, is_sb3, read_sb3
from tinyrl_gen.importers.state_dict import ROLE, read_state_dict
from tinyrl_gen.importers.statistics import Statistics, normalized, read_statistics
from tinyrl_gen.importers.table import read_table, read_table_csv
from tinyrl_gen.importers.torch_file import is_torch_archive, read_torch
from tinyrl_gen.real import RealNetwork

KINDS = "a Stable-Baselines3 .zip, ONNX, a PyTorch state dict, safetensors, .npz, or a Q-table as .npy or CSV"
ONNX = b"\x08"  # the tag of the format's version
BINARY_SUFFIXES = {*MODEL_SUFFIXES, ".npy", ".pkl"}
HDF5 = b"\x89HDF"


def read_model(
    source: str | os.PathLike[str] | object,
    *,
    activation: Literal["relu", "tanh"] | None = None,
    normalize: str | os.PathLike[str] | object | None = None,
    shape: tuple[int, ...] | None = None,
) -> Imported:
    """`normalize` is VecNormalize's file, the live object, or "none". `shape` is that of one observation."""
    if activation not in (None, "relu", "tanh"):
        raise InputError(f"activation cannot be {activation!r}: expected 'relu' or 'tanh'")
    statistics = _named_statistics(normalize)
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    with blaming(path or f"the {type(source).__name__}", is_file=bool(path)):
        model = _read_file(path, activation, shape) if path else _read_object(source, activation, shape)
        _check_activation(model, activation)
        if normalize is None and isinstance(model.function, RealNetwork):
            statistics = statistics_beside(path, model.function.inputs) if path else _own_statistics(source)
        if statistics or normalize is not None:
            model = replace(model, notes=tuple(note for note in model.notes if note != UNNORMALIZED))
        return normalized(model, statistics) if statistics else model


def _named_statistics(normalize: object) -> Statistics | None:
    if isinstance(normalize, str | os.PathLike):
        return None if str(normalize).lower() == "none" else read_statistics(Path(normalize))
    return None if normalize is None else live.live_statistics(normalize)


def _own_statistics(source: Any) -> Statistics | None:
    env = source.get_vec_normalize_env() if live.is_a(source, "BaseAlgorithm") else None
    return None if env is None else live.live_statistics(env)


def _read_file(path: Path, activation: str | None, shape: tuple[int, ...] | None) -> Imported:
    content = read_bytes(path)
    archive = open_archive(content) if content.startswith(ZIP) else None
    if archive and is_sb3(archive):
        return read_sb3(archive)
    if arrays.is_safetensors(content):
        return _read_tensors(arrays.read_safetensors(content), activation, is_ordered=False)
    if (archive and is_torch_archive(archive)) or is_pickle(content):
        return _read_tensors(read_torch(content), activation)
    if archive and arrays.is_npz(archive):
        return _read_tensors(arrays.read_npz(archive), activation)
    if content.startswith(arrays.NPY):
        return read_table(arrays.read_npy(content))
    if content.startswith(ONNX):
        return read_onnx(content, path.parent, shape)
    if content.startswith(HDF5) or content[4:8] == b"TFL3" or (archive and "model.weights.h5" in archive.namelist()):
        raise InputError("Keras and TensorFlow Lite files are not read: export the model to ONNX")
    is_text = b"\0" not in content[:1000] or content.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if not is_text or path.suffix.lower() in BINARY_SUFFIXES:
        raise InputError(f"this is not a model of a known kind: give {KINDS}")
    return read_table_csv(path)


def _read_object(source: Any, activation: str | None, shape: tuple[int, ...] | None) -> Imported:
    if isinstance(source, np.ndarray):
        return read_table(source)
    if isinstance(source, dict):
        return _read_tensors(read_torch(live.live_tensors(source)), activation)
    if live.is_a(source, "BaseAlgorithm"):
        return live.read_live_policy(source.policy, getattr(source, "gamma", None))
    if live.is_a(source, "BasePolicy") and not (live.is_a(source, "QNetwork") or live.is_a(source, "Actor")):
        return live.read_live_policy(source, None)
    if live.is_a(source, "Module") and hasattr(source, "state_dict"):
        return live.read_live_module(source, shape)
    raise InputError("this is not a model: give a path, a Stable-Baselines3 model, a torch.nn.Module or an array")


def _read_tensors(tensors: arrays.Tensors, activation: str | None, is_ordered: bool = True) -> Imported:
    """A lone array is a Q-table, unless it is named as a layer's weights."""
    if len(tensors) == 1 and not ROLE.search(name := next(iter(tensors))):
        return read_table(tensors[name])
    return read_state_dict(tensors, activation, is_ordered)


def _check_activation(model: Imported, activation: str | None) -> None:
    hidden = model.function.layers[:-1] if isinstance(model.function, RealNetwork) else ()
    recorded = {layer.activation for layer in hidden} - {"linear"}
    if activation and recorded and activation not in recorded:
        raise InputError(f"it records the activation {recorded.pop()}, not {activation}: leave out --activation")
