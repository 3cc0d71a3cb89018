"""The generated C in other people's builds."""

import re
from dataclasses import replace
from functools import cache

import pytest
from support import needs
from support.c import STRICT, compiler
from support.models import ASSORTED, FROZEN, network, table
from tinyrl_gen.emit import c_files
from tinyrl_gen.model import Deployment
from tinyrl_gen.toolchain.compiler import write_files
from tinyrl_gen.verify.selftest import shipped_c_files

WARNINGS = [*STRICT, "-Wsign-conversion", "-Wcast-qual", "-Wcast-align", "-Wundef", "-Wdouble-promotion"]
C99 = ["-std=c99", "-Wmissing-prototypes", "-Wstrict-prototypes"]
M0PLUS, M4 = ("-mthumb", "-mcpu=cortex-m0plus"), ("-mthumb", "-mcpu=cortex-m4")
CLANG_ARM = ("clang", "--target=arm-none-eabi", "-ffreestanding")
DEPLOYMENTS = {
    "size": Deployment(),
    "alone": Deployment(learner=False),
    "m0plus": Deployment("cortex-m0plus", "speed"),
    "m4": Deployment("cortex-m4", "speed"),
}


def write(folder, model):
    user = f'#include "{model.name}_float.h"\ntypedef int used;\n'
    return write_files(folder, shipped_c_files(model) | {f"{model.name}_user.c": user})


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Those of every model, for one call of a compiler. Speed changes only the policy and the learner."""

    @cache
    def of(deployment):
        folder, wanted, found = tmp_path_factory.mktemp(deployment), DEPLOYMENTS[deployment], []
        for title, model in (ASSORTED | FROZEN).items():
            own = replace(wanted, learner=wanted.learner and model.can_learn)
            found += write(folder, replace(model, name=re.sub(r"\W+", "_", title), deployment=own))
        return [path for path in found if wanted.optimize == "size" or path.stem.endswith(("_policy", "_learner"))]

    return of


def case(deployments, program, *flags, heavy=True):
    marks = [needs(program), *[pytest.mark.heavy] * heavy]
    title = " ".join([program, *(flag for flag in flags if flag not in C99)])
    return pytest.param(deployments, (program, *flags), marks=marks, id=title)


@pytest.mark.parametrize(
    ("deployments", "command"),
    [
        case(["size", "alone"], "gcc", *C99, "-fsyntax-only", heavy=False),
        case(["m4"], "gcc", *C99, "-O2"),
        case(["size", "m0plus", "m4"], "g++", "-std=c++11", "-fsyntax-only"),
        case(["m4"], "arm-none-eabi-g++", "-std=c++11", *M4, "-ffreestanding", "-O2", "-fsyntax-only"),
        case(["size", "m0plus"], "avr-gcc", *C99, "-mmcu=atmega328p", "-Os", "-fsyntax-only"),
        case(["size", "m4"], "clang", *C99, "-fsyntax-only"),
        case(["m0plus"], *CLANG_ARM, *C99, *M0PLUS, "-fsyntax-only"),
        case(["m4"], *CLANG_ARM, *C99, *M4, "-munaligned-access", "-fsyntax-only"),
    ],
)
def test_it_compiles_without_a_warning(deployments, command, sources, tmp_path):
    for deployment in deployments:
        built = compiler(*command, *WARNINGS, "-c", *sources(deployment), cwd=tmp_path)
        assert (built.returncode, built.stderr) == (0, "")


@pytest.mark.parametrize(
    ("deployments", "command"),
    [
        case(["size"], "arm-none-eabi-gcc", *M0PLUS, "-Os"),
        case(["m0plus"], "arm-none-eabi-gcc", *M0PLUS, "-O0"),
        case(["m4"], "arm-none-eabi-gcc", *M4, "-O0"),
    ],
)
@pytest.mark.field_fault("it needed libc, libm or the generator")
def test_it_links_with_libgcc_alone_and_has_no_floats_or_mutable_globals(deployments, command, sources, tmp_path):
    bare = ("-ffreestanding", "-nostdlib", "-Wl,-e,0")
    assert compiler(*command, *bare, *C99, *WARNINGS, *sources(*deployments), "-lgcc", cwd=tmp_path).stderr == ""
    symbols = compiler("arm-none-eabi-nm", "--print-size", "a.out", cwd=tmp_path).stdout
    assert "tiles_policy" in symbols
    assert not re.search(r"__aeabi_[fd]|^\w{8} \w{8} [bBdD] ", symbols, re.MULTILINE)


@needs("g++")
@pytest.mark.parametrize("language", [("gcc", "-std=c99"), ("g++", "-std=c++11", "-xc++")], ids=["C", "C++"])
@pytest.mark.field_fault("two models clashed, or a header failed twice or from C++")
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
