"""The emulator, the cycle estimate and the stack figure, on programs whose answers are known."""

import pytest
from support import needs_arm
from support.models import ASSORTED
from tinyrl_gen import CheckError
from tinyrl_gen.emit import c_files
from tinyrl_gen.runners.emulator import STACK_TOP, Emulator
from tinyrl_gen.targets import CORTEX_M0PLUS, CORTEX_M4
from tinyrl_gen.toolchain.compiler import write_files
from tinyrl_gen.toolchain.objects import compile_object, link
from tinyrl_gen.toolchain.stack import deepest_stack
from tinyrl_gen.toolchain.timing import Cost, Timing
from tinyrl_gen.verify.parity import harness, output_layout
from tinyrl_gen.verify.script import extremes, full_script

pytestmark = needs_arm


def assemble(folder, *lines):
    text = "\\n".join([".syntax unified", *lines])
    (source,) = write_files(folder, {"f.c": f'__attribute__((naked)) void f(void) {{ __asm__("{text}"); }}'})
    return link(CORTEX_M4, [compile_object(CORTEX_M4, source, folder)], ["f"], folder / "image")


def test_an_m4_instruction_faults_on_the_m0plus(tmp_path):
    image = assemble(tmp_path, "smlad r0, r1, r2, r3", "bx lr")
    Emulator(CORTEX_M4, image, 10).call("f")
    with pytest.raises(CheckError, match="faulted"):
        Emulator(CORTEX_M0PLUS, image, 10).call("f")


def test_an_unaligned_load_faults_on_the_m0plus(tmp_path):
    image = assemble(tmp_path, "mov r0, sp", "subs r0, #6", "ldr r0, [r0]", "bx lr")
    Emulator(CORTEX_M4, image, 10).call("f")
    with pytest.raises(CheckError, match="faulted"):
        Emulator(CORTEX_M0PLUS, image, 10).call("f")


def test_a_call_that_never_returns_is_stopped(tmp_path):
    with pytest.raises(CheckError, match="did not return"):
        Emulator(CORTEX_M4, assemble(tmp_path, "1: b 1b"), 1000).call("f")


@pytest.mark.parametrize(
    ("target", "cycles"), [(CORTEX_M0PLUS, 3 + 1 + 3 * 6 + 2 * 1 + 4), (CORTEX_M4, 3 + 1 + 3 * 5 + 2 * 2 + 5)]
)
def test_cycles_of_a_loop_counted_by_hand(target, cycles, tmp_path):
    loop = ["1: ldr r1, [sp]", "ldr r2, [sp]", "subs r0, #1", "bne 1b"]
    image = assemble(tmp_path, "push {r4, lr}", "movs r0, #3", *loop, "pop {r4, pc}")
    assert Timing(target, image).cost(Emulator(target, image, 100).trace("f")) == Cost(15, cycles)


@pytest.mark.parametrize("target", [CORTEX_M0PLUS, CORTEX_M4], ids=lambda target: target.name)
@pytest.mark.parametrize("kind", ["table", "deep network that looks ahead"])
def test_the_reported_stack_is_never_below_what_the_emulator_observes(target, kind, tmp_path):
    import unicorn

    model = ASSORTED[kind]
    sources = write_files(tmp_path, c_files(model) | {"harness.c": harness(model)})
    objects = [compile_object(target, source, tmp_path, "-Os") for source in sources]
    emulator = Emulator(target, link(target, objects, ["run"], tmp_path / "image"), 10**9)
    script = full_script(model, extremes(model, 8))[:20]
    written = []
    emulator.cpu.hook_add(
        unicorn.UC_HOOK_MEM_WRITE, lambda _, __, at, *___: written.append(at), begin=STACK_TOP - 2**16, end=STACK_TOP
    )
    emulator.call(
        "run", emulator.place(script.tobytes()), emulator.place(bytes(output_layout(model).itemsize * 20)), 20
    )
    observed = STACK_TOP - min(written)
    assert observed <= deepest_stack(target, objects, ["run"]) <= observed + 64
