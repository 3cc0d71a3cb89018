"""Calls the functions of a linked image on a simulated AVR, which counts every cycle."""

import ctypes
import tempfile
import weakref
from collections import Counter
from functools import cache
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

import numpy as np

from tinyrl_gen.errors import CheckError
from tinyrl_gen.targets import HOST, Target
from tinyrl_gen.toolchain.compiler import missing_compiler, shared_library
from tinyrl_gen.toolchain.objects import loaded_bytes, symbols
from tinyrl_gen.toolchain.timing import Cost

LIBRARY = "-lsimavr"
MEMORY_SIZE = 0x1_0000  # of flash, and of RAM: more than the chip has, which leaves room for the harness
RAM = 0x80_0000  # where the linker puts address 0 of RAM
STACK_TOP = 0x7FFF
COUNTS_SHAPE = (MEMORY_SIZE // 2, 8)  # by instruction, and by the cycles that it took
FAULTED, STILL_RUNNING = 1, 2


def missing_simavr() -> str | None:
    try:
        _library()
    except CheckError:
        return "simavr's library is missing (apt install libsimavr-dev)"
    except FileNotFoundError:
        return missing_compiler(HOST)
    return None


@cache
def _library() -> Any:
    with tempfile.TemporaryDirectory() as folder, as_file(files("tinyrl_gen.templates") / "harness/simavr.c") as source:
        flags = ("-O2", "-std=gnu99", "-Wl,--no-as-needed", LIBRARY)
        library = ctypes.CDLL(str(shared_library(Path(folder, "driver.so"), [source], *flags)))
    library.start.restype = ctypes.c_void_p
    library.flash.restype = library.ram.restype = ctypes.POINTER(ctypes.c_uint8 * MEMORY_SIZE)
    return library


class Simavr:
    def __init__(self, target: Target, image: Path, instruction_limit: int) -> None:
        self._symbols, self._limit = symbols(target, image, "TB"), instruction_limit
        self._avr = ctypes.c_void_p(_library().start())
        weakref.finalize(self, _library().stop, self._avr)
        flash, self._ram = (memoryview(at(self._avr).contents).cast("B") for at in (_library().flash, _library().ram))
        self._free = 0x100  # past the registers
        for address, content in loaded_bytes(image).items():
            if address + len(content) > (RAM + STACK_TOP if address >= RAM else MEMORY_SIZE):
                raise CheckError("the program is too large to simulate")
            if address < RAM:
                flash[address : address + len(content)] = content
            else:
                self._free = max(self._free, self._store(address - RAM, content) + len(content))

    def lend(self, content: bytes) -> int:
        if self._free + len(content) > STACK_TOP:
            raise CheckError("the program's inputs are too large to simulate")
        return self._store(self._free, content)

    def write(self, variable: str, content: bytes) -> None:
        self._store(self._symbols[variable] - RAM, content)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._ram[address : address + size])

    def call(self, function: str, *arguments: int) -> None:
        self._run(function, arguments, None)

    def trace(self, function: str, *arguments: int) -> Counter[tuple[int, int]]:
        counts = np.zeros(COUNTS_SHAPE, np.uint32)
        self._run(function, arguments, counts.ctypes)
        return Counter({(at, cycles): int(counts[at, cycles]) for at, cycles in np.argwhere(counts).tolist()})

    def cost(self, trace: Counter[tuple[int, int]]) -> Cost:
        return Cost(trace.total(), sum(cycles * times for (_, cycles), times in trace.items()))

    def _store(self, address: int, content: bytes) -> int:
        self._ram[address : address + len(content)] = content
        return address

    def _run(self, function: str, arguments: tuple[int, ...], counts: object) -> None:
        words, limit = np.array(arguments, np.uint16), ctypes.c_uint64(self._limit)
        ending = _library().call(self._avr, self._symbols[function], words.ctypes, len(words), limit, counts)
        if ending == FAULTED:
            raise CheckError("the C faulted")
        if ending == STILL_RUNNING:
            raise CheckError(f"the C did not return within {self._limit:,} instructions")
