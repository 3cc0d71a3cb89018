"""The self-test passes where the C is right, and fails where it is not."""

import re
import subprocess
from dataclasses import replace
from itertools import count, product

import pytest
import tinyrl_gen
from elftools.elf.elffile import ELFFile
from support import needs_arm
from support.c import STRICT, compiler
from support.models import ASSORTED, FROZEN, convolutional, frozen, learning, network, picture, table
from tinyrl_gen.model import Deployment
from tinyrl_gen.targets import TARGETS
from tinyrl_gen.toolchain.compiler import write_files
from tinyrl_gen.verify.cores import check_cores, size_core
from tinyrl_gen.verify.parity import expected_outputs
from tinyrl_gen.verify.script import extremes, full_script
from tinyrl_gen.verify.selftest import shipped_c_files

CARTPOLE = frozen(learning(network((4, 64, 64, 2)), lookahead=3), (64, 8, "relu"), (64, 8, "relu"), (2, 8, "linear"))
MODELS = (
    ASSORTED
    | FROZEN
    | {
        "starts frozen": learning(network(), starts_frozen=True),
        "packed decisions": table(40, weights=[cell * 37 % 101 for cell in range(120)]),
        "large frames": convolutional(picture((24, 24, 3), grey=True, downscale=4), [(2, 3, 3, 1)], frames=2),
        "thumb kernels": replace(FROZEN["mixed widths"], deployment=Deployment("cortex-m0plus", "speed", False)),
        "simd kernels": replace(FROZEN["mixed widths"], deployment=Deployment("cortex-m4", "speed", False)),
        "cartpole": CARTPOLE,
    }
)
# Where the values are all zero, or there is no choice, some shifts can change nothing.
MUTATED = [kind for kind, model in MODELS.items() if model.frozen or any(model.weights)]
QUICK = ("table with built-in masks and holds", "network", "squashed actor")
every_model = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[] if kind in QUICK else pytest.mark.heavy) for kind in MUTATED]
)

MAIN = """
    #include <stdlib.h>
    #include <sys/time.h>
    #include "agent_selftest.h"
    int site, change;
    int main(int count, char **words) {
        const struct itimerval limit = {{0, 0}, {0, 200000}};  /* a changed shift can leave a loop with no end */
        setitimer(ITIMER_VIRTUAL, &limit, 0);
        if (count > 1) site = atoi(words[1]), change = atoi(words[2]);
        return !agent_selftest();
    }
"""
SHIFT = re.compile(r"(?:(?:>>|<<) \(?|#define \w+(?:SHIFT|BITS) \(?| \? (?=\d+u :.*;\n\n.*uniform))(\d+u?)\b")


def shifts_by_choice(files):
    """Each shift becomes one that the program's arguments can change, which saves a build for each."""
    sites, lines = count(1), []

    def changeable(found):
        line = found.string[found.string.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
        if line.startswith("typedef"):
            return found[0]
        lines.append(line.strip())
        return f"{found[0].removesuffix(found[1])}({found[1]} + (site == {next(sites)}) * change)"

    names = {"agent_policy.c", "agent_learner.c"} & set(files)
    return files | {n: "extern int site, change;\n" + SHIFT.sub(changeable, files[n]) for n in sorted(names)}, lines


def built(files, folder):
    sources = [path for path in write_files(folder, files | {"main.c": MAIN}) if "store" not in path.name]
    assert compiler("gcc", "-w", "-fno-pie", "-no-pie", *sources, "-o", "program", cwd=folder).stderr == ""
    assert passes(folder / "program")
    return folder / "program"


def passes(*command):
    return subprocess.run(list(map(str, command)), timeout=60).returncode == 0


def constants_in(program):
    """Where in the file each of the model's constants lies."""
    with program.open("rb") as file:
        elf = ELFFile(file)
        data = elf.get_section_by_name(".rodata")
        start = data["sh_offset"] - data["sh_addr"]
        return {
            symbol.name: range(start + symbol["st_value"], start + symbol["st_value"] + symbol["st_size"])
            for symbol in elf.get_section_by_name(".symtab").iter_symbols()
            if symbol["st_shndx"] == elf.get_section_index(".rodata") and symbol["st_size"] and symbol.name[0] != "_"
        }


def places_to_change(model, name, place):
    if name == "layers":  # the shift of each but the last, which follows the pointers and three halfwords
        tabled = [layer for layer in model.frozen.layers[model.frozen.coding == "one_hot" :] if not layer.sweep]
        return place[8 * len({layer.bits for layer in tabled}) + 14 :: len(place) // len(tabled)][:-1]
    if name.startswith("conversion"):
        return [place[14]]  # its shift
    if name == "agent_convolutions":
        return place[96::104]  # each one's fraction bits
    if name == "limits" or (name == "extra_shifts" and len(place) == 1):  # no weights; compiled into the code
        return []
    return {*place[:: len(place) // 4 + 1], place[-1]}


@every_model
def test_it_fails_when_any_shift_or_constant_is_changed(kind, tmp_path):
    files, lines = shifts_by_choice(shipped_c_files(MODELS[kind]))
    program = built(files, tmp_path)
    missed = [(line, by) for (site, line), by in product(enumerate(lines, 1), (1, -1)) if passes(program, site, by)]
    content, constants = program.read_bytes(), constants_in(program)
    for name, place in constants.items():
        for at in places_to_change(MODELS[kind], name, place):
            program.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
            missed += [(name, at - place.start)] * passes(program)
    assert any("weights" in name for name in constants)
    is_reached = kind == "reduced frames with replay"  # with one convolution, no error is passed back through it
    assert [miss for miss in missed if is_reached or "layer->fraction_bits - 1u" not in miss[0]] == []


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("cartpole", "rv32imc"),
        ("thumb kernels", "avr"),
        ("stacked vectors", "avr"),
        ("large frames", "rv32imc"),
        ("table numbered from -2 and 3", "avr"),
        ("bins and edges", "avr"),
        ("planes with a frozen policy", "avr"),
        ("simd kernels", "rv32imc"),
    ],
)
def test_it_passes_on_the_cores(kind, target):
    model = MODELS[kind]
    script = full_script(model, extremes(model, 4))[:12]
    cores = check_cores(model, shipped_c_files(model), script, expected_outputs(model, script), target)
    assert {(core.parity.detail, core.selftest_passed) for core in cores.values()} == {("", True)}
    assert target in cores


@needs_arm
@pytest.mark.parametrize("model", [table(6, 6, state_masks=(5,) * 6), CARTPOLE], ids=["maze", "cartpole"])
def test_it_adds_under_512_bytes_and_keeps_a_large_learner_off_the_stack(model):
    linked = size_core(model, shipped_c_files(model), TARGETS["cortex-m0plus"]).linked
    without, tested = linked["everything"], linked["everything and self-test"]
    assert 0 < tested.flash - without.flash < 512
    assert tested.stack - without.stack < 256


def test_verify_runs_it(maze_copy):
    source = maze_copy() / "maze_selftest.c"
    source.write_text(source.read_text().replace("STEPS 32u", "STEPS 31u"))
    with pytest.raises(tinyrl_gen.CheckError, match=r"on host.*: maze_selftest returns false"):
        tinyrl_gen.load(source.parent).size()


def test_no_file_compiles_with_the_others_of_a_run_with_other_weights(tmp_path):
    ours, theirs = (shipped_c_files(table(weights=[*range(11), last])) for last in (11, 12))
    user = {"user.c": '#include "agent_float.h"\n'}
    for name in ours:
        sources = write_files(tmp_path, ours | user | {name: theirs[name]})
        said = compiler("gcc", "-E", *sources, cwd=tmp_path).stderr
        assert "agent_policy.h are from different runs" in said, name
    assert compiler("gcc", *STRICT, "-fsyntax-only", *write_files(tmp_path, ours), cwd=tmp_path).stderr == ""
