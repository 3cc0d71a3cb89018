"""Seconds for each command and for its Python call, on a usual input and on one ten times its size."""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from itertools import pairwise
from pathlib import Path

import numpy as np
import tinyrl_gen

COMMAND = Path(sys.executable).with_name("tinyrl-gen")
SIDES, ROWS, WIDTHS = (21, 67), (20_000, 200_000), (56, 184)
draws = np.random.default_rng(7)


def maze_file(side):
    """Rows of walls, each with one gap."""
    cells = np.full((side, side), ".")
    cells[1::2] = "#"
    cells[np.arange(1, side, 2), draws.integers(side, size=side // 2)] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    Path(name := f"maze{side}.txt").write_text("\n".join(map("".join, cells)))
    return name


def log_file(rows):
    states, actions = draws.integers(60, size=rows), draws.integers(3, size=rows)
    table = np.column_stack([states, actions, states % 3 == actions, (states + actions) % 60])
    np.savetxt(name := f"log{rows}.csv", table, "%d", ",", header="state,action,reward,next_state", comments="")
    return name


def network_file(width):
    layers = enumerate(pairwise((6, width, width, 3)))
    arrays = {f"fc{at}.weight": draws.normal(0, inputs**-0.5, (outputs, inputs)) for at, (inputs, outputs) in layers}
    arrays |= {name.replace("weight", "bias"): np.zeros(len(weights)) for name, weights in arrays.items()}
    np.savez(name := f"net{width}.npz", **arrays)
    return name


def cases(size):
    """A command, what it is given, and its options."""
    network, played = network_file(WIDTHS[size]), {"env": "Acrobot-v1", "episodes": 10}
    yield "maze", maze_file(SIDES[size]), {"out": "maze"}
    yield "build", log_file(ROWS[size]), {"out": "log"}
    yield (
        "build",
        "Acrobot-v1",
        {"hidden": f"{WIDTHS[size]},{WIDTHS[size]}", "steps": 20_000, "episodes": 10, "out": "dqn"},
    )
    yield "import", network, played | {"out": "net"}
    yield from ((command, "net", {}) for command in ("emit", "verify", "size"))
    yield "eval", "net", played
    yield "plot", "net", {}


def seconds(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return f"{time.perf_counter() - began:.2f}"


def by_command(*words):
    subprocess.run([COMMAND, *map(str, words)], check=True, capture_output=True)


def by_call(command, subject, **options):
    if command in ("maze", "build", "import"):
        getattr(tinyrl_gen, command.replace("import", "import_model"))(subject, **options)
    else:
        getattr(tinyrl_gen.load(subject), command)(**options)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print(f"--help: {seconds(by_command, '--help')}; init: {seconds(by_command, 'init')}")
        tinyrl_gen.maze(out="first")  # so that no call pays for the imports
        for size in range(2):
            for command, subject, options in cases(size):
                words = [word for key, value in options.items() for word in (f"--{key}", value)]
                timed = seconds(by_command, command, subject, *words), seconds(by_call, command, subject, **options)
                print(
                    f"{command} {subject} {options.get('hidden', '')}: command {timed[0]}, call {timed[1]}", flush=True
                )
