"""The RISC-V emulator and the AVR simulator, on programs whose answers are known."""

import pytest
from support import needs
from tinyrl_gen import CheckError
from tinyrl_gen.runners.machine import machine_for
from tinyrl_gen.targets import AVR, RV32IMC
from tinyrl_gen.toolchain.compiler import write_files
from tinyrl_gen.toolchain.objects import compile_object, link
from tinyrl_gen.toolchain.timing import Cost

pytestmark = [pytest.mark.heavy, needs("avr-gcc"), needs("riscv64-unknown-elf-gcc")]


def assembled(target, folder, *lines):
    text = "\\n".join(lines)
    (source,) = write_files(folder, {"f.c": f'__attribute__((naked)) void f(void) {{ __asm__("{text}"); }}'})
    return machine_for(target, link(target, [compile_object(target, source, folder)], ["f"], folder / "image"), 1000)


@pytest.mark.parametrize(
    ("target", "lines", "cycles"),
    [
        (AVR, ["ldi r24, 3", "1: lpm r0, Z", "dec r24", "brne 1b", "ret"], 1 + 3 * (3 + 1 + 1) + 2 + 4),
        (RV32IMC, ["li a0, 3", "1: lw a1, -4(sp)", "addi a0, a0, -1", "bnez a0, 1b", "ret"], 1 + 3 * 4 + 2 * 3 + 4),
    ],
)
def test_cycles_of_a_loop_counted_by_hand(target, lines, cycles, tmp_path):
    machine = assembled(target, tmp_path, *lines)
    assert machine.cost(machine.trace("f")) == Cost(11, cycles)


@pytest.mark.parametrize(
    ("target", "line", "cause"),
    [
        (AVR, "1: rjmp 1b", "did not return"),
        (AVR, "jmp 0x10000", "faulted"),
        (RV32IMC, "1: j 1b", "did not return"),
        (RV32IMC, ".word 0x00107053", "faulted"),  # fadd.s
    ],
)
def test_a_call_that_goes_wrong_is_stopped(target, line, cause, tmp_path):
    with pytest.raises(CheckError, match=cause):
        assembled(target, tmp_path, line).call("f")
