"""Fuzzes NAME_load and the store, and then act and learn, with libFuzzer under ASan and UBSan.

It needs clang and libclang-rt-dev, and stops at the first finding, whose input it leaves in the current folder.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from tinyrl_gen.emit import c_files
from tinyrl_gen.model.device_save import save_size
from tinyrl_gen.toolchain.compiler import write_files

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from safety.states import rendered
from support.models import ASSORTED, REPLAY, learning

MODELS = {
    "table": learning(ASSORTED["table with built-in masks and holds"], **REPLAY),
    "tiles": ASSORTED["tiles"],
    "dense": ASSORTED["network with run-time masks and target weights"],
    "convolutional": learning(ASSORTED["binary planes"], capacity=3, replays=1),
}
CLANG = ["clang", "-g", "-O1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]


def runs(model, seconds, *flags):
    with tempfile.TemporaryDirectory() as folder:
        sources = write_files(Path(folder), c_files(model) | {"fuzz.c": rendered("fuzz.c", model)})
        subprocess.run([*CLANG, *flags, *sources, "-o", program := Path(folder, "fuzz")], check=True)
        limits = [f"-max_total_time={seconds}", f"-max_len={4 * save_size(model)}", "-len_control=0", "-timeout=5"]
        done = subprocess.run([program, *limits], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return int(re.search(r"Done (\d+) runs", done.stderr)[1])


@click.command(help=__doc__)
@click.option("--seconds", default=15, help="For each model, on load and again on the store.")
@click.option("--any-state", is_flag=True, help="Give valid checksums to states that no learner reaches. This fails.")
def main(seconds, any_state):
    for part in ("load", "store"):
        for name, model in MODELS.items():
            count = runs(model, seconds, f"-DFUZZ=fuzz_{part}", *["-DANY_STATE"] * any_state)
            print(f"{part}, {name}: {count:,} inputs, no finding", flush=True)


if __name__ == "__main__":
    main()
