"""Arrays of numbers from .npy, .npz and safetensors files."""

import io
import math
import zipfile
from typing import Any

import numpy as np
import safetensors
from numpy.lib import format as npy
from numpy.typing import NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers.files import unpack

Tensors = dict[str, NDArray[Any]]

NPY = npy.MAGIC_PREFIX
MOST_HEADER_BYTES = 2_000_000
DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8", "I32": "<i4", "I16": "<i2"}
DTYPES |= {"I8": "i1", "U8": "u1", "BOOL": "?"}


def item_size(kind: str) -> int:
    return np.dtype(DTYPES[kind]).itemsize


def from_bytes(content: bytes, kind: str) -> NDArray[Any]:
    """`kind` is a type as safetensors names it."""
    if kind not in DTYPES:
        raise InputError(f"it holds tensors of type {kind}: save plain floats")
    items = np.frombuffer(content, DTYPES[kind])
    return np.left_shift(items, 16, dtype=np.uint32).view(np.float32) if kind == "BF16" else items


def read_npy(content: bytes) -> NDArray[Any]:
    stream = io.BytesIO(content)
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(stream)
    if dtype.kind not in "biuf":
        held = "pickled Python objects" if dtype.hasobject else f"items of type {dtype}"
        raise InputError(f"it holds {held}: save a plain array of numbers")
    items = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    return items.reshape(shape, order="F" if is_fortran else "C")


def is_npz(archive: zipfile.ZipFile) -> bool:
    return all(name.endswith(".npy") for name in archive.namelist())


def read_npz(archive: zipfile.ZipFile) -> Tensors:
    return {name.removesuffix(".npy"): read_npy(unpack(archive, name)) for name in archive.namelist()}


def is_safetensors(content: bytes) -> bool:
    return content[4:9] == b"\0\0\0\0{"


def read_safetensors(content: bytes) -> Tensors:
    if int.from_bytes(content[:8], "little") > MOST_HEADER_BYTES:
        raise InputError("it has too many tensors: save the policy's weights alone")
    found = sorted(safetensors.deserialize(content))  # type: ignore[no-untyped-call]
    return {name: from_bytes(tensor["data"], tensor["dtype"]).reshape(tensor["shape"]) for name, tensor in found}
