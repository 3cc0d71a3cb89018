"""Reads a pickle without running it: every class and function that it names becomes an inert record."""

import io
import pickle
import pickletools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.errors import InputError

MOST_STEPS = 500_000
MOST_NESTED = 20_000  # tuples within a tuple: hashing one recurses in C, with no guard

# These would be as inert as the rest. A file that names one is refused so that its owner learns of it.
HOSTILE_MODULES = {"os", "posix", "nt", "subprocess", "commands", "pty", "sys", "shutil", "socket", "runpy"}
HOSTILE_MODULES |= {"importlib", "ctypes", "webbrowser", "urllib", "requests", "marshal", "pdb", "timeit", "pip"}
HOSTILE_BUILTINS = {"eval", "exec", "execfile", "compile", "open", "__import__", "breakpoint"}


class Record:
    """What a pickle asked for: a call of `name` with `arguments`, and then a `state`."""

    name = ""
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> "Record":
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __call__(self, *arguments: Any) -> "Record":
        return Record(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def _drop(self, *_: Any) -> None:
        """The items of an unknown container are of no use."""

    __setitem__ = append = extend = add = _drop


class _Ordered(dict[Any, Any]):
    def __init__(self, pairs: Any = ()) -> None:
        super().__init__(pairs)

    def __setstate__(self, state: Any) -> None:
        """A state dict carries its modules' versions here."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, storage: Callable[[Any], Any]) -> None:
        super().__init__(stream, encoding="latin1")
        self.storage = storage
        self.classes: dict[str, type] = {"collections.OrderedDict": type("Ordered", (_Ordered,), {})}

    def persistent_load(self, key: Any) -> Any:
        return self.storage(key)

    def find_class(self, module: str, name: str) -> type:
        whole, is_builtin = f"{module}.{name}", module in ("builtins", "__builtin__")
        if module.partition(".")[0] in HOSTILE_MODULES or (is_builtin and name in HOSTILE_BUILTINS):
            called = f"os.{name}" if module in ("posix", "nt") else whole
            raise InputError(f"its pickle would call {called[:60]}, which no model needs: do not trust this file")
        if whole not in self.classes:
            self.classes[whole] = type("Record", (Record,), {"name": whole})
        return self.classes[whole]


def is_pickle(content: bytes) -> bool:
    """Protocols 0 and 1 have no mark, and are told by a start that names a function or opens a dict."""
    return bool(re.match(rb"\x80[\x02-\x05]|c[\w.]+\n[\w.]+\n[(pq]|\(dp\d\n|\}q[\0\1]", content))


def unpickle(stream: io.BytesIO, storage: Callable[[Any], Any] = Record) -> Any:
    """The next pickle in the stream. `storage` gives what a persistent id stands for."""
    start = stream.tell()
    _check_steps(stream)
    content = stream.getvalue()[start : stream.tell()]
    return _Unpickler(io.BytesIO(content), storage).load()


def _check_steps(stream: io.BytesIO) -> None:
    """A dry run, in which each object is only the count of tuples within it."""
    stack: list[int] = []
    marks: list[int] = []
    memo: dict[int, int] = {}
    for step, (code, argument, _) in enumerate(pickletools.genops(stream)):
        name, index = code.name, argument if isinstance(argument, int) else len(memo)
        if name == "MARK":
            marks.append(len(stack))
        elif name.endswith(("PUT", "MEMOIZE")):
            if index > MOST_STEPS:
                raise pickle.UnpicklingError("a reference is out of range")
            memo[index] = stack[-1]
        elif name.endswith("GET"):
            stack.append(memo[index])
        elif name == "DUP":
            stack.append(stack[-1])
        else:
            before = code.stack_before
            is_marked = pickletools.markobject in before
            first = marks.pop() - before.index(pickletools.markobject) if is_marked else len(stack) - len(before)
            nested = sum(stack[first:]) + name.startswith("TUPLE") if name.startswith(("TUPLE", "BUILD")) else 0
            stack[first:] = [stack[first] if name == "BUILD" else nested] * len(code.stack_after)
            if nested > MOST_NESTED:
                raise InputError("its pickle is nested too deeply: save the policy's weights alone")
        if step > MOST_STEPS:
            raise InputError(f"its pickle has over {MOST_STEPS:,} parts: save the policy's weights alone")


def name_of(value: Any) -> str:
    """Of a recorded class or its instance, without the module. Anything else has none."""
    is_record = isinstance(value, Record) or (isinstance(value, type) and issubclass(value, Record))
    return value.name.rpartition(".")[2] if is_record else ""


def as_array(value: Any) -> NDArray[Any]:
    """From a number, or the record of a NumPy array or scalar."""
    match name_of(value):
        case "_reconstruct":
            *_, shape, dtype, is_fortran, content = value.state
            order = "F" if is_fortran else "C"
        case "_frombuffer":
            content, dtype, shape, order = value.arguments[:4]
        case "scalar":
            dtype, content = value.arguments
            shape, order = (), "C"
        case _:
            return np.asarray(value if isinstance(value, int) else float(value))
    if name_of(content) == "encode":  # how protocol 2 spells bytes
        content = content.arguments[0]
    content = content.encode("latin1") if isinstance(content, str) else content
    items = np.frombuffer(content if name_of(content) != "bytes" else b"", as_dtype(dtype))
    return items.reshape(shape, order="F" if order == "F" else "C")


def is_array(value: Any) -> bool:
    """Of numbers."""
    if not isinstance(value, Record) or name_of(value) not in ("_reconstruct", "_frombuffer"):
        return False
    dtype = value.state[-3] if value.state else value.arguments[1]
    return dtype.arguments[0][0] in "biuf"


def as_dtype(record: Record) -> np.dtype[Any]:
    code, byte_order = record.arguments[0], record.state[1]
    if not isinstance(code, str) or code[0] not in "biuf" or not code[1:].isdigit():
        raise pickle.UnpicklingError("an array does not hold numbers")
    return np.dtype(code).newbyteorder(">" if byte_order == ">" else "<")
