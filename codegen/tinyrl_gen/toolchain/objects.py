"""Compiles sources one by one, and links them as firmware would: with libgcc, and without what is not called."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from tinyrl_gen.targets import Target
from tinyrl_gen.toolchain.compiler import POSITION_INDEPENDENT, gcc, run_tool

BARE_METAL = ("-ffreestanding", "-ffunction-sections", "-fdata-sections")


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
    """A user's flags come last, so they win."""
    path = folder / f"{source.stem}.o"
    frames = ["-fcallgraph-info=su" if target.writes_call_graph else "-fstack-usage"] * target.measures
    own = POSITION_INDEPENDENT * (not target.cc) if target.is_host else (*BARE_METAL, *frames)
    gcc(target, *own, *flags, *target.cflags, "-c", source, "-o", path)
    return path


def link(target: Target, objects: Iterable[Path], roots: list[str], image: Path) -> Path:
    if not target.links:
        target = replace(target, cc=(), cflags=tuple(flag for flag in target.cflags if flag.startswith("-m")))
    kept = [f"-Wl,--require-defined={root}" for root in roots]
    flags, libraries = ("-nostdlib", "-ffreestanding", *target.cflags), (*target.float_libraries, "-lgcc")
    gcc(target, *flags, f"-Wl,--gc-sections,-e,{roots[0]}", *kept, *objects, *libraries, "-o", image)
    return image


def link_program(host: Target, objects: Iterable[Path], program: Path) -> Path:
    gcc(host, *host.cflags, *objects, "-o", program)
    return program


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
