"""Feeds mutated files to each reader.

A reader must succeed or raise InputError, in good time. The first file to fail in each way is kept.
"""

import argparse
import io
import json
import pickle
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import safetensors.numpy
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs import sources
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import read_model, read_observations
from tinyrl_gen.model import device_save
from tinyrl_gen.model.history import History, Maze, Point, Training
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.report.report import Report
from tinyrl_gen.saved import Saved
from tinyrl_gen.verify.parity import expected_outputs
from tinyrl_gen.verify.script import extremes, full_script

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import files, frameworks, models

SLOW_SECONDS = 5
NUMBERS = [0, 1, -1, 2, 3, 15, 16, 31, 32, 64, 255, 4097, 2**15, 2**31, -(2**31), 10**9, 10**30, 0.5, 1e-300, 1e300]
VALUES = [*NUMBERS, float("nan"), float("inf"), None, True, "", "*/", "\ud800", [], {}, [0], [[]]]
TOKENS = [*(str(value).encode(errors="replace") for value in VALUES), b"9" * 5000, b"[" * 5000, "ßé²".encode()]
TOKENS += [bytes([mark]) for mark in b"\0\xff\n\r\t ,;|\"'#.-[]=oSG"]

PROBLEM = """name = "tank"
observations = [{ name = "level", unit = "m", range = [0, 2.5], raw = { scale = 0.1 }, edges = [1, 2] }, { states = 3 }]
actions.names = ["drain", "fill"]
reward.range = [-2, 0]
agent = { kind = "dqn", hidden = [8, 8], discount = 0.9, convolutions = [{ filters = 2, kernel = 3 }] }
frames.crop = [0, 0, 4, 4]
training = { seed = 1, steps = 100 }
device = { target = "avr", ram = "2K", bits = 8 }
"""


def changed_bytes(content, draws):
    parts = re.findall(rb"(?s)[\w.]+|.", content) if draws.random() < 0.5 else [bytes([byte]) for byte in content]
    for _ in range(draws.choice([1, 1, 2, 4])):
        at, other = draws.randrange(len(parts) + 1), draws.randrange(len(parts) + 1)
        new = [[], [draws.choice(TOKENS)], [draws.randbytes(1)], parts[other : other + draws.choice([1, 20])]]
        parts[at : at + draws.choice([0, 1, 1, 1, 10, len(parts)])] = draws.choice(new)
    return b"".join(parts)


def changed_value(value, draws):
    if not (isinstance(value, dict | list) and value) or draws.random() < 0.05:
        return draws.choice([*VALUES, *([value + 1, value - 1, -value, 2 * value] * 4 if type(value) is int else [])])
    keys = list(value) if isinstance(value, dict) else range(len(value))
    (key,) = draws.choices(keys, [len(str(value[key])) ** 0.5 for key in keys])
    if draws.random() < 0.05:
        del value[key]
    else:
        value[key] = changed_value(value[key], draws)
    return value


def changed(name, content, draws):
    """Mostly within the file's structure, to get past its syntax and its checksums."""
    if draws.random() < 0.9 and name.endswith(".json"):
        return json.dumps(changed_value(json.loads(content), draws)).encode()
    if draws.random() < 0.9 and content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
            chosen = draws.choice(old.namelist())
            for member in old.namelist():
                new.writestr(member, changed(member, old.read(member), draws) if member == chosen else old.read(member))
        return packed.getvalue()
    return changed_bytes(content, draws)


def written(save, *arguments):
    save(stream := io.BytesIO(), *arguments)
    return stream.getvalue()


def mazes(_):
    maze, ground, marks = files.carved(3, 0), files.scattered(4, 0), {(0, 0): "S", (0, 2): "G"}
    grid = files.grid_text(ground, 4, marks)
    texts = [files.micromouse_text(maze, 3, marks), files.map_text(ground, 4), grid, re.sub(r"(.)(?=.)", r"\1,", grid)]
    return [{"maze.txt": text.encode()} for text in texts]


def logs(_):
    texts = [
        files.csv_text("s,a,r,sp,done", files.random_process(6, 0)),
        files.cartpole_log("random", 60, 0)[0][:600].rpartition("\n")[0],
        'episode;step;state;action;reward\n1;0;"[1, 2]";on;0,5\n1;1;"[2, 3]";off;1\n1;2;"[3, 4]";;\n',
    ]
    return [{"log.csv": text.encode()} for text in texts]


def problems(_):
    described = b'[environment]\nlog = "log.csv"\ncolumns = { action = "a" }\n[[observations]]\nname = "s"\n'
    return [{"problem.toml": PROBLEM.encode()}, {"problem.toml": described} | logs(_)[0]]


def saved_models(_):
    history = History(Training(1, "done"), curve=(Point(1, 0.5),), paths=((0, 1),), maze=Maze(2, "2c#1", (3,), 0))
    found = [Saved(model, extremes(model, 4), None).files() for model in (models.ASSORTED | models.FROZEN).values()]
    model = models.table(4, 4)
    save = {"save.bin": device_save.encode(model, Learner(model, 1, trained=True).state)}
    return found + 8 * [Saved(model, extremes(model, 4), history).files() | save]


def read_saved(folder):
    saved = Saved.read(folder)
    if (folder / "save.bin").exists():
        saved = saved.with_device_save(folder / "save.bin")
    if saved.history and saved.history.maze:
        sources.from_maze("maze", saved.history.maze)
    "".join([*c_files(saved.model).values(), Report.of(saved.model, saved.history).to_json()]).encode()
    expected_outputs(saved.model, full_script(saved.model, saved.recording)[:8])


def tables(_):
    texts = [b"state,left,right\n0,0.5,1\n1,2,-3\n2,4,5\n", b"0,5;1\n2;-3\n", b"state,action,value\n0,0,1\n0,1,2\n"]
    return [{"model": content} for content in (*texts, written(np.save, np.ones((3, 2))))]


def trained_models(folder):
    import torch

    weights = {"W1": np.ones((3, 4)), "b1": np.ones(4), "W2": np.ones((4, 2)), "b2": np.ones(2)}
    steps = [("Conv", "x", np.ones((2, 1, 2, 2))), ("Relu", -1), ("Flatten", -1), ("MatMul", -1, np.ones((8, 2)))]
    contents = [
        frameworks.write_onnx(folder / "model.onnx", (1, 1, 3, 3), [*steps, ("Softmax", -1)]).read_bytes(),
        written(frameworks.sb3_model("PPO", "CartPole-v1", net_arch=[4]).save),
        written(lambda stream: torch.save(frameworks.torch_mlp(3, 4, 2).state_dict(), stream)),
        written(lambda stream: np.savez(stream, **weights)),
        safetensors.numpy.save(weights),
        pickle.dumps(weights),
    ]
    return [{"model": content} for content in contents] + tables(folder)


# What makes each reader's samples, and what reads a folder that holds one.
READERS = {
    "maze": (mazes, lambda folder: open_problem(folder / "maze.txt", ((0, 2),))),
    "log": (logs, lambda folder: open_problem(folder / "log.csv")),
    "problem": (problems, lambda folder: open_problem(folder / "problem.toml")),
    "saved": (saved_models, read_saved),
    "model": (trained_models, lambda folder: read_model(folder / "model")),
    "calibration": (tables, lambda folder: read_observations(folder / "model")),
}


class TooSlow(BaseException):
    """No reader catches it."""


def give_up(*_):
    raise TooSlow


def outcome(read, folder):
    signal.alarm(SLOW_SECONDS)
    try:
        read(folder)
    except InputError:
        return "refused"
    except (Exception, TooSlow) as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if "tinyrl" in frame.filename]
        return " ".join([type(error).__name__, *(f"{Path(at.filename).name}:{at.lineno}" for at in own[-2:])])
    finally:
        signal.alarm(0)
    return "read"


def fuzz(reader, seconds, seed):
    """Whether nothing failed."""
    (make, read), draws, counts = READERS[reader], random.Random(seed), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        samples, end = make(Path(scratch)), time.monotonic() + seconds
    while time.monotonic() < end:
        sample = draws.choice(samples)
        name = draws.choice([*sample, next(iter(sample))])
        with tempfile.TemporaryDirectory() as scratch:
            for file, content in (sample | {name: changed(name, sample[name], draws)}).items():
                Path(scratch, file).write_bytes(content)
            if (found := outcome(read, Path(scratch))) not in ("read", "refused", *counts):
                print(f"{found}, from {name} in {Path(scratch).rename(tempfile.mkdtemp(prefix='fuzz_'))}", flush=True)
        counts[found] += 1
    print(f"{reader}: {counts.total():,} files, {counts['read']:,} read and {counts['refused']:,} refused", flush=True)
    return counts.keys() <= {"read", "refused"}


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, give_up)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="for each reader")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--readers", nargs="+", choices=READERS, default=READERS)
    given = parser.parse_args()
    passed = [fuzz(reader, given.seconds, given.seed) for reader in given.readers]
    sys.exit(not all(passed))
