"""Builds the C for each core, runs the parity script there, and measures what it costs."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tinyrl_gen.errors import CheckError
from tinyrl_gen.model import Model
from tinyrl_gen.runners import isolated
from tinyrl_gen.runners.machine import machine_for, missing_machine, run_step
from tinyrl_gen.targets import ALWAYS_CHECKED, HOST, TARGETS, Target
from tinyrl_gen.toolchain import objects as tools
from tinyrl_gen.toolchain.compiler import missing_compiler, run_python, shared_library, write_files
from tinyrl_gen.toolchain.objects import Sections
from tinyrl_gen.verify.costs import DATA_ALONE, Cycles, Footprint, budgeted, cycles, data_alone, footprints
from tinyrl_gen.verify.parity import first_mismatch, harness
from tinyrl_gen.verify.script import Script

OPTIMIZATION = {"size": "-Os", "speed": "-O2"}
HOST_SECONDS = 60


@dataclass(frozen=True)
class Parity:
    status: Literal["bit-exact", "failed", "not checked"]
    detail: str = ""


TOO_LARGE = Parity("not checked", "the model is too large for it")


@dataclass
class CoreReport:
    parity: Parity = Parity("not checked")
    objects: dict[str, Sections] = field(default_factory=dict)
    linked: dict[str, Footprint] = field(default_factory=dict)
    cycles: dict[str, Cycles] = field(default_factory=dict)


def check_cores(
    model: Model, files: dict[str, str], script: Script, expected: Script, wanted: str | None = None
) -> dict[str, CoreReport]:
    """The host, the Cortex-M cores, and the wanted target, which by default is the model's."""
    files, own = files | {"harness.c": harness(model)}, TARGETS[wanted or model.deployment.target]
    targets = {target.name: target for target in (*ALWAYS_CHECKED, own)}

    def check(target: Target) -> CoreReport:
        if unbuilt := _unbuilt(model, target):
            return unbuilt
        with tempfile.TemporaryDirectory() as scratch:
            core = _Core(model, target, Path(scratch), script, expected, with_worst=target is own)
            try:
                core.check(files)
            except CheckError as error:
                core.report.parity = Parity("failed", str(error).replace(f"{scratch}/", ""))
            return core.report

    with ThreadPoolExecutor() as pool:
        return dict(zip(targets, pool.map(check, targets.values()), strict=True))


def size_core(model: Model, files: dict[str, str], target: Target) -> CoreReport:
    """The linked sizes alone."""
    if unbuilt := _unbuilt(model, target):
        return unbuilt
    with tempfile.TemporaryDirectory() as scratch:
        objects = _compiled(model, target, files, Path(scratch))
        return CoreReport(linked={} if target is HOST else footprints(model, target, objects))


def _unbuilt(model: Model, target: Target) -> CoreReport | None:
    """The report, if the C cannot be built for this target."""
    if not (least := data_alone(model)).fits(target):
        return CoreReport(TOO_LARGE, linked={DATA_ALONE: least})
    missing = missing_compiler(target)
    return CoreReport(Parity("not checked", missing)) if missing else None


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
    with_worst: bool
    report: CoreReport = field(default_factory=CoreReport)

    def check(self, files: dict[str, str]) -> None:
        objects = _compiled(self.model, self.target, files, self.folder)
        self.report.objects = {path.name: tools.sections(self.target, path) for path in objects[:-1]}
        if self.target is HOST:
            self._run_on_host(objects)
            return
        self.report.linked = footprints(self.model, self.target, objects[:-1])
        if (size := budgeted(self.report.linked)) and not size.fits(self.target):
            self.report.parity = TOO_LARGE
        elif missing := missing_machine(self.target):
            self.report.parity = Parity("not checked", missing)
        else:
            self._emulate(objects)

    def _run_on_host(self, objects: list[Path]) -> None:
        arguments = shared_library(self.folder / "harness.so", objects), len(self.script), self.expected.nbytes
        self._compare(run_python(isolated.__file__, *arguments, stdin=self.script.tobytes(), seconds=HOST_SECONDS))

    def _emulate(self, objects: list[Path]) -> None:
        model = self.model
        entries = list(tools.symbols(self.target, objects[-1], "T"))
        image = tools.link(self.target, objects, entries, self.folder / "harness.elf")
        work = model.function.work * (1 + model.settings.replays) + self.expected.itemsize + model.frame_size
        machine = machine_for(self.target, image, instruction_limit=1_000_000 + 10_000 * work)
        self._compare(b"".join(run_step(machine, step, self.expected.itemsize) for step in self.script))
        self.report.cycles = cycles(model, machine, self.script, with_worst=self.with_worst)

    def _compare(self, found: bytes) -> None:
        mismatch = first_mismatch(self.expected, found)
        self.report.parity = Parity("failed", mismatch) if mismatch else Parity("bit-exact")
