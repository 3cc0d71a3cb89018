"""The tensors in a file written by `torch.save` or `pickle`, read without PyTorch."""

import io
import zipfile
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers.arrays import Tensors, from_bytes, item_size
from tinyrl_gen.importers.files import ZIP, open_archive, unpack
from tinyrl_gen.importers.names import SCALING, role, words
from tinyrl_gen.importers.pickles import Record, as_array, is_array, name_of, unpickle

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
MOST_DEPTH = 20
MOST_ENTRIES = 500_000
MOST_TENSORS = 10_000
KINDS = {"Double": "F64", "Float": "F32", "Half": "F16", "BFloat16": "BF16", "Long": "I64", "Int": "I32"}
KINDS |= {"Short": "I16", "Char": "I8", "Byte": "U8", "Bool": "BOOL"}
REMEDY = "export it to ONNX, save its state_dict(), or pass the live module from Python"


def is_torch_archive(archive: zipfile.ZipFile) -> bool:
    return any(name.endswith("/data.pkl") for name in archive.namelist())


def read_torch(content: bytes) -> Tensors:
    """A tensor within a checkpoint is named by its keys, with a colon after each but the last."""
    saved, storages = _from_archive(open_archive(content)) if content.startswith(ZIP) else _from_stream(content)
    if name_of(saved) == "VecNormalize":
        raise InputError("these are VecNormalize statistics: name the model, and give this file with --normalize")

    @cache
    def items(key: str, kind: str) -> NDArray[Any]:
        return from_bytes(storages[key], kind)

    tensors: Tensors = {}
    entries = _entries(saved, "", 0)
    for name, value in islice(entries, MOST_ENTRIES):
        if name_of(value).startswith("_rebuild_parameter"):
            value = value.arguments[0]
        if name_of(value) in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            storage, offset, shape, strides = value.arguments[:4]
            tensors[name] = _view(items(*storage), offset, shape, strides)
        elif is_array(value):
            tensors[name] = as_array(value)
        elif name_of(value).startswith("_rebuild"):
            raise InputError(f"{name[:60]} is a quantised, sparse or other special tensor: save plain floats")
        elif _is_module(value) and (not name or role(name) == "actor"):
            raise InputError(f"it holds a whole pickled {name_of(value)}, whose forward() is code: {REMEDY}")
        if len(tensors) > MOST_TENSORS:
            break
    if any(entries):
        raise InputError("it has too many entries: save the policy's weights alone")
    if not tensors:
        raise InputError(f"it holds no weights that can be read without running it. If it holds a module, {REMEDY}")
    return tensors


def _is_module(value: Any) -> bool:
    return isinstance(value, Record) and isinstance(value.state, dict) and "_modules" in value.state


def _storage(key: Any) -> tuple[str, str]:
    kind = name_of(key[1]).removesuffix("Storage")
    if kind not in KINDS:
        raise InputError(f"it holds tensors of type {kind[:40]}: save plain floats")
    return key[2], KINDS[kind]


def _from_archive(archive: zipfile.ZipFile) -> tuple[Any, dict[str, bytes]]:
    names = archive.namelist()
    folder = min((name for name in names if name.endswith("/data.pkl")), key=len).removesuffix("data.pkl")
    if folder + "constants.pkl" in names:
        raise InputError(f"this is TorchScript, which is code: {REMEDY}")
    if folder + "byteorder" in names and unpack(archive, folder + "byteorder") != b"little":
        raise InputError("it was saved on a big-endian machine: load it in PyTorch here, and save it again")
    saved = unpickle(io.BytesIO(unpack(archive, folder + "data.pkl")), _storage)
    return saved, {name.rpartition("/")[2]: unpack(archive, name) for name in names if f"{folder}data/" in name}


def _from_stream(content: bytes) -> tuple[Any, dict[str, bytes]]:
    """Before 1.6, PyTorch wrote five pickles and then the storages, each after its length."""
    stream, kinds = io.BytesIO(content), dict[str, str]()
    if (first := unpickle(stream)) != LEGACY_MAGIC:
        return first, {}

    def noted(key: Any) -> Any:
        if key[0] == "module":
            return key[1]
        kinds.update([storage := _storage(key)])
        return storage

    _version, _machine, saved, keys = (unpickle(stream, noted) for _ in range(4))
    return saved, {key: stream.read(int.from_bytes(stream.read(8), "little") * item_size(kinds[key])) for key in keys}


def _entries(value: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Every value within, except an optimiser's."""
    if depth > MOST_DEPTH:
        raise InputError(f"it is nested over {MOST_DEPTH} deep: save the policy's weights alone")
    yield name, value
    if isinstance(value, Record) and words(name_of(value)) & SCALING:  # so that it is not passed over
        value = value.state
    if isinstance(value, list | tuple) or (isinstance(value, dict) and "param_groups" not in value):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            label = str(key)[:200] if isinstance(key, str | int) else "?"
            yield from _entries(inner, f"{name}:{label}" if name else label, depth + 1)


def _view(items: NDArray[Any], offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> NDArray[Any]:
    if not all(isinstance(number, int) and number >= 0 for number in (offset, *shape, *strides)):
        raise ValueError("a tensor's shape is not one")
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if 0 not in shape and last >= len(items):
        raise ValueError("a tensor reaches beyond its storage")
    return as_strided(items[offset:], shape, [stride * items.itemsize for stride in strides], writeable=False)
