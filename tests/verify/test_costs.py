"""The reported stack and worst-case cycles, against what the emulator observes."""

import random
from dataclasses import replace

import pytest
from support import needs, needs_arm
from support.c import emulated
from support.models import ASSORTED, learning, table
from tinyrl_gen.model import Deployment
from tinyrl_gen.model.layout import learner_layout
from tinyrl_gen.runners import simavr
from tinyrl_gen.runners.emulator import IMAGE_SIZE, STACK_TOP
from tinyrl_gen.runners.machine import run_step
from tinyrl_gen.targets import CORTEX_M0PLUS, TARGETS
from tinyrl_gen.toolchain.stack import deepest_stack
from tinyrl_gen.verify.costs import cycles, footprints
from tinyrl_gen.verify.parity import output_layout
from tinyrl_gen.verify.script import Order, extremes, full_script

pytestmark = needs_arm

MODELS = ASSORTED | {"table with long holds": learning(table(1, 2), longest_hold=256)}
QUICK = ["table with long holds", "tiles with edges, masks and replay", "network with replay and holds"]
each_build = pytest.mark.parametrize(
    "deployment", [Deployment(), Deployment("cortex-m4", "speed")], ids=lambda deployment: deployment.target
)
each_kind = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[] if kind in QUICK else [pytest.mark.heavy]) for kind in MODELS]
)


def wild_script(model, steps):
    """Every 50 steps it starts again, or turns a control."""
    script, draws = extremes(model, steps), random.Random(0)
    orders = [Order.INIT_BLANK, Order.SET_LEARNING_RATE, Order.INIT_TRAINED, Order.SET_EXPLORATION]
    for turn, step in enumerate(script[::50]):
        step["order"], step["argument"] = orders[turn % 4], draws.choice([0, 1000, draws.getrandbits(32)])
    return script


@each_build
@each_kind
def test_no_step_takes_longer_than_the_reported_worst_case(kind, deployment, tmp_path):
    model = replace(MODELS[kind], deployment=deployment)
    assert_within_the_worst_case(model, emulated(model, tmp_path).emulator)


def assert_within_the_worst_case(model, machine):
    reported = cycles(model, machine, full_script(model, extremes(model, 24)), with_worst=True)
    observed = {"decide": [], "act": [], "learn": []}
    for step in wild_script(model, min(6000 // model.function.size + 100, 1000)):
        if step["order"]:
            run_step(machine, step, output_layout(model).itemsize)
        for call, costs in observed.items():
            costs.append(machine.cost(machine.trace(call, machine.lend(step.tobytes()))).cycles)
    for (call, timing), costs in zip(reported.items(), observed.values(), strict=True):
        assert max(costs) <= (timing.worst or timing.mean) < 3 * max(costs), call


def stack_used(emulator, measured, called, arguments):
    """Below the entry of `measured`, while `called` runs on each of the arguments."""
    import unicorn

    cpu, entry, tops, paint = emulator.cpu, emulator.address_of(measured) & ~1, [], b"\xa5" * 2**16
    cpu.mem_write(STACK_TOP - len(paint), paint)
    pointer = unicorn.arm_const.UC_ARM_REG_SP
    hook = cpu.hook_add(unicorn.UC_HOOK_CODE, lambda *_: tops.append(cpu.reg_read(pointer)), begin=entry, end=entry)
    cpu.ctl_remove_cache(0, IMAGE_SIZE)
    for argument in arguments:
        emulator.call(called, argument)
    cpu.hook_del(hook)
    deepest = STACK_TOP - len(emulator.read(STACK_TOP - len(paint), len(paint)).lstrip(paint[:1]))
    return max(tops) - min(*tops, deepest)


@each_build
@each_kind
@pytest.mark.field_fault("the reported RAM left out the stack")
def test_no_call_goes_deeper_than_the_reported_stack(kind, deployment, tmp_path):
    model, target = replace(MODELS[kind], deployment=deployment), TARGETS[deployment.target]
    objects, _, emulator = emulated(model, tmp_path)
    reported, script = footprints(model, target, objects[:-1]), wild_script(model, 60)
    steps, suffix = [emulator.place(step.tobytes()) for step in script], "_masked" * model.runtime_masks
    emulator.call("run", steps[0], emulator.lend(b""), 1)
    for program, calls in {"policy": {"policy": "decide"}, "learning": {"act": "act", "learn": "learn"}}.items():
        observed = max(stack_used(emulator, f"agent_{call}{suffix}", wrapper, steps) for call, wrapper in calls.items())
        assert observed <= reported[program].stack <= observed + 64, program
    frames = 2 * model.obs_size * (1 if model.image else 2) if model.frame_size else 0
    assert reported["learning"].ram == reported["learning"].stack + learner_layout(model).itemsize + frames


def test_the_store_goes_no_deeper_than_reported(tmp_path):
    model, target = table(), CORTEX_M0PLUS
    firmware = """
        #include "agent_store.h"
        extern agent_learner_t learner;
        static uint8_t rom[2 * AGENT_STORE_SIZE];
        static bool get(void *_, uint32_t at, uint8_t *to, size_t n) { while (n--) to[n] = rom[at + n]; return 1; }
        static bool put(void *_, uint32_t at, const uint8_t *b, size_t n) { while (n--) rom[at + n] = b[n]; return 1; }
        static const agent_store_t store = {get, put, NULL, NULL, 0, AGENT_STORE_SIZE, 2};
        void round_trip(bool *ok) { *ok = agent_store_save(&store, &learner) && agent_store_load(&store, &learner); }
    """
    objects, _, emulator = emulated(model, tmp_path, {"firmware.c": firmware})
    done = emulator.place(b"\0")
    observed = stack_used(emulator, "agent_store_save", "round_trip", [done])
    assert emulator.read(done, 1) == b"\1"
    assert observed <= footprints(model, target, objects[:-2])["everything and store"].stack <= observed + 64


@pytest.mark.heavy
@needs("avr-gcc")
@needs("riscv64-unknown-elf-gcc")
@pytest.mark.parametrize(("target", "top"), [("rv32imc", STACK_TOP), ("avr", simavr.STACK_TOP + 1)])
@pytest.mark.parametrize("kind", QUICK)
def test_the_worst_case_and_the_stack_hold_on_the_other_cores(kind, target, top, tmp_path):
    model = replace(MODELS[kind], deployment=Deployment(target))
    objects, _, machine = emulated(model, tmp_path)
    assert_within_the_worst_case(model, machine)
    observed = len(machine.read(top - 4096, 4096).lstrip(b"\0"))  # the RAM starts as zeros
    assert observed <= deepest_stack(TARGETS[target], objects, ["run"]) <= observed + 64
