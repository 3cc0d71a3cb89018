"""Builds the C for each core, runs the parity script there, and measures what it costs."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Literal

from tinyrl_gen.errors import CheckError
from tinyrl_gen.model import Model
from tinyrl_gen.model.layout import learner_layout
from tinyrl_gen.runners import isolated
from tinyrl_gen.runners.emulator import Emulator, missing_emulator
from tinyrl_gen.targets import HOST, TARGETS, Target
from tinyrl_gen.toolchain import objects as tools
from tinyrl_gen.toolchain.compiler import missing_compiler, run_python, shared_library, write_files
from tinyrl_gen.toolchain.objects import Sections
from tinyrl_gen.toolchain.timing import Timing
from tinyrl_gen.verify.parity import first_mismatch, harness
from tinyrl_gen.verify.script import Script

OPTIMIZATION = {"size": "-Os", "speed": "-O2"}
TIMED_WORK = 10_000  # weights times steps


@dataclass(frozen=True)
class Parity:
    status: Literal["bit-exact", "failed", "not checked"]
    detail: str = ""


@dataclass(frozen=True)
class Footprint:
    """Linked, with libgcc's helpers. Cycles and instructions are means over recorded steps."""

    flash: int
    ram: int  # state and stack
    stack: int
    cycles: int | None = None
    instructions: int | None = None


@dataclass
class CoreReport:
    parity: Parity = Parity("not checked")
    objects: dict[str, Sections] = field(default_factory=dict)
    policy: Footprint | None = None  # one decision
    learner: Footprint | None = None  # the whole API, policy included; cycles are of one act and one learn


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


@dataclass
class _Core:
    model: Model
    target: Target
    folder: Path
    script: Script
    expected: Script
    report: CoreReport = field(default_factory=CoreReport)

    def check(self, files: dict[str, str]) -> None:
        flag = OPTIMIZATION[self.model.deployment.optimize]
        sources = write_files(self.folder, files)
        *own, driver = (tools.compile_object(self.target, source, self.folder, flag) for source in sources)
        self.report.objects = {path.name: tools.sections(self.target, path) for path in own}
        if self.target is HOST:
            library = shared_library(self.folder / "harness.so", sources, flag)
            sizes = len(self.script), self.expected.nbytes
            return self._compare(
                run_python(isolated.__file__, library, *sizes, stdin=self.script.tobytes(), seconds=60)
            )

        decision = f"{self.model.name}_policy{'_masked' if self.model.runtime_masks else ''}"
        self.report.policy = self._footprint(own, [decision], 0)
        if self.model.deployment.learner:
            api = [name for path in own for name in tools.functions(self.target, path)]
            self.report.learner = self._footprint(own, api, learner_layout(self.model).itemsize)
        if missing := missing_emulator():
            self.report.parity = Parity("not checked", missing)
        else:
            self._emulate([*own, driver])
        return None

    def _footprint(self, objects: list[Path], roots: list[str], state: int) -> Footprint:
        linked = tools.sections(self.target, tools.link(self.target, objects, roots, self.folder / "sized.elf"))
        stack = tools.deepest_stack(objects, roots)
        return Footprint(linked.flash, state + stack, stack)

    def _emulate(self, objects: list[Path]) -> None:
        entries = list(tools.functions(self.target, objects[-1]))
        image = tools.link(self.target, objects, entries, self.folder / "harness.elf")
        steps, size = len(self.script), self.model.function.size
        emulator = Emulator(self.target, image, instruction_limit=steps * (100_000 + 2000 * size))
        inputs, outputs = emulator.place(self.script.tobytes()), emulator.place(bytes(self.expected.nbytes))
        emulator.call("run", inputs, outputs, steps)
        self._compare(emulator.read(outputs, self.expected.nbytes))

        # The first steps start the trained learner again, and fill its memory.
        warmup = self.model.settings.lookahead
        emulator.call("run", inputs, outputs, warmup)
        timed = range(warmup, warmup + max(2, min(TIMED_WORK // size, 32)))
        timing = Timing(self.target, image)

        def timed_footprint(footprint: Footprint, *calls: str) -> Footprint:
            addresses = (inputs + step * self.script.itemsize for step in timed)
            costs = [timing.cost([block for call in calls for block in emulator.trace(call, at)]) for at in addresses]
            cycles, instructions = fmean(c.cycles for c in costs), fmean(c.instructions for c in costs)
            return Footprint(footprint.flash, footprint.ram, footprint.stack, round(cycles), round(instructions))

        self.report.policy = self.report.policy and timed_footprint(self.report.policy, "decide")
        self.report.learner = self.report.learner and timed_footprint(self.report.learner, "act", "learn")

    def _compare(self, found: bytes) -> None:
        mismatch = first_mismatch(self.expected, found)
        self.report.parity = Parity("failed", mismatch) if mismatch else Parity("bit-exact")
