"""The deepest stack over every path of calls, from the compiler's own account of its frames."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from tinyrl_gen.targets import Target
from tinyrl_gen.toolchain.compiler import run_tool

KERNEL_STACK = 52  # bytes that a kernel in assembly pushes, of which the compiler knows nothing

Graph = tuple[dict[str, int], list[tuple[str, str]]]  # each function's frame, and who calls whom


def deepest_stack(target: Target, objects: Iterable[Path], roots: Iterable[str]) -> int:
    frames, callees = dict[str, int](), defaultdict[str, set[str]](set)
    for path in objects:
        own, calls = _written_graph(path) if target.writes_call_graph else _disassembled_graph(target, path)
        frames |= own
        for caller, callee in calls:
            callees[caller].add(callee)

    @cache
    def depth(name: str) -> int:
        return frames.get(name, target.helper_stack) + max(map(depth, callees[name]), default=0)

    return max(map(depth, roots))


def _written_graph(path: Path) -> Graph:
    graph = path.with_suffix(".ci").read_text(encoding="utf-8", errors="replace")
    frames = {name: int(size) for name, size in re.findall(r'title: "([^"]+)" label: "[^"]*?(\d+) bytes \(', graph)}
    frames |= {name: KERNEL_STACK for name, size in frames.items() if not size and re.search(r"layer\d+_kernel$", name)}
    return frames, re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', graph)


def _disassembled_graph(target: Target, path: Path) -> Graph:
    """Each function has its own section. A call to a static one names that section, and so does its file."""
    usage = path.with_suffix(".su").read_text(encoding="utf-8", errors="replace")
    sizes = re.findall(r":([^:\s]+)\t(\d+)\t", usage)
    listing = run_tool(target, "objdump", "--disassemble", "--reloc", path)
    frames, calls = {}, []
    for name, code in re.findall(r"^0+ <(\S+)>:\n(.*?)(?=^Disassembly|\Z)", listing, re.MULTILINE | re.DOTALL):
        # The frames of a function's clones are listed without their numbers.
        frame = max(int(size) for listed, size in sizes if listed.split(".")[0] == name.split(".")[0])
        named = {*re.findall(r"R_AVR_(?:CALL|13_PCREL)\s+([\w.]+)", code), *re.findall(r"\bi(?:call|jmp)\b", code)}
        callees = [path.name + callee if callee.startswith(".") else callee for callee in named - {f".text.{name}"}]
        for alias in (name, f"{path.name}.text.{name}"):
            frames[alias] = frame
            calls += [(alias, callee) for callee in callees]
    return frames, calls
