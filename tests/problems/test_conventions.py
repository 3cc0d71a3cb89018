"""Environments may do whatever Gymnasium allows, and are given only what it promises."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit
from support.envs import Scripted
from tinyrl_gen.envs.catalog import open_problem, rendering
from tinyrl_gen.envs.experience import rollout
from tinyrl_gen.envs.simulator import RUNNING, TERMINATED, Simulator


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
