"""Compiles sources one by one, and links them as firmware would: with libgcc, and without what is not called."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from tinyrl_gen.targets import HOST, Target
from tinyrl_gen.toolchain.compiler import POSITION_INDEPENDENT, gcc, run_tool

BARE_METAL = ("-ffreestanding", "-ffunction-sections", "-fdata-sections", "-fcallgraph-info=su")
HELPER_STACK = 32  # bytes allowed for a libgcc helper or a callback; the deepest helper, __aeabi_lmul, takes 28


@dataclass(frozen=True)
class Sections:
    """In bytes, as `size` counts them: text includes constants."""

    text: int
    data: int
    bss: int

    @property
    def flash(self) -> int:
        return self.text + self.data


def compile_object(target: Target, source: Path, folder: Path, *flags: str) -> Path:
    path = folder / f"{source.stem}.o"
    gcc(target, *(POSITION_INDEPENDENT if target is HOST else BARE_METAL), *flags, "-c", source, "-o", path)
    return path


def link(target: Target, objects: Iterable[Path], roots: list[str], image: Path) -> Path:
    kept = [f"-Wl,--require-defined={root}" for root in roots]
    gcc(target, "-nostdlib", f"-Wl,--gc-sections,-e,{roots[0]}", *kept, *objects, "-lgcc", "-o", image)
    return image


def sections(target: Target, path: Path) -> Sections:
    return Sections(*map(int, run_tool(target, "size", path).splitlines()[1].split()[:3]))


def loaded_bytes(image: Path) -> dict[int, bytes]:
    """What an image puts in memory, by address."""
    with image.open("rb") as file:
        found = ELFFile(file).iter_sections()
        return {section["sh_addr"]: section.data() for section in found if section["sh_flags"] & SH_FLAGS.SHF_ALLOC}


def symbols(target: Target, path: Path, kinds: str) -> dict[str, int]:
    """The addresses of the symbols of these kinds, as `nm` names them: T for functions, B for variables."""
    rows = (line.split() for line in run_tool(target, "nm", "--defined-only", path).splitlines())
    return {name: int(address, 16) for address, kind, name in rows if kind in kinds}


def deepest_stack(objects: Iterable[Path], roots: Iterable[str]) -> int:
    """The worst case over every path of calls, from the compiler's own account of its frames."""
    graph = "".join(path.with_suffix(".ci").read_text(encoding="utf-8", errors="replace") for path in objects)
    frames = {name: int(size) for name, size in re.findall(r'title: "([^"]+)" label: "[^"]*?(\d+) bytes \(', graph)}
    callees = defaultdict[str, set[str]](set)
    for caller, callee in re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', graph):
        callees[caller].add(callee)

    @cache
    def depth(name: str) -> int:
        return frames.get(name, HELPER_STACK) + max(map(depth, callees[name]), default=0)

    return max(map(depth, roots))
