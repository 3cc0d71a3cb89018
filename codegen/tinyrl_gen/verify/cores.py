"""Builds the C for each core, runs the parity script there, and measures what it costs."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tinyrl_gen.errors import CheckError
from tinyrl_gen.model import Model
from tinyrl_gen.runners import isolated
from tinyrl_gen.runners.emulator import Emulator, missing_emulator
from tinyrl_gen.targets import HOST, TARGETS, Target
from tinyrl_gen.toolchain import objects as tools
from tinyrl_gen.toolchain.compiler import missing_compiler, run_python, shared_library, write_files
from tinyrl_gen.toolchain.objects import Sections
from tinyrl_gen.verify.costs import Cycles, Footprint, cycles, footprints
from tinyrl_gen.verify.parity import first_mismatch, harness
from tinyrl_gen.verify.script import Script

OPTIMIZATION = {"size": "-Os", "speed": "-O2"}
HOST_SECONDS = 60


@dataclass(frozen=True)
class Parity:
    status: Literal["bit-exact", "failed", "not checked"]
    detail: str = ""


@dataclass
class CoreReport:
    parity: Parity = Parity("not checked")
    objects: dict[str, Sections] = field(default_factory=dict)
    linked: dict[str, Footprint] = field(default_factory=dict)
    cycles: dict[str, Cycles] = field(default_factory=dict)


def check_cores(model: Model, files: dict[str, str], script: Script, expected: Script) -> dict[str, CoreReport]:
    files = files | {"harness.c": harness(model)}

    def check(target: Target) -> CoreReport:
        if missing := missing_compiler(target):
            return CoreReport(Parity("not checked", missing))
        with tempfile.TemporaryDirectory() as scratch:
            core = _Core(model, target, Path(scratch), script, expected)
            try:
                core.check(files)
            except CheckError as error:
                core.report.parity = Parity("failed", str(error).replace(f"{scratch}/", ""))
            return core.report

    with ThreadPoolExecutor() as pool:
        return dict(zip(TARGETS, pool.map(check, TARGETS.values()), strict=True))


def size_core(model: Model, files: dict[str, str], target: Target) -> CoreReport:
    """The linked sizes alone."""
    if missing := missing_compiler(target):
        return CoreReport(Parity("not checked", missing))
    with tempfile.TemporaryDirectory() as scratch:
        objects = _compiled(model, target, files, Path(scratch))
        return CoreReport(linked={} if target is HOST else footprints(model, target, objects))


def _compiled(model: Model, target: Target, files: dict[str, str], folder: Path) -> list[Path]:
    flag = OPTIMIZATION[model.deployment.optimize]
    return [tools.compile_object(target, source, folder, flag) for source in write_files(folder, files)]


@dataclass
class _Core:
    model: Model
    target: Target
    folder: Path
    script: Script
    expected: Script
    report: CoreReport = field(default_factory=CoreReport)

    def check(self, files: dict[str, str]) -> None:
        objects = _compiled(self.model, self.target, files, self.folder)
        self.report.objects = {path.name: tools.sections(self.target, path) for path in objects[:-1]}
        if self.target is HOST:
            self._run_on_host(objects)
            return
        self.report.linked = footprints(self.model, self.target, objects[:-1])
        if missing := missing_emulator():
            self.report.parity = Parity("not checked", missing)
        else:
            self._emulate(objects)

    def _run_on_host(self, objects: list[Path]) -> None:
        arguments = shared_library(self.folder / "harness.so", objects), len(self.script), self.expected.nbytes
        self._compare(run_python(isolated.__file__, *arguments, stdin=self.script.tobytes(), seconds=HOST_SECONDS))

    def _emulate(self, objects: list[Path]) -> None:
        model, steps = self.model, len(self.script)
        entries = list(tools.symbols(self.target, objects[-1], "T"))
        image = tools.link(self.target, objects, entries, self.folder / "harness.elf")
        work = model.function.work * (1 + model.settings.replays) + self.expected.itemsize + model.frame_size
        emulator = Emulator(self.target, image, instruction_limit=steps * (100_000 + 2000 * work))
        emulator.call("run", emulator.place(self.script.tobytes()), emulator.spare_memory(), steps)
        self._compare(emulator.read(emulator.spare_memory(), self.expected.nbytes))
        self.report.cycles = cycles(model, self.target, image, emulator, self.script)

    def _compare(self, found: bytes) -> None:
        mismatch = first_mismatch(self.expected, found)
        self.report.parity = Parity("failed", mismatch) if mismatch else Parity("bit-exact")
