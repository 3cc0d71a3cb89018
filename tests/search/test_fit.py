"""`fit`, from a problem to its folder."""

import json
import os
import shutil
import signal
import sys

import gymnasium
import numpy as np
import optuna
import pytest
import tinyrl_gen
from gymnasium.spaces import Box
from support import needs_arm
from support.builds import build, refusal, written
from support.envs import Scripted, match_the_sign, vector_env
from support.searches import diagonal, fresh_returns, start_fit, wait_for
from tinyrl_gen import CheckError, InputError

pytestmark = needs_arm

MAZE = "#####\n#S..#\n###.#\n#G..#\n#####\n"  # six moves


@pytest.mark.parametrize(
    ("problem", "options", "words"),
    [
        ("CartPole-v1", "", "give --min-return"),
        ("CartPole-v1", "--min-return 1 --time soon", "90s, 5m or 1h"),
        ("CartPole-v1", "--min-return 1 --time 0", "90s, 5m or 1h"),
        ("CartPole-v1", "--min-return 1 --target host", "a microcontroller"),
        ("CartPole-v1", "--min-return 1 --agent tiles --bits 8", "16-bit values"),
        ("CartPole-v1", "--min-return 1 --activation tanh", "describe a model"),
        ("CartPole-v1", "--min-return 1 --storage sqlite://", "in memory"),
        ("CartPole-v1", "--min-return 1 --storage postgresql://me:s3cret", "a database URL"),
        ("CartPole-v1", "--min-return 1 --storage postgresql://me:a@s3cret@127.0.0.1/db", "%40"),
        ("Pendulum-v1", "--min-return 1 --agent table", "need a network"),
        ("FrozenLake-v1", "--min-return 1 --agent dqn", "numbered states"),
        ("model.zip", "--min-return 1", "--env"),
    ],
)
def test_bad_input_is_one_line(problem, options, words, tmp_path):
    line = refusal("fit", problem, *options.split(), out=tmp_path / "out")
    assert words in line
    assert "s3cret" not in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("has", "lacks"), [("gcc", "gcc-arm-none-eabi"), ("arm-none-eabi-gcc", "gcc")])
def test_it_needs_both_compilers(has, lacks, monkeypatch, tmp_path):
    (tmp_path / has).symlink_to(shutil.which(has))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert refusal("fit", diagonal(tmp_path), "--min-return", 1).endswith(f"(apt install {lacks})")


def test_a_missing_driver_is_named_as_pip_knows_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "MySQLdb", None)
    line = refusal("fit", diagonal(tmp_path), "--min-return", 1, "--storage", "mysql://me@127.0.0.1:1/db")
    assert line.endswith("pip install mysqlclient")


def test_a_log_and_an_image_are_refused_by_name(tmp_path):
    log = written(tmp_path / "log.csv", "state,action,reward,next_state\n0,0,1,1\n1,1,0,0\n")
    assert "needs a simulator" in refusal("fit", log, "--min-return", 1)
    with pytest.raises(InputError, match="images"):
        tinyrl_gen.fit(Scripted(None, Box(0, 255, (8, 8), np.uint8)), min_return=1, out=tmp_path / "out")


def test_too_little_time_says_so(tmp_path):
    with pytest.raises(CheckError, match="allow more --time"):
        tinyrl_gen.fit(vector_env(match_the_sign), min_return=18, time=0.001, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_budget_that_nothing_meets_gives_the_closest_and_keeps_the_search(tmp_path):
    maze, partial = written(tmp_path / "path.txt", MAZE), tmp_path / "path.partial"
    mine = written(partial / "notes.txt", "mine")
    with pytest.raises(CheckError, match=r"(?s)within 8 B of flash.*the smallest that reaches it: a table") as failure:
        tinyrl_gen.fit(maze, min_return=-6, flash=8, out=tmp_path / "path")
    assert not (tmp_path / "path").exists()
    (closest,) = failure.value.report.search.front

    built = build("fit", maze, "--min-return", -6, "--flash", closest.flash, "--time", 0.001)
    assert built.report["returns"]["agent"]["mean"] == -6
    assert tinyrl_gen.load(built.folder).eval().returns.agent.episodes == 200
    assert built.report["training"]["stopped"] == "nothing smaller is possible"
    assert built.report["search"]["front"][0]["flash"] == closest.flash
    assert (built.folder / "front.png").is_file()
    assert list(partial.iterdir()) == [mine]


@pytest.mark.heavy
def test_a_winner_holds_its_return_and_its_budget(tmp_path):
    built = build("fit", "CartPole-v1", "--min-return", 475, "--flash", 108, "--agent", "dqn", out=tmp_path / "out")
    assert fresh_returns(gymnasium.make("CartPole-v1"), built.policy()).mean() >= 475
    assert tinyrl_gen.load(built.folder).size().cores["cortex-m0plus"].linked["policy"].flash <= 108


@pytest.mark.heavy
def test_a_continuous_actor_is_distilled(tmp_path):
    def follow(env, action):
        return env.np_random.normal(size=2).astype(np.float32), -abs(action[0] - env.state.sum()), False

    env, spread = vector_env(follow), np.tile([[1.0, 1.0], [-1.0, -1.0]], (16, 1))
    env.action_space = Box(-10, 10, (1,))
    layers = {"0.weight": spread, "0.bias": np.zeros(32), "2.weight": spread[:, :1].T / 16, "2.bias": np.zeros(1)}
    np.savez(tmp_path / "actor.npz", **layers)
    report = tinyrl_gen.fit(tmp_path / "actor.npz", env=env, min_return=-2, out=tmp_path / "out").report
    assert (report.agent, report.bits) == ("a 2-1 network", [8])


@pytest.mark.heavy
def test_a_failing_simulator_is_one_line_from_a_worker(tmp_path):
    parent = os.getpid()
    env = vector_env(lambda env, action: match_the_sign(env, action) if os.getpid() == parent else 1 / 0)
    with pytest.raises(InputError, match=r"the environment failed at step .*ZeroDivisionError"):
        tinyrl_gen.fit(env, min_return=18, out=tmp_path / "out")


@pytest.mark.heavy
def test_a_killed_search_is_resumed_and_leaves_no_worker(tmp_path):
    arguments = diagonal(tmp_path), "--min-return", 18, "--out", "out", "--json"
    with start_fit(*arguments, cwd=tmp_path) as first:
        try:
            wait_for(lambda: first.stdout.readline().endswith("confirmed\n"), first)
        finally:
            first.send_signal(signal.SIGKILL)
        first.stdout.read()  # the pipe ends when its worker has
    (file,) = (tmp_path / "out.partial").iterdir()
    (summary,) = optuna.get_all_study_summaries(f"sqlite:///{file}", include_best_trial=False)

    second = start_fit(*arguments, "--time", 0.001, cwd=tmp_path)
    assert "Going on with the search" in second.communicate()[0]
    search = json.loads((tmp_path / "out/report.json").read_text())["search"]
    assert (second.returncode, search["study"]) == (0, summary.study_name)
    assert not file.parent.exists()
