"""What `emit` writes, keeps and removes, and what the README says of it."""

import io
import zipfile

import pytest
import tinyrl_gen
from support.envs import match_the_sign, vector_env
from tinyrl_gen import InputError, folder
from tinyrl_gen.options import Options
from tinyrl_gen.recipe import command_line
from tinyrl_gen.report import SIGNATURE

LATER_FILES = ("CMakeLists.txt", "maze.mk", "zephyr/module.yml", "library.json", "maze_selftest.c", "maze_selftest.h")
QUICK = {"steps": 500, "episodes": 5, "target": "host"}


def contents(path):
    return {str(file.relative_to(path)): file.read_bytes() for file in path.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", [*LATER_FILES, "maze_arduino.zip"])
def test_a_users_file_with_one_of_our_names_is_neither_replaced_nor_removed(name, maze_copy):
    path = maze_copy()
    (path / name).write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        folder.publish(path, {name: b"ours"})
    folder.remove(path)
    assert contents(path) == {name: b"mine"}


def test_a_users_file_where_a_subfolder_goes_is_refused(tmp_path):
    (tmp_path / "zephyr").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        tinyrl_gen.maze(out=tmp_path)


def test_emit_completes_an_older_folder_with_the_same_bytes_and_keeps_the_animation(maze_copy):
    path = maze_copy()
    (path / "play.gif").write_text(SIGNATURE)
    before = contents(path)
    for name in LATER_FILES:
        (path / name).unlink()
    (path / "zephyr").rmdir()
    tinyrl_gen.load(path).emit()
    assert contents(path) == before


@pytest.mark.heavy
def test_stale_files_go_and_an_arduino_library_follows_its_model(maze_copy, tmp_path):
    path = maze_copy()
    (path / "play.gif").write_text(SIGNATURE)
    tinyrl_gen.load(path).emit(arduino=True)
    first = (path / "maze_arduino.zip").read_bytes()
    assert {entry.date_time for entry in zipfile.ZipFile(io.BytesIO(first)).infolist()} == {(1980, 1, 1, 0, 0, 0)}
    tinyrl_gen.load(path).emit(name="rooms")
    assert not list(path.glob("maze*"))
    with zipfile.ZipFile(path / "rooms_arduino.zip") as archive:
        assert archive.read("rooms/src/rooms_policy.c") == (path / "rooms_policy.c").read_bytes()
    assert "tinyrl-gen maze --agent table\ntinyrl-gen emit DIR --name rooms\n" in (path / "README.md").read_text()
    tinyrl_gen.maze(out=path, discount=0.5, **QUICK)
    assert not [*path.glob("*.zip"), *path.glob("*.gif")]


@pytest.mark.parametrize(
    ("subject", "given", "line"),
    [
        ("/home/me/my pump.toml", {"ram": "2K", "learner": False}, "build 'my pump.toml' --no-learner --ram 2048"),
        ("a.txt", {"hidden": "8,4", "goal": ["1,2", "3,4"]}, "build a.txt --hidden 8,4 --goal 1,2 --goal 3,4"),
        ("x", {"resume": False, "goal": (), "min_return": -5}, "build x --min-return -5"),
    ],
)
def test_the_command_is_one_to_type_with_no_path_of_this_machine(subject, given, line):
    assert command_line("build", subject, Options.parse(given)) == f"tinyrl-gen {line}"


@pytest.mark.heavy
def test_a_blank_model_must_keep_its_learner(tmp_path):
    (tmp_path / "tank.toml").write_text('[actions]\nnames = ["a", "b"]\n[reward]\nrange = [0, 1]')
    output = tinyrl_gen.build(tmp_path / "tank.toml", out=tmp_path / "out")
    with pytest.raises(InputError, match="learned nothing"):
        tinyrl_gen.load(output.folder).emit(learner=False)


@pytest.mark.heavy
def test_a_learner_that_is_added_later_is_tried_as_a_build_would(tmp_path):
    built = tinyrl_gen.maze(out=tmp_path / "with", **QUICK)
    tinyrl_gen.maze(out=tmp_path / "without", learner=False, **QUICK)
    added = tinyrl_gen.load(tmp_path / "without").emit(learner=True)
    assert (added.saved.model, added.report.learner.trials) == (built.saved.model, built.report.learner.trials)


@pytest.mark.heavy
def test_a_learner_that_could_not_be_tried_says_so(tmp_path):
    tinyrl_gen.build(vector_env(match_the_sign, length=5), out=tmp_path, learner=False, **QUICK)
    assert "the learner was not tried" in tinyrl_gen.load(tmp_path).emit(learner=True).report.warnings[-1]
    assert "tinyrl_gen.build(<" in (tmp_path / "README.md").read_text()
