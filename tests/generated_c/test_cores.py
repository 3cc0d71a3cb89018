"""RV32 and AVR: the same bits as the reference, with constants in flash, and within the chip's memory."""

import re
from dataclasses import replace

import pytest
import tinyrl_gen
from support import needs
from support.builds import written
from support.c import STRICT, compiler
from support.files import carved, micromouse_text
from support.models import ASSORTED, FROZEN, table
from tinyrl_gen.emit import c_files
from tinyrl_gen.model import device_save
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.runners.machine import machine_for
from tinyrl_gen.targets import AVR, RV32IMC
from tinyrl_gen.toolchain.compiler import write_files
from tinyrl_gen.toolchain.objects import compile_object, link, sections
from tinyrl_gen.verify import cores
from tinyrl_gen.verify.cores import Parity, check_cores
from tinyrl_gen.verify.parity import expected_outputs
from tinyrl_gen.verify.script import extremes, full_script

pytestmark = [pytest.mark.heavy, needs("avr-gcc"), needs("riscv64-unknown-elf-gcc")]

MODELS = ASSORTED | FROZEN
FEW = ["bins and edges", "mixed widths", "planes with a frozen policy"]
UNTRAINED = {"steps": 0, "episodes": 1}
each_core = pytest.mark.parametrize("target", [RV32IMC, AVR], ids=lambda target: target.name)


@pytest.fixture
def alone(monkeypatch):
    """Other tests cover the host and the Cortex-M cores."""
    monkeypatch.setattr(cores, "ALWAYS_CHECKED", ())


@pytest.fixture
def roomy(monkeypatch):
    """The simulator has more RAM than the chip."""
    monkeypatch.setitem(cores.TARGETS, AVR.name, replace(AVR, ram=None))


def emitted_for(model, target, optimize="size"):
    return replace(model, deployment=replace(model.deployment, target=target, optimize=optimize))


def checked(model, target, files=None):
    script = full_script(model, extremes(model, 12))
    return check_cores(model, files or c_files(model), script, expected_outputs(model, script), target.name)[
        target.name
    ]


def assert_bit_exact(core):
    assert core.parity == Parity("bit-exact")
    assert core.cycles["policy"].mean > 0
    assert {(size.data, size.bss) for size in core.objects.values()} == {(0, 0)}


@pytest.fixture(scope="module")
def trained(six_rooms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    maze = written(folder / "maze.txt", micromouse_text(carved(8, seed=1), 8, {(7, 0): "S", (3, 3): "G"}))
    brief = {"steps": 2000, "episodes": 1, "target": "avr"}
    return {
        "rooms": lambda: six_rooms("table"),
        "rooms by a network": lambda: six_rooms("dqn"),
        "maze file": lambda: tinyrl_gen.maze(maze, target="avr", out=folder / "maze"),
        "tile coder": lambda: tinyrl_gen.build("MountainCar-v0", agent="tiles", out=folder / "tiles", **brief),
        "CartPole": lambda: tinyrl_gen.build("CartPole-v1", ram=512, out=folder / "cartpole", **brief),
    }


@pytest.mark.parametrize("agent", ["rooms", "rooms by a network", "maze file", "tile coder", "CartPole"])
def test_trained_learners_are_bit_exact(agent, trained, alone):
    output = trained[agent]()
    for target in (RV32IMC, AVR):
        core = output.size(target=target.name).cores[target.name]
        assert_bit_exact(core)
        assert core.cycles["learn"].worst >= core.cycles["learn"].mean


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_model_is_bit_exact_with_a_16_bit_int_though_emitted_for_arm(kind, alone, roomy):
    assert_bit_exact(checked(MODELS[kind], AVR))


@pytest.mark.parametrize("tuned_for", ["cortex-m0plus", "cortex-m4"])
@pytest.mark.parametrize("kind", FEW[1:])
def test_the_portable_side_of_a_tuned_kernel_reads_flash(kind, tuned_for, alone, roomy):
    assert_bit_exact(checked(emitted_for(MODELS[kind], tuned_for, "speed"), AVR))


@pytest.mark.parametrize(
    ("kind", "target", "flags"),
    [(kind, AVR, "-std=c99 -O0") for kind in MODELS]
    + [(kind, AVR, "-std=gnu11 -Os") for kind in FEW]
    + [(kind, RV32IMC, "-std=gnu11 -O0 -ffreestanding") for kind in FEW],
)
def test_it_links_with_libgcc_alone_and_no_warning_and_no_constant_in_ram(kind, target, flags, tmp_path):
    files = c_files(emitted_for(MODELS[kind], "cortex-m4", "speed")) | {"user.c": '#include "agent_float.h"\n'}
    command = (f"{target.tool_prefix}gcc", *target.flags, *flags.split(), *STRICT, "-nostdlib", "-Wl,-e,0")
    assert compiler(*command, *write_files(tmp_path, files), "-lgcc", cwd=tmp_path).stderr == ""
    assert sections(target, tmp_path / "a.out").data == 0


def test_a_sketch_in_cpp_converts_floats_from_flash(tmp_path):
    write_files(tmp_path, c_files(MODELS["network"]))
    (tmp_path / "sketch.cpp").write_text(
        '#include "agent_float.h"\n#include "agent_store.h"\n'
        "int f(const float *seen, agent_obs_t *obs) { agent_obs_from_float(seen, obs); return AGENT_REWARD(0.5); }\n"
    )
    assert (
        compiler("avr-g++", *AVR.flags, "-std=gnu++11", "-Os", *STRICT, "-c", "sketch.cpp", cwd=tmp_path).stderr == ""
    )
    assert ".rodata" not in compiler("avr-objdump", "-h", "sketch.o", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("right", "wrong"), [("(int32_t)WEIGHT(weights[i])", "WEIGHT(weights[i])"), ("AGENT_READ(agent_w", "(agent_w")]
)
def test_parity_finds_a_16_bit_product_or_a_constant_read_from_ram(right, wrong, alone):
    model = MODELS["network"]
    files = {name: text.replace(right, wrong) for name, text in c_files(model).items()}
    assert [checked(model, target, files).parity.status for target in (RV32IMC, AVR)] == ["bit-exact", "failed"]


@each_core
def test_the_store_writes_the_saves_of_the_reference_and_loads_the_newest(target, tmp_path):
    model = MODELS["tiles"]
    firmware = """
        #include "agent_store.h"
        #define BASE UINT32_C(0x1FF00) /* past what 16 bits can address */
        static agent_learner_t learner;
        static bool get(void *rom, uint32_t at, uint8_t *to, size_t n)
        { while (n--) to[n] = ((uint8_t *)rom)[at - BASE + n]; return 1; }
        static bool put(void *rom, uint32_t at, const uint8_t *from, size_t n)
        { while (n--) ((uint8_t *)rom)[at - BASE + n] = from[n]; return 1; }
        void run(uint8_t *rom, uint8_t *loaded) {
            const agent_store_t store = {get, put, NULL, rom, BASE, 1024, 2};
            for (uint32_t seed = 1; seed <= 3; seed++) {
                agent_init_trained(&learner, seed);
                agent_store_save(&store, &learner);
            }
            agent_init_blank(&learner, 0);
            if (agent_store_load(&store, &learner)) agent_save(&learner, loaded);
        }
    """
    sources = write_files(tmp_path, c_files(model) | {"firmware.c": firmware})
    objects = [compile_object(target, source, tmp_path, "-Os") for source in sources]
    machine = machine_for(target, link(target, objects, ["run"], tmp_path / "image"), 10**8)
    rom = machine.lend(bytes(3 * 1024))
    machine.call("run", rom, rom + 2048)
    for at, seed in ((0, 3), (1024, 2)):
        sequence = seed.to_bytes(4, "little") + (2**32 - 1 - seed).to_bytes(4, "little")
        slot = device_save.encode(model, Learner(model, seed, trained=True).state) + sequence
        assert machine.read(rom + at, len(slot)) == slot
    assert machine.read(rom + 2048, len(slot) - 8) == machine.read(rom, len(slot) - 8)


def test_a_table_learner_and_its_store_stay_small_on_an_avr(tmp_path):
    objects = [compile_object(AVR, source, tmp_path, "-Os") for source in write_files(tmp_path, c_files(table(6, 6)))]
    roots = [f"agent_{call}" for call in ("init_trained", "act", "learn", "store_save", "store_load")]
    image = link(AVR, objects, roots, tmp_path / "image")
    assert sections(AVR, image).flash <= 2350
    assert not re.search(r"__\w+di3", compiler("avr-nm", image, cwd=tmp_path).stdout)  # 64-bit arithmetic


@pytest.mark.parametrize(
    ("problem", "options", "what", "has", "way_out"),
    [
        ("CartPole-v1", {"hidden": (64, 64)}, "RAM", 2048, "--no-learner"),
        ("CartPole-v1", {"hidden": (130,)}, "RAM", 2048, "--no-learner"),  # only with its stack
        ("CartPole-v1", {"hidden": (256, 256), "learner": False}, "flash", 32_768, "narrower layers"),
    ],
)
def test_a_model_too_large_is_refused_before_training(problem, options, what, has, way_out, tmp_path):
    with pytest.raises(tinyrl_gen.CheckError) as refusal:
        tinyrl_gen.build(problem, target="avr", out=tmp_path / "out", progress=pytest.fail, **options)
    found = re.fullmatch(rf".* (\d+) B of {what} on avr, and the core has {has} B: try (.*)", str(refusal.value))
    assert int(found[1]) > has
    assert way_out in found[2]
    assert not list(tmp_path.iterdir())


def test_the_default_design_fits_the_chip_and_leaves_its_spare_ram(tmp_path):
    output = tinyrl_gen.build("CartPole-v1", target="avr", out=tmp_path, **UNTRAINED)
    assert list(output.report.cores) == ["host", "cortex-m0plus", "cortex-m4", "avr"]
    assert output.report.cores["avr"].linked["everything"].ram < 1024
    assert output.saved.model.settings.replays == 0


def test_a_missing_simulator_is_not_a_pass(six_rooms, monkeypatch):
    output = six_rooms("table")
    monkeypatch.setattr("tinyrl_gen.runners.simavr.LIBRARY", "-lno_such_library")
    monkeypatch.setattr("tinyrl_gen.runners.simavr._library", tinyrl_gen.runners.simavr._library.__wrapped__)
    with pytest.raises(tinyrl_gen.CheckError, match=r"avr was not checked: .*apt install libsimavr-dev"):
        output.verify(target="avr")
