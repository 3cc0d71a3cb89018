"""Checkpoints, resuming, and animations."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import tinyrl_gen
from gymnasium.spaces import Discrete
from PIL import Image
from support.envs import Scripted, match_the_sign, vector_env
from support.models import network
from tinyrl_gen import InputError, checkpoints
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.model import Vector
from tinyrl_gen.train.resuming import resumed

QUICK = {"hidden": 8, "episodes": 20, "learner": False}


@pytest.fixture
def killed(tmp_path, monkeypatch):
    """What a run leaves if it dies with no chance to clean up."""

    def die(point, _):
        if point.steps > 8000:
            raise SystemExit

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    with pytest.raises(SystemExit):
        tinyrl_gen.build(vector_env(match_the_sign), out=tmp_path / "out", steps=10**6, progress=die, **QUICK)
    return tinyrl_gen.load(tmp_path / "out.partial").saved


def test_a_killed_run_is_resumed_with_what_it_had_learned(killed, tmp_path):
    (tmp_path / "out.partial" / "notes.txt").write_text("mine")
    steps = killed.history.training.steps + 100
    output = tinyrl_gen.build(vector_env(match_the_sign), out=tmp_path / "out", steps=steps, resume=True, **QUICK)
    assert output.report.training.steps == steps
    assert output.saved.history.curve[:-1] == killed.history.curve
    assert output.report.returns.agent.mean > 18  # 100 steps alone would learn nothing
    assert [path.name for path in (tmp_path / "out.partial").iterdir()] == ["notes.txt"]


def test_another_agent_or_no_run_cannot_be_resumed(killed, tmp_path):
    with pytest.raises(InputError, match="cannot resume a 2-8-2 network"):
        tinyrl_gen.build(vector_env(match_the_sign), out=tmp_path / "out", resume=True, hidden=9)
    assert tinyrl_gen.load(tmp_path / "out.partial").saved.model == killed.model
    shutil.rmtree(tmp_path / "out.partial")
    with pytest.raises(InputError, match="there is no run to resume"):
        tinyrl_gen.build(vector_env(match_the_sign), out=tmp_path / "out", resume=True)


def test_a_shorter_run_leaves_the_checkpoint_alone(killed, tmp_path):
    tinyrl_gen.build(vector_env(match_the_sign), out=tmp_path / "out", steps=5000, **QUICK)
    assert tinyrl_gen.load(tmp_path / "out.partial").saved.history == killed.history


def test_a_table_resumes_with_its_masks(tmp_path):
    env = Scripted(lambda env, action: (1 - env.state, float(action), False), Discrete(2), actions=3, length=9)
    env.action_masks = lambda: [True, True, env.state == 1]
    with pytest.raises(tinyrl_gen.CheckError):
        tinyrl_gen.build(env, out=tmp_path / "out", steps=3000, min_return=99, learner=False)
    output = tinyrl_gen.build(env, out=tmp_path / "out", steps=3100, resume=True, learner=False)
    assert (output.saved.model.state_masks, output.report.returns.agent.mean) == ((0b011, 0b111), 13)


def test_a_run_is_not_resumed_with_other_sensors():
    problem, earlier = open_problem(vector_env(match_the_sign)), network((2, 3, 2))
    first, second = earlier.observation.channels
    fresh = replace(earlier, observation=Vector((replace(first, scale=7.0), second)))
    assert resumed(fresh, earlier, problem) == earlier
    with pytest.raises(InputError, match="cannot resume"):
        resumed(replace(earlier, observation=Vector((replace(first, raw_scale=0.5), second))), earlier, problem)


def test_plot_animates_an_environment_that_renders(tmp_path):
    env = vector_env(match_the_sign, length=5)
    output = tinyrl_gen.build(env, out=tmp_path, steps=0, **QUICK)
    with pytest.raises(InputError, match="'rgb_array' among its render_modes"):
        output.plot(env)
    env.metadata = {"render_modes": ["rgb_array"]}
    env.render = lambda: np.full((4, 5, 3), 40 * env.time, np.uint8) if env.render_mode == "rgb_array" else None
    output.plot(env)
    with Image.open(tmp_path / "play.gif") as film:
        film.seek(5)
        assert (film.n_frames, film.size, film.convert("L").getpixel((0, 0))) == (6, (200, 160), 200)


def test_a_picture_of_the_users_own_is_neither_replaced_nor_removed(maze_copy):
    folder = maze_copy()
    (folder / "play.gif").write_bytes(b"mine")
    tinyrl_gen.load(folder).emit()
    assert (folder / "play.gif").read_bytes() == b"mine"
    (folder / "curve.png").write_bytes(b"mine")
    with pytest.raises(InputError, match="would be overwritten"):
        tinyrl_gen.load(folder).plot()


def test_a_damaged_checkpoint_stops_only_a_run_that_resumes_it(tmp_path):
    (tmp_path / "out.partial").mkdir()
    for name in ("model.json", "history.json"):
        (tmp_path / "out.partial" / name).write_text("{")
    with pytest.raises(InputError, match="cannot read"):
        tinyrl_gen.build("maze", resume=True, out=tmp_path / "out")
    assert tinyrl_gen.build("maze", steps=100, out=tmp_path / "out").report.training.steps == 100
