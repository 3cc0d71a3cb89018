"""Environments may do whatever Gymnasium allows, and are given only what it promises."""

import numpy as np
import pytest
import tinyrl_gen
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit
from support.builds import written
from support.envs import Scripted
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.envs.experience import rollout
from tinyrl_gen.envs.simulator import RUNNING, TERMINATED, Simulator
from tinyrl_gen.envs.sources import rendering


@pytest.mark.parametrize("kind", [np.int64, np.array, np.atleast_1d])
def test_a_state_a_reward_and_a_flag_may_come_from_numpy(kind):
    simulator = Simulator(Scripted(lambda *_: (kind(-1), kind(3), kind(1) > 0), Discrete(3, start=-1)))
    simulator.reset(0)
    assert simulator.step(0) == (-1, b"", 3.0, TERMINATED)


def counting_in_place(shape):
    def count(env, _):
        env.state += 1
        return env.state, 0, False

    return Scripted(count, Box(0, 255, shape), np.zeros(shape, np.float32))


def test_an_environment_may_reuse_its_buffer():
    steps = rollout(Simulator(counting_in_place((1,))), lambda *_: 0, 3, 0)
    assert (steps.seen.tolist(), steps.following.tolist()) == ([[0], [1], [2]], [[1], [2], [3]])


def test_a_game_that_reuses_its_buffer_is_not_standing_still():
    env = counting_in_place((1,))
    env.ale = type("Console", (), {"lives": lambda: 3})
    assert set(rollout(open_problem(env).simulator, lambda *_: 0, 9, 0).outcomes) == {RUNNING}


def test_a_time_limit_counts_without_a_registration():
    assert open_problem(RecordEpisodeStatistics(TimeLimit(Scripted(None), 5000))).simulator.episode_limit == 5000


def test_a_continuous_action_lies_within_its_space():
    env = Scripted(lambda env, action: (0, action in env.action_space, False))
    env.action_space = Box(0, 0.4, (1,), np.float64)
    simulator = Simulator(env)
    simulator.reset(0)
    assert simulator.step(np.float32([0.4]))[2] == 1


def test_a_registered_environment_learns_its_render_mode_as_it_is_made():
    simulator = rendering(open_problem("CartPole-v1")).simulator
    assert simulator.env.spec.kwargs == {"render_mode": "rgb_array"}


DEVICE = """
from pathlib import Path

from tinyrl_gen.envs.rooms import SixRooms


class Device(SixRooms):
    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, render_mode=None, jams=False):
        super().__init__()
        self.made_for, self.jams = render_mode, jams

    def close(self):
        with Path(__file__).with_name("closed").open("a") as file:
            file.write("x")
        assert not self.jams, "it is stuck"
"""


@pytest.fixture
def device(problem_file, tmp_path):
    written(tmp_path / "device.py", DEVICE)
    return lambda more="": problem_file(f'[environment]\npython = "device.py:Device"\nepisode_limit = 7\n{more}')


def test_that_of_a_problem_file_learns_it_too(device, problem_file):
    simulator = rendering(open_problem(device())).simulator
    assert (simulator.env.made_for, simulator.episode_limit) == ("rgb_array", 7)
    path = problem_file('[environment]\ngymnasium = "FrozenLake-v1"\nargs = { is_slippery = false }')
    assert {"render_mode": "rgb_array", "is_slippery": False}.items() <= rendering(
        open_problem(path)
    ).simulator.env.spec.kwargs.items()


def test_an_environment_is_closed_though_the_run_and_the_closing_fail(device, tmp_path, caplog):
    with pytest.raises(tinyrl_gen.InputError, match="no class or function"):
        tinyrl_gen.build(device('rule = "device.py:none"\nargs = { jams = true }'))
    assert (tmp_path / "closed").read_text() == "x"
    assert "failed to close: AssertionError: it is stuck" in caplog.text


def test_every_command_that_opens_a_problem_closes_it(device, tmp_path):
    path, out = device(), tmp_path / "out"
    built = tinyrl_gen.build(path, out=out, steps=100, episodes=2, learner=False)
    built.eval(path, episodes=2)
    with pytest.raises(tinyrl_gen.InputError, match="give --min-return"):
        tinyrl_gen.fit(path, out=out)
    with pytest.raises(tinyrl_gen.InputError, match="the model gives"):
        tinyrl_gen.import_model(np.eye(2), env=path, out=out)
    assert (tmp_path / "closed").read_text() == "xxxx"


def test_the_callers_own_environment_stays_open():
    env = Scripted(None)
    env.close = lambda: pytest.fail("it was closed")
    with pytest.raises(tinyrl_gen.InputError, match="maze file"):
        tinyrl_gen.build(env, goal=(0, 0))
