"""Builds the C for each core, runs the parity script there, and measures what it costs."""

import shlex
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tinyrl_gen.errors import CheckError
from tinyrl_gen.model import Model
from tinyrl_gen.runners.machine import machine_for, missing_machine, run_step
from tinyrl_gen.targets import ALWAYS_CHECKED, TARGETS, Target
from tinyrl_gen.toolchain import objects as tools
from tinyrl_gen.toolchain.compiler import missing_compiler, run_built, write_files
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
    compiler: str = ""  # with its flags, if the user chose them
    selftest_passed: bool = False


def check_cores(
    model: Model,
    files: dict[str, str],
    script: Script,
    expected: Script,
    wanted: str | None = None,
    chosen: Target | None = None,
) -> dict[str, CoreReport]:
    """The host, the Cortex-M cores, and the wanted target, which by default is the model's.

    A compiler that the user chose takes the place of the usual one for its core.
    """
    own = TARGETS[wanted or model.deployment.target]
    targets = {target.name: target for target in (*ALWAYS_CHECKED, own, chosen or own)}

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
        reports = dict(zip(targets, pool.map(check, targets.values()), strict=True))
    if chosen:
        reports[chosen.name].compiler = shlex.join([*chosen.cc, *chosen.cflags])
    return reports


def size_core(model: Model, files: dict[str, str], target: Target) -> CoreReport:
    """The linked sizes alone."""
    if unbuilt := _unbuilt(model, target):
        return unbuilt
    with tempfile.TemporaryDirectory() as scratch:
        objects = _compiled(model, target, files, Path(scratch))
        return CoreReport(linked={} if target.is_host else footprints(model, target, objects))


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
        model, target = self.model, self.target
        tests = f"{model.name}_selftest.c" in files
        objects = _compiled(model, target, files, self.folder)
        self._measure(files, objects)
        if (size := budgeted(self.report.linked)) and not size.fits(target):
            self.report.parity = TOO_LARGE
        elif not target.is_host and (missing := missing_machine(target)):
            self.report.parity = Parity("not checked", missing)
        else:
            driver = {"harness.c": harness(model, with_selftest=tests, hosted=target.is_host)}
            objects += _compiled(model, replace(target, cflags=(*target.cflags, "-w")), driver, self.folder)
            self._judge(self._run_on_host(objects) if target.is_host else self._emulate(objects, tests), tests)

    def _measure(self, files: dict[str, str], objects: list[Path]) -> None:
        """Link-time optimisation leaves nothing to measure, and only gcc accounts for its stack."""
        target = self.target
        if target.is_host and target.cc:
            return
        plain = tuple(flag for flag in target.cflags if not flag.startswith("-flto"))
        measuring = replace(target, cflags=plain) if target.measures else TARGETS[target.name]
        if measuring != target:
            (self.folder / "measured").mkdir()
            objects = _compiled(self.model, measuring, files, self.folder / "measured")
        self.report.objects = {path.name: tools.sections(measuring, path) for path in objects}
        self.report.linked = {} if target.is_host else footprints(self.model, measuring, objects)

    def _run_on_host(self, objects: list[Path]) -> bytes:
        program = tools.link_program(self.target, objects, self.folder / "harness")
        return run_built(program, self.script.tobytes(), HOST_SECONDS)

    def _emulate(self, objects: list[Path], tests: bool) -> bytes:
        model = self.model
        entries = ["run", "decide", *["act", "learn"] * model.deployment.learner, *["selftest"] * tests]
        image = tools.link(self.target, objects, entries, self.folder / "harness.elf")
        work = model.function.work * (1 + model.settings.replays) + self.expected.itemsize + model.frame_size
        machine = machine_for(self.target, image, instruction_limit=100_000_000 + 10_000 * work)
        found = b"".join(run_step(machine, step, self.expected.itemsize) for step in self.script)
        if tests:
            machine.call("selftest", verdict := machine.lend(bytes(1)))
            found += machine.read(verdict, 1)
        if not self.target.cc:
            self.report.cycles = cycles(model, machine, self.script, with_worst=self.with_worst)
        return found

    def _judge(self, found: bytes, tests: bool) -> None:
        """The steps' results are followed by the self-test's verdict."""
        size = self.expected.nbytes
        if len(found) != size + tests:
            raise CheckError(f"the C gave {len(found)} bytes of results, and the reference {size + tests}")
        self.report.selftest_passed = found[size:] == bytes([True])
        if mismatch := first_mismatch(self.expected, found[:size]):
            raise CheckError(mismatch)
        if tests and not self.report.selftest_passed:
            raise CheckError(f"{self.model.name}_selftest returns false")
        self.report.parity = Parity("bit-exact")
