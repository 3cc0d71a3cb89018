"""Whole programs that boot."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest
from support import needs, needs_arm
from support.firmware import FIRMWARE, succeed
from support.models import ASSORTED, FROZEN
from tinyrl_gen.emit.library import arduino_library
from tinyrl_gen.envs.rooms import DOORS
from tinyrl_gen.verify.selftest import shipped_c_files

pytestmark = pytest.mark.heavy
needs_arduino = needs("arduino-builder")

FEWEST_MOVES = {0: 2, 1: 1, 2: 3, 3: 2, 4: 1}


def assert_shortest_paths(printed):
    paths = [list(map(int, line.split())) for line in re.findall(r"(?m)^\d(?: \d)*$", printed)]
    assert {path[0]: len(path) - 1 for path in paths if path[-1] == 5} == FEWEST_MOVES
    assert {tuple(sorted(move)) for path in paths for move in pairwise(path)} <= set(DOORS)
    assert "self-test passed" in printed


def on_uno(build, model, *words):
    """The Makefile's own library comes from the installed command, and this one from the model."""
    library = build / "library.zip"
    if not library.exists():
        library.write_bytes(arduino_library(model, shipped_c_files(model), is_blank=False))
    return succeed("make", "-s", "-C", FIRMWARE / "uno", f"BUILD={build}", f"LIBRARY={library}", *words)


@needs_arm
@needs("qemu-system-arm")
@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4"])
def test_a_cortex_m_boots_and_learns_the_maze(cpu, tmp_path):
    assert_shortest_paths(succeed("make", "-s", "-C", FIRMWARE / "cortex-m", "run", f"CPU={cpu}", f"BUILD={tmp_path}"))


@needs_arduino
def test_an_uno_learns_the_maze_once_and_then_has_it_in_eeprom(six_rooms, tmp_path):
    model, eeprom = six_rooms("table").saved.model, tmp_path / "eeprom.bin"
    first, second = on_uno(tmp_path, model, "run"), on_uno(tmp_path, model, "run")
    eeprom.write_bytes(b"\0" * 20 + eeprom.read_bytes()[20:])
    for printed, word in ((first, "saved"), (second, "restored"), (on_uno(tmp_path, model, "run"), "saved")):
        assert word in printed.splitlines()
        assert_shortest_paths(printed)


@needs_arduino
def test_the_librarys_own_sketch_runs_on_an_uno(tmp_path):
    model = replace(ASSORTED["network with run-time masks and target weights"], name="pump")
    sketch = tmp_path / "libraries/pump/examples/Control/Control.ino"
    assert re.search(r"(?m)^self-test passed\n(-1|0)$", on_uno(tmp_path, model, "run", f"SKETCH={sketch}"))


@needs("avr-g++")
def test_the_sources_compile_as_cpp_for_an_avr(tmp_path):
    for model in (ASSORTED["binary planes"], FROZEN["mixed widths"]):
        for name, text in shipped_c_files(model).items():
            (tmp_path / name).write_text(text)
        sources = [name for name in shipped_c_files(model) if name.endswith(".c")]
        succeed(
            "avr-g++", "-mmcu=atmega328p", "-std=c++11", "-Wall", "-Werror", "-fsyntax-only", *sources, cwd=tmp_path
        )
