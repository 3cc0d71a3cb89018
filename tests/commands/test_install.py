"""Installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import ROOT

pytestmark = pytest.mark.heavy


def call(*command, cwd, **env):
    return subprocess.run(command, cwd=cwd, env=os.environ | env, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def clean_tree(tmp_path):
    """A stale build folder could hide a missing template."""
    junk = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "generated")
    return shutil.copytree(ROOT, tmp_path / "tree", ignore=junk)


def assert_maze_works(requirement, folder):
    call(sys.executable, "-m", "venv", "venv", cwd=folder)
    call("venv/bin/pip", "install", "--quiet", requirement, cwd=folder)
    summary = call("venv/bin/tinyrl-gen", "maze", cwd=folder, COLUMNS="200")
    assert "bit-exact on host" in summary
    assert "not checked" in summary  # the emulator is an extra
    assert (folder / "generated/maze/maze_policy.c").read_text() == (ROOT / "generated/maze/maze_policy.c").read_text()


def test_from_a_wheel_that_holds_every_template(clean_tree, tmp_path):
    call(sys.executable, "-m", "build", "--wheel", cwd=clean_tree)
    (wheel,) = (clean_tree / "dist").iterdir()
    templates = {f"tinyrl_gen/{path.relative_to(ROOT)}" for path in (ROOT / "templates").rglob("*.j2")}
    assert templates <= set(zipfile.ZipFile(wheel).namelist())
    assert_maze_works(wheel, tmp_path)


def test_from_a_git_url(clean_tree, tmp_path):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        call("git", *identity, *arguments, cwd=clean_tree)
    assert_maze_works(f"git+{clean_tree.as_uri()}", tmp_path)
