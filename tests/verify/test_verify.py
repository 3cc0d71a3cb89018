"""Each checker must fail when it should."""

import re

import pytest
import tinyrl_gen
from support import needs_arm
from support.c import on_every_core
from support.models import ASSORTED, network
from tinyrl_gen import CheckError, InputError
from tinyrl_gen.emit import c_files
from tinyrl_gen.verify.text import changed_token


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


@pytest.mark.parametrize("kind", ["table with built-in masks and holds", "tiles", "network"])
def test_any_one_changed_number_or_shift_is_found(kind):
    for name, text in c_files(ASSORTED[kind]).items():
        code = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", text)
        assert changed_token(name, code, text) is None
        for found in re.finditer(r"(?<![\w.])\d|>>|\bNO\b", code):
            other = {">>": "<<", "NO": "0", "1": "2"}.get(found[0], "1")
            assert changed_token(name, code[: found.start()] + other + code[found.end() :], text), found


@needs_arm
def test_a_changed_weight_fails_with_its_line_and_the_first_value_that_differs(maze_copy):
    folder = maze_copy("dqn")
    edit(folder / "maze_dqn_policy.c", r"(biases \*/\s*-?\d+)", r"\g<1>0")
    with pytest.raises(CheckError, match=r"(?s)maze_dqn_policy.c, line \d+: found.*at step 0, \S+ is -?\d+ in C"):
        tinyrl_gen.load(folder).verify()


@needs_arm
def test_reformatted_comments_and_line_endings_pass(maze_copy):
    folder = maze_copy()
    edit(folder / "maze_policy.c", r"/\* A row", "/*\n * 12 >> 3, d\u00e9j\u00e0 vu\n * A row")
    source = folder / "maze_learner.c"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n").replace(b"    ", b"\t"))
    assert {core.parity.status for core in tinyrl_gen.load(folder).verify().cores.values()} == {"bit-exact"}


def test_changed_logic_fails_when_it_is_run_too(maze_copy):
    folder = maze_copy()
    edit(folder / "maze_learner.c", "outcome == MAZE_TERMINATED", "outcome != MAZE_RUNNING")
    with pytest.raises(CheckError, match=r"(?m)^on host.*: at step \d+, learner.weights\[\d+\] is"):
        tinyrl_gen.load(folder).verify()


def test_a_change_that_no_run_would_show_fails(maze_copy):
    folder = maze_copy()
    edit(folder / "maze_store.c", "byte != expected", "byte == expected")
    with pytest.raises(CheckError, match=r"maze_store.c, line \d+: found = where the model has !"):
        tinyrl_gen.load(folder).verify()


def test_an_option_that_a_command_would_ignore_is_refused(maze_copy):
    output = tinyrl_gen.load(maze_copy())
    with pytest.raises(InputError, match="verify has no option steps"):
        output.verify(steps=1)
    with pytest.raises(InputError, match="--goal goes with --env"):
        output.eval(goal="1,1")


@needs_arm
@pytest.mark.parametrize(("code", "cause"), [("__builtin_trap();", "crashed|faulted"), ("oops", "gcc failed.*oops")])
def test_c_that_crashes_or_does_not_compile_fails(code, cause):
    model = network()
    files = c_files(model)
    files["agent_policy.c"] = files["agent_policy.c"].replace("size_t best = 0;", f"size_t best = 0; {code}")
    for core in on_every_core(model, files).values():
        assert core.parity.status == "failed"
        assert re.search(cause, core.parity.detail)


@needs_arm
def test_a_budget_fails_one_byte_short_and_where_it_cannot_be_checked(maze_copy):
    output = tinyrl_gen.load(maze_copy())
    size = output.size().cores["cortex-m0plus"].linked["everything"]
    output.size(flash=size.flash, ram=size.ram)
    with pytest.raises(CheckError, match=f"takes {size.ram} B of RAM"):
        output.size(ram=size.ram - 1)
    with pytest.raises(CheckError, match="flash budget could not be checked"):
        output.size(flash="2KB", target="host")
