"""Whatever a user calls things, the C is valid and the words stay words."""

import json

import pytest
import tinyrl_gen
from click.testing import CliRunner
from support.c import STRICT, compiler, run_main
from tinyrl_gen.cli import main
from tinyrl_gen.emit.names import identifiers

BREAKOUT = "*/ #error escaped /*"
HOSTILE = ["*/", "°C", "2nd stage", "int", "size", "a b", "a-b", "温度", "??/", "ends\\", "two\nlines", "$\\no{$"]
HOSTILE += [BREAKOUT, "{{ 6 * 7 }}", "[/bold]", "a|b <i>", "\u202e"]


def described(observations, actions, kind):
    entries = (
        f"[[observations]]\nname = {json.dumps(name)}\nunit = {json.dumps(name)}\nrange = [0, 1]\n{bins}\n"
        for name, bins in zip(observations, ["edges = [0.5]", "bins = 2", *["bins = 1"] * len(HOSTILE)], strict=False)
    )
    rest = f'[actions]\nnames = {json.dumps(actions)}\n[reward]\nrange = [0, 1]\n[agent]\nkind = "{kind}"'
    return "".join(entries) + rest


@pytest.mark.parametrize(
    ("kind", "observations"), [("dqn", HOSTILE), ("table", ["$\\no{$", BREAKOUT]), ("tiles", ["int", "*/", "t"])]
)
def test_hostile_names_and_units_build_and_compile_without_a_warning(kind, observations, problem_file, tmp_path):
    folder = tinyrl_gen.build(problem_file(described(observations, HOSTILE, kind)), out=tmp_path / "out").folder
    built = compiler("gcc", "-std=c99", *STRICT, "-fsyntax-only", *folder.glob("*.c"), cwd=folder)
    assert built.returncode == 0, built.stderr
    header = (folder / "task_policy.h").read_text(encoding="utf-8")
    assert all(f"/* {text} */" in header for text in ("°C", "2nd stage", "温度", "{{ 6 * 7 }}", "two lines"))
    assert json.loads((folder / "report.json").read_text())["actions"] == HOSTILE
    assert "<i>" not in (folder / "README.md").read_text(encoding="utf-8")


def test_firmware_can_use_the_names(problem_file, trained):
    model = trained(problem_file(described(["2nd stage", "int", "°C"], ["*/", "Full Power", "-5", "5"], "table")))
    constants = "OBS_2ND_STAGE OBS_INT OBS_C ACTION_0 ACTION_FULL_POWER ACTION_MINUS_5 ACTION_5"
    shown = run_main(model, "".join(f"show(TASK_{name});" for name in constants.split()) + "show(task_obs_int(500));")
    assert shown == [0, 1, 2, 0, 1, 2, 3, 0]


def test_names_that_would_clash_get_their_index():
    names = ["Température", "temperature", "size", "", "3", "!"]
    assert identifiers(names) == ["temperature", "temperature_1", "size_2", "3", "3_4", "5"]


@pytest.mark.parametrize(("stem", "name"), [("My Pump", "my_pump"), ("2nd", "agent_2nd"), ("int", "agent_int")])
def test_any_file_name_gives_a_prefix(stem, name, problem_file, trained):
    path = problem_file(described([], ["a", "b"], "table"))
    assert trained(path.rename(path.with_stem(stem)), name=None).name == name


def test_a_terminal_that_lacks_a_character_still_gets_the_report(six_rooms):
    result = CliRunner(charset="ascii").invoke(main, ["eval", str(six_rooms("table").folder)], catch_exceptions=False)
    assert " ? " in result.stdout  # in place of ±
