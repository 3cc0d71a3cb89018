"""What runs a linked image for a core: Unicorn, or simavr."""

from collections import Counter
from pathlib import Path
from typing import Any, Protocol

from tinyrl_gen.runners.emulator import Emulator, missing_emulator
from tinyrl_gen.runners.simavr import Simavr, missing_simavr
from tinyrl_gen.targets import Target
from tinyrl_gen.toolchain.timing import Cost


class Machine(Protocol):
    def lend(self, content: bytes) -> int:
        """Copies bytes into spare RAM, over the last that were lent, and returns their address."""

    def write(self, variable: str, content: bytes) -> None: ...

    def read(self, address: int, size: int) -> bytes: ...

    def call(self, function: str, *arguments: int) -> None:
        """Each argument is a pointer or an int."""

    def trace(self, function: str, *arguments: int) -> Counter[Any]:
        """Calls the function, and counts how often it took each way through the code."""

    def cost(self, trace: Counter[Any]) -> Cost: ...


def missing_machine(target: Target) -> str | None:
    """What to install, if this target's code cannot be run."""
    return missing_emulator() if target.emulated_cpu else missing_simavr()


def machine_for(target: Target, image: Path, instruction_limit: int) -> Machine:
    """The limit is for each call."""
    return (Emulator if target.emulated_cpu else Simavr)(target, image, instruction_limit)


def run_step(machine: Machine, step: Any, output_size: int) -> bytes:
    """One record through the parity harness. Going a step at a time, a script of any length fits a small core."""
    inputs = machine.lend(step.tobytes() + bytes(output_size))
    machine.call("run", inputs, inputs + step.nbytes, 1)
    return machine.read(inputs + step.nbytes, output_size)
