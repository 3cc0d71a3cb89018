"""Calls the functions of a linked image on an emulated Cortex-M core."""

from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

from tinyrl_gen.errors import CheckError
from tinyrl_gen.targets import Target
from tinyrl_gen.toolchain.objects import loaded_bytes, symbols
from tinyrl_gen.toolchain.timing import Block, Trace

IMAGE_SIZE = 0x1000_0000  # from address 0, where the default linker script puts everything
RAM, RAM_SIZE = 0x2000_0000, 0x1000_0000
STACK_TOP = RAM + RAM_SIZE
RETURN_ADDRESS = 0x100  # below the image, so reaching it means that the call has returned
BLOCKS_KEPT = 10_000  # of a trace, before they are counted


def missing_emulator() -> str | None:
    return None if find_spec("unicorn") else "the emulator is missing (pip install unicorn)"


class Emulator:
    def __init__(self, target: Target, image: Path, instruction_limit: int) -> None:
        import unicorn

        self._unicorn: Any = unicorn
        self._arm: Any = unicorn.arm_const
        self._symbols, self._limit, self._free = symbols(target, image, "TB"), instruction_limit, RAM
        # No UC_MODE_MCLASS: it would select a Cortex-M33, which runs instructions that these cores lack.
        self.cpu = self._unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.cpu.ctl_set_cpu_model(getattr(self._arm, str(target.emulated_cpu)))
        self.cpu.mem_map(0, IMAGE_SIZE)
        self.cpu.mem_map(RAM, RAM_SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        for address, content in loaded_bytes(image).items():
            self.cpu.mem_write(address, content)

    def place(self, content: bytes) -> int:
        """Copies bytes into RAM, and returns their address."""
        address, self._free = self._free, self._free + (len(content) + 7) // 8 * 8
        self.cpu.mem_write(address, content)
        return address

    def spare_memory(self) -> int:
        """The address of RAM that nothing has been placed in."""
        return self._free

    def address_of(self, symbol: str) -> int:
        return self._symbols[symbol]

    def write(self, variable: str, content: bytes) -> None:
        self.cpu.mem_write(self.address_of(variable), content)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self.cpu.mem_read(address, size))

    def call(self, function: str, *arguments: int) -> None:
        for register, argument in enumerate(arguments, self._arm.UC_ARM_REG_R0):
            self.cpu.reg_write(register, argument)
        self.cpu.reg_write(self._arm.UC_ARM_REG_SP, STACK_TOP)
        self.cpu.reg_write(self._arm.UC_ARM_REG_LR, RETURN_ADDRESS | 1)
        try:
            self.cpu.emu_start(self.address_of(function) | 1, RETURN_ADDRESS, count=self._limit)
        except self._unicorn.UcError as error:
            raise CheckError(f"the C faulted: {error}") from error
        if self.cpu.reg_read(self._arm.UC_ARM_REG_PC) != RETURN_ADDRESS:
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
