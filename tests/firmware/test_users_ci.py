"""`verify` with a user's compiler, flags and thresholds."""

import pytest
import tinyrl_gen
from click.testing import CliRunner
from support import needs, needs_arm
from tinyrl_gen import CheckError, InputError
from tinyrl_gen.cli import main

heavy = pytest.mark.heavy


@pytest.fixture
def maze(six_rooms):
    return tinyrl_gen.load(six_rooms("table").folder)


@heavy
@needs("clang")
@pytest.mark.parametrize(
    ("cc", "cflags", "core"),
    [
        ("clang", "-O3 -flto -Wall -Wextra -Wconversion -Werror", "host"),
        ("clang", "--target=thumbv6m-none-eabi -O0", "cortex-m0plus"),
        ("arm-none-eabi-gcc", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -O3 -flto", "cortex-m4"),
        ("avr-gcc", "-O2", "avr"),
    ],
)
def test_their_compiler_is_run_on_the_core_that_it_builds_for(cc, cflags, core, maze):
    checked = maze.verify(cc=cc, cflags=cflags).cores[core]
    assert (checked.compiler, checked.parity.status, checked.selftest_passed) == (f"{cc} {cflags}", "bit-exact", True)


@heavy
@needs_arm
def test_budgets_are_for_their_flags(maze):
    flash = maze.size().cores["cortex-m0plus"].linked["everything"].flash
    with pytest.raises(CheckError, match=f"the budget is {flash} B"):
        maze.verify(cflags="-O0", flash=flash)


@needs_arm
@needs("clang")
def test_sizes_that_are_not_their_compilers_say_so(maze):
    (warning,) = maze.verify(cc="clang", cflags="--target=thumbv6m-none-eabi").warnings
    assert "sizes on cortex-m0plus are from arm-none-eabi-gcc" in warning


def test_flags_that_change_a_result_fail(maze, tmp_path):
    header = tmp_path / "narrow sums.h"
    header.write_text("#include <stdint.h>\n#undef UINT32_C\n#define UINT32_C(number) (uint16_t)number##u\n")
    with pytest.raises(CheckError, match=r"on host by gcc -include .*: at step \d+"):
        maze.verify(cc="gcc", cflags=f"-include '{header}'", allow_unchecked=True)


@pytest.mark.parametrize(
    ("cc", "cflags", "status", "cause"),
    [
        ("no-such-cc", "", 1, "'no-such-cc' was not found"),
        ("", "", 1, "'' was not found"),
        ("false", "", 1, "false failed"),
        ("true", "", 1, "builds for none of"),
        ("gcc", "-fno-such-flag", 1, "-fno-such-flag"),
        ("gcc", "-O2 ; echo", 1, "gcc failed"),
        ("gcc", "-DA='b", 2, "cannot be split"),
    ],
)
def test_a_missing_or_failing_compiler_never_passes(cc, cflags, status, cause, maze):
    result = CliRunner().invoke(main, ["verify", str(maze.folder), "--cc", cc, "--cflags", cflags, "--allow-unchecked"])
    assert (result.exit_code, cause in result.stderr) == (status, True), result.stderr


@heavy
def test_it_fails_below_the_return_asked_for(maze):
    assert maze.verify(min_return=1, episodes=7, seed=3, env="maze", allow_unchecked=True).returns.agent.episodes == 7
    with pytest.raises(CheckError, match=r"below the 1\.5 asked for"):
        maze.verify(min_return=1.5, episodes=7, allow_unchecked=True)
    with pytest.raises(InputError, match="--seed and --goal are for measuring a return"):
        maze.verify(seed=3)
