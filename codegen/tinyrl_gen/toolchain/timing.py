"""Estimates cycles from a disassembly, with no wait states: by Arm's published timings, or a plain RISC-V pipeline."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tinyrl_gen.targets import Target
from tinyrl_gen.toolchain.compiler import run_tool

LINE = re.compile(r"^\s*(?P<address>[0-9a-f]+):\s+(?P<name>[a-z]+)\S*\s*(?P<operands>.*)$", re.MULTILINE)
RISCV_EXTRA_CYCLES = dict.fromkeys(("lb", "lbu", "lh", "lhu", "lw"), 1) | dict.fromkeys(
    ("div", "divu", "rem", "remu"), 32
)

Block = tuple[int, int]  # an address and a size
Trace = Counter[tuple[Block, Block]]


@dataclass(frozen=True)
class Cost:
    instructions: int = 0
    cycles: int = 0


class Timing:
    def __init__(self, target: Target, image: Path) -> None:
        listing = run_tool(target, "objdump", "--disassemble", "--no-show-raw-insn", image)
        self._code = {int(line["address"], 16): (line["name"], line["operands"]) for line in LINE.finditer(listing)}
        self._target = target

    def cost(self, trace: Trace) -> Cost:
        instructions = cycles = 0
        for (block, (following, _)), times in trace.items():
            count, spent, last = self._straight_line(*block)
            refill = 0 if following == sum(block) else 2 if last == "bl" else self._target.pipeline_stages - 1
            instructions, cycles = instructions + times * count, cycles + times * (spent + refill)
        return Cost(instructions, cycles)

    def _straight_line(self, address: int, size: int) -> tuple[int, int, str]:
        code = [self._code[at] for at in range(address, address + size, 2) if at in self._code]
        cycles, previous = len(code), ""
        for name, operands in code:
            name = name.removeprefix("v")  # the FPU's loads and stores take as long as the core's
            if name.startswith(("push", "pop", "ldm", "stm")):
                cycles += operands.partition("{")[2].count(",") + 1
            elif name.startswith(("ldrd", "strd")) or (name in ("fma", "mla") and re.match(r"s\d", operands)):
                cycles += 2
            elif name.startswith(("ldr", "str")):
                # A three-stage core overlaps an access with the load before it.
                cycles += not (self._target.pipeline_stages > 2 and previous.startswith("ldr"))
            else:
                cycles += RISCV_EXTRA_CYCLES.get(name, 0)
            previous = name
        return len(code), cycles, previous
