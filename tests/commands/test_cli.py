"""The commands, as a user calls them."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from support import ROOT, needs_arm
from tinyrl_gen.cli import main

QUICK = ("--steps", 500, "--episodes", 5)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("build", "CartPol-v1"), "Did you mean: `CartPole`"),
        (("build", "Pendulum-v1"), "the actions are continuous"),
        (("build", "no_such_module:Env-v0"), "no_such_module"),
        (("maze", "--name", "2nd-try"), "C identifier"),
        (("maze", "--name", "int"), "C identifier"),
        (("maze", "--out", "/dev/null/out"), "cannot write to /dev/null/out"),
        (("maze", "--hidden", "8,x"), "hidden[1] cannot be 'x'"),
        (("maze", "--agent", "table", "--hidden", "8"), "table has no hidden layers"),
        (("maze", "--discount", "1.5"), "less than or equal to 1"),
        (("maze", "--target", "z80"), "cortex-m4"),
        (("verify", "nowhere"), "there is no model.json in nowhere"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(arguments, cause, tmp_path):
    result = run(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert not any(tmp_path.iterdir())


def test_json_is_the_report_alone_even_if_the_environment_prints(tmp_path):
    (tmp_path / "chatty.py").write_text(
        "import gymnasium\nprint('hello')\ngymnasium.register('Chatty-v0', 'tinyrl_gen.envs.rooms:SixRooms')"
    )
    result = run("build", "chatty:Chatty-v0", "--json", *QUICK)
    assert result.stdout == (tmp_path / "generated/chatty/report.json").read_text()
    assert "name the problem with --env" in run("eval", "generated/chatty").stderr
    assert run("eval", "generated/chatty", "--env", "chatty:Chatty-v0").exit_code == 0
    assert "are not those of chatty" in run("eval", "generated/chatty", "--env", "CartPole-v1").stderr


def test_a_failed_check_leaves_the_last_output_as_it_was(maze_copy):
    folder = maze_copy()
    before = contents(folder)
    result = run("maze", "--out", folder, "--min-return", 2, "--json", *QUICK)
    assert (result.exit_code, contents(folder)) == (1, before)
    assert "below the 2 asked for" in json.loads(result.stdout)["failures"][0]
    assert {"model.json", "curve.png", "maze_policy.c"} <= set(contents(folder.with_name("maze.partial")))


def test_a_run_replaces_its_own_files_and_no_others(maze_copy, tmp_path):
    folder = maze_copy()
    (folder / "notes.txt").write_text("mine")
    assert run("emit", folder, "--no-learner").exit_code == 0
    assert (folder / "notes.txt").read_text() == "mine"
    assert not list(folder.glob("*learner*"))
    (tmp_path / "README.md").write_text("mine")
    assert "would be overwritten" in run("maze", "--out", ".").stderr
    assert (tmp_path / "README.md").read_text() == "mine"


def test_emit_needs_only_the_saved_model_and_its_recording(maze_copy):
    folder = maze_copy("dqn")
    before = contents(folder)
    for name in set(before) - {"model.json", "recording.npy"}:
        (folder / name).unlink()
    assert run("verify", folder).exit_code == 1
    assert run("emit", folder).exit_code == 0
    assert contents(folder)["maze_dqn_policy.c"] == before["maze_dqn_policy.c"]
    assert run("emit", folder, "--target", "cortex-m4", "--optimize", "speed").exit_code == 0
    assert b"__smlad" in contents(folder)["maze_dqn_policy.c"]
    assert run("verify", folder, "--allow-unchecked").exit_code == 0


@needs_arm
def test_size_gives_object_files_and_linked_figures(maze_copy):
    cores = json.loads(run("size", maze_copy(), "--json").stdout)["cores"]
    assert cores["host"]["objects"]["maze_learner.o"]["bss"] == 0
    linked, cycles = cores["cortex-m0plus"]["linked"], cores["cortex-m0plus"]["cycles"]
    policy, learner = linked["policy"], linked["learning"]
    assert 0 < policy["flash"] < 40 < learner["flash"]
    assert learner["ram"] >= 72 + learner["stack"]
    assert 0 < cycles["policy"]["mean"] < cycles["learn"]["mean"] <= cycles["learn"]["worst"]


def test_eval_plays_the_c_on_disk(maze_copy):
    folder = maze_copy()
    assert run("eval", folder, "--min-return", 1).exit_code == 0
    source = folder / "maze_policy.c"
    source.write_text(source.read_text().replace("if (state >= MAZE_STATES)", "if (state != 5)", 1))
    assert run("eval", folder, "--min-return", 1).exit_code == 1


def test_plot_draws_the_curve_and_the_rooms(maze_copy):
    folder = maze_copy()
    for picture in folder.glob("*.png"):
        picture.unlink()
    assert run("plot", folder).exit_code == 0
    assert [contents(folder)[name][:4] for name in ("curve.png", "policy.png")] == [b"\x89PNG"] * 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 99', "has format 99"),
        ('"name": "maze"', '"name": "a(); /*"', "C identifier"),
        ('"weights": [', '"weights": [1, ', "number of weights"),
        ('"discount": ', '"discount": "x", "was": ', "discount"),
        ("}\n", "", "cannot read"),
    ],
)
def test_a_damaged_model_is_refused(old, new, cause, maze_copy):
    path = maze_copy() / "model.json"
    path.write_text(path.read_text().replace(old, new))
    result = run("emit", path.parent)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_help_from_the_checkout_imports_nothing_heavy():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "cli.py", "--help"], capture_output=True, text=True
    )
    assert "verify" in ran.stdout
    assert "numpy" not in ran.stderr


def test_with_no_compiler_each_command_says_what_it_could_not_do(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("COLUMNS", "200")
    assert run("maze", "--steps", 50, "--episodes", 2, "--no-learner").stderr.count("slower: gcc is missing") == 1
    assert "not played: gcc is missing (apt install gcc)" in run("eval", "generated/maze", "--episodes", 2).stdout
    assert "nothing was sized for cortex-m0plus: arm-none-eabi-gcc is missing" in run("size", "generated/maze").stdout
