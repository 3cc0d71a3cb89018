"""Time and memory of whole builds from mazes and logs, through the command line: `files.py [FILE NAME ...]`.

CPU time includes the compilers. Memory is the peak of the largest process.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import files

ROWS = 1_000_000


def micromouse(maze, side, goal):
    return files.micromouse_text(maze, side, {(0, 0): "S", goal: "G"})


def numbered(states):
    return files.csv_text("s,a,r,sp,done", files.random_process(ROWS, 0, states, actions=4, terminal=1))


def cartpole():
    header, rows = files.cartpole_log("angle, 20% random", ROWS // 10, 0)[0].split("\n", 1)
    return f"{header}\n{rows * 10}"


# How each file's text is made, then the options of its build.
CASES = {
    "micromouse_32.txt": (lambda: micromouse(files.carved(32, 0, loops=40), 32, (16, 16)),),
    "map_32.map": (lambda: files.map_text(files.scattered(32, 0), 32), "--goal", "0,16"),
    "micromouse_256.txt": (lambda: micromouse(files.carved(256, 0, loops=100), 256, (128, 128)),),
    "map_256.map": (lambda: files.map_text(files.scattered(256, 0), 256), "--goal", "0,128"),
    "one_path_256.txt": (lambda: micromouse(files.serpentine(256), 256, (0, 255)),),
    "states_1000.csv": (lambda: numbered(1000),),
    "states_100000.csv": (lambda: numbered(100_000),),
    "cartpole_dqn.csv": (cartpole,),
    "cartpole_tiles.csv": (cartpole, "--agent", "tiles"),
    "cartpole_table.csv": (cartpole, "--agent", "table"),
}


def write(path):
    path.write_text(CASES[path.name][0]())


def build(path):
    command = [Path(sys.executable).with_name("tinyrl-gen"), "build", path, "--json", *CASES[path.name][1:]]
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=path.parent, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    report = process.stdout.read()
    _, status, used = os.wait4(process.pid, 0)
    if status:
        return "the build failed"
    flash = json.loads(report)["cores"]["cortex-m0plus"]["linked"]["policy"]["flash"]
    seconds = f"{time.perf_counter() - began:5.1f} s wall {used.ru_utime + used.ru_stime:5.1f} s CPU"
    return f"{seconds} {used.ru_maxrss * 1024 / 1e6:5.0f} MB   policy {flash:7,} B of M0+ flash"


if __name__ == "__main__":
    # A child inherits its parent's peak memory, so the files are made in another process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as writer:
        for name in sys.argv[1:] or CASES:
            with tempfile.TemporaryDirectory() as folder:
                writer.submit(write, Path(folder, name)).result()
                print(f"{name:20} {build(Path(folder, name))}", flush=True)
