"""Calls the functions of a linked image on a Cortex-M or RISC-V core, under Unicorn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

from tinyrl_gen.errors import CheckError
from tinyrl_gen.targets import Target
from tinyrl_gen.toolchain.objects import loaded_bytes, symbols
from tinyrl_gen.toolchain.timing import Block, Cost, Timing, Trace

IMAGE_SIZE = 0x1000_0000  # from address 0, where the default linker script puts everything
RAM, RAM_SIZE = 0x2000_0000, 0x1000_0000
STACK_TOP = RAM + RAM_SIZE
RETURN_ADDRESS = 0x100  # below the image, so reaching it means that the call has returned
BLOCKS_KEPT = 10_000  # of a trace, before they are counted


@dataclass(frozen=True)
class Architecture:
    """In Unicorn's names."""

    name: str
    mode: str
    first_argument: str
    link_register: str
    code_bit: int  # set in the address of code
    global_pointer: str | None = None


# No UC_MODE_MCLASS: it would select a Cortex-M33, which runs instructions that these cores lack.
ARCHITECTURES = (Architecture("ARM", "THUMB", "R0", "LR", 1), Architecture("RISCV", "RISCV32", "A0", "RA", 0, "GP"))


def missing_emulator() -> str | None:
    return None if find_spec("unicorn") else "the emulator is missing (pip install unicorn)"


class Emulator:
    def __init__(self, target: Target, image: Path, instruction_limit: int) -> None:
        import unicorn

        self._unicorn: Any = unicorn
        self._target, self._image, self._limit, self._free = target, image, instruction_limit, RAM
        self._symbols = symbols(target, image, "TBADr")
        self._kind = kind = next(kind for kind in ARCHITECTURES if kind.name in str(target.emulated_cpu))
        self._constants = getattr(unicorn, f"{kind.name.lower()}_const")
        self.cpu = self._unicorn.Uc(getattr(unicorn, f"UC_ARCH_{kind.name}"), getattr(unicorn, f"UC_MODE_{kind.mode}"))
        self.cpu.ctl_set_cpu_model(getattr(self._constants, str(target.emulated_cpu)))
        if kind.global_pointer:
            self.cpu.reg_write(self.register(kind.global_pointer), self.address_of("__global_pointer$"))
        self.cpu.mem_map(0, IMAGE_SIZE)
        self.cpu.mem_map(RAM, RAM_SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        for address, content in loaded_bytes(image).items():
            self.cpu.mem_write(address, content)

    def register(self, name: str) -> int:
        return int(getattr(self._constants, f"UC_{self._kind.name}_REG_{name}"))

    def lend(self, content: bytes) -> int:
        self.cpu.mem_write(self._free, content)
        return self._free

    def place(self, content: bytes) -> int:
        """Copies bytes into RAM to stay, and returns their address."""
        address = self.lend(content)
        self._free += (len(content) + 7) // 8 * 8
        return address

    def address_of(self, symbol: str) -> int:
        return self._symbols[symbol]

    def write(self, variable: str, content: bytes) -> None:
        self.cpu.mem_write(self.address_of(variable), content)

    @contextmanager
    def replaced(self, variables: dict[str, bytes]) -> Iterator[None]:
        """Meanwhile they hold these bytes. One that the compiler has folded into the code stays as it is."""
        known = {name: content for name, content in variables.items() if name in self._symbols}
        before = {name: self.read(self.address_of(name), len(content)) for name, content in known.items()}
        for name, content in known.items():
            self.write(name, content)
        yield
        for name, content in before.items():
            self.write(name, content)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self.cpu.mem_read(address, size))

    def call(self, function: str, *arguments: int) -> None:
        for register, argument in enumerate(arguments, self.register(self._kind.first_argument)):
            self.cpu.reg_write(register, argument)
        self.cpu.reg_write(self.register("SP"), STACK_TOP)
        self.cpu.reg_write(self.register(self._kind.link_register), RETURN_ADDRESS | self._kind.code_bit)
        try:
            self.cpu.emu_start(self.address_of(function) | self._kind.code_bit, RETURN_ADDRESS, count=self._limit)
        except self._unicorn.UcError as error:
            raise CheckError(f"the C faulted: {error}") from error
        if self.cpu.reg_read(self.register("PC")) != RETURN_ADDRESS:
            raise CheckError(f"the C did not return within {self._limit:,} instructions")

    def trace(self, function: str, *arguments: int) -> Trace:
        """Calls the function, and counts the ways that it took from one basic block to the next."""
        ways, blocks = Trace(), list[Block]()

        def enter(_: object, at: int, size: int, __: object) -> None:
            blocks.append((at, size))
            if len(blocks) > BLOCKS_KEPT:
                ways.update(pairwise(blocks))
                del blocks[:-1]

        hook = self.cpu.hook_add(self._unicorn.UC_HOOK_BLOCK, enter)
        self.cpu.ctl_remove_cache(0, IMAGE_SIZE)  # code translated earlier knows nothing of the hook
        self.call(function, *arguments)
        self.cpu.hook_del(hook)
        ways.update(pairwise([*blocks, (RETURN_ADDRESS, 0)]))
        return ways

    def cost(self, trace: Trace) -> Cost:
        return self._timing.cost(trace)

    @cached_property
    def _timing(self) -> Timing:
        return Timing(self._target, self._image)
