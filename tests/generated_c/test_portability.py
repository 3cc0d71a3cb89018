"""The generated C in other people's builds."""

import re
from dataclasses import replace

import pytest
from support import needs, needs_arm
from support.c import STRICT, compiler
from support.models import ASSORTED, FROZEN, network, table
from tinyrl_gen.emit import c_files
from tinyrl_gen.model import Deployment
from tinyrl_gen.toolchain.compiler import write_files
from tinyrl_gen.verify.selftest import shipped_c_files

every_model = pytest.mark.parametrize("model", (ASSORTED | FROZEN).values(), ids=ASSORTED | FROZEN)
TUNED = Deployment("cortex-m4", "speed")


def write(folder, model):
    return write_files(
        folder, shipped_c_files(model) | {"user.c": f'#include "{model.name}_float.h"\ntypedef int used;\n'}
    )


@every_model
@pytest.mark.parametrize("deployment", [TUNED, Deployment(learner=False)], ids=["tuned", "policy alone"])
def test_it_compiles_without_a_warning(model, deployment, tmp_path):
    learner = deployment.learner and model.can_learn
    sources = write(tmp_path, replace(model, deployment=replace(deployment, learner=learner)))
    assert compiler("gcc", "-std=c99", "-O2", *STRICT, "-c", *sources, cwd=tmp_path).stderr == ""


@needs_arm
@every_model
@pytest.mark.parametrize("flags", [("-mcpu=cortex-m0plus", "-Os"), ("-mcpu=cortex-m4", "-O0")], ids=["m0plus", "m4"])
def test_it_links_with_libgcc_alone_and_has_no_floats_or_mutable_globals(model, flags, tmp_path):
    sources = write(tmp_path, replace(model, deployment=replace(TUNED, learner=model.can_learn)))
    bare = ("-std=c99", "-mthumb", "-ffreestanding", "-nostdlib", "-Wl,-e,0")
    assert compiler("arm-none-eabi-gcc", *flags, *bare, *STRICT, *sources, "-lgcc", cwd=tmp_path).stderr == ""
    symbols = compiler("arm-none-eabi-nm", "--print-size", "a.out", cwd=tmp_path).stdout
    assert "agent_policy" in symbols
    assert not re.search(r"__aeabi_[fd]|^\w{8} \w{8} [bBdD] ", symbols, re.MULTILINE)


@needs("g++")
@pytest.mark.parametrize("language", [("gcc", "-std=c99"), ("g++", "-std=c++11", "-xc++")], ids=["C", "C++"])
def test_two_models_share_a_program_with_their_headers_included_twice(language, tmp_path):
    files = c_files(replace(table(weights=range(12)), name="first")) | c_files(replace(network(), name="second"))
    assert compiler("gcc", "-c", *write_files(tmp_path, files), cwd=tmp_path).returncode == 0
    includes = "".join(f'#include "{name}"\n' for name in files if name.endswith(".h")) * 2
    (tmp_path / "main.c").write_text(
        includes + "static const first_reward_t half = FIRST_REWARD(-0.5);\n"
        "int main(void) { second_obs_t obs[3] = {0};"
        " return first_policy(0) + (second_policy(obs) > 1) + half + 512; }\n"
    )
    built = compiler(*language, *STRICT, "main.c", "-xnone", *tmp_path.glob("*.o"), cwd=tmp_path)
    assert built.stderr == ""
    assert compiler("./a.out", cwd=tmp_path).returncode == 2


@needs("g++")
@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize(("argument", "compiles"), [("31.9", True), ("32.1", False), ("-33", False), ("x", False)])
def test_the_reward_macro_takes_only_constants_in_range(language, argument, compiles, tmp_path):
    write(tmp_path, table())
    (tmp_path / "main.c").write_text(f'#include "agent_learner.h"\nint f(int x) {{ return AGENT_REWARD({argument}); }}')
    assert (compiler("gcc", f"-x{language}", "-O2", "-c", "main.c", cwd=tmp_path).returncode == 0) == compiles
