"""Compiles generated C, and runs small programs against it."""

import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

from tinyrl_gen.emit import c_files
from tinyrl_gen.runners.machine import machine_for
from tinyrl_gen.targets import TARGETS
from tinyrl_gen.toolchain.compiler import write_files
from tinyrl_gen.toolchain.objects import compile_object, link, symbols
from tinyrl_gen.verify.cores import OPTIMIZATION, check_cores
from tinyrl_gen.verify.parity import expected_outputs, harness
from tinyrl_gen.verify.script import extremes, full_script

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

Emulated = namedtuple("Emulated", "objects image emulator")


def compiler(*command, cwd):
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)


def run_main(model, body, *, before="", flags=SANITIZED):
    """Runs `body` as main, with a `learner` at hand, and returns the numbers that it gave to show()."""
    main = f"""
        #include <stdio.h>
        #include <string.h>
        #include "{model.name}_float.h"
        #define show(number) printf("%.17g\\n", (double)(number))
        static {model.name}_learner_t learner;
        {before}
        int main(void) {{ {body} return 0; }}
    """
    with tempfile.TemporaryDirectory() as folder:
        sources = write_files(Path(folder), c_files(model) | {"main.c": main})
        built = compiler("gcc", "-std=c99", "-O1", *flags, *sources, "-o", "main", cwd=folder)
        assert built.returncode == 0, built.stderr
        ran = subprocess.run([Path(folder, "main")], capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    return [float(line) for line in ran.stdout.split()]


def on_every_core(model, files=None):
    script = full_script(model, extremes(model, 24))
    return check_cores(model, files or c_files(model), script, expected_outputs(model, script))


def emulated(model, folder, more_files=()):
    """The model's C and the parity harness, on its target."""
    target, flag = TARGETS[model.deployment.target], OPTIMIZATION[model.deployment.optimize]
    sources = write_files(folder, c_files(model) | {"harness.c": harness(model)} | dict(more_files))
    objects = [compile_object(target, source, folder, flag) for source in sources]
    image = link(target, objects, [name for path in objects for name in symbols(target, path, "T")], folder / "image")
    return Emulated(objects, image, machine_for(target, image, 10**9))
